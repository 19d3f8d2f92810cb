"""The sums that a ridge regression needs, when some targets are missing."""

from collections.abc import Iterable

import numpy as np

#: Rows with a missing target are dropped if they are at most this share of all rows.
FEW_GAPS = 0.1


def moments(chunks: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Return X'X and X'Y over chunks (X, Y), of which there must be at least one.

    A missing target (NaN) is replaced by its own fitted value. It then adds nothing to the
    loss, and all outputs can still share one X'X.
    """
    gram = cross = np.zeros((1, 1))
    gappy, n_rows = [], 0
    for features, targets in chunks:
        n_rows += len(features)
        missing = np.isnan(targets).any(1)
        gappy.append((features[missing], targets[missing]))
        if missing.any():
            features, targets = features[~missing], targets[~missing]
        gram, cross = gram + features.T @ features, cross + features.T @ targets
    features, targets = map(np.vstack, zip(*gappy, strict=True))
    if len(features) <= FEW_GAPS * n_rows:
        return gram, cross
    unknown = np.isnan(targets)
    gram += features.T @ features
    cross += features.T @ np.where(unknown, 0.0, targets)
    one_row = np.trace(gram) / len(gram) / n_rows + 1e-12
    inverse = np.linalg.inv(gram + one_row * np.eye(len(gram)))
    filled = cross
    for _ in range(int(np.clip(1e8 / (features.size * cross.shape[1]), 4, 20))):
        filled = cross + features.T @ (unknown * (features @ (inverse @ filled)))
    return gram, filled
