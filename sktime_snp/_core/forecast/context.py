"""Columns of series laid end to end, and the stretch of each that a forecast reads.

A *track* is one column of one series.
"""

# signals.py: 1e94d7238aa4

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.signals import DAYS_IN_FOUR_YEARS
from sktime_snp._utils.compiled import kernel


class Requests(NamedTuple):
    """Forecasts to make. Those of one context must be together, in time order."""

    begin: np.ndarray  # where the context begins in the flat values; the value there is observed
    origin: np.ndarray  # its last observed value
    step: np.ndarray  # how far after that the target lies
    short: np.ndarray
    long: np.ndarray
    leap_phase: np.ndarray  # as `cycle_before` takes it, at `begin`
    has_floor: np.ndarray  # whether forecasts stop at zero

    def take(self, index: np.ndarray | slice) -> "Requests":
        return Requests(*(each[index] for each in self))

    def ahead(self, steps: np.ndarray) -> "Requests":
        return self._replace(step=self.step + steps)


class Tracks(NamedTuple):
    """Tracks in one flat array. Step t of track k is at ``zeros[k] + t``, from `starts[k]` on."""

    values: np.ndarray
    starts: np.ndarray  # of each track in `values`, and then its length
    zeros: np.ndarray

    @classmethod
    def of(cls, series: Sequence[np.ndarray], n_dropped: np.ndarray | None = None) -> "Tracks":
        """Lay out (time, columns) arrays, each of which lacks its first `n_dropped` rows."""
        n_columns = series[0].shape[1]
        lengths = np.repeat(np.fromiter(map(len, series), np.int64), n_columns)
        starts = np.append(0, np.cumsum(lengths))
        values = np.concatenate([y.T for y in series], axis=None, dtype=np.float64)
        dropped = 0 if n_dropped is None else np.repeat(n_dropped, n_columns)
        return cls(values, starts, starts[:-1] - dropped)

    def requests(
        self,
        track: np.ndarray,
        n_observed: np.ndarray,
        lengths: np.ndarray,
        periods: np.ndarray,
        leap_phase: np.ndarray,
        non_negative: bool | None = None,
    ) -> Requests:
        """Locate contexts of these `lengths`. Each request's `step` is to the last row observed.

        `leap_phase` is at each track's step 0, or -1 if it has no dates.
        """
        begins, origins = locate(self, track, n_observed.astype(np.int64), lengths)
        n_missing = self.zeros[track] + n_observed - 1 - origins
        at_begin = (leap_phase + begins - self.zeros[track]) % DAYS_IN_FOUR_YEARS
        has_floor = np.full(len(track), bool(non_negative))
        if non_negative is None:
            has_floor = rests_at_zero(self.values, np.maximum(begins, 0), origins)
        short, long = periods.T.copy()
        leap_phase = np.where(leap_phase < 0, -1, at_begin)
        return Requests(begins, origins, n_missing, short, long, leap_phase, has_floor)


@kernel
def locate(
    tracks: Tracks, track: np.ndarray, n_observed: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each origin's first and last observed place in `tracks.values`, or -1 for none.

    A context has from 1 to 1.25 times `lengths` steps. It begins at one of a few fixed steps, so
    nearby origins share one run of the bank, and a forecast does not depend on the others asked.
    """
    begins, origins = np.full(len(track), -1), np.full(len(track), -1)
    for i, k in enumerate(track):
        last = tracks.zeros[k] + n_observed[i] - 1
        while last >= tracks.starts[k] and np.isnan(tracks.values[last]):
            last -= 1
        if last >= tracks.starts[k]:
            span = lengths[i] // 4
            first = tracks.zeros[k] + max(last - tracks.zeros[k] - lengths[i], 0) // span * span
            while np.isnan(tracks.values[first]):
                first += 1
            begins[i], origins[i] = first, last
    return begins, origins


@kernel
def rests_at_zero(values: np.ndarray, begins: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Whether each context has no negative value, and either is counts or has been 0 twice."""
    result = np.zeros(len(begins), np.bool_)
    done = zeros = -1
    has_negative = has_fraction = False
    for i, begin in enumerate(begins):
        if i == 0 or begin != begins[i - 1] or origins[i] < done:
            done, zeros, has_negative, has_fraction = begin - 1, 0, False, False
        for value in values[done + 1 : origins[i] + 1]:
            zeros += value == 0
            has_negative |= value < 0
            has_fraction |= value > np.floor(value)
        done = origins[i]
        result[i] = not has_negative and (zeros >= 2 or not has_fraction)
    return result
