"""aeon's `exog`, which has no times, as a row for each step of a window and of the steps ahead."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.exogenous import Encoding
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.forecast.input_checks import check_not_infinite
from sktime_snp._utils.saving import saved_as

#: A window continues the fitted series if they share this many values, or all of the window's.
SHORTEST_OVERLAP = 8


@saved_as("fitted-exog")
@dataclass(frozen=True, eq=False)
class FittedExog:
    """The exog of the fitted series. aeon's `predict` is given only the row of its target."""

    encoding: Encoding
    y: np.ndarray | None  # format 1 did not keep it
    features: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, exog: Any, past: Sequence[Hashable] | None) -> "FittedExog | None":
        table = as_table(exog, len(y))
        encoding = Encoding.learn(table, past)
        return encoding and cls(encoding, y.copy(), _encoded(encoding, table[: len(y)], False))

    def panel(self, y: np.ndarray, features: np.ndarray) -> Panel:
        encoding = self.encoding
        return Panel([y], np.zeros(1, int), [features], encoding.n_categories, encoding.past_only)

    def around(self, y: np.ndarray, exog: Any, steps: int, only_ahead: bool) -> np.ndarray:
        """Return the features of `y` and of the steps after it, with NaN where they are unknown."""
        features = np.full((len(y) + steps, len(self.encoding.names)), np.nan)
        if exog is None:
            if self.encoding.names_ahead:
                raise ValueError("The model was fitted with exog, so it needs exog to predict.")
            given = features[:0]
        else:
            given = self._rows(exog, len(y))
        if len(given) >= len(y) + steps:
            return given
        if len(given) == len(y) and not only_ahead:  # as in aeon, its last row is the target's
            features[: len(y)], features[len(y) :] = given, given[-1]
            return features
        if len(given) not in (1, steps) and exog is not None:
            raise ValueError(
                f"exog has {len(given)} rows. It needs 1 for the target, {steps} for the steps "
                f"ahead, or {len(y) + steps} for the {len(y)} steps of y and those ahead."
            )
        known = self._features_of(y)
        features[: len(known)], features[len(features) - len(given) :] = known, given
        return features

    def _rows(self, exog: Any, n_steps: int) -> np.ndarray:
        widths = len(self.encoding.names), len(self.encoding.names_ahead)
        if np.ndim(exog) == 1 and widths[0] > 1 and len(exog) in widths and widths[1] != 1:
            exog = exog.to_frame().T if isinstance(exog, pd.Series) else [list(exog)]  # one row
        elif np.shape(exog) == (1, n_steps) and widths[0] == 1:
            exog = np.transpose(exog)
        return _encoded(
            self.encoding, pd.DataFrame(np.atleast_1d(exog) if np.isscalar(exog) else exog), True
        )

    def _features_of(self, y: np.ndarray) -> np.ndarray:
        """The fitted features of the first steps of `y`, if these are plainly fitted steps."""
        if self.y is None:
            return self.features[: len(y) if len(y) == len(self.features) else 0]
        fitted, shortest = self.y, min(SHORTEST_OVERLAP, len(y), len(self.y))

        def are_equal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return ((a == b) | (np.isnan(a) & np.isnan(b))).all(-1)

        if len(y) >= len(fitted) and are_equal(fitted, y[: len(fitted)]).all():
            return self.features
        starts = np.arange(len(fitted) - shortest + 1)
        for step in range(min(len(y), len(fitted))):
            if len(starts) <= 1:
                break
            rows = starts + step
            starts = starts[(rows >= len(fitted)) | are_equal(fitted[rows % len(fitted)], y[step])]
        if len(starts) == 1:
            overlap = fitted[starts[0] :][: len(y)]
            if are_equal(overlap, y[: len(overlap)]).all():
                return self.features[starts[0] :][: len(y)]
        return self.features[:0]


def as_table(exog: Any, n_steps: int) -> pd.DataFrame:
    """Return the exog of a fit as (time, feature). aeon also takes one feature as (1, time)."""
    table = pd.DataFrame(exog)
    table = table.T if table.shape == (1, n_steps) else table
    if len(table) < n_steps:
        raise ValueError(f"exog has {len(table)} rows, but y has {n_steps} steps.")
    return table


def _encoded(encoding: Encoding, table: pd.DataFrame, is_ahead: bool) -> np.ndarray:
    features = encoding.encode(encoding.named(table, is_ahead), is_ahead)
    check_not_infinite(features, "exog", encoding.names)
    return features
