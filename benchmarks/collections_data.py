"""Collections from ``.ts`` files, in the forms that our models and their peers need."""

import numpy as np
from aeon.datasets import load_from_ts_file


def names(args, group):
    return sorted(folder.name for folder in (args.data / group).iterdir())


def load(args, group, name):
    """X_train, y_train, X_test, y_test, as the files hold them."""
    folder = args.data / group / name
    return tuple(
        part
        for split in ("TRAIN", "TEST")
        for part in load_from_ts_file(str(folder / f"{name}_{split}.ts"))
    )


def rectangular(X_train, X_test, min_length=1):
    """Copies for a peer that needs one length: gaps interpolated, and zeros added at the end."""
    length = max(min_length, *(case.shape[1] for X in (X_train, X_test) for case in X))
    copies = []
    for X in (X_train, X_test):
        padded = np.zeros((len(X), len(X[0]), length))
        for target, case in zip(padded, X, strict=True):
            for channel, values in enumerate(case):
                seen = np.flatnonzero(~np.isnan(values))
                steps = np.arange(seen[-1] + 1)
                target[channel, steps] = np.interp(steps, seen, values[seen])
        copies.append(padded)
    return copies
