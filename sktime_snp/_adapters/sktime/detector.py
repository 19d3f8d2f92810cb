"""The base of the sktime detector."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.detection.base import BaseDetector

from sktime_snp._adapters.calls import ClassifierCalls
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import TAGS
from sktime_snp._adapters.sktime.recordings import read_labels, read_recording, split_recordings
from sktime_snp._models.base import with_default
from sktime_snp._models.collection.segmenter import Segmentation


@dataclass(eq=False, repr=False)
class SktimeSegmenter(SktimeAdapter, Segmentation, BaseDetector):
    """Reads its own input: sktime would keep every row, and check them all in each `update`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    labels_ : Series
        The label of each row of the last `update`.
    probabilities_ : DataFrame
        Their probabilities, with a column for each class.
    novelty_ : Series
        Their novelty.
    """

    class_weight: dict[Any, float] | str | None = with_default(
        ClassifierCalls, "class_weight", None
    )

    _tags = {key: TAGS[key] for key in TAGS if key != "capability:unequal_length"} | {
        "X_inner_mtype": "pd.DataFrame",
        "task": "segmentation",
        "learning_type": "supervised",
        "capability:update": True,
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one or several (time, channel) tables `X`, and their labels `y`.

        Several are a list, or one table with a (recording, time) index. For each, `y` has a label
        for each step, or sktime's segments. Without `y` there is one class, and only novelty.
        """
        tables = split_recordings(X)
        names = list(getattr(tables[0], "columns", []))
        recordings = [read_recording(table, names) for table in tables]
        if len(widths := {len(values) for values in recordings}) > 1:
            raise ValueError(f"The recordings have different numbers of channels: {widths}.")
        if not all(values.size for values in recordings):
            raise ValueError("X has an empty recording.")
        classes, labels = read_labels(y, X, [values.shape[1] for values in recordings])
        model = self._fit_recordings(recordings, labels, classes, self.class_weight)
        self.model_, self.classes_, self._channel_names = model, classes, names
        self._is_fitted = True
        return self.restart()

    def _answers(self, X: Any) -> np.ndarray:
        self.check_is_fitted()
        values = read_recording(X, self._channel_names)
        return self.model_.advance(self.model_.start(), values, self.n_jobs)[1]

    def predict(self, X: Any) -> pd.DataFrame:
        """The segments of the recording `X`: intervals of positions "ilocs", and "labels"."""
        return self._segments(self._answers(X))

    def predict_segments(self, X: Any) -> pd.DataFrame:
        """The same as `predict`."""
        return self.predict(X)

    def predict_points(self, X: Any) -> pd.DataFrame:
        """The positions "ilocs" at which the label changes."""
        return pd.DataFrame({"ilocs": _changes(self._answers(X))})

    def transform(self, X: Any) -> pd.DataFrame:
        """Each step's label, in the column "labels"."""
        return self._labels(self._answers(X), _index(X)).to_frame()

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Fit to one recording, and label its steps in sample."""
        return self.fit(X, y).transform(X)

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """Each step's probabilities, with a column for each class."""
        return self._probabilities(self._answers(X), _index(X))

    def transform_scores(self, X: Any) -> pd.DataFrame:
        """The same as `predict_proba`."""
        return self.predict_proba(X)

    def predict_scores(self, X: Any) -> pd.DataFrame:
        """For each segment of `predict`, the mean probability of its label."""
        answers = self._answers(X)
        labels = answers[:, -1].astype(int)
        chosen = pd.DataFrame({"scores": answers[np.arange(len(labels)), labels]})
        return chosen.groupby(np.cumsum(np.diff(labels, prepend=labels[:1]) != 0)).mean()

    def novelty(self, X: Any) -> pd.Series:
        """For each step, the fraction of held-out training windows that are less unusual."""
        return _novelty(self._answers(X), _index(X))

    def restart(self) -> Self:
        """Begin a new live recording, as `fit` does."""
        self.check_is_fitted()
        self._stream, self._latest = (
            self.model_.start(),
            (np.empty((0, len(self.classes_) + 2)), None),
        )
        return self

    def update(self, X: Any, y: Any = None) -> Self:
        """Take the next rows of the live recording. It does not learn, so `y` must be None.

        `labels_`, `probabilities_` and `novelty_` then hold the answers for those rows.
        """
        self.check_is_fitted()
        if y is not None:
            raise ValueError("update does not learn from labels. Give all recordings to fit.")
        values = read_recording(X, self._channel_names)
        stream, answers = self.model_.advance(self._stream, values, self.n_jobs)
        self._stream, self._latest = stream, (answers, _index(X))
        return self

    def update_predict(self, X: Any, y: Any = None) -> pd.DataFrame:
        """`update`, and the segments of the new rows, with positions counted within `X`."""
        return self._segments(self.update(X, y)._latest[0])

    @property
    def labels_(self) -> pd.Series:
        return self._labels(*self._latest)

    @property
    def probabilities_(self) -> pd.DataFrame:
        return self._probabilities(*self._latest)

    @property
    def novelty_(self) -> pd.Series:
        return _novelty(*self._latest)

    def _labels(self, answers: np.ndarray, index: pd.Index | None) -> pd.Series:
        return pd.Series(self.classes_[answers[:, -1].astype(int)], index, name="labels")

    def _probabilities(self, answers: np.ndarray, index: pd.Index | None) -> pd.DataFrame:
        return pd.DataFrame(answers[:, :-2], index, self.classes_)

    def _segments(self, answers: np.ndarray) -> pd.DataFrame:
        breaks = np.unique([0, *_changes(answers), len(answers)])
        spans = pd.arrays.IntervalArray.from_breaks(breaks, closed="left")
        return pd.DataFrame({"ilocs": spans, "labels": self._labels(answers[breaks[:-1]], None)})


def _index(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


def _changes(answers: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(answers[:, -1])) + 1


def _novelty(answers: np.ndarray, index: pd.Index | None) -> pd.Series:
    return pd.Series(answers[:, -2], index, name="novelty")
