"""How far a case lies from the training cases."""

from dataclasses import dataclass, replace

import numpy as np

from sktime_snp._core.collection.cases import Packed
from sktime_snp._core.collection.statistics import ChannelStatistics
from sktime_snp._utils.saving import saved_as

#: The number of each channel's statistics, and of the encoder's features, that place a case.
N_STATISTICS, N_FEATURES = 16, 256
#: Trust starts to fall beyond this fraction of the held-out cases.
ORDINARY = 0.95
#: The features' variance over that of the statistics.
FEATURE_WEIGHT = 0.5
#: Added to a statistic's usual difference between neighbours, in its standard deviations.
DIFFERENCE_FLOOR = 0.02


@saved_as("novelty")
@dataclass(frozen=True, eq=False)
class Novelty:
    """The distance to the nearest training case, set against those of held-out cases.

    A case is a point whose coordinates are its channels' statistics and some of its features.
    """

    statistics: ChannelStatistics
    columns: np.ndarray
    feature_gain: float
    points: np.ndarray
    #: An outlier's distance to the next point, and 0 for others. A case beside it is as far out.
    isolation: np.ndarray
    #: The value of each channel that never varied, and infinity for the others.
    constants: np.ndarray
    #: Sorted distances of held-out cases, and the fraction of those cases before each place.
    held_out: np.ndarray
    fractions: np.ndarray
    ordinary: float

    @classmethod
    def fit(
        cls,
        statistics: ChannelStatistics,
        values: np.ndarray,
        features: np.ndarray,
        columns: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray,
        constants: np.ndarray,
    ) -> "Novelty":
        """From some cases' statistics (`values`) and their `features` at `columns`.

        Each is held out with its group, and stands for `weights` cases.
        """
        values = values.reshape(len(values), -1)
        variance = float(np.median(np.square(features).sum(axis=1)))
        gain = (FEATURE_WEIGHT * values.shape[1] / variance) ** 0.5 if variance > 1e-12 else 0.0
        points = np.hstack([values, gain * features], dtype=np.float32)

        # Measure each statistic by how much neighbours differ in it, not by its whole range.
        differences = np.abs(values - _neighbours(points, groups)[:, : values.shape[1]])
        differences = np.minimum(differences, 3).mean(axis=0) + np.float32(DIFFERENCE_FLOOR)
        gains = differences.mean() / differences
        points[:, : len(gains)] *= gains
        statistics = replace(
            statistics, gain=statistics.gain * gains.reshape(statistics.gain.shape)
        )
        distances = isolation = _distances(points, _neighbours(points, groups))
        if len(np.unique(groups)) < len(groups):
            isolation = _distances(points, _neighbours(points, np.arange(len(points))))
        order = np.argsort(distances)
        fractions = np.r_[0, np.cumsum(weights[order])]
        fractions /= fractions[-1]
        ordinary = distances[order[np.searchsorted(fractions, ORDINARY) - 1]]
        isolation = isolation * (isolation > ordinary)
        held_out = distances[order], fractions, float(ordinary)
        return cls(statistics, columns, gain, points, isolation, constants, *held_out)

    def distances(self, raw: Packed, series: Packed, features: np.ndarray) -> np.ndarray:
        values = self.statistics(series).reshape(len(series), -1)
        points = np.hstack([values, self.feature_gain * features[:, self.columns]])
        nearest = _squared_distances(points, self.points).argmin(axis=1)
        distances = np.maximum(_distances(points, self.points[nearest]), self.isolation[nearest])
        return distances + (self.held_out[-1] + 1) * self._breaks_a_constant(raw)

    def _breaks_a_constant(self, raw: Packed) -> np.ndarray:
        """Such a channel has no scale, so any change beyond rounding is past all held-out cases."""
        channels = np.isfinite(self.constants)
        usual = self.constants[channels, None]
        differs = np.abs(raw.values[channels] - usual) > 1e-6 * np.abs(usual)
        return np.logical_or.reduceat(differs.any(axis=0), raw.bounds[:-1])

    def rank(self, distances: np.ndarray) -> np.ndarray:
        """The fraction of the held-out cases that lay nearer."""
        return self.fractions[np.searchsorted(self.held_out, distances)]

    def trust(self, distances: np.ndarray) -> np.ndarray:
        """1 for an ordinary case, and ``ordinary / distance`` beyond."""
        return np.minimum((self.ordinary + 1e-6) / (distances + 1e-6), 1)


def _neighbours(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each point's nearest in another group."""
    squares = _squared_distances(points, points)
    squares[groups[:, None] == groups] = np.inf
    return points[squares.argmin(axis=1)]


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Less each point's own squared norm. Good enough in float32 to find the nearest."""
    return np.einsum("ij,ij->i", others, others) - 2 * points @ others.T


def _distances(points: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points - nearest, axis=1).astype(float)
