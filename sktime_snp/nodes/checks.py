"""Checks of a node's input."""

import numpy as np


def check_finite(node: object, x: np.ndarray) -> None:
    """Refuse NaN and infinity, which would stay in a node's state for good."""
    if not np.isfinite(x).all():
        step = np.argwhere(~np.isfinite(np.atleast_2d(x)))[0, 0]
        raise ValueError(f"The input of {type(node).__name__} has NaN or infinity at step {step}.")
