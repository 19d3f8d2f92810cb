"""Probabilities from class scores: a softmax whose sharpness is fitted on held-out scores."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

#: Limits of the inverse temperature, for scores regressed on one-hot targets.
FLATTEST, SHARPEST = 0.1, 1000.0
#: Used when no class has a second case to be recognised by.
UNINFORMED = 5.0


def fit_sharpness(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The inverse temperature that minimises the weighted log loss of `scores`."""
    if len(labels) == 0:
        return UNINFORMED
    # Laplace's rule of succession: n correct answers do not make the next one certain.
    doubt = 1 / (len(labels) + 2)
    true = (1 - doubt) * scores[np.arange(len(labels)), labels] + doubt * scores.mean(axis=1)

    def slope(log_sharpness: float) -> float:
        expected = (softmax(np.exp(log_sharpness) * scores, axis=1) * scores).sum(axis=1)
        return float(weights @ (expected - true))

    low, high = np.log([FLATTEST, SHARPEST])
    if slope(low) >= 0:
        return FLATTEST
    if slope(high) <= 0:
        return SHARPEST
    return float(np.exp(brentq(slope, low, high, xtol=1e-3)))
