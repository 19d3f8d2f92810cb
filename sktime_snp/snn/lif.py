"""Leaky integrate-and-fire neurons that run all simulation steps in one call.

Currents and spikes are laid out as (features, steps, ..., batch). With the batch last,
a linear map is one matrix product and a feature's values are one run of memory.
"""

import math
from collections.abc import Callable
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
    """Steps along axis 1 as one autograd node of tensor operations, for any device."""

    @staticmethod
    def forward(ctx: Any, currents: Tensor, beta: Tensor, threshold: Tensor) -> Tensor:
        """``currents`` is (features, steps, neurons), and the others are (features, 1)."""
        voltages = currents.clone(memory_format=torch.contiguous_format)
        for before, now in zip(voltages.unbind(1), voltages.unbind(1)[1:], strict=False):
            now.addcmul_(before.masked_fill(before >= threshold, 0), beta)
        ctx.save_for_backward(voltages, beta, threshold)
        return (voltages >= threshold[:, None]).to(voltages.dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        voltages, beta, threshold = ctx.saved_tensors
        excess, beta_grad = voltages - threshold[:, None], None
        grad = grad * _surrogate_slope(excess)
        threshold_grad = -grad.sum((1, 2))[:, None] if ctx.needs_input_grad[2] else None
        kept = (excess < 0) * beta[:, None]
        for step in reversed(range(grad.shape[1] - 1)):
            grad[:, step].addcmul_(grad[:, step + 1], kept[:, step])
        if ctx.needs_input_grad[1]:
            beta_grad = (((excess < 0) * voltages)[:, :-1] * grad[:, 1:]).sum((1, 2))[:, None]
        return grad, beta_grad, threshold_grad


class _KernelSteps(torch.autograd.Function):
    """Normalisation and the steps in one pass over memory, for the CPU."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        parameters: Tensor,
        moments: Tensor,
        from_batch: bool,
        neuron: "MultiStepLIF",
    ) -> Tensor:
        """``moments`` holds each feature's mean and variance; ``from_batch`` fills it."""
        inputs = inputs.contiguous()
        spikes = inputs.new_empty((len(inputs), neuron.steps, *inputs.shape[2:]))
        ctx.settings = neuron.epsilon, from_batch
        ctx.learns = neuron.beta.requires_grad or neuron.threshold.requires_grad
        arrays = (part.detach().numpy() for part in (inputs, parameters, moments, spikes))
        kernels.forward(*arrays, *ctx.settings)
        ctx.save_for_backward(inputs, parameters, moments)
        return spikes

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        grads = [torch.empty_like(part) for part in saved[:2]]
        steps = grad.shape[1]
        grad = grad if grad.stride(1) else grad[:, :1]  # that of a sum over steps
        arrays = (part.detach().numpy() for part in (*saved, grad.contiguous(), *grads))
        kernels.backward(*arrays, steps, *ctx.settings, ctx.learns)
        return *grads, None, None, None


class MultiStepLIF(snntorch.Leaky):
    """The paper's neuron (eqs. 2 and 3): an ``snntorch.Leaky`` that runs every step.

    ``V[t] = beta V[t-1] + I[t] / tau``. At ``V[t] >= threshold`` it spikes and V returns
    to 0. Each call starts from rest and leaves no state behind.

    Parameters
    ----------
    steps : int
        Number of simulation steps.
    tau : float
        Membrane time constant, at least 1.
    memory : bool
        Whether the third axis is a sequence of tokens, each of which starts from the
        voltage that the one before it left (section III-A).
    beta : float or Tensor of shape (features,), optional
        The fraction of V that a step keeps. By default ``1 - 1 / tau``, which gives eq. 2.
    spike_grad : callable, optional
        As in ``Leaky``. The default fires on reaching the threshold, and has the
        arctangent's gradient.
    **options
        Any other argument of ``Leaky``, such as ``threshold``, ``learn_beta``,
        ``learn_threshold`` and ``graded_spikes_factor``. A tensor has a value for each feature.

    Attributes
    ----------
    backend : {"auto", "tensor", "snntorch"}
        "auto" is a Numba kernel for float32 and float64 on the CPU, and otherwise
        "tensor". "snntorch" is a plain loop over ``Leaky.forward``: slow, and for one
        thread at a time. Only that loop can run another ``spike_grad``, reset,
        ``state_quant`` or ``inhibition``, so each of those selects it.
    """

    # A module pickled by 0.1.0 has neither of its own.
    epsilon, memory = 1e-5, False

    def __init__(
        self,
        steps: int = 4,
        tau: float = 2.0,
        *,
        memory: bool = False,
        beta: float | Tensor | None = None,
        spike_grad: Callable[[Tensor], Tensor] | None = None,
        **options: Any,
    ) -> None:
        if steps < 1 or not tau >= 1:
            raise ValueError(f"steps and tau must be at least 1, got {steps=} and {tau=}.")
        if options.get("init_hidden") or options.get("output"):
            raise ValueError(
                "init_hidden and output must be False: this neuron keeps no state between calls, "
                "and returns only spikes."
            )
        options = {"reset_mechanism": "zero"} | options
        super().__init__(
            1 - 1 / tau if beta is None else beta, spike_grad=spike_grad or fire, **options
        )
        # snnTorch lists every neuron for the sake of hidden state, and never frees one.
        snntorch.SpikingNeuron.instances.remove(self)
        self.steps, self.tau, self.memory, self.backend = steps, tau, memory, "auto"

    def forward(self, currents: Tensor) -> Tensor:
        """Map currents (features, steps, ...) to spikes; one step is a constant current."""
        inputs = self._by_token(currents, len(currents))
        if self._has_kernel(inputs):
            ones = inputs.new_ones(len(inputs))
            identity = torch.stack([0 * ones, ones - self.epsilon])
            return self._run_kernel(currents, ones, 0 * ones, identity, from_batch=False)
        in_order = (inputs / self.tau).expand(-1, self.steps, -1, -1).transpose(1, 2)
        if self._is_fused():
            beta, threshold = (row[:, None] for row in self._beta_and_threshold(inputs))
            spikes = self._graded(_TensorSteps.apply(in_order.flatten(1, 2), beta, threshold))
        else:
            spikes = self._run_leaky_loop(in_order.flatten(1, 2))
        spikes = spikes.reshape(in_order.shape).transpose(1, 2)
        return spikes.reshape(len(inputs), self.steps, *currents.shape[2:])

    def _by_token(self, currents: Tensor, features: int) -> Tensor:
        """Check the shape, and return (features, 1 or steps, tokens, neurons)."""
        shape, first = tuple(currents.shape), 2 + self.memory
        if shape[:2] not in ((features, 1), (features, self.steps)) or len(shape) < first:
            raise ValueError(
                f"Expected currents of shape ({features}, 1 or {self.steps}, "
                f"{'tokens, ' * self.memory}...), got {shape}."
            )
        for name in ("beta", "threshold", "graded_spikes_factor"):
            if (size := tuple(getattr(self, name).shape)) not in ((), (1,), (features,)):
                raise ValueError(
                    f"{name} must be a number or have shape ({features},), got {size}."
                )
        return currents.reshape(*shape[:2], math.prod(shape[2:first]), math.prod(shape[first:]))

    def _is_fused(self) -> bool:
        """Whether the fused steps compute what ``Leaky.forward`` would."""
        is_plain = self.spike_grad is fire and self.reset_mechanism == "zero" and self.reset_delay
        return is_plain and not (self.state_quant or self.inhibition or self.backend == "snntorch")

    def _has_kernel(self, inputs: Tensor) -> bool:
        return self.backend == "auto" and suits_kernels(inputs) and self._is_fused()

    def _beta_and_threshold(self, inputs: Tensor) -> list[Tensor]:
        return [
            each.to(inputs).expand(len(inputs)) for each in (self.beta.clamp(0, 1), self.threshold)
        ]

    def _graded(self, spikes: Tensor) -> Tensor:
        factor = self.graded_spikes_factor
        if factor.is_cpu and not factor.requires_grad and (factor == 1).all():
            return spikes
        return spikes * factor.to(spikes).view(-1, *[1] * (spikes.ndim - 1))

    def _run_kernel(
        self, currents: Tensor, gain: Tensor, bias: Tensor, moments: Tensor, from_batch: bool
    ) -> Tensor:
        inputs = self._by_token(currents, len(gain))
        rows = [gain / self.tau, bias / self.tau, *self._beta_and_threshold(inputs)]
        spikes = _KernelSteps.apply(inputs, torch.stack(rows), moments, from_batch, self)
        return self._graded(spikes).view(len(inputs), self.steps, *currents.shape[2:])

    def _run_leaky_loop(self, currents: Tensor) -> Tensor:
        """``Leaky`` takes (neurons, features) at each step."""
        voltage, spikes = torch.zeros_like(currents[:, 0].T), []
        for current in currents.unbind(1):
            spike, voltage = super().forward(current.T, voltage)
            spikes.append(spike.T)
        self.mem = self.reset = voltage.new_zeros(0)
        return torch.stack(spikes, 1)


class NormLIF(MultiStepLIF):
    """Batch normalisation of each feature, then LIF neurons. It takes `MultiStepLIF`'s options."""

    moments: Tensor

    def __init__(
        self, features: int, steps: int = 4, tau: float = 2.0, epsilon: float = 1e-5, **options: Any
    ) -> None:
        super().__init__(steps, tau, **options)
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
                self._by_token(currents, len(mean)).reshape(1, len(mean), -1),
                mean,
                variance,
                self.gain,
                self.bias,
                self.training,
                _NORM_MOMENTUM,
                self.epsilon,
            )
            return super().forward(normalised.view(currents.shape))
        moments, count = self.moments.clone(), currents[:1].numel()
        if self.training and count == 1:
            raise ValueError("Expected more than 1 value for each feature when training.")
        spikes = self._run_kernel(currents, self.gain, self.bias, moments, self.training)
        if self.training and count:
            # As in torch, the running variance is unbiased, and the batch's own is not.
            unbiased = moments * moments.new_tensor([[1], [count / (count - 1)]])
            self.moments.lerp_(unbiased, _NORM_MOMENTUM)
        return spikes
