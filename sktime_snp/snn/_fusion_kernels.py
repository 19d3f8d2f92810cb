"""Numba kernels for one modality's part in the weight allocation (eqs. 8 to 10).

Large arrays are (features, neurons), and the others (neurons,). A spike is 0 or 1, so
with ``growth = exp(J / sqrt(D)) - 1`` the softmax's numerator is ``1 + S * growth``:
one exponential serves both modalities.
"""

import numpy as np

from sktime_snp._utils.compiled import kernel


@kernel
def sum_features(
    spikes: np.ndarray,
    joint: np.ndarray,
    growth: np.ndarray,
    denominator: np.ndarray,
    distance: np.ndarray,
) -> None:
    """Add up the softmax's denominator, and the squared distance from S to J."""
    one = spikes.dtype.type(1)
    for d in range(len(spikes)):
        s, j, e = spikes[d], joint[d], growth[d]
        for i in range(len(s)):
            denominator[i] += one + s[i] * e[i]
            distance[i] += (s[i] - j[i]) * (s[i] - j[i])


@kernel
def add_softmax(
    spikes: np.ndarray, growth: np.ndarray, factor: np.ndarray, fused: np.ndarray
) -> None:
    """Add the softmax's numerator, times ``factor``, to ``fused``."""
    one = spikes.dtype.type(1)
    for d in range(len(spikes)):
        s, e, out = spikes[d], growth[d], fused[d]
        for i in range(len(s)):
            out[i] += factor[i] * (one + s[i] * e[i])


@kernel
def sum_grad(spikes: np.ndarray, growth: np.ndarray, grad: np.ndarray, total: np.ndarray) -> None:
    """Add up the gradient, weighted by the softmax's numerator."""
    one = spikes.dtype.type(1)
    for d in range(len(spikes)):
        s, e, g = spikes[d], growth[d], grad[d]
        for i in range(len(s)):
            total[i] += g[i] * (one + s[i] * e[i])


@kernel
def backward(
    spikes: np.ndarray,
    joint: np.ndarray,
    growth: np.ndarray,
    grad: np.ndarray,
    mean_grad: np.ndarray,
    factor: np.ndarray,
    difference_grad: np.ndarray,
    spike_grad: np.ndarray,
    joint_grad: np.ndarray,
) -> None:
    """Fill ``spike_grad`` and add to ``joint_grad``. ``difference_grad`` is that of S - J."""
    one = spikes.dtype.type(1)
    product_grad = np.empty_like(factor)
    for d in range(len(spikes)):
        s, j, e, g = spikes[d], joint[d], growth[d], grad[d]
        to_spikes, to_joint = spike_grad[d], joint_grad[d]
        # Three loops, since LLVM does not vectorise one that touches so many arrays.
        for i in range(len(s)):
            product_grad[i] = factor[i] * (one + s[i] * e[i]) * (g[i] - mean_grad[i])
        for i in range(len(s)):
            to_spikes[i] = product_grad[i] * j[i] + difference_grad[i] * (s[i] - j[i])
        for i in range(len(s)):
            to_joint[i] += product_grad[i] * s[i] - difference_grad[i] * (s[i] - j[i])
