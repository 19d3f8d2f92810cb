"""The one distribution that means, variances, quantiles and intervals all describe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri


@dataclass(frozen=True, eq=False)
class Distribution:
    """An array of distributions, each given by its quantiles at the levels ``ndtr(scores)``.

    Those are ``max(location + scale * knots, floor)``. Between them the quantile is linear in the
    normal score, and beyond them it is constant.
    """

    location: np.ndarray
    scale: np.ndarray  # the same shape
    knots: np.ndarray  # that shape + (scores,)
    floor: np.ndarray  # that shape; 0 or -inf
    scores: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.location.shape

    def __getitem__(self, index: Any) -> "Distribution":
        index = index if isinstance(index, tuple) else (index,)
        arrays = {name: getattr(self, name)[index] for name in ("location", "scale", "floor")}
        return replace(self, knots=self.knots[(*index, slice(None))], **arrays)

    def shifted(self, shift: np.ndarray, stretch: np.ndarray | float = 1.0) -> "Distribution":
        """Move the location, and multiply the distances from it. The floor stays."""
        return replace(self, location=self.location + shift, scale=self.scale * stretch)

    def mean(self) -> np.ndarray:
        weights = _moment_weights(self.scores)[0].astype(self.knots.dtype)
        return np.maximum(self.location + self.scale * (self._floored() @ weights), self.floor)

    def variance(self) -> np.ndarray:
        weights, products = _moment_weights(self.scores)
        knots = self._floored().astype(float)
        knots -= (knots @ weights)[..., None]
        return self.scale**2 * np.maximum((knots @ products * knots).sum(-1), 0)

    def quantiles(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return shape + (levels,)."""
        below, fraction = self._bracket(np.asarray(levels, float))
        low, high = self._values(self.knots[..., below]), self._values(self.knots[..., below + 1])
        return low + fraction * (high - low)

    def ppf(self, levels: np.ndarray | float) -> np.ndarray:
        """Return each distribution's quantile at its own level."""
        below, fraction = self._bracket(np.broadcast_to(levels, self.shape))
        ends = self._values(np.take_along_axis(self.knots, below[..., None] + [0, 1], -1))
        return ends[..., 0] + fraction * (ends[..., 1] - ends[..., 0])

    def cdf(self, x: np.ndarray | float) -> np.ndarray:
        """Return each distribution's probability of a value up to its own `x`."""
        values, x = self._values(self.knots), np.broadcast_to(x, self.shape)
        count = (values <= x[..., None]).sum(-1)
        below = np.clip(count - 1, 0, len(self.scores) - 2)
        low, high = np.moveaxis(np.take_along_axis(values, below[..., None] + [0, 1], -1), -1, 0)
        fraction = (x - low) / np.where(high > low, high - low, 1.0)
        inside = ndtr(self.scores[below] + fraction * np.diff(self.scores)[below])
        outside = [np.isnan(fraction), count == 0, count == len(self.scores)]
        return np.select(outside, [np.nan, 0.0, 1.0], inside)

    def _values(self, knots: np.ndarray) -> np.ndarray:
        values = self.location[..., None] + self.scale[..., None] * knots
        return np.maximum(values, self.floor[..., None], out=values)

    def _floored(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            lowest = np.where(self.scale > 0, (self.floor - self.location) / self.scale, -np.inf)
            return np.maximum(
                self.knots, np.minimum(lowest, 1e30).astype(self.knots.dtype)[..., None]
            )

    def _bracket(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = np.interp(ndtri(levels), self.scores, np.arange(len(self.scores)))
        below = np.minimum(np.nan_to_num(place).astype(int), len(self.scores) - 2)
        return below, place - below


def _moment_weights(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return w and P such that the mean is ``q @ w`` and the second moment ``q @ P @ q``.

    They are E[b] and E[b b'], where b(z) holds the weights that interpolate at a normal score z.
    """
    low, high = scores[:-1], scores[1:]
    density = np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
    # The moments of z over each interval, and then of the fraction f = (z - low) / (high - low).
    mass, first = np.diff(ndtr(scores)), -np.diff(density)
    second = mass - np.diff(scores * density)
    f = (first - low * mass) / (high - low)
    ff = (second - 2 * low * first + low**2 * mass) / (high - low) ** 2
    squares = np.append(mass - 2 * f + ff, ndtr(-scores[-1])) + np.append(ndtr(scores[0]), ff)
    products = np.diag(squares) + np.diag(f - ff, 1) + np.diag(f - ff, -1)
    return products.sum(1), products
