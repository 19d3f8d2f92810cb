"""Computing an encoder's features chunk by chunk, in bounded memory."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Protocol

import numpy as np
from sklearn.utils import gen_batches

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.readout.feature_scaling import Standardiser, column_moments
from sktime_snp._core.readout.problem import Rows
from sktime_snp._utils.parallel import map_chunks

#: The most feature values that are held at once: 8 GB.
MAX_VALUES = 2**31
#: Feature values in one chunk.
CHUNK_FEATURES = 2**22
#: Chunks grow rather than outnumber this, since each costs a cluster a copy of the model.
ENOUGH_CHUNKS = 48


class Encoder(Protocol):
    """Turns scaled cases into float32 rows of features.

    It may also have `squashed`, for the standardiser, and `n_standalone`: the number of its last
    features that the ridge readout also fits on their own.
    """

    size_parameter: ClassVar[str]  # the estimator's parameter that sets `n_features`
    uses_fisher_weights: ClassVar[bool]  # in the ridge readout

    @property
    def n_features(self) -> int: ...

    def __call__(self, series: Packed, training: bool = False) -> np.ndarray: ...

    def chunk_size(self, length: float) -> int:
        """How many cases of this mean length are worth handing to a thread."""

    def feature_gain(self, std: np.ndarray) -> np.ndarray:
        """What multiplies the centred features, given their standard deviations."""


class TrainingFeatures:
    """Fits the standardiser on the `kept` rows. Other rows are computed anew on each request."""

    def __init__(
        self,
        scaler: Scaler,
        encoder: Encoder,
        cases: Cases,
        kept: np.ndarray,
        n_jobs: int | None,
        squash: bool = True,
    ) -> None:
        self.scaler, self.encoder, self.cases = scaler, encoder, cases
        self.kept, self.n_jobs = kept, n_jobs
        values = self._compute(kept)
        mean, std = column_moments(values)
        count, limit = getattr(encoder, "squashed", (0, 1.0))
        self.standardiser = Standardiser(mean, encoder.feature_gain(std), (count * squash, limit))
        self.values = self.standardiser(values)

    def __call__(self, rows: Rows) -> np.ndarray:
        if len(self.kept) == len(self.cases):
            return self.values[rows]
        rows = np.arange(len(self.cases))[rows]
        if np.isin(rows, self.kept).all():
            return self.values[np.searchsorted(self.kept, rows)]
        return self.standardiser(self._compute(rows))

    def _compute(self, rows: np.ndarray) -> np.ndarray:
        check_size(self.encoder, len(rows))
        work = partial(_encode, self.scaler, self.encoder)
        return map_cases(work, self.encoder, self.cases, rows, self.n_jobs)


def _encode(scaler: Scaler, encoder: Encoder, raw: Packed) -> np.ndarray:
    return encoder(scaler(raw), training=True)


def check_size(encoder: Encoder, n_cases: int) -> None:
    if n_cases * encoder.n_features > MAX_VALUES:
        raise ValueError(
            f"{n_cases:,} cases of {encoder.n_features:,} features pass the limit of "
            f"{MAX_VALUES:,} values in memory. Lower {encoder.size_parameter}, or pass fewer cases."
        )


def map_cases(
    work: Callable[[Packed], np.ndarray],
    encoder: Encoder,
    cases: Cases,
    rows: np.ndarray,
    n_jobs: int | None,
) -> np.ndarray:
    """Stack `work` of the cases at `rows`, in chunks that suit `encoder`."""
    lengths = cases.lengths[rows]
    size = max(encoder.chunk_size(lengths.mean()), len(rows) // ENOUGH_CHUNKS)
    size = min(size, max(CHUNK_FEATURES // encoder.n_features, 8))
    size = size if size < 32 else size - size % 32
    # Longest first: vector lanes then end together, and so do the threads.
    order = np.argsort(-lengths, kind="stable")
    chunks = [c for run in gen_batches(len(rows), size) for c in cases.chunks(rows[order[run]])]
    done = 0
    for result in map_chunks(work, map(cases.pack, chunks), len(chunks), n_jobs, "Reservoirs"):
        if done == 0:
            out = np.empty((len(rows), *result.shape[1:]), result.dtype)
        out[order[done : done + len(result)]] = result
        done += len(result)
    return out
