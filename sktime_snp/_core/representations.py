"""One vector for each series, from the states of a large reservoir."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._core.batched import BATCH, Batch
from sktime_snp._core.model_space import TransitionModel, main_directions, states_to_drop
from sktime_snp._core.series import Packed
from sktime_snp._core.weights import Weights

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
        rows = [
            np.hstack([self._represent(batch, part) for batch in self._batches(part)])
            for part in series.split(BATCH)
        ]
        return np.ascontiguousarray(np.vstack(rows) if len(rows) > 1 else rows[0], np.float32)

    def _batches(self, series: Packed) -> list[Batch]:
        # Seeded by the values too, so that batches do not share their noise.
        seed = [self.seed, int(series.values.view(np.uint32).sum())] if self.noise else None
        return [
            Batch(self.weights, series, backwards=backwards, noise=self.noise, seed=seed)
            for backwards in (False, True)[: 1 + self.bidirectional]
        ]

    def _represent(self, batch: Batch, series: Packed) -> np.ndarray:
        return batch.last_states()

    def subspace(self, series: Packed, rank: int, rng: np.random.Generator) -> np.ndarray:
        """The `rank` main directions of the states that `series` evoke."""
        lengths = np.minimum(series.lengths, SAMPLE_STEPS)
        share, sampled = SAMPLE_STATES / (lengths.sum() * (1 + self.bidirectional)), []
        for part in series.split(BATCH):
            for batch in self._batches(part):
                for start, states in batch.blocks():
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
