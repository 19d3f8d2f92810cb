"""The one inner form of a collection of series."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

#: Values converted at a time, so that a memory-mapped array is never copied whole.
CHUNK_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class Packed:
    """Some cases laid end to end: case `i` is ``values[:, bounds[i]:bounds[i + 1]]``."""

    values: np.ndarray
    bounds: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, case: int) -> np.ndarray:
        return self.values[:, self.bounds[case] : self.bounds[case + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def hashes(self) -> np.ndarray:
        """A 64-bit hash of each case."""
        values = self.values + 0.0  # turns -0.0 into 0.0
        digests = (
            hashlib.sha256(values[:, start:stop].tobytes()).digest()[:8]
            for start, stop in pairwise(self.bounds.tolist())
        )
        return np.frombuffer(b"".join(digests), "<i8")

    def backwards(self) -> "Packed":
        """The same cases, each from its last step to its first."""
        mirrors = np.repeat(self.bounds[:-1] + self.bounds[1:] - 1, self.lengths)
        return Packed(self.values.take(mirrors - np.arange(len(mirrors)), axis=1), self.bounds)

    def __add__(self, other: "Packed") -> "Packed":
        bounds = np.concatenate([self.bounds, self.bounds[-1] + other.bounds[1:]])
        return Packed(np.hstack([self.values, other.values]), bounds)

    def split(self, size: int) -> Iterator["Packed"]:
        """Runs of at most `size` cases."""
        for first in range(0, len(self), size):
            bounds = self.bounds[first : first + size + 1]
            values = np.ascontiguousarray(self.values[:, bounds[0] : bounds[-1]])
            yield Packed(values, bounds - bounds[0])


class Cases:
    """A user's checked collection, which is read in chunks and never changed.

    `X` is a (case, channel, time) array or a sequence of (channel, time) arrays. NaN at the end of
    a case is padding, and does not count in `lengths`.
    """

    def __init__(self, X: np.ndarray | Sequence[np.ndarray]) -> None:
        if len(X) == 0:
            raise ValueError("X has no cases.")
        self._X = X
        self.n_channels = len(X[0])
        self.lengths = self._stored_lengths()
        self.low = np.full(self.n_channels, np.inf)
        self.high = np.full(self.n_channels, -np.inf)
        self.has_gaps = False
        observed = np.empty_like(self.lengths)
        for rows in self.chunks(np.arange(len(X))):
            observed[rows] = self._survey(self.pack(rows))
        if observed.min() < 0:
            raise ValueError(f"Case {observed.argmin()} of X has an infinite value.")
        if observed.min() == 0:
            raise ValueError(f"Case {observed.argmin()} of X has no observed value.")
        self.lengths = observed

    def __len__(self) -> int:
        return len(self.lengths)

    def subset(self, rows: np.ndarray) -> "Cases":
        """The cases at `rows`, as views of the same data."""
        return Cases([self._X[row] for row in rows])

    def hashes(self) -> np.ndarray:
        """Equal for copies of a case."""
        chunks = self.chunks(np.arange(len(self)))
        return np.concatenate([self.pack(chunk).hashes() for chunk in chunks])

    def _survey(self, packed: Packed) -> np.ndarray:
        """Each case's length without padding, or -1 if it has an infinity. Notes the extremes."""
        values, starts = packed.values, packed.bounds[:-1]
        self.low = np.fmin(self.low, np.fmin.reduce(values, axis=1))
        self.high = np.fmax(self.high, np.fmax.reduce(values, axis=1))
        if np.isfinite(values).all():
            return packed.lengths
        self.has_gaps = True
        stops = np.arange(1, values.shape[1] + 1) * ~np.isnan(values).all(axis=0)
        lengths = np.maximum(np.maximum.reduceat(stops, starts) - starts, 0)
        return np.where(np.logical_or.reduceat(np.isinf(values).any(axis=0), starts), -1, lengths)

    def _stored_lengths(self) -> np.ndarray:
        shapes = [self._X.shape[1:]] if isinstance(self._X, np.ndarray) else map(np.shape, self._X)
        lengths = []
        for case, shape in enumerate(shapes):
            if len(shape) != 2:
                raise ValueError(f"Case {case} of X has shape {shape}, not (channels, time).")
            if 0 in shape:
                raise ValueError(f"Case {case} of X is empty.")
            if shape[0] != self.n_channels:
                raise ValueError(
                    f"Case {case} of X has {shape[0]} channels, but case 0 has {self.n_channels}."
                )
            lengths.append(shape[1])
        return np.broadcast_to(np.array(lengths, np.int64), len(self._X)).copy()

    def chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Split `rows` into runs that are small enough to pack."""
        chunk_of_row = np.cumsum(self.lengths[rows]) * self.n_channels // CHUNK_VALUES
        yield from np.split(rows, np.flatnonzero(np.diff(chunk_of_row)) + 1)

    def pack(self, rows: np.ndarray) -> Packed:
        """Copy the cases at `rows` into float64, gaps included."""
        lengths = self.lengths[rows]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        values = np.empty((self.n_channels, bounds[-1]))
        if isinstance(self._X, np.ndarray) and lengths.min() == lengths.max():
            block = self._X[rows, :, : lengths[0]]
            copy_real(values.reshape(self.n_channels, len(rows), -1).swapaxes(0, 1), block)
        else:
            for row, start, stop in zip(rows, bounds[:-1], bounds[1:], strict=True):
                copy_real(values[:, start:stop], self._X[row][:, : stop - start])
        return Packed(values, bounds)


def sample_rows(n_cases: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """All rows, or a sorted random sample of `size` if there are more."""
    if n_cases <= size:
        return np.arange(n_cases)
    return np.sort(rng.choice(n_cases, size, replace=False))


def copy_real(target: np.ndarray, source: np.ndarray) -> None:
    """Copy a user's values, with NaN for masked ones."""
    try:
        if source.dtype.kind in "cmM":
            raise TypeError(f"its type is {source.dtype}")
        target[...] = source
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must hold real numbers: {error}") from error
    if np.ma.is_masked(source):
        target[np.ma.getmaskarray(source)] = np.nan
