"""Held-out forecasts, and the weight that an expert earns on them.

A *weighting* is an array (2, series, steps, columns) of an expert's weights, and of the factors by
which it shrinks the errors, and so the intervals.
"""

from dataclasses import dataclass

import numpy as np

from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import Predictor
from sktime_snp._core.forecast.weighing import FEWEST_BLOCKS, N_BLOCKS, departed, measured

#: An expert moves a forecast by no more than this many of the bank's standard deviations.
LARGEST_MOVE = 8.0


@dataclass(eq=False)
class Validation:
    """Arrays of shape (origins, steps, columns). `mean` moves as experts are admitted."""

    series_index: np.ndarray
    n_observed: np.ndarray
    block: np.ndarray  # of each origin
    steps: np.ndarray  # from 0
    truth: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        panel: Panel,
        chosen: np.ndarray,
        cuts: np.ndarray,
        n_origins: int,
        horizon: int,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> "Validation":
        """Forecast the `chosen` series from up to `n_origins` origins each, from `cuts` on."""
        steps, sizes = probe_steps(horizon), panel.lengths[chosen] - cuts
        counts = np.minimum(sizes, n_origins)
        place = np.repeat(np.arange(len(chosen)), counts)
        rank = np.arange(len(place)) - np.repeat(np.cumsum(counts) - counts, counts)
        # One origin in each equal stretch: a fixed stride could fall into step with a season.
        edges = [(rank + k) * sizes[place] // counts[place] for k in (0, 1)]
        series_index, n_observed = chosen[place], cuts[place] + rng.integers(*edges)
        truth = np.full((len(place), len(steps), panel.n_columns), np.nan)
        for i, origins in zip(
            chosen, np.split(np.arange(len(place)), np.cumsum(counts)), strict=False
        ):
            y, targets = panel.series[i], n_observed[origins, None] + steps
            truth[origins] = np.where(
                (targets < len(y))[..., None], y.take(targets, 0, mode="clip"), np.nan
            )
        mean = std = truth
        if len(place):
            forecast = predictor.forecast(panel, series_index, n_observed, steps + 1, n_jobs)
            mean, std = forecast.mean(), np.sqrt(forecast.variance())
        return cls(
            series_index, n_observed, rank * N_BLOCKS // counts[place], steps, truth, mean, std
        )

    def gains(self, forecasts: np.ndarray) -> np.ndarray:
        """The fraction of the squared error that an expert would save, (steps, columns)."""
        errors, differences = self._standardised(forecasts)
        weights = self._column_weights(errors, differences)
        return 1 - (((errors - weights * differences) ** 2).sum(0) + 1e-12) / (
            (errors**2).sum(0) + 1e-12
        )

    def common(self, forecasts: np.ndarray, weight: float | None = None) -> np.ndarray:
        """Return what an expert earns over all series, or what goes with a given `weight`."""
        errors, differences = self._standardised(forecasts)
        weights = self._column_weights(errors, differences)
        weights = weights if weight is None else np.full_like(weights, weight)
        stretch = np.ones_like(weights)
        if len(errors) >= N_BLOCKS:
            before, after = (
                np.quantile(np.abs(e), 0.8, axis=0)
                for e in (errors, errors - weights * differences)
            )
            np.divide(after, before, out=stretch, where=before > 0)
        return np.array([weights, stretch])[:, None]

    def admit(
        self, forecasts: np.ndarray, common: np.ndarray, series: np.ndarray, is_fixed: bool
    ) -> np.ndarray:
        """Return the weighting of each of the sorted `series`, and blend the expert into `mean`.

        A series departs from the common weight on its own evidence, more readily downwards. As far
        as it is surely unlike the others, it keeps only the weight that it would earn alone.
        """
        place = np.searchsorted(series, self.series_index)
        weights = np.repeat(common[0], len(series), axis=0)
        if not is_fixed:
            gain, size = self._sums(*self._standardised(forecasts), place, len(series))
            excess, sureness = measured(gain - weights * size, size, 1.0)
            weights = departed(gain, size, weights, 3.0, 0.5)
            alone = np.minimum(departed(gain, size, 0.0, 3.0), weights)
            weights += (excess < 0) * sureness * (alone - weights)
            # An expert that could seldom forecast a series has shown nothing about it.
            is_judged = np.bincount(place, minlength=len(series))[:, None, None] >= N_BLOCKS
            weights[is_judged & ((size > 0).sum(0) < FEWEST_BLOCKS)] = 0
        self.mean = self.mean + weights[place] * np.nan_to_num(
            limited(forecasts - self.mean, LARGEST_MOVE * self.std)
        )
        used = np.minimum(weights / np.maximum(common[0], 1e-12), 1)
        return np.array([weights, 1 + used * (common[1] - 1)])

    def _standardised(self, forecasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The truth and the expert, less the mean so far. No error counts as more than 4 units."""
        errors, differences = (
            self.truth - self.mean,
            limited(forecasts - self.mean, LARGEST_MOVE * self.std),
        )
        unit = np.maximum(self.std, np.abs(errors) / 4)
        is_known = (unit > 0) & ~np.isnan(differences)
        unit = np.where(is_known, unit, 1.0)
        return np.where(is_known, errors / unit, 0.0), np.where(is_known, differences / unit, 0.0)

    def _column_weights(self, errors: np.ndarray, differences: np.ndarray) -> np.ndarray:
        """One weight for all series, from which steps and columns depart: (steps, columns)."""
        gain, size = self._sums(errors, differences, np.zeros(len(errors), int), 1)
        gain, size = gain[:, 0], size[:, 0]
        weight = departed(gain.sum((1, 2)), size.sum((1, 2)), 0.0, 1.0)
        by_step = departed(gain.sum(2), size.sum(2), weight, 2.0)
        return departed(gain, size, by_step[:, None], 3.0) * size.any(0)

    def _sums(
        self, errors: np.ndarray, differences: np.ndarray, group: np.ndarray, n_groups: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The terms of the least-squares weight, sum(e d) / sum(d d), by block and group."""
        gain, size = np.zeros((2, N_BLOCKS, n_groups, *errors.shape[1:]))
        np.add.at(gain, (self.block, group), errors * differences)
        np.add.at(size, (self.block, group), differences**2)
        return gain, size


def limited(differences: np.ndarray, largest: np.ndarray) -> np.ndarray:
    return np.clip(differences, -largest, largest)


def probe_steps(horizon: int) -> np.ndarray:
    """Return the few steps, counted from 0, at which experts are judged."""
    return np.unique(np.geomspace(1, horizon, 4).round().astype(int)) - 1


def across_steps(values: np.ndarray, probes: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Interpolate (origins, probes, columns) in the logarithm of `steps`, (origins, steps)."""
    place = np.interp(np.log1p(steps), np.log1p(probes), np.arange(len(probes)))[..., None]
    low, high = (
        np.take_along_axis(values, end(place).astype(int), 1) for end in (np.floor, np.ceil)
    )
    return low + place % 1 * (high - low)
