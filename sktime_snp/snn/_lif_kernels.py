"""Numba kernels: batch normalisation and LIF steps, forward and backward.

Arrays are (features, steps, tokens, neurons); an input with one step holds at every step.
A neuron runs through every step of one token, and then of the next. The rows of `parameters`
are each feature's gain, bias, beta and threshold.
The backward pass recomputes the voltages, which is quicker than storing them.
"""

import numpy as np

from sktime_snp._utils.compiled import inner_kernel, kernel

# Neurons simulated together: their voltages at every step stay in the first-level cache.
_BLOCK = 512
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


@inner_kernel
def _charge(
    before: np.ndarray, inputs: np.ndarray, now: np.ndarray, constants: tuple[float, ...]
) -> None:
    """One step of eq. 2 on normalised inputs, after the reset of eq. 3."""
    mean, scale, shift, beta, threshold = constants
    rest = now.dtype.type(0)
    for i in range(len(inputs)):
        kept = rest if before[i] >= threshold else beta * before[i]
        now[i] = kept + ((inputs[i] - mean) * scale + shift)


@inner_kernel
def _simulate(
    inputs: np.ndarray, steps: int, start: int, constants: tuple[float, ...], voltages: np.ndarray
) -> None:
    """Fill all but the first row of `voltages`, for one feature's neurons from `start` on."""
    for n in range(inputs.shape[1]):
        for t in range(steps):
            x = inputs[min(t, len(inputs) - 1), n, start : start + voltages.shape[1]]
            _charge(voltages[n * steps + t], x, voltages[n * steps + t + 1], constants)


@inner_kernel
def _fire(voltages: np.ndarray, threshold: float, start: int, spikes: np.ndarray) -> None:
    real, (steps, tokens, _) = spikes.dtype.type, spikes.shape
    for n in range(tokens):
        for t in range(steps):
            now, out = voltages[n * steps + t + 1], spikes[t, n, start : start + voltages.shape[1]]
            for i in range(len(out)):
                out[i] = real(1) if now[i] >= threshold else real(0)


@inner_kernel
def _propagate(
    voltages: np.ndarray,
    constants: tuple[float, ...],
    start: int,
    spike_grad: np.ndarray,
    current_grad: np.ndarray,
    sums: np.ndarray,
    learns: bool,
) -> None:
    """Add to `current_grad`. If the neurons learn, `sums` gathers beta's and the threshold's."""
    real, tokens = voltages.dtype.type, spike_grad.shape[1]
    steps = (len(voltages) - 1) // tokens
    beta, threshold, stop = constants[3], constants[4], start + voltages.shape[1]
    carried, beta_grad, threshold_grad = sums[0], sums[1], sums[2]
    for n in range(tokens - 1, -1, -1):
        for t in range(steps - 1, -1, -1):
            now = voltages[n * steps + t + 1]
            above = spike_grad[min(t, len(spike_grad) - 1), n, start:stop]
            out = current_grad[min(t, len(current_grad) - 1), n, start:stop]
            if learns:
                for i in range(len(out)):
                    beta_grad[i] += (real(0) if now[i] >= threshold else now[i]) * carried[i]
                    threshold_grad[i] -= above[i] * _slope(now[i] - threshold, real)
            for i in range(len(out)):
                grad = above[i] * _slope(now[i] - threshold, real)
                grad += (real(0) if now[i] >= threshold else beta) * carried[i]
                carried[i] = grad
                out[i] += grad


@inner_kernel
def _slope(excess: float, real: type) -> float:
    scaled = real(np.pi) * excess
    return real(1) / (real(1) + scaled * scaled)


@kernel
def _constants(
    parameters: np.ndarray, moments: np.ndarray, epsilon: float
) -> tuple[float, float, float, float, float]:
    gain, bias, beta, threshold = parameters
    scale = gain * parameters.dtype.type(1 / np.sqrt(moments[1] + epsilon))
    return moments[0], scale, bias, beta, threshold


@kernel
def forward(
    inputs: np.ndarray,
    parameters: np.ndarray,
    moments: np.ndarray,
    spikes: np.ndarray,
    epsilon: float,
    from_batch: bool,
) -> None:
    """Fill ``spikes``, and ``moments`` (mean, variance) if they come from the batch."""
    features, steps, tokens, neurons = spikes.shape
    voltages = np.zeros((steps * tokens + 1, min(neurons, _BLOCK)), inputs.dtype)
    for d in range(features):
        if from_batch and inputs.size:
            moments[0, d], moments[1, d] = _moments(inputs[d].ravel())
        constants = _constants(parameters[:, d], moments[:, d], epsilon)
        for start in range(0, neurons, _BLOCK):
            _simulate(inputs[d], steps, start, constants, voltages)
            _fire(voltages, constants[4], start, spikes[d])


@kernel
def backward(
    inputs: np.ndarray,
    parameters: np.ndarray,
    moments: np.ndarray,
    spike_grad: np.ndarray,
    input_grad: np.ndarray,
    parameter_grad: np.ndarray,
    steps: int,
    epsilon: float,
    from_batch: bool,
    learns: bool,
) -> None:
    """Fill the gradients of the inputs and the parameters. None passes through a reset."""
    real = inputs.dtype.type
    features, _, tokens, neurons = spike_grad.shape
    voltages = np.zeros((steps * tokens + 1, min(neurons, _BLOCK)), inputs.dtype)
    sums = np.empty((3, voltages.shape[1]), inputs.dtype)
    for d in range(features):
        constants = _constants(parameters[:, d], moments[:, d], epsilon)
        values, grads = inputs[d].ravel(), input_grad[d].ravel()
        grads[:], sums[:] = 0, 0
        for start in range(0, neurons, _BLOCK):
            sums[0] = 0
            _simulate(inputs[d], steps, start, constants, voltages)
            _propagate(voltages, constants, start, spike_grad[d], input_grad[d], sums, learns)

        mean, scale, inverse_std = constants[0], constants[1], 1 / np.sqrt(moments[1, d] + epsilon)
        total, product = _sums(grads, real(0), values, mean)
        parameter_grad[0, d], parameter_grad[1, d] = product * inverse_std, total
        parameter_grad[2:, d] = sums[1:].sum(axis=1) if learns else np.zeros(2, inputs.dtype)
        # Batch statistics depend on the inputs too.
        inverse_count = from_batch / max(len(values), 1)
        level, slope = real(total * inverse_count), real(product * inverse_std**2 * inverse_count)
        for i in range(len(values)):
            grads[i] = scale * (grads[i] - level - (values[i] - mean) * slope)
