"""What is known of a case's class apart from the readout's scores."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._core.collection.cases import Packed
from sktime_snp._utils.saving import saved_as


@saved_as("priors")
@dataclass(frozen=True, eq=False)
class Priors:
    """Adjusts probabilities by the class frequencies, disputed cases, and class weights."""

    frequencies: np.ndarray
    class_weights: np.ndarray
    #: Sorted hashes of the training cases whose copies disagree, and their count of each label.
    disputed: np.ndarray
    counts: np.ndarray

    @property
    def keeps_labels(self) -> bool:
        """Whether every case's likeliest class stays the same."""
        return not len(self.disputed) and not np.ptp(self.class_weights)

    def __call__(self, probabilities: np.ndarray, trust: np.ndarray, raw: Packed) -> np.ndarray:
        probabilities = self._shrink(probabilities, trust)
        if len(self.disputed):
            probabilities = probabilities + self.label_counts(raw.hashes())
        return self.weigh(probabilities)

    def _shrink(self, probabilities: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """``trust * p + (1 - trust) * frequencies``, but never so far that the label changes.

        An odd case is no evidence for the commonest class, which is often "normal".
        """
        best = probabilities.argmax(axis=1)
        leads = probabilities.max(axis=1, keepdims=True) - probabilities
        lags = np.maximum(self.frequencies - self.frequencies[best, None], 0)
        ties = (lags / (lags + leads + 1e-300)).max(axis=1)
        trust = np.maximum(trust, 0.99 * ties + 0.01)[:, None]
        return trust * probabilities + (1 - trust) * self.frequencies

    def label_counts(self, hashes: np.ndarray) -> np.ndarray:
        """Beside these counts, a model's probabilities weigh as one more copy."""
        counts = np.zeros((len(hashes), len(self.frequencies)))
        is_disputed = np.isin(hashes, self.disputed)
        counts[is_disputed] = self.counts[np.searchsorted(self.disputed, hashes[is_disputed])]
        return counts

    def weigh(self, odds: np.ndarray) -> np.ndarray:
        """Bayes' rule. The floor leaves a class when the only likely one has a weight of 0."""
        weighted = np.maximum(odds, 1e-200) * (self.class_weights / self.class_weights.max())
        return weighted / weighted.sum(axis=1, keepdims=True)
