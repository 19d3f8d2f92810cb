"""The joint learning module (section III-B).

Tensors are (features, steps, tokens, batch), as the encoders return them. A pair of them, the
image's and the series', is stacked on a first axis. Firing rates have one step.
"""

import torch
from torch import Tensor, nn

#: Eq. 8's first log(sigma). From 0, the weights take longer to part.
_LOG_SIGMA = -0.7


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

    def forward(self, pair: Tensor) -> Tensor:
        """Return each modality's term of the joint representation J, which is their sum."""
        filters = torch.fft.irfft(torch.view_as_complex(self.spectra), len(self.lags))
        return filters[:, :, None, self.lags] @ pair


def _fuse(pair: Tensor, joint: Tensor, weights: Tensor) -> Tensor:
    """Eq. 10: ``D * sum_m P_m * softmax(S_m * J / sqrt(D))``, over the D features."""
    features = len(joint)
    attention = (pair * (joint * features**-0.5)).softmax(1)
    return (features * weights[:, None, :, None] * attention).sum(0)


class GatedAllocation(nn.Module):
    """The joint weight allocation mechanism, JWAM (eqs. 8 to 10).

    ``sim_m = exp(-sum_d mean_n (S_m - J)^2 / (2 sigma_md^2))`` and ``P = sim / sum(sim)``.
    P then weights each modality's term of J too, so nothing of a modality with no weight is fused.
    """

    def __init__(self, features: int) -> None:
        super().__init__()
        self.log_sigma = nn.Parameter(torch.full((2, features, 1, 1), _LOG_SIGMA))

    def forward(self, pair: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fused signal, and P as (2, steps, batch)."""
        distances = (pair - terms.sum(0)).square().mean(3)
        weights = (distances * torch.exp(-2 * self.log_sigma) / -2).sum(1).softmax(0)
        joint = (2 * weights[:, None, :, None] * terms).sum(0)
        return _fuse(pair, joint, weights), weights


class WeightAllocation(nn.Module):
    """JWAM with ``gated=False``, which models saved in format 1 use.

    ``sim_m = exp(-mean((S_m - J)^2) / (2 sigma^2))`` and ``P = softmax(sim)``, so P cannot
    leave the range from 0.27 to 0.73.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_sigma = nn.Parameter(torch.zeros(()))

    def forward(self, pair: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fused signal, and P as (2, steps, batch)."""
        joint = terms.sum(0)
        distances = (pair - joint).square().mean((1, 3))
        weights = torch.exp(-distances / (2 * torch.exp(2 * self.log_sigma))).softmax(0)
        return _fuse(pair, joint, weights), weights
