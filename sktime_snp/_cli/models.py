"""Model files. They hold the estimator alone, so they open in Python and in later versions."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import is_zipfile

import joblib

#: By name, since sktime and aeon use the same names and aeon may not be installed.
_KINDS = {
    "BaseClassifier": "classifier",
    "BaseRegressor": "regressor",
    "MultiSNPSegmenter": "segmenter",
}


def save(model: Any, path: Path) -> None:
    """Write sktime's archive to a ``.zip`` file, and a pickle to any other."""
    if path.suffix.lower() == ".zip":
        # sktime's `save` adds the suffix itself, and fails on a name with another dot.
        with TemporaryDirectory() as folder:
            model.save(Path(folder, "model")).close()
            path.write_bytes(Path(folder, "model.zip").read_bytes())
    else:
        # A fixed protocol, so that the file does not depend on the version of Python.
        path.write_bytes(pickle.dumps(model, protocol=5))


def load(path: Path) -> Any:
    """Open a fitted classifier, regressor or segmenter from sktime's `save`, joblib or pickle."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    from sktime.base import load as load_archive

    try:
        model = load_archive(path) if is_zipfile(path) else joblib.load(path)
    except Exception as error:  # pickle can raise any exception at a file of another kind
        raise ValueError(f"{path} is not a model that can be opened: {error}") from error
    if kind(model) is None:
        raise ValueError(
            f"{path} holds a {type(model).__name__}, "
            "and predict takes a classifier, a regressor or a MultiSNPSegmenter."
        )
    if not model.is_fitted:
        raise ValueError(f"{path} holds a {type(model).__name__} that has not been fitted.")
    return model


def kind(model: Any) -> str | None:
    """Which of "classifier", "regressor" and "segmenter" a model of either toolkit is."""
    bases = {cls.__name__ for cls in type(model).__mro__}
    return next((name for base, name in _KINDS.items() if base in bases), None)


def is_from_aeon(model: Any) -> bool:
    return any(cls.__module__.startswith("aeon.") for cls in type(model).__mro__)
