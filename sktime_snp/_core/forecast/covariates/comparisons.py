"""What a correction reads: how y, the effects and the inputs differ from their recent values."""

from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._utils.compiled import kernel

#: The cycle of a series without a season, in steps, and the cycles in a seasonal mean.
DEFAULT_CYCLE, N_CYCLES = 4, 7
N_PAST_LAGS = 16
#: The cycles that analogues and local slopes are taken from.
LONG_MEMORY = 28


class Queries(NamedTuple):
    """Forecasts of one column, one in each place."""

    windows: Windows
    window: np.ndarray
    origin: np.ndarray  # the place in the windows of the last row that may be read
    step: np.ndarray

    @property
    def target(self) -> np.ndarray:
        return self.origin + self.step

    @property
    def _cycles(self) -> np.ndarray:
        return _cycles(self.windows.periods).take(self.window, axis=1)

    def take(self, index: np.ndarray | slice) -> "Queries":
        return Queries(self.windows, self.window[index], self.origin[index], self.step[index])

    def references(self, values: np.ndarray) -> np.ndarray:
        """Return (queries, references) from a value for each row, reading none past the origin.

        They are the value at the origin; at the target's phase in the last short cycle, the one
        before, and the last long cycle; the mean at that phase; and the means of the last short
        cycle, the one before, and the last `N_CYCLES`. A mean leaves out NaN.
        """
        sums = (self.windows.running_sums(each) for each in (values, ~np.isnan(values)))
        first = self.windows.starts[self.window]
        return _references(values.copy(), *sums, first, self.origin, self.step, *self._cycles)

    def analogues(self, values: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Return means of earlier `values` whose (rows, columns) `keys` were like the target's.

        The columns are a mean and its total weight: first over many cycles and nearly the same
        phase, then over a few cycles and more phases.
        """
        first, short = self.windows.starts[self.window], self._cycles[0]
        arrays = (
            values,
            np.ascontiguousarray(keys, np.float32),
            first,
            self.origin,
            self.step,
            short,
        )
        return np.hstack([_analogues(*arrays, LONG_MEMORY, 1), _analogues(*arrays, N_CYCLES, 3)])

    def local_slopes(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return the slope of `values` on `x` over the last 3 and the last 14 cycles.

        With d the change over one cycle, it is sum(dv dx) / (sum(dx^2) + a usual cycle's sum).
        """
        windows, short = self.windows, self._cycles[0]
        earlier = np.arange(len(x)) - _cycles(windows.periods)[0][windows.window]
        dv, dx = (each - each[np.maximum(earlier, windows.first)] for each in (values, x))
        cycles = np.array([0, 3, 14, LONG_MEMORY])[:, None]
        places = np.maximum(self.origin - cycles * short, windows.starts[self.window])
        cross, squares = (windows.running_sums(each)[places] for each in (dv * dx, dx * dx))
        cross, squares = cross[0] - cross[1:], squares[0] - squares[1:]
        return (cross[:2] / (squares[:2] + squares[2] / LONG_MEMORY + 1e-6)).T

    def changes(self, values: np.ndarray) -> np.ndarray:
        """Return the change in a known covariate over the 1 and the 3 steps up to the target."""
        places = np.maximum(self.target[:, None] - [1, 3], self.windows.starts[self.window, None])
        return values[self.target, None] - values[places]

    def leads(self, values: np.ndarray) -> np.ndarray:
        """Return (queries, lags): the values 1, 2, ... rows before the target, if known."""
        places = self.target[:, None] - np.arange(1, N_PAST_LAGS + 1)
        is_known = (places <= self.origin[:, None]) & (
            places >= self.windows.starts[self.window, None]
        )
        return np.where(is_known, values[places * is_known], np.nan)


def reach(periods: np.ndarray) -> np.ndarray:
    """Return how many rows before an origin the comparisons read."""
    short, long = _cycles(periods)
    return np.maximum((LONG_MEMORY + 2) * short, long) + N_PAST_LAGS


def _cycles(periods: np.ndarray) -> np.ndarray:
    return np.moveaxis(np.where(periods > 1, periods, DEFAULT_CYCLE), -1, 0)


@kernel
def _references(
    values: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
    first: np.ndarray,
    origin: np.ndarray,
    step: np.ndarray,
    short: np.ndarray,
    long: np.ndarray,
) -> np.ndarray:
    out = np.empty((len(origin), 8))
    for i, now in enumerate(origin):
        start, period = first[i], short[i]
        phase = now - (-step[i]) % period
        for k, row in enumerate((now, phase, phase - period, now - (-step[i]) % long[i])):
            out[i, k] = values[max(row, start)]
        total = count = 0.0
        for k in range(N_CYCLES):
            row = phase - k * period
            if row >= start and not np.isnan(values[row]):
                total, count = total + values[row], count + 1
        out[i, 4] = total / count
        for k, (far, near) in enumerate(((1, 0), (2, 1), (N_CYCLES, 0))):
            begin, end = max(now - far * period, start), max(now - near * period, start)
            out[i, 5 + k] = (totals[end] - totals[begin]) / (counts[end] - counts[begin])
    return out


@kernel
def _analogues(
    values: np.ndarray,
    keys: np.ndarray,
    first: np.ndarray,
    origin: np.ndarray,
    step: np.ndarray,
    short: np.ndarray,
    n_cycles: int,
    n_phases: int,
) -> np.ndarray:
    """Weigh a row c cycles back by ``0.93^c / (0.15 + squared distance)^2``.

    The distance is between keys, and between phases, of which there are 24 to a cycle.
    """
    out = np.empty((len(origin), 2))
    for i, period in enumerate(short):
        target, stride = origin[i] + step[i], max(period // 24, 1)
        half = min(n_phases, n_phases * period // 24)
        place = origin[i] - (-step[i]) % period + period
        total, total_weight, recency = 0.0, 0.0, 1.0
        for _ in range(n_cycles + 1):
            for shift in range(-half, half + 1):
                row = place + shift * stride
                if first[i] <= row <= origin[i] and not np.isnan(values[row]):
                    distance = 0.15 + 0.3 * shift**2 * (half + 0.5) ** -2
                    for j in range(keys.shape[1]):
                        distance += (keys[row, j] - keys[target, j]) ** 2
                    weight = recency / distance**2
                    total, total_weight = total + weight * values[row], total_weight + weight
            place, recency = place - period, 0.93 * recency
        out[i, 0], out[i, 1] = total / total_weight, total_weight
    return out
