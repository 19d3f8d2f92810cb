"""The centring and scaling of features and targets, around a readout."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._utils.compiled import bare_kernel
from sktime_snp._utils.saving import saved_as


@saved_as("standardiser")
@dataclass(frozen=True, eq=False)
class Standardiser:
    """Computes ``(features - mean) * gain``."""

    mean: np.ndarray
    gain: np.ndarray
    #: (count, limit): so many first features then become ``z / sqrt(1 + (z / limit)**2)``.
    squashed: tuple[int, float] = 0, 1.0

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Standardise float32 `features` in place, and return them."""
        _standardise(features, self.mean, self.gain, *self.squashed)
        return features


@saved_as("target-scale")
@dataclass(frozen=True, eq=False)
class TargetScale:
    """Turns one column of standardised scores into targets."""

    mean: float
    std: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.mean + self.std * scores[:, 0].astype(float)


def column_moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, in one pass."""
    sums = np.zeros((2, features.shape[1]))
    _add_moments(features, *sums)
    shift, squares = sums / len(features)
    std = np.sqrt(np.maximum(squares - shift**2, 0))
    return (features[0] + shift).astype(np.float32), std.astype(np.float32)


@bare_kernel
def _add_moments(features: np.ndarray, total: np.ndarray, squares: np.ndarray) -> None:
    for case in range(len(features)):
        for j in range(len(total)):
            offset = np.float64(features[case, j] - features[0, j])
            total[j] += offset
            squares[j] += offset * offset


@bare_kernel
def _standardise(
    features: np.ndarray, mean: np.ndarray, gain: np.ndarray, count: int, limit: float
) -> None:
    one, curvature = np.float32(1), np.float32(1 / (limit * limit))
    for case in range(len(features)):
        row = features[case]
        for j in range(len(row)):
            z = (row[j] - mean[j]) * gain[j]
            row[j] = z / np.sqrt(one + curvature * z * z) if j < count else z
