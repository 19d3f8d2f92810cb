"""Probabilities from ridge scores: a softmax whose temperatures are fitted on left-out scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from sktime_snp._utils.saving import saved_as

#: Limits of the inverse temperature, for scores regressed on one-hot targets.
FLATTEST, SHARPEST = 0.1, 1000.0
#: Used when no class has a second case to be recognised by.
UNINFORMED = 5.0
#: Ridge shrinks the scores of small classes most. These powers of class size can undo that.
SIZE_POWERS = (0.0, 0.1, 0.2, 0.3, 0.45)
WEIGHT_POWERS = np.linspace(1, 0.1, 10)


@saved_as("softmax")
@dataclass(frozen=True, eq=False)
class Softmax:
    """``softmax(inverse_temperature * scores + log(class_weights))``"""

    inverse_temperature: np.ndarray | float
    class_weights: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return softmax(self.inverse_temperature * scores + np.log(self.class_weights), axis=1)


def fit_inverse_temperature(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, class_sizes: np.ndarray
) -> np.ndarray:
    """Each class's inverse temperature, ``a * size ** -b``, for the least weighted log loss."""
    if len(labels) == 0:
        return np.full(len(class_sizes), UNINFORMED)
    sizes = np.maximum(class_sizes / class_sizes.mean(), 1e-3)
    fits = []
    for power in SIZE_POWERS if np.ptp(sizes) > 1e-9 else SIZE_POWERS[:1]:
        loss, scale = _fit_common(scores * sizes**-power, labels, weights)
        fits.append((loss, scale * sizes**-power))
    return min(fits, key=lambda fit: fit[0])[1]


def temper_weights(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, class_weights: np.ndarray
) -> np.ndarray:
    """The power of `class_weights` that, times the probabilities, has the least weighted log loss.

    Bayes' rule says 1. But a softmax of ridge scores overrates a very rare class everywhere, and
    its full weight would then win every case.
    """
    counted = class_weights[labels] > 0
    if np.ptp(class_weights) == 0 or not counted.any():
        return class_weights
    logits, labels = logits[counted], labels[counted]
    # A class of n cases counts n / (n + 3) of its weight: one or two are thin evidence.
    n_observed = np.bincount(labels)[labels]
    weights = weights[counted] * class_weights[labels] * n_observed / (n_observed + 3)

    def loss(power: float) -> float:
        with np.errstate(divide="ignore"):
            shifted = logits + power * np.log(class_weights)
        return weights @ (logsumexp(shifted, axis=1) - shifted[np.arange(len(labels)), labels])

    return class_weights ** min(WEIGHT_POWERS, key=loss)


def _fit_common(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    # Laplace's rule of succession: after n correct answers, the next fails at 1 / (n + 2).
    smoothing = 1 / (len(labels) + 2)
    below = np.ascontiguousarray(scores.T - scores.max(axis=1))  # (class, case)
    true = (1 - smoothing) * below[labels, np.arange(len(labels))] + smoothing * below.mean(axis=0)

    def slope(log_scale: float) -> float:
        odds = np.exp(np.exp(log_scale) * below)
        return float(weights @ ((odds * below).sum(axis=0) / odds.sum(axis=0) - true))

    low, high = np.log([FLATTEST, SHARPEST])
    if slope(low) >= 0:
        scale = FLATTEST
    elif slope(high) <= 0:
        scale = SHARPEST
    else:
        scale = np.exp(brentq(slope, low, high, xtol=1e-3))
    return weights @ (np.log(np.exp(scale * below).sum(axis=0)) - scale * true), scale
