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
#: If its first values match several places for this long, it is not placed.
LONGEST_SEARCH = 256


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
        if encoding is None:
            return None
        return cls(encoding, y.copy(), _encoded(encoding, table.iloc[: len(y)], False))

    def panel(self, y: np.ndarray, features: np.ndarray, start: int | None = 0) -> Panel:
        encoding, offsets = self.encoding, np.array([start or 0])
        return Panel([y], offsets, [features], encoding.n_categories, encoding.past_only)

    def window(self, y: np.ndarray, exog: Any, steps: int, only_ahead: bool) -> Panel:
        """Return `y` with its features and those of the steps ahead: NaN where they are unknown."""
        if exog is None and self.encoding.names_ahead:
            raise ValueError("The model was fitted with exog, so it needs exog to predict.")
        features = np.full((len(y) + steps, len(self.encoding.names)), np.nan)
        given, start = features[:0] if exog is None else self._rows(exog, steps), self._start_of(y)
        if len(given) >= len(features):
            features = given
        elif len(given) == len(y) and not only_ahead:  # as in aeon, the last row is the target's
            features[: len(y)], features[len(y) :] = given, given[-1]
        elif len(given) in (1, steps) or exog is None:
            known = self.features[:0] if start is None else self.features[start : start + len(y)]
            features[: len(known)], features[len(features) - len(given) :] = known, given
        else:
            raise ValueError(
                f"exog has {len(given)} rows. It needs 1 for the target, {steps} for the steps "
                f"ahead, or {len(features)} for the {len(y)} steps of y and those ahead."
            )
        return self.panel(y, features, start)

    def _rows(self, exog: Any, steps: int) -> np.ndarray:
        """Encode the exog of a forecast. A flat one is a column, unless it can only be a row."""
        width, width_ahead = len(self.encoding.names), len(self.encoding.names_ahead)
        table = pd.DataFrame([exog] if np.isscalar(exog) else exog)
        is_column = width == 1 or (width_ahead == 1 and len(table) == steps)
        is_row = np.ndim(exog) == 1 and len(table) in (width, width_ahead) and not is_column
        is_time_last = len(table) == width == 1 < table.size
        return _encoded(self.encoding, table.T if is_row or is_time_last else table, True)

    def _start_of(self, y: np.ndarray) -> int | None:
        """The step of the fitted series at which `y` begins, if its values show that plainly."""
        if (fitted := self.y) is None:
            return 0 if len(y) == len(self.features) else None
        if np.array_equal(fitted, y[: len(fitted)], equal_nan=True):
            return 0
        starts = np.arange(len(fitted) - min(SHORTEST_OVERLAP, len(y), len(fitted)) + 1)
        for step, values in enumerate(y[:LONGEST_SEARCH]):
            there = fitted[np.minimum(starts + step, len(fitted) - 1)]
            is_equal = ((there == values) | (np.isnan(there) & np.isnan(values))).all(1)
            if len(starts := starts[is_equal | (starts + step >= len(fitted))]) <= 1:
                break
        if len(starts) != 1:
            return None
        overlap = fitted[starts[0] : starts[0] + len(y)]
        return (
            int(starts[0]) if np.array_equal(overlap, y[: len(overlap)], equal_nan=True) else None
        )


def as_table(exog: Any, n_steps: int) -> pd.DataFrame:
    """Return the exog of a fit as (time, feature). aeon also takes one feature as (1, time)."""
    table = pd.DataFrame(exog)
    table = table.T if table.shape == (1, n_steps) else table
    if len(table) < n_steps:
        raise ValueError(f"exog has {len(table)} rows, but y has {n_steps} steps.")
    return table


def _encoded(encoding: Encoding, table: pd.DataFrame, is_ahead: bool) -> np.ndarray:
    features = encoding.encode(table, is_ahead)
    check_not_infinite(features, "exog", encoding.names)
    return features
