"""One vector for each series, from the states of a large reservoir."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol
from zlib import crc32

import numpy as np
from sklearn.utils.extmath import randomized_svd

from sktime_snp._core.collection.cases import Packed
from sktime_snp._core.nsnp.batched import BATCH, Batch
from sktime_snp._core.nsnp.model_space import TransitionModel, states_to_drop
from sktime_snp._core.nsnp.weights import Weights
from sktime_snp._utils.saving import saved_as

#: The subspace is found from about this many states, within the first steps of each series.
SAMPLE_STATES = 2048
SAMPLE_STEPS = 1024


class Reservoir(Protocol):
    units: int

    def weights(self, dtype: type) -> Weights: ...


@saved_as("last-states")
@dataclass(frozen=True, eq=False)
class LastStates:
    """RC-SNP's representation, once for each direction of time. `noise` is for training only."""

    reservoir: Reservoir
    bidirectional: bool
    noise: float
    seed: int

    size_parameter: ClassVar[str] = "n_units"
    uses_fisher_weights: ClassVar[bool] = False

    @property
    def n_features(self) -> int:
        return self.reservoir.units * (1 + self.bidirectional)

    def chunk_size(self, length: float) -> int:
        return BATCH * int(np.clip(2**17 / (length * self.reservoir.units), 1, 64))

    def feature_gain(self, std: np.ndarray) -> np.ndarray:
        return np.ones_like(std)

    def __call__(self, series: Packed, training: bool = False) -> np.ndarray:
        rows = np.vstack([self._represent(*each) for each in self._batches(series, training)])
        return np.ascontiguousarray(np.hstack(np.split(rows, 1 + self.bidirectional)), np.float32)

    def _batches(self, series: Packed, training: bool) -> Iterator[tuple[Batch, np.ndarray]]:
        """Each batch and its lengths. The directions fill the same batches, forwards first."""
        weights, noise = self.reservoir.weights(np.float32), self.noise if training else 0.0
        for part in (series + series.backwards() if self.bidirectional else series).split(BATCH):
            # Seeded by the values too, so that each batch has its own noise.
            seed = [self.seed, crc32(part.values.tobytes())] if noise else None
            yield Batch(weights, part, noise=noise, seed=seed), part.lengths

    def _represent(self, batch: Batch, lengths: np.ndarray) -> np.ndarray:
        return batch.last_states()

    def subspace(self, series: Packed, rank: int, rng: np.random.Generator) -> np.ndarray:
        """The `rank` principal components of the states that `series` evoke."""
        n_states = np.minimum(series.lengths, SAMPLE_STEPS).sum() * (1 + self.bidirectional)
        sampled = []
        for batch, lengths in self._batches(series, training=False):
            for start, states in batch.blocks():
                alive = start + np.arange(states.shape[1]) < lengths[:, None]
                sampled.append(states[alive & (rng.random(alive.shape) < SAMPLE_STATES / n_states)])
                if start + states.shape[1] >= SAMPLE_STEPS:
                    break
        return main_directions(np.vstack(sampled), rank, rng)


@saved_as("model-spaces")
@dataclass(frozen=True, eq=False)
class ModelSpaces(LastStates):
    """RC-RMS-SNP's representation, in the coordinates of `basis` if there is one."""

    basis: np.ndarray | None
    ridge: float
    n_drop: int

    size_parameter: ClassVar[str] = "rank"

    @property
    def _width(self) -> int:
        return self.reservoir.units if self.basis is None else len(self.basis)

    @property
    def n_features(self) -> int:
        return self._width * (self._width + 1) * (1 + self.bidirectional)

    def _represent(self, batch: Batch, lengths: np.ndarray) -> np.ndarray:
        features = np.empty((len(lengths), self._width * (self._width + 1)), np.float32)
        models = {case: TransitionModel(self._width) for case in range(len(lengths))}
        for start, states in batch.blocks(self.basis):
            for case, model in list(models.items()):
                stop = int(lengths[case])
                first = states_to_drop(self.n_drop, stop)
                model.add(states[case, max(first - start, 0) : stop - start])
                if start + states.shape[1] >= stop:
                    features[case] = models.pop(case).solve(self.ridge)
        return features


def main_directions(rows: np.ndarray, rank: int, rng: np.random.Generator) -> np.ndarray:
    """The first `rank` right singular vectors. Those beyond the number of rows are zero."""
    seed = int(rng.integers(2**31))
    found = randomized_svd(rows.astype(float), rank, n_iter=1, random_state=seed)[2]
    return np.ascontiguousarray(np.pad(found, ((0, rank - len(found)), (0, 0))), np.float32)
