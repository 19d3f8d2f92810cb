"""Models that turn each case into a fixed vector of features, chunk by chunk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.readout.feature_scaling import Standardiser, column_moments
from sktime_snp._models.base import Model, parameter
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import map_chunks

Encoder = Callable[[Packed], np.ndarray]
Head = Callable[[np.ndarray], np.ndarray]

#: The most feature values that are held at once: 8 GB.
MAX_VALUES = 2**31
#: Feature values in one chunk.
CHUNK_FEATURES = 2**22
#: Chunks grow rather than outnumber this, since each costs a cluster a copy of the model.
ENOUGH_CHUNKS = 48
#: A transformer takes the features' statistics from at most this many cases.
STATISTICS_CASES = 1000

JOBS = rules.Rule("an integer other than 0", lambda n: rules.whole(-1024).allows(n) and n != 0)


@dataclass(eq=False, repr=False)
class Features(Model):
    """Fits `scaler_`, an encoder of `n_features_` values, and `standardiser_`."""

    n_jobs: int | None = parameter(
        1, JOBS | rules.NONE, "Number of threads; -1 uses every core. Results do not depend on it."
    )

    def _fit_encoder(self, cases: Cases, rng: np.random.Generator) -> int:
        """Set what `_encoder` needs, and return the number of features."""
        raise NotImplementedError

    def _encoder(self, training: bool = False) -> Encoder:
        """A function that joblib can send to a worker, from scaled cases to float32 features."""
        raise NotImplementedError

    def _chunk_cases(self, length: float) -> int:
        """How many cases of this mean length are worth handing to a thread."""
        raise NotImplementedError

    def _standardiser(self, mean: np.ndarray, spread: np.ndarray) -> Standardiser:
        return Standardiser(mean, np.ones_like(mean))

    def _size_advice(self) -> str:
        """Which parameter sets the number of features."""
        raise NotImplementedError

    def _start(self, cases: Cases) -> np.random.Generator:
        """Fit the scaler and the encoder."""
        rng = self._begin_fit()
        self.scaler_ = Scaler.fit(cases)
        self.n_features_ = self._fit_encoder(cases, rng)
        return rng

    def _fit_standardiser(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """Fit `standardiser_` on the cases at `rows`, and return their standardised features."""
        self._check_size(len(rows))
        features = self._map(cases, rows, self._encoder(training=True), [])
        self.standardiser_ = self._standardiser(*column_moments(features))
        return self.standardiser_.apply(features)

    def _features(
        self,
        cases: Cases,
        rows: np.ndarray | slice = slice(None),
        head: Head | None = None,
        training: bool = False,
    ) -> np.ndarray:
        """Standardised features of the cases at `rows`; or `head` of them, in bounded memory."""
        self.scaler_.check(cases)
        rows = np.arange(*rows.indices(len(cases))) if isinstance(rows, slice) else rows
        if head is None:
            self._check_size(len(rows))
        heads = [self.standardiser_.apply] + ([] if head is None else [head])
        return self._map(cases, rows, self._encoder(training), heads)

    def _check_size(self, n_cases: int) -> None:
        if n_cases * self.n_features_ > MAX_VALUES:
            raise ValueError(
                f"{n_cases:,} cases of {self.n_features_:,} features pass the limit of "
                f"{MAX_VALUES:,} values in memory. {self._size_advice()}, or pass fewer cases."
            )

    def _map(
        self, cases: Cases, rows: np.ndarray, encoder: Encoder, heads: list[Head]
    ) -> np.ndarray:
        lengths = cases.lengths[rows]
        size = max(self._chunk_cases(lengths.mean()), len(rows) // ENOUGH_CHUNKS)
        size = min(size, max(CHUNK_FEATURES // self.n_features_, 8))
        size = size if size < 32 else size - size % 32
        # Longest first: vector lanes then end together, and so do the threads.
        order = np.argsort(-lengths, kind="stable")
        chunks = [
            chunk
            for first in range(0, len(order), size)
            for chunk in cases.chunks(rows[order[first : first + size]])
        ]
        work = partial(_encode, self.scaler_, encoder, heads)
        results = map_chunks(work, map(cases.pack, chunks), len(chunks), self.n_jobs, "Reservoirs")
        done = 0
        for result in results:
            if done == 0:
                out = np.empty((len(rows), *result.shape[1:]), result.dtype)
            out[order[done : done + len(result)]] = result
            done += len(result)
        return out


def _encode(scaler: Scaler, encoder: Encoder, heads: list[Head], raw: Packed) -> np.ndarray:
    values = encoder(scaler(raw))
    for head in heads:
        values = head(values)
    return values


def sample_rows(n_cases: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """All rows, or a sorted random sample of `size` if there are more."""
    if n_cases <= size:
        return np.arange(n_cases)
    return np.sort(rng.choice(n_cases, size, replace=False))


@dataclass(eq=False, repr=False)
class Transformation(Features):
    """Hands the standardised features to the user."""

    def _fit_features(self, cases: Cases) -> np.ndarray:
        """Fit, and return the features of the cases that gave the statistics."""
        rng = self._start(cases)
        return self._fit_standardiser(cases, sample_rows(len(cases), STATISTICS_CASES, rng))

    def _fit_and_encode(self, cases: Cases) -> np.ndarray:
        features = self._fit_features(cases)
        return features if len(features) == len(cases) else self._features(cases, training=True)
