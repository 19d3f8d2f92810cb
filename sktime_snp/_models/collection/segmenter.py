"""Labelling a recording over time, by classifying the window that ends at each few steps."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout.ridge import SMALL_CASES
from sktime_snp._models.base import parameter, with_default
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.pipeline import Pipeline, Supervised
from sktime_snp._models.collection.tasks import Labels
from sktime_snp._utils import rules
from sktime_snp._utils.saving import saved_as

#: The default window is the median segment over this, within these bounds.
WINDOWS_IN_SEGMENT, WINDOW_RANGE = 8, (16, 128)
STRIDES_IN_WINDOW = 8
#: A recording that holds all of a class is cut into groups: this many for that class.
BLOCKS = 5
#: The log odds, summed over windows that do not overlap, that change the label.
SWITCH_LOG_ODDS = 1.5


@saved_as("stream")
@dataclass(frozen=True, eq=False)
class Stream:
    """All that is remembered of a recording."""

    #: The last window (channel, time), and the number of steps so far.
    recent: np.ndarray
    n_steps: int
    #: The latest answer, and each label's accumulated lead over it.
    answer: np.ndarray
    leads: np.ndarray


@saved_as("sliding-classifier")
@dataclass(frozen=True, eq=False)
class SlidingClassifier:
    """An answer is a row: the probabilities, the novelty, and the index of the label."""

    pipeline: Pipeline
    frequencies: np.ndarray
    window: int
    stride: int
    switch_log_odds: float

    def start(self) -> Stream:
        recent = np.empty((len(self.pipeline.scaler.centre), 0))
        answer = np.r_[self.frequencies, 0, self.frequencies.argmax()]
        return Stream(recent, 0, answer, np.zeros(len(self.frequencies)))

    def advance(
        self, stream: Stream, values: np.ndarray, n_jobs: int | None
    ) -> tuple[Stream, np.ndarray]:
        """The stream after the steps `values` (channel, time), and each of those steps' answer."""
        self.pipeline.scaler.check_channels(len(values))
        known, total = stream.recent.shape[1], stream.n_steps + values.shape[1]
        series = hold_last(np.hstack([stream.recent, values]))
        steps = np.arange(stream.n_steps, total) + 1
        stops = steps - stream.n_steps + known
        is_due = (steps >= self.window) & ((steps - self.window) % self.stride == 0)
        is_due &= ~np.isnan(series[:, known:]).all(axis=0)
        answers, leads = [stream.answer], stream.leads
        if is_due.any():
            windows = Cases(_windows(series, stops[is_due], self.window))
            for row, step in zip(self.pipeline.assess(windows, n_jobs), steps[is_due], strict=True):
                label, leads = self._follow(int(answers[-1][-1]), leads, row[:-1])
                if step == self.window:  # there is no label yet to hold on to
                    label, leads = int(row[:-1].argmax()), 0 * leads
                answers.append(np.append(row, label))
        after = Stream(series[:, -self.window :].copy(), total, answers[-1], leads)
        return after, np.array(answers)[np.cumsum(is_due)]

    def _follow(self, label: int, leads: np.ndarray, p: np.ndarray) -> tuple[int, np.ndarray]:
        """Page's CUSUM: ``lead = max(0, lead + log(p / p[label]) * stride / window)``."""
        logs = np.log(np.maximum(p, 1e-6))
        leads = np.maximum(leads + (logs - logs[label]) * min(self.stride / self.window, 1), 0)
        if leads.max() > self.switch_log_odds:
            return int(leads.argmax()), 0 * leads
        return label, leads


