"""A collection of series as MTSA-SNN reads it: scaled, of one length, and split by modality."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sktime_snp._core.collection.cases import CHUNK_VALUES, Cases
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._models.mtsa.base import PREDICTION_BATCH, Batch
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import saved_as

LONGEST = 512


@saved_as("mtsa-layout")
@dataclass(frozen=True, eq=False)
class Layout:
    """How cases become the network's inputs. `image_rows` is (planes, height), and may be empty."""

    scaler: Scaler
    length: int
    series_rows: np.ndarray
    image_rows: np.ndarray

    @classmethod
    def fit(cls, cases: Cases, image_channels: Any, rng: np.random.Generator) -> "Layout":
        image_rows = _image_rows(image_channels, cases.n_channels)
        series_rows = np.setdiff1d(np.arange(cases.n_channels), image_rows)
        length = min(int(np.quantile(cases.lengths, 0.75, method="higher")), LONGEST)
        return cls(Scaler.fit(cases, rng), length, series_rows, image_rows)

    @property
    def case_size(self) -> int:
        return len(self.scaler.centre) * self.length

    def network_sizes(self) -> dict[str, Any]:
        shape = (*self.image_rows.shape, self.length) if self.image_rows.size else None
        return {"n_channels": len(self.series_rows), "length": self.length, "image_shape": shape}

    def values(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """The cases at `rows`, as float32 of shape (case, channel, `length`)."""
        self.scaler.check(cases)
        values = np.empty((len(rows), cases.n_channels, self.length), np.float32)
        done = 0
        for chunk in cases.chunks(rows):
            packed = self.scaler(cases.pack(chunk))
            _resample(packed.values, packed.bounds, values[done : done + len(chunk)])
            done += len(chunk)
        return values

    def inputs(self, values: np.ndarray) -> Batch:
        if not self.image_rows.size:
            return {"series": values}
        return {"series": values[:, self.series_rows], "image": values[:, self.image_rows]}

    def batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Split `rows` into runs that are small enough to predict at once."""
        size = np.clip(CHUNK_VALUES // self.case_size, 1, PREDICTION_BATCH)
        return (rows[start : start + size] for start in range(0, len(rows), size))


def _image_rows(image_channels: Any, n_channels: int) -> np.ndarray:
    if image_channels is None:
        return np.empty((0, 0), int)
    error = ValueError(
        f"image_channels must be distinct channel numbers from 0 to {n_channels - 1}, or equally "
        f"long lists of them, got image_channels={image_channels!r}."
    )
    try:
        rows = np.array(image_channels, ndmin=2)
    except ValueError:
        raise error from None
    if rows.ndim != 2 or rows.dtype.kind not in "iu" or not rows.size:
        raise error
    if len(np.intersect1d(rows, np.arange(n_channels))) != rows.size:
        raise error
    return rows


@kernel
def _resample(values: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`: interpolate a shorter case, and average a longer one over equal spans."""
    length = out.shape[2]
    for case in range(len(out)):
        for channel in range(len(values)):
            series, result = values[channel, bounds[case] : bounds[case + 1]], out[case, channel]
            n = len(series)
            if n == length:
                for i in range(length):
                    result[i] = series[i]
            elif n < length:
                for i in range(length):
                    left, rest = divmod(i * (n - 1), length - 1)
                    rise = series[min(left + 1, n - 1)] - series[left]
                    result[i] = series[left] + rise * rest / (length - 1)
            else:
                for i in range(length):
                    total = 0.0
                    for t in range(i * n // length, ((i + 1) * n - 1) // length + 1):
                        overlap = min((t + 1) * length, (i + 1) * n) - max(t * length, i * n)
                        total += overlap * series[t]
                    result[i] = total / n
