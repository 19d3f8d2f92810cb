"""The joint learning module (section III-B).

Tensors are (features, steps, tokens, batch), as the encoders return them.
"""

from typing import Any

import torch
from torch import Tensor, nn

from sktime_snp.snn import _fusion_kernels as kernels
from sktime_snp.snn.layers import suits_kernels


class JointLearning(nn.Module):
    """``J = irFFT(W1 * rFFT(S1) + W2 * rFFT(S2))`` along the tokens (eqs. 6 and 7).

    A product of spectra is a circular convolution. Over so few tokens, its matrix is
    much quicker to apply than three transforms.
    """

    lags: Tensor

    def __init__(self, tokens: int, features: int, generator: torch.Generator | None) -> None:
        super().__init__()
        noise = torch.randn(2, features, tokens // 2 + 1, 2, generator=generator)
        # Complex weights as (real, imaginary). J starts near the modalities' mean.
        self.spectra = nn.Parameter(torch.tensor([0.5, 0.0]) + 0.1 * noise)
        token = torch.arange(tokens)
        self.register_buffer("lags", (token[:, None] - token) % tokens, persistent=False)

    def forward(self, image: Tensor, series: Tensor) -> Tensor:
        """Return the joint representation J of the two spike trains."""
        filters = torch.fft.irfft(torch.view_as_complex(self.spectra), len(self.lags))
        first, second = filters[:, :, None, self.lags]
        return first @ image + second @ series


def _modality_weights(distances: Tensor, log_sigma: Tensor) -> Tensor:
    """Eqs. 8 and 9, from each modality's mean squared distance to J."""
    return torch.exp(-distances / (2 * torch.exp(2 * log_sigma))).softmax(0)


def _call(kernel: Any, *tensors: Tensor) -> None:
    """Run a kernel on (features, steps, tokens, batch) and (steps, tokens, batch) tensors."""
    kernel(*(tensor.detach().flatten(-3).numpy() for tensor in tensors))


class _KernelAllocation(torch.autograd.Function):
    """``WeightAllocation`` in a few passes over memory, for the CPU."""

    @staticmethod
    def forward(
        ctx: Any, image: Tensor, series: Tensor, joint: Tensor, log_sigma: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = len(joint)
        growth = (joint * features**-0.5).exp_().sub_(1)
        denominators, distances = joint.new_zeros((2, 2, *joint.shape[1:]))
        for m, spikes in enumerate((image, series)):
            _call(kernels.sum_features, spikes, joint, growth, denominators[m], distances[m])
        distances = distances.mean(2) / features
        weights = _modality_weights(distances, log_sigma)
        factors = features * weights[:, :, None] / denominators
        fused = joint.new_zeros(joint.shape)
        for m, spikes in enumerate((image, series)):
            _call(kernels.add_softmax, spikes, growth, factors[m], fused)
        ctx.save_for_backward(image, series, joint, log_sigma)
        ctx.parts = growth, denominators, distances, factors
        ctx.mark_non_differentiable(weights)
        return fused, weights

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor, ...]:
        *modalities, joint, log_sigma = ctx.saved_tensors
        growth, denominators, distances, factors = ctx.parts
        features, _steps, tokens, _batch = joint.shape
        mean_grads = torch.zeros_like(denominators)
        for m, spikes in enumerate(modalities):
            _call(kernels.sum_grad, spikes, growth, grad, mean_grads[m])
        mean_grads /= denominators
        _weights, (distance_grads, sigma_grad) = torch.autograd.functional.vjp(
            _modality_weights, (distances, log_sigma), features * mean_grads.sum(2)
        )
        difference_grads = (distance_grads * (2 / (features * tokens)))[:, :, None].expand_as(
            factors
        )
        spike_grads = [joint.new_empty(joint.shape) for _spikes in modalities]
        joint_grad = joint.new_zeros(joint.shape)
        for m, spikes in enumerate(modalities):
            sums = mean_grads[m], factors[m] * features**-0.5, difference_grads[m].contiguous()
            _call(kernels.backward, spikes, joint, growth, grad, *sums, spike_grads[m], joint_grad)
        return *spike_grads, joint_grad, sigma_grad


class WeightAllocation(nn.Module):
    """The joint weight allocation mechanism, JWAM (eqs. 8 to 10).

    ``sim_m = exp(-mean((S_m - J)^2) / (2 sigma^2))`` and ``P = softmax(sim)``. The fused
    signal is ``D * sum_m P_m * softmax(S_m * J / sqrt(D))``, over the D features.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_sigma = nn.Parameter(torch.zeros(()))

    def forward(self, image: Tensor, series: Tensor, joint: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fused signal, and P as (2, steps, batch), outside the gradient."""
        allocate = _KernelAllocation.apply if suits_kernels(joint) else allocate_with_tensors
        return allocate(image, series, joint, self.log_sigma)


def allocate_with_tensors(
    image: Tensor, series: Tensor, joint: Tensor, log_sigma: Tensor
) -> tuple[Tensor, Tensor]:
    """``WeightAllocation`` as tensor operations, for any device."""
    features, spikes = len(joint), torch.stack([image, series])
    weights = _modality_weights((spikes - joint).square().mean((1, 3)), log_sigma)
    attention = (spikes * (joint * features**-0.5)).softmax(1)
    return (features * weights[:, None, :, None] * attention).sum(0), weights.detach()
