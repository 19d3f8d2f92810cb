"""Layers that do not spike. They draw weights from a given generator, not the global one."""

import math

import torch
from torch import Tensor, nn


def suits_kernels(tensor: Tensor) -> bool:
    """Whether the Numba kernels can work on this tensor."""
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64)


def random_weights(*shape: int, generator: torch.Generator | None) -> nn.Parameter:
    """Uniform weights (outputs, inputs, ...), bounded as ``torch.nn.Linear``'s are."""
    bound = math.prod(shape[1:]) ** -0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator))


class Dense(nn.Module):
    """A linear map of the first axis. It has no bias: a normalisation follows it."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator | None) -> None:
        super().__init__()
        self.weight = random_weights(outputs, inputs, generator=generator)

    def forward(self, x: Tensor) -> Tensor:
        """Map (inputs, ...) to (outputs, ...)."""
        return (self.weight @ x.flatten(1)).view(len(self.weight), *x.shape[1:])


class ResidualHead(nn.Module):
    """The output layer: ``A r + B relu(C r + c) + b``. It starts at zero."""

    def __init__(
        self, inputs: int, hidden: int, outputs: int, generator: torch.Generator | None
    ) -> None:
        super().__init__()
        self.hidden = random_weights(hidden, inputs, generator=generator)
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))
        self.direct = nn.Parameter(torch.zeros(outputs, inputs))
        self.residual = nn.Parameter(torch.zeros(outputs, hidden))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, rates: Tensor) -> Tensor:
        """Map firing rates (inputs, batch) to (batch, outputs)."""
        hidden = torch.addmm(self.hidden_bias[:, None], self.hidden, rates).relu()
        direct = torch.addmm(self.bias[:, None], self.direct, rates)
        return torch.addmm(direct, self.residual, hidden).T
