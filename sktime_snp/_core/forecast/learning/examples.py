"""Training examples: forecasts made inside series, whose outcomes are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.context import Requests
from sktime_snp._core.forecast.evidence import CENTRE, SCALE, describe, squash_all
from sktime_snp._core.forecast.neurons import Neurons

#: A zero is taught as this far below the floor, or the quantiles that should rest there would hover
#: around it. Once stopped at the floor, the quantiles of that target are those of the true one.
FLOOR_MARGIN = 0.25


class Examples(NamedTuple):
    """Rows of evidence, with each one's target and floor in its own squashed units."""

    rows: np.ndarray
    targets: np.ndarray
    floors: np.ndarray
    steps: np.ndarray
    origins: np.ndarray  # as in the requests
    prior: np.ndarray  # as `Readout.gradient` takes it

    @classmethod
    def of(cls, values: np.ndarray, requests: Requests, neurons: Neurons) -> "Examples":
        """Make those of the requests that have a target, and something to learn."""
        targets = values[requests.origin + requests.step]
        is_known = ~np.isnan(targets) & (requests.begin >= 0)
        requests = requests.take(is_known)
        rows, frames = describe(values, requests, neurons)
        bounds = np.array([targets[is_known], np.where(requests.has_floor, 0.0, -np.inf)])
        has_moved = frames[:, SCALE] > 0
        bounds = (bounds - frames[:, CENTRE]) / np.where(has_moved, frames[:, SCALE], 1.0)
        targets, floors = squash_all(bounds.ravel()).reshape(2, -1)
        is_at_floor = targets == floors
        floors -= FLOOR_MARGIN
        targets[is_at_floor] = floors[is_at_floor]
        no_prior = np.empty((len(rows), 0))
        examples = cls(rows, targets, floors, requests.step, requests.origin, no_prior)
        return examples if has_moved.all() else examples.take(has_moved)

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: np.ndarray | slice) -> "Examples":
        return Examples(*(each[index] for each in self))

    def batches(self, size: int, rng: np.random.Generator) -> Iterator["Examples"]:
        """Yield one shuffled pass."""
        order = rng.permutation(len(self.rows))
        return map(self.take, np.array_split(order, max(len(order) // size, 1)))


def draw_steps(horizons: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a step up to each horizon: half evenly, and half evenly in its logarithm."""
    uniform, is_even = rng.random(len(horizons)), rng.random(len(horizons)) < 0.5
    return np.where(is_even, 1 + horizons * uniform, (horizons + 1) ** uniform).astype(np.int64)
