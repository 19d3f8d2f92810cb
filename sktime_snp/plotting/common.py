"""What the plots share: axes, users' text, and users' data."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.exceptions import NotFittedError

from sktime_snp._core.collection.cases import Cases


def axes_or_new(ax: Axes | None, height: float = 3.2) -> Axes:
    return ax if ax is not None else plt.subplots(figsize=(7.5, height), layout="constrained")[1]


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Any]) -> None:
    """Show labels as typed: Matplotlib would read ``$`` as maths, and hide a leading ``_``."""
    legend = ax.legend(handles, ["label"] * len(handles), fontsize="small")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), parse_math=False, usetex=False)


def draw_signed(ax: Axes, values: np.ndarray, **options: Any) -> Any:
    """An image whose zero is white."""
    limit = np.abs(values).max() or 1
    style: dict[str, Any] = {
        "cmap": "RdBu_r",
        "aspect": "auto",
        "origin": "lower",
        "interpolation": "nearest",
    }
    return ax.imshow(values, vmin=-limit, vmax=limit, **style | options)


def check_model(model: Any, is_right: bool, kind: str) -> None:
    """Raise unless `model` is fitted and `is_right`, which says whether it is a `kind`."""
    if not getattr(model, "is_fitted", True):
        raise NotFittedError(f"This {type(model).__name__} has not been fitted yet.")
    if not is_right:
        raise TypeError(f"This plot is for {kind}, got {type(model).__name__}.")


def as_cases(estimator: Any, X: Any) -> Cases:
    """A collection in any form that the estimator's toolkit takes, or as a list of arrays."""
    if isinstance(X, np.ndarray) or (isinstance(X, list) and isinstance(X[0], np.ndarray)):
        return Cases([np.atleast_2d(case) for case in X])
    return estimator._cases(X)


def as_case(estimator: Any, x: Any) -> np.ndarray:
    """One case as (channel, time), without its padding."""
    if isinstance(x, pd.Series) and np.ndim(x.iloc[0]):  # a row of sktime's nested frame
        x = x.to_frame().T
    if isinstance(x, pd.DataFrame):
        cases = as_cases(estimator, x if np.ndim(x.iloc[0, 0]) else [x])
    else:
        cases = as_cases(estimator, [np.asarray(x)])
    if len(cases) != 1:
        raise ValueError(f"This plot takes one case, got {len(cases)}.")
    return cases.pack(np.arange(1)).values
