"""The functions of one input that an effect is a sum of. Each is 0 where the input is typical."""

from typing import NamedTuple

import numpy as np

from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import saved_as

N_LAGS, N_KNOTS = 7, 5
COARSE_PHASES, FINE_PHASES = 6, 24


@saved_as("covariate-terms")
class Terms(NamedTuple):
    """Term k at row t is ``(clip(m, low, high) - clip(0, low, high)) * hat(phase(t))``.

    Here m is the mean of its input over the `width` rows that end `lag` rows before t. The hat is
    number `hat` of `n_hats` triangles that are spaced evenly round the cycle, and sum to 1.
    """

    input: np.ndarray
    lag: np.ndarray
    width: np.ndarray
    hat: np.ndarray
    n_hats: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, rows: list[tuple]) -> "Terms":
        table = np.array(rows, float).reshape(-1, 7).T.copy()
        return cls(*table[:5].astype(np.int64), *table[5:])

    def take(self, index: np.ndarray) -> "Terms":
        return Terms(*(each[index] for each in self))

    def evaluate(self, inputs: np.ndarray, first: np.ndarray, phase: np.ndarray) -> np.ndarray:
        """Return (rows, terms), in single precision."""
        n = len(self.input)
        out = np.zeros((len(inputs), n), np.float32)
        add_terms(self, np.ones(n), np.arange(n), inputs, first, phase, out)
        return out


def term(
    k: int,
    lag: int = 0,
    width: int = 1,
    hat: tuple[int, int] = (0, 1),
    span: tuple[float, float] = (-np.inf, np.inf),
) -> tuple:
    """Return a row for `Terms.of`; by default, input `k` itself."""
    return k, lag, width, *hat, *span


def candidate_blocks(k: int, values: np.ndarray, period: int) -> list[list[tuple]]:
    """Return the groups of terms that may join input `k` itself: curves, lags and phases."""
    varied = values[values != 0]
    is_flag = np.ptp(varied) == 0 if len(varied) else True
    knots = [] if is_flag else np.unique(np.quantile(varied, np.linspace(0.05, 0.95, N_KNOTS)))
    hinges = [(knot, np.inf) if knot > 0 else (-np.inf, knot) for knot in knots]
    sides = [(-np.inf, np.inf)] if is_flag else [(-np.inf, 0.0), (0.0, np.inf)]
    blocks = [
        [term(k, span=span) for span in hinges],
        [term(k, lag) for lag in range(1, N_LAGS + 1)],
    ]
    if period > N_LAGS:
        spans = [term(k)[-2:], *hinges[1::2]]
        widths = period // 4, period, 3 * period
        blocks.append([term(k, 1, width, span=span) for width in widths for span in spans])
    counts = {min(period, COARSE_PHASES + 1 if period == 7 else COARSE_PHASES)}
    for n in sorted((counts | {min(period, FINE_PHASES)} if is_flag else counts) - {1}):
        blocks.append([term(k, hat=(j, n), span=span) for span in sides for j in range(n)])
    return [block for block in blocks if block]


@kernel
def add_terms(
    terms: Terms,
    weights: np.ndarray,
    channels: np.ndarray,
    inputs: np.ndarray,
    first: np.ndarray,
    phase: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each weighted term to its channel of `out`. Before its `first` row a series is held."""
    source, lag, width, hat, n_hats, low, high = terms
    totals = np.zeros(len(source))
    for t in range(len(inputs)):
        start = first[t]
        for k in range(len(source)):
            mean = inputs[max(t - lag[k], start), source[k]]
            if width[k] > 1:
                if t == start:
                    totals[k] = mean * width[k]
                totals[k] += mean - inputs[max(t - lag[k] - width[k], start), source[k]]
                mean = totals[k] / width[k]
            value = min(max(mean, low[k]), high[k]) - min(max(0.0, low[k]), high[k])
            if n_hats[k] > 1:
                distance = abs(phase[t] * n_hats[k] - hat[k])
                value *= max(1 - min(distance, n_hats[k] - distance), 0.0)
            out[t, channels[k]] += weights[k] * value
