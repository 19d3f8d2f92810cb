"""Leaky integrate-and-fire neurons that run all simulation steps in one call.

Currents and spikes are laid out as (features, steps, ..., batch). With the batch last,
a linear map is one matrix product and a feature's values are one run of memory.
"""

import math
from typing import Any

import snntorch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sktime_snp.snn import _lif_kernels as kernels
from sktime_snp.snn.layers import suits_kernels

_NORM_MOMENTUM = 0.1


def _surrogate_slope(excess: Tensor) -> Tensor:
    """Slope of the arctangent that stands in for the step function's."""
    return 1 / (1 + (math.pi * excess).square())


class _Heaviside(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, excess: Tensor) -> Tensor:
        ctx.save_for_backward(excess)
        return (excess >= 0).to(excess.dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad * _surrogate_slope(*ctx.saved_tensors)


def fire(excess: Tensor) -> Tensor:
    """Spike where the voltage has reached the threshold (eq. 3).

    It is a ``spike_grad`` for snnTorch, whose own fire only above the threshold.
    """
    return _Heaviside.apply(excess)


class _TensorSteps(torch.autograd.Function):
    """The steps as one autograd node of tensor operations, for any device."""

    @staticmethod
    def forward(ctx: Any, currents: Tensor, beta: Tensor, threshold: Tensor) -> Tensor:
        voltages = currents.clone(memory_format=torch.contiguous_format)
        for before, now in zip(voltages.unbind(1), voltages.unbind(1)[1:], strict=False):
            now.addcmul_(before.masked_fill(before >= threshold, 0), beta)
        excess = voltages.sub_(threshold)
        ctx.save_for_backward(excess, beta)
        return (excess >= 0).to(excess.dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        excess, beta = ctx.saved_tensors
        grad = grad * _surrogate_slope(excess)
        kept = (excess < 0) * beta
        for step in reversed(range(grad.shape[1] - 1)):
            grad[:, step].addcmul_(grad[:, step + 1], kept[:, step])
        return grad, None, None


class _KernelSteps(torch.autograd.Function):
    """Normalisation and the steps in one pass over memory, for the CPU."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        gain: Tensor,
        bias: Tensor,
        moments: Tensor,
        from_batch: bool,
        neuron: "MultiStepLIF",
    ) -> Tensor:
        """``moments`` holds each feature's mean and variance; ``from_batch`` fills it."""
        inputs = inputs.contiguous()
        spikes = inputs.new_empty((len(inputs), neuron.steps, inputs.shape[2]))
        real = inputs.detach().numpy().dtype.type
        ctx.settings = (
            real(neuron.beta.item()),
            real(neuron.threshold.item()),
            neuron.epsilon,
            from_batch,
        )
        arrays = (part.detach().numpy() for part in (inputs, gain, bias, moments, spikes))
        kernels.forward(*arrays, *ctx.settings)
        ctx.save_for_backward(inputs, gain, bias, moments)
        return spikes

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        grads = [torch.empty_like(part) for part in saved[:3]]
        arrays = (part.detach().numpy() for part in (*saved, grad.contiguous(), *grads))
        kernels.backward(*arrays, *ctx.settings)
        return *grads, None, None, None


class MultiStepLIF(snntorch.Leaky):
    """The paper's neuron (eqs. 2 and 3): an ``snntorch.Leaky`` that runs every step.

    ``V[t] = V[t-1] + (I[t] - V[t-1]) / tau``. At ``V[t] >= 1`` it spikes and V returns
    to 0. Each call starts from rest and leaves no state, so threads can share a neuron.

    Parameters
    ----------
    steps : int
        Number of simulation steps.
    tau : float
        Membrane time constant, at least 1.

    Attributes
    ----------
    backend : {"auto", "tensor", "snntorch"}
        "auto" is a Numba kernel for float32 and float64 on the CPU, and otherwise
        "tensor". "snntorch" is a plain loop over ``Leaky.forward``: slow, and for one
        thread at a time.
    """

    #: Of the kernel's normalisation. A module pickled by 0.1.0 has none of its own.
    epsilon = 1e-5

    def __init__(self, steps: int = 4, tau: float = 2.0) -> None:
        if steps < 1 or not tau >= 1:
            raise ValueError(f"steps and tau must be at least 1, got {steps=} and {tau=}.")
        super().__init__(1 - 1 / tau, spike_grad=fire, reset_mechanism="zero")
        # snnTorch lists every neuron for the sake of hidden state, and never frees one.
        snntorch.SpikingNeuron.instances.remove(self)
        self.steps, self.tau, self.backend = steps, tau, "auto"

    def forward(self, currents: Tensor) -> Tensor:
        """Map currents (features, steps, ...) to spikes; one step is a constant current."""
        if self._has_kernel(currents):
            ones = currents.new_ones(len(currents))
            identity = torch.stack([0 * ones, ones - self.epsilon])
            return self._run_kernel(currents, ones, 0 * ones, identity, from_batch=False)
        currents = (currents / self.tau).expand(-1, self.steps, *currents.shape[2:])
        if self.backend == "snntorch":
            return self._run_leaky_loop(currents)
        return _TensorSteps.apply(currents, self.beta, self.threshold)

    def _has_kernel(self, inputs: Tensor) -> bool:
        return self.backend == "auto" and suits_kernels(inputs)

    def _run_kernel(
        self, inputs: Tensor, gain: Tensor, bias: Tensor, moments: Tensor, from_batch: bool
    ) -> Tensor:
        if inputs.shape[:2] not in ((len(gain), 1), (len(gain), self.steps)):
            raise ValueError(
                f"Expected currents of shape ({len(gain)}, 1 or {self.steps}, ...), "
                f"got {tuple(inputs.shape)}."
            )
        flat = inputs.reshape(*inputs.shape[:2], math.prod(inputs.shape[2:]))
        spikes = _KernelSteps.apply(
            flat, gain / self.tau, bias / self.tau, moments, from_batch, self
        )
        return spikes.view(len(inputs), self.steps, *inputs.shape[2:])

    def _run_leaky_loop(self, currents: Tensor) -> Tensor:
        voltage, spikes = torch.zeros_like(currents[:, 0]), []
        for current in currents.unbind(1):
            spike, voltage = super().forward(current, voltage)
            spikes.append(spike)
        self.reset_mem()
        return torch.stack(spikes, 1)


class NormLIF(MultiStepLIF):
    """Batch normalisation of each feature, then LIF neurons."""

    moments: Tensor

    def __init__(
        self, features: int, steps: int = 4, tau: float = 2.0, epsilon: float = 1e-5
    ) -> None:
        super().__init__(steps, tau)
        self.epsilon = epsilon
        # Currents start centred on the threshold; at gain 1 and bias 0 few neurons fire.
        self.gain = nn.Parameter(torch.full((features,), 2.0))
        self.bias = nn.Parameter(torch.ones(features))
        self.register_buffer("moments", torch.stack([torch.zeros(features), torch.ones(features)]))

    def forward(self, currents: Tensor) -> Tensor:
        """Map unnormalised currents (features, 1 or steps, ...) to spikes."""
        if not self._has_kernel(currents):
            mean, variance = self.moments
            normalised = F.batch_norm(
                currents.reshape(1, len(currents), -1),
                mean,
                variance,
                self.gain,
                self.bias,
                self.training,
                _NORM_MOMENTUM,
                self.epsilon,
            )
            return super().forward(normalised.view(currents.shape))
        moments = self.moments.clone()
        spikes = self._run_kernel(currents, self.gain, self.bias, moments, self.training)
        if self.training:
            self.moments.lerp_(moments, _NORM_MOMENTUM)
        return spikes
