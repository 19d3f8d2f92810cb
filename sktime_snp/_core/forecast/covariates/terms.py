"""The functions of one input that an effect is a sum of. Each is 0 where the input is typical."""

from typing import NamedTuple

import numpy as np

from sktime_snp._utils.compiled import inner_kernel, kernel
from sktime_snp._utils.saving import saved_as

N_LAGS, N_KNOTS = 7, 5
COARSE_PHASES, FINE_PHASES = 6, 24

Span = tuple[float, float]
WHOLE, SIDES = (-np.inf, np.inf), [(-np.inf, 0.0), (0.0, np.inf)]


@saved_as("covariate-terms")
class Terms(NamedTuple):
    """A term at row t is ``ramp(m) * hat(phase(t))``, or ``ramp(m) * ramp(partner(t))``.

    Here m is the mean of its input over the `width` rows that end `lag` rows before t, and
    ``ramp(m) = clip(m, low, high) - clip(0, low, high)``. The hat is number `hat` of `n_hats`
    triangles that are spaced evenly round the cycle, and sum to 1.
    """

    input: np.ndarray
    lag: np.ndarray
    width: np.ndarray
    hat: np.ndarray
    n_hats: np.ndarray
    partner: np.ndarray  # another input, or -1
    spans: np.ndarray  # (terms, 4): low and high, for the input and for its partner

    @classmethod
    def of(cls, rows: list[tuple]) -> "Terms":
        table = np.array(rows, float).reshape(-1, 10)
        k, lag, width, hat, n_hats, partner = table[:, :6].T.astype(np.int64, order="C")
        return cls(k, lag, width, hat, n_hats, partner, table[:, 6:].copy())

    def take(self, index: np.ndarray) -> "Terms":
        return Terms(*(each[index] for each in self))

    def joined(self, other: "Terms") -> "Terms":
        return Terms(*map(np.concatenate, zip(self, other, strict=True)))

    def mirrored(self) -> "Terms":
        """Return the same products, each as a term of its partner."""
        return self._replace(
            input=self.partner, partner=self.input, spans=np.roll(self.spans, 2, 1)
        )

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
    span: Span = WHOLE,
    partner: tuple[int, Span] = (-1, WHOLE),
) -> tuple:
    """Return a row for `Terms.of`; by default, input `k` itself."""
    return k, lag, width, *hat, partner[0], *span, *partner[1]


def single_blocks(k: int, values: np.ndarray, period: int) -> list[list[tuple]]:
    """Return the groups of terms that may join input `k` itself: a curve, lags and phases."""
    hinges = _hinges(values)
    blocks = [[term(k, span=span) for span in hinges]]
    blocks.append([term(k, lag) for lag in range(1, N_LAGS + 1)])
    if period > N_LAGS:
        widths, spans = (period // 4, period, 3 * period), [WHOLE, *hinges[1::2]]
        blocks.append([term(k, 1, width, span=span) for width in widths for span in spans])
    # A flag's effect may change sharply from phase to phase, as a holiday's does.
    counts = [COARSE_PHASES] if hinges else [COARSE_PHASES, FINE_PHASES]
    for n in sorted({period if period <= n + 1 else n for n in counts} - {1}):
        spans = SIDES if hinges else [WHOLE]
        blocks.append([term(k, hat=(j, n), span=span) for span in spans for j in range(n)])
    return [block for block in blocks if block]


def pair_block(j: int, k: int, inputs: np.ndarray) -> list[tuple]:
    """Return the products of ramps of two inputs."""
    hinges = (_hinges(inputs[:, i]) for i in (j, k))
    first, second = ([*SIDES, h[0], h[-1]] if h else [WHOLE] for h in hinges)
    return [term(j, span=span, partner=(k, other)) for span in first for other in second]


def _hinges(values: np.ndarray) -> list[Span]:
    """Return ramps that run outwards from quantiles of the untypical values; none for a flag."""
    varied = values[values != 0]
    if not len(varied) or np.ptp(varied) == 0:
        return []
    knots = np.unique(np.quantile(varied, np.linspace(0.05, 0.95, N_KNOTS)))
    return [(knot, np.inf) if knot > 0 else (-np.inf, knot) for knot in knots]


@inner_kernel
def _ramp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high) - min(max(0.0, low), high)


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
    source, lag, width, hat, n_hats, partner, spans = terms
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
            value = _ramp(mean, spans[k, 0], spans[k, 1])
            if partner[k] >= 0:
                value *= _ramp(inputs[t, partner[k]], spans[k, 2], spans[k, 3])
            if n_hats[k] > 1:
                distance = abs(phase[t] * n_hats[k] - hat[k])
                value *= max(1 - min(distance, n_hats[k] - distance), 0.0)
            out[t, channels[k]] += weights[k] * value
