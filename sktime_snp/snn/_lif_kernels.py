"""Numba kernels: batch normalisation and LIF steps, forward and backward.

Arrays are (features, steps, neurons); inputs with one step are a constant current.
The backward pass recomputes the voltages, which is quicker than storing them.
"""

import numpy as np

from sktime_snp._utils.compiled import kernel

# Neurons simulated together: their voltages at every step stay in the first-level cache.
_BLOCK = 1024
# Running sums kept side by side, which lets a sum use vector instructions.
_LANES = 256


@kernel
def _sums(
    left: np.ndarray, left_centre: float, right: np.ndarray, right_centre: float
) -> tuple[float, float]:
    """Sum `left`, and `left` times `right`, each less its centre."""
    totals, products = np.zeros(_LANES, left.dtype), np.zeros(_LANES, left.dtype)
    for start in range(0, len(left), _LANES):
        a, b = left[start : start + _LANES], right[start : start + _LANES]
        for i in range(len(a)):
            totals[i] += a[i] - left_centre
            products[i] += (a[i] - left_centre) * (b[i] - right_centre)
    total = product = 0.0
    for i in range(_LANES):
        total, product = total + totals[i], product + products[i]
    return total, product


@kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean and variance, summed about the first value to avoid cancellation."""
    total, squares = _sums(values, values[0], values, values[0])
    offset = total / len(values)
    return values[0] + offset, max(squares / len(values) - offset * offset, 0.0)


@kernel
def _charge(voltage: float, current: float, beta: float, threshold: float, rest: float) -> float:
    """Eq. 2, after the reset of eq. 3."""
    return (rest if voltage >= threshold else beta * voltage) + current


@kernel
def forward(
    inputs: np.ndarray,
    gain: np.ndarray,
    bias: np.ndarray,
    moments: np.ndarray,
    spikes: np.ndarray,
    beta: float,
    threshold: float,
    epsilon: float,
    from_batch: bool,
) -> None:
    """Fill ``spikes``, and ``moments`` (mean, variance) if they come from the batch."""
    real = inputs.dtype.type
    features, steps, neurons = spikes.shape
    voltage = np.empty(_BLOCK, inputs.dtype)
    for d in range(features):
        if from_batch and neurons:
            moments[0, d], moments[1, d] = _moments(inputs[d].ravel())
        mean, shift = moments[0, d], bias[d]
        scale = gain[d] * real(1 / np.sqrt(moments[1, d] + epsilon))
        for start in range(0, neurons, _BLOCK):
            voltage[:] = 0
            for t in range(steps):
                x = inputs[d, t % inputs.shape[1], start : start + _BLOCK]
                out = spikes[d, t, start : start + _BLOCK]
                for i in range(len(x)):
                    current = (x[i] - mean) * scale + shift
                    v = _charge(voltage[i], current, beta, threshold, real(0))
                    voltage[i] = v
                    out[i] = real(1) if v >= threshold else real(0)


@kernel
def backward(
    inputs: np.ndarray,
    gain: np.ndarray,
    bias: np.ndarray,
    moments: np.ndarray,
    spike_grad: np.ndarray,
    input_grad: np.ndarray,
    gain_grad: np.ndarray,
    bias_grad: np.ndarray,
    beta: float,
    threshold: float,
    epsilon: float,
    from_batch: bool,
) -> None:
    """Fill the gradients of the inputs, gain and bias. None passes through a reset."""
    real = inputs.dtype.type
    features, steps, neurons = spike_grad.shape
    voltages = np.zeros((steps + 1, _BLOCK), inputs.dtype)
    carried = np.empty(_BLOCK, inputs.dtype)
    for d in range(features):
        mean, shift = moments[0, d], bias[d]
        inverse_std = real(1 / np.sqrt(moments[1, d] + epsilon))
        scale = gain[d] * inverse_std
        values, grads = inputs[d].ravel(), input_grad[d].ravel()
        grads[:] = 0
        for start in range(0, neurons, _BLOCK):
            for t in range(steps):
                x = inputs[d, t % inputs.shape[1], start : start + _BLOCK]
                before, now = voltages[t], voltages[t + 1]
                for i in range(len(x)):
                    current = (x[i] - mean) * scale + shift
                    now[i] = _charge(before[i], current, beta, threshold, real(0))
            carried[:] = 0
            for t in range(steps - 1, -1, -1):
                now, above = voltages[t + 1], spike_grad[d, t, start : start + _BLOCK]
                out = input_grad[d, t % inputs.shape[1], start : start + _BLOCK]
                for i in range(len(out)):
                    excess = real(np.pi) * (now[i] - threshold)
                    grad = above[i] / (real(1) + excess * excess)
                    grad += (real(0) if now[i] >= threshold else beta) * carried[i]
                    carried[i] = grad
                    out[i] += grad

        total, product = _sums(grads, real(0), values, mean)
        bias_grad[d], gain_grad[d] = total, product * inverse_std
        # Batch statistics depend on the inputs too.
        inverse_count = from_batch / max(len(values), 1)
        level, slope = real(total * inverse_count), real(product * inverse_std**2 * inverse_count)
        for i in range(len(values)):
            grads[i] = scale * (grads[i] - level - (values[i] - mean) * slope)
