"""The one inner form of a collection of series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sktime_snp._utils.compiled import kernel

#: Values converted at a time, so that a memory-mapped array is never copied whole.
CHUNK_VALUES = 2**21
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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
            packed = self.pack(rows)
            observed[rows] = _survey(packed.values, packed.bounds, self.low, self.high)
            self.has_gaps = self.has_gaps or bool(np.isnan(packed.values.min()))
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

    def distinct(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that first show each (case, target), and each row's place among them."""
        chunks = map(self.pack, self.chunks(np.arange(len(self))))
        hashes = np.concatenate([_hashes(chunk.values, chunk.bounds) for chunk in chunks])
        # Adding zero turns -0.0 into 0.0.
        keys = hashes * _MULTIPLIER + (y + 0.0).view(np.uint64)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return np.unique(first[group], return_inverse=True)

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
        try:
            if isinstance(self._X, np.ndarray) and lengths.min() == lengths.max():
                block = self._X[rows, :, : lengths[0]]
                _copy_real(values.reshape(self.n_channels, len(rows), -1).swapaxes(0, 1), block)
            else:
                for row, start, stop in zip(rows, bounds[:-1], bounds[1:], strict=True):
                    _copy_real(values[:, start:stop], self._X[row][:, : stop - start])
        except (TypeError, ValueError) as error:
            raise ValueError(f"X must hold real numbers: {error}") from error
        return Packed(values, bounds)


def sample_rows(n_cases: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """All rows, or a sorted random sample of `size` if there are more."""
    if n_cases <= size:
        return np.arange(n_cases)
    return np.sort(rng.choice(n_cases, size, replace=False))


def _copy_real(target: np.ndarray, source: np.ndarray) -> None:
    if source.dtype.kind in "cmM":
        raise TypeError(f"its type is {source.dtype}")
    target[...] = source
    if np.ma.is_masked(source):
        target[np.ma.getmaskarray(source)] = np.nan


@kernel
def _hashes(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each case."""
    bits, hashes = values.view(np.uint64), np.ones(len(bounds) - 1, np.uint64)
    for case in range(len(hashes)):
        mixed = hashes[case]
        for channel in range(len(bits)):
            for word in bits[channel, bounds[case] : bounds[case + 1]]:
                mixed = (mixed ^ word ^ (word >> np.uint64(32))) * _MULTIPLIER
                mixed ^= mixed >> np.uint64(29)
        hashes[case] = mixed
    return hashes


@kernel
def _survey(
    values: np.ndarray, bounds: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Each case's length without padding, or -1 if it has an infinity. Widens `low` and `high`."""
    lengths = np.zeros(len(bounds) - 1, np.int64)
    for channel in range(len(values)):
        least, most = low[channel], high[channel]
        for case in range(len(lengths)):
            series = values[channel, bounds[case] : bounds[case + 1]]
            length, infinite = 0, lengths[case] < 0
            for t in range(len(series)):
                value = series[t]
                if not np.isnan(value):
                    length, least, most = t + 1, min(least, value), max(most, value)
                    infinite |= np.isinf(value)
            lengths[case] = -1 if infinite else max(lengths[case], length)
        low[channel], high[channel] = least, most
    return lengths