@dataclass(eq=False, repr=False)
class Segmentation(MultiSNP, Supervised):
    """MultiSNP's classifier on the windows of labelled recordings.

    Attributes
    ----------
    window_length_ : int
        Steps in a window.
    stride_ : int
        Steps from one answer to the next.
    """

    window_length: int | str = parameter(
        "auto",
        rules.whole(1) | rules.one_of("auto"),
        "The number of past steps in each window. A longer window is more accurate, but detects a "
        "change later. 'auto' is the median length of the labelled segments divided by "
        f"{WINDOWS_IN_SEGMENT}, and between {WINDOW_RANGE[0]} and {WINDOW_RANGE[1]}.",
        positional=True,
    )
    stride: int | str = parameter(
        "auto",
        rules.whole(1) | rules.one_of("auto"),
        f"Steps from one answer to the next. 'auto' is the window over {STRIDES_IN_WINDOW}.",
    )
    n_features: int | str = with_default(MultiSNP, "n_features", 12_288, positional=False)

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_features": 1024},
        {"n_features": 2048, "window_length": 6, "stride": 3},
    )

    def _fit_recordings(
        self,
        recordings: list[np.ndarray],
        labels: list[np.ndarray],
        classes: np.ndarray,
        class_weight: Any,
    ) -> SlidingClassifier:
        """`labels` holds each step's index into `classes`, or -1 where it has none."""
        self._check_parameters()
        ends = [np.flatnonzero(np.diff(y, append=-2)) for y in labels]
        lengths = [np.diff(e, prepend=-1)[y[e] >= 0] for e, y in zip(ends, labels, strict=True)]
        window = self.window_length
        if isinstance(window, str):
            median = np.median(np.concatenate(lengths))
            window = min(np.clip(median // WINDOWS_IN_SEGMENT, *WINDOW_RANGE), max(median // 2, 1))
        window = int(window)
        stride = max(window // STRIDES_IN_WINDOW, 1)
        # Training windows overlap less in long data, but leave no step out.
        room = max(SMALL_CASES - sum(map(len, lengths)) - len(labels), 1)
        spacing = int(np.clip(np.ceil(sum(map(np.sum, lengths)) / room), stride, window))
        windows, parts = [], []
        for number, (values, y) in enumerate(zip(recordings, labels, strict=True)):
            series = hold_last(values)
            # Each segment's last step is taken too, so that none is too short to be learnt.
            lasts = np.union1d(np.arange(window - 1, len(y), spacing), ends[number])
            lasts = lasts[(y[lasts] >= 0) & ~np.isnan(series[:, lasts]).all(axis=0)]
            windows += _windows(series, lasts + 1, window)
            parts.append(np.c_[y[lasts], np.full(len(lasts), number)])
        y, numbers = np.concatenate(parts).T
        if len(missing := np.setdiff1d(np.arange(len(classes)), y)):
            raise ValueError(f"X has no value at the steps labelled {classes[missing].tolist()}.")
        task = Labels.encode(classes[y], classes, class_weight, _groups(y, numbers))
        pipeline: Any = self._fit_model(Cases(windows), task, False)[0]
        stride = stride if isinstance(self.stride, str) else int(self.stride)
        return SlidingClassifier(pipeline, np.bincount(y) / len(y), window, stride, SWITCH_LOG_ODDS)

    def _pipeline(self) -> Pipeline:
        return self._fitted(SlidingClassifier).pipeline

    @property
    def window_length_(self) -> int:
        return self._fitted(SlidingClassifier).window

    @property
    def stride_(self) -> int:
        return self._fitted(SlidingClassifier).stride


def hold_last(values: np.ndarray) -> np.ndarray:
    """Fill each gap with the last value before it, since a bridge would read the future."""
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    sources = np.maximum.accumulate(np.arange(values.shape[1]) * ~is_missing, axis=1)
    return np.take_along_axis(values, sources, axis=1)


def _windows(series: np.ndarray, stops: np.ndarray, window: int) -> list[np.ndarray]:
    """Views, not copies."""
    return [series[:, max(stop - window, 0) : stop] for stop in stops.tolist()]


def _groups(y: np.ndarray, recordings: np.ndarray) -> np.ndarray:
    """Each recording is a group. A class that has only one is held out in consecutive blocks."""
    groups = recordings * (BLOCKS + 1)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        if np.ptp(recordings[rows]) == 0:
            groups[rows] += 1 + np.arange(len(rows)) * BLOCKS // len(rows)
    return groups
