"""One vector for each series, from the states of a large reservoir."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from sktime_snp._core.collection.cases import Packed
from sktime_snp._core.nsnp.batched import BATCH, Batch
from sktime_snp._core.nsnp.model_space import TransitionModel, main_directions, states_to_drop
from sktime_snp._core.nsnp.weights import Weights

#: The subspace is found from about this many states, within the first steps of each series.
SAMPLE_STATES = 2048
SAMPLE_STEPS = 1024


@dataclass(frozen=True, eq=False)
class LastStates:
    """RC-SNP's representation, once for each direction of time."""

    weights: Weights
    bidirectional: bool
    noise: float
    seed: int

    def __call__(self, series: Packed) -> np.ndarray:
        # The two directions share batches, so a few cases do not pay for two that are half empty.
        lanes = series + series.backwards() if self.bidirectional else series
        rows = np.vstack([self._represent(self._batch(part), part) for part in lanes.split(BATCH)])
        return np.ascontiguousarray(np.hstack(np.split(rows, 1 + self.bidirectional)), np.float32)

    def _batch(self, series: Packed) -> Batch:
        # Seeded by the values too, so that batches do not share their noise.
        seed = [self.seed, crc32(series.values.tobytes())] if self.noise else None
        return Batch(self.weights, series, noise=self.noise, seed=seed)

    def _represent(self, batch: Batch, series: Packed) -> np.ndarray:
        return batch.last_states()

    def subspace(self, series: Packed, rank: int, rng: np.random.Generator) -> np.ndarray:
        """The `rank` main directions of the states that `series` evoke."""
        lengths = np.minimum(series.lengths, SAMPLE_STEPS)
        share, sampled = SAMPLE_STATES / (lengths.sum() * (1 + self.bidirectional)), []
        for part in series.split(BATCH):
            for one_way in (part, part.backwards()) if self.bidirectional else (part,):
                for start, states in self._batch(one_way).blocks():
                    alive = start + np.arange(states.shape[1]) < part.lengths[:, None]
                    sampled.append(states[alive & (rng.random(alive.shape) < share)])
                    if start + states.shape[1] >= SAMPLE_STEPS:
                        break
        return main_directions(np.vstack(sampled), rank, rng)


@dataclass(frozen=True, eq=False)
class ModelSpaces(LastStates):
    """RC-RMS-SNP's representation, in the coordinates of `basis` if there is one."""

    basis: np.ndarray | None
    ridge: float
    n_drop: int

    def _represent(self, batch: Batch, series: Packed) -> np.ndarray:
        width = len(self.weights.bias if self.basis is None else self.basis)
        features = np.empty((len(series), width * (width + 1)), np.float32)
        models = {case: TransitionModel(width) for case in range(len(series))}
        lengths = series.lengths.tolist()
        for start, states in batch.blocks(self.basis):
            for case, model in list(models.items()):
                first, stop = states_to_drop(self.n_drop, lengths[case]), lengths[case]
                model.add(states[case, max(first - start, 0) : stop - start])
                if start + states.shape[1] >= stop:
                    features[case] = models.pop(case).solve(self.ridge)
        return features
