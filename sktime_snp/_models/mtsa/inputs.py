"""A collection of series as MTSA-SNN reads it: scaled, split by modality, and of fixed lengths."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sktime_snp._core.collection.cases import CHUNK_VALUES, Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._models.mtsa.base import PREDICTION_BATCH, Batch
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import State, saved_as

LONGEST = 512


@saved_as("mtsa-layout")
@dataclass(frozen=True, eq=False)
class Layout:
    """How cases become the network's inputs. `image_rows` is (planes, height), and may be empty.

    The series is resampled to `length`, and the image to `width`.
    """

    scaler: Scaler
    length: int
    width: int
    series_rows: np.ndarray
    image_rows: np.ndarray
    #: Whether NaN at the end of one modality is padding, rather than a gap.
    ends_apart: bool = True

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        return state | {"width": state["length"], "ends_apart": False}

    @classmethod
    def fit(cls, cases: Cases, image_channels: Any, rng: np.random.Generator) -> "Layout":
        image_rows = _image_rows(image_channels, cases.n_channels)
        series_rows = np.setdiff1d(np.arange(cases.n_channels), image_rows)
        lengths = np.array([cases.lengths] * 2)
        if cases.has_gaps and image_rows.size:
            for rows in cases.chunks(np.arange(len(cases))):
                raw = cases.pack(rows)
                lengths[:, rows] = [_observed_lengths(raw, c) for c in (series_rows, image_rows)]
        length, width = (_usual(own[own > 0] if own.any() else cases.lengths) for own in lengths)
        return cls(Scaler.fit(cases, rng), length, width, series_rows, image_rows)

    @property
    def case_size(self) -> int:
        return self.series_rows.size * self.length + self.image_rows.size * self.width

    def network_sizes(self) -> dict[str, Any]:
        shape = (*self.image_rows.shape, self.width) if self.image_rows.size else None
        return {"n_channels": len(self.series_rows), "length": self.length, "image_shape": shape}

    def inputs(self, cases: Cases, rows: np.ndarray) -> Batch:
        """The "series" of the cases at `rows` as float32, and their "image" if they have one."""
        self.scaler.check(cases)
        parts = {"series": (self.series_rows, self.length)}
        if self.image_rows.size:
            parts["image"] = self.image_rows, self.width
        batch = {
            name: np.empty((len(rows), *channels.shape, length), np.float32)
            for name, (channels, length) in parts.items()
        }
        done = 0
        for chunk in cases.chunks(rows):
            raw = cases.pack(chunk)
            scaled = self.scaler(raw).values
            for name, (channels, length) in parts.items():
                lengths = _observed_lengths(raw, channels) if self.ends_apart else raw.lengths
                out = batch[name][done : done + len(chunk)].reshape(len(chunk), -1, length)
                _resample(scaled[channels.ravel()], raw.bounds, np.maximum(lengths, 1), out)
            done += len(chunk)
        return batch

    def batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Split `rows` into runs that are small enough to predict at once."""
        size = np.clip(CHUNK_VALUES // self.case_size, 1, PREDICTION_BATCH)
        return (rows[start : start + size] for start in range(0, len(rows), size))


def _usual(lengths: np.ndarray) -> int:
    return min(int(np.quantile(lengths, 0.75, method="higher")), LONGEST)


def _observed_lengths(raw: Packed, channels: np.ndarray) -> np.ndarray:
    """Each case's steps up to the last value of any of `channels`; 0 if they have none."""
    is_observed = ~np.isnan(raw.values[channels.ravel()]).all(axis=0)
    ends = np.maximum.reduceat(is_observed * np.arange(1, len(is_observed) + 1), raw.bounds[:-1])
    return np.maximum(ends - raw.bounds[:-1], 0)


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
def _resample(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`: interpolate a shorter case, and average a longer one over equal spans."""
    length = out.shape[2]
    for case in range(len(out)):
        for channel in range(len(values)):
            n, result = lengths[case], out[case, channel]
            series = values[channel, starts[case] : starts[case] + n]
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
