"""Checks of a node's input, and of the model that runs it."""

import inspect

import numpy as np
from reservoirpy import Model, Node


def check_finite(node: object, x: np.ndarray) -> None:
    """Refuse NaN and infinity, which would stay in a node's state for good."""
    if not np.isfinite(x).all():
        step = np.argwhere(~np.isfinite(np.atleast_2d(x)))[0, 0]
        raise ValueError(f"The input of {type(node).__name__} has NaN or infinity at step {step}.")


def check_no_warmup(node: Node) -> None:
    """Refuse to feed a readout whose `warmup` would drop the only row of each series.

    reservoirpy tells only the readout of `warmup`, so it is read from the model's call.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") == Model.__module__:
            model, warmup = map(frame.f_locals.get, ("self", "warmup"))
            if warmup and isinstance(model, Model) and model.children.get(node):
                raise ValueError(
                    f"{type(node).__name__} puts out one row for each series, and the readout "
                    f"would drop it as warmup={warmup}. Fit with warmup=0; ModelSpace(n_drop="
                    f"{warmup}) leaves out the first states."
                )
