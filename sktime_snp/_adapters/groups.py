"""The `groups` of a fit, on their way past a toolkit's `fit`, which takes no such argument."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

# Not an attribute: `fit` resets those, and sktime fits a clone for each of several targets.
_groups: ContextVar[Any] = ContextVar("groups", default=None)


@contextmanager
def grouped(groups: Any) -> Iterator[None]:
    token = _groups.set(groups)
    try:
        yield
    finally:
        _groups.reset(token)


def group_numbers(n_cases: int) -> np.ndarray | None:
    """The groups of the fit under way, numbered from 0."""
    if (groups := _groups.get()) is None:
        return None
    if not pd.api.types.is_list_like(groups) or len(groups) != n_cases:
        raise ValueError(f"groups must have one value for each of {n_cases} cases.")
    # Several columns, such as subject and session, name a group together.
    columns = pd.DataFrame(groups)
    if (is_missing := columns.isna().any(axis=1).to_numpy()).any():
        raise ValueError(f"groups is missing for case {is_missing.argmax()}.")
    numbers = columns.groupby(list(columns), sort=False, observed=True).ngroup().to_numpy(np.int64)
    if not numbers.any():
        raise ValueError("groups must have at least 2 values, so that one can be held out.")
    return numbers
