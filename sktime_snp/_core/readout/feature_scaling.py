"""The centring and scaling of features and targets, around a readout."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import saved_as


@saved_as("standardiser")
@dataclass(frozen=True, eq=False)
class Standardiser:
    """Computes ``(features - mean) * gain``."""

    mean: np.ndarray
    gain: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Standardise float32 `features` in place, and return them."""
        _standardise(features, self.mean, self.gain)
        return features


@saved_as("target-scale")
@dataclass(frozen=True, eq=False)
class TargetScale:
    """Turns one column of standardised scores into targets."""

    mean: float
    std: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.mean + self.std * scores[:, 0].astype(float)


@kernel
def column_moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, in one pass."""
    first = features[0]
    total, squares = np.zeros(len(first)), np.zeros(len(first))
    for case in range(len(features)):
        row = features[case]
        for j in range(len(row)):
            offset = np.float64(row[j] - first[j])
            total[j] += offset
            squares[j] += offset * offset
    shift = total / len(features)
    std = np.sqrt(np.maximum(squares / len(features) - shift**2, 0))
    return (first + shift).astype(np.float32), std.astype(np.float32)


@kernel
def _standardise(features: np.ndarray, mean: np.ndarray, gain: np.ndarray) -> None:
    for case in range(len(features)):
        row = features[case]
        for j in range(len(row)):
            row[j] = (row[j] - mean[j]) * gain[j]
