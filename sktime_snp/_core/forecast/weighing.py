"""Least-squares weights, which move only as far as several stretches of time agree.

`gain` and `size` are the two terms of the weight sum(e d) / sum(d d), with blocks of time first.
"""

import numpy as np

#: Errors are summed over this many stretches of time, which are taken to be independent.
N_BLOCKS = 8
#: Fewer give no standard error.
FEWEST_BLOCKS = 3


def departed(
    gain: np.ndarray, size: np.ndarray, weights: np.ndarray | float, up: float, down: float = 1.5
) -> np.ndarray:
    """Move the weights on evidence of so many standard errors, upwards and downwards."""
    excess = gain - weights * size
    ratio, sureness = measured(excess, size, np.where(excess.sum(0) > 0, up, down))
    return np.clip(weights + ratio * sureness, 0, 1)


def measured(
    gain: np.ndarray, size: np.ndarray, z: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Return r = sum(gain) / sum(size) over blocks, and max(1 - (z se / r)^2, 0).

    se is the standard error of a ratio, from the blocks' residuals gain - r size.
    """
    n_blocks, total = (size > 0).sum(0), np.maximum(size.sum(0), 1e-100)
    ratio = gain.sum(0) / total
    variance = (
        np.square((gain - ratio * size) / total).sum(0) * n_blocks / np.maximum(n_blocks - 1, 1)
    )
    sureness = np.maximum(1 - z**2 * variance / np.maximum(ratio**2, 1e-100), 0)
    return ratio, sureness * (n_blocks >= FEWEST_BLOCKS)
