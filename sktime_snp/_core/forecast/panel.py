"""What a forecaster is given, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Panel:
    """One or more series with the same columns, and their covariates. Nothing writes to them."""

    series: Sequence[np.ndarray]  # each (time, columns), with NaN for gaps
    offsets: np.ndarray  # the calendar position of each series' first row
    #: Each (rows, features), aligned with its series; it may run past its end, or stop short.
    covariates: Sequence[np.ndarray] | None = None
    #: For each feature, 0 if it is a number. Otherwise it holds codes from 0, or -1 if unseen.
    n_categories: tuple[int, ...] = ()
    #: For each feature, whether its values after a forecast's origin are unknown.
    past_only: tuple[bool, ...] = ()

    @property
    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.series), np.int64, len(self.series))

    @property
    def n_columns(self) -> int:
        return self.series[0].shape[1]
