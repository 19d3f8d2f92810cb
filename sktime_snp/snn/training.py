"""The one training loop of the forecaster, the classifier and the regressor."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sktime_snp._utils.parallel import progress
from sktime_snp.snn.arrays import Batch, inputs_of
from sktime_snp.snn.network import MTSASNN

LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross_entropy": lambda output, target: F.cross_entropy(
        output, target, reduction="none", label_smoothing=0.05
    ),
    # Absolute error generalises better, and the square draws the forecast towards the mean.
    "forecast": lambda output, target: (output - target).abs() + 0.3 * (output - target).square(),
    "squared": lambda output, target: (output - target).square(),
}

_CHECKPOINTS = 16
_PATIENCE = 4
_WEIGHT_DECAY = 0.5
_WARM_UP_STEPS = 100
# The moving average reaches back over about one part in this many of the steps so far.
_AVERAGING = 10


@dataclass
class Plan:
    """How to train: the name of a loss in `LOSSES`, the budget, the rate and the device."""

    loss: str
    steps: int
    learning_rate: float
    device: str = "cpu"


@dataclass
class _Checkpoints:
    """Records the averaged network's progress, and keeps its best weights."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    best_loss: float = math.inf
    best_state: dict[str, Tensor] | None = None
    since_best: int = 0

    def add(self, network: MTSASNN, row: dict[str, Any]) -> None:
        self.rows.append(row)
        if row["validation_loss"] < self.best_loss:
            self.best_loss, self.since_best = row["validation_loss"], 0
            self.best_state = copy.deepcopy(network.state_dict())
        elif self.best_state is not None:
            self.since_best += 1


def train(
    network: MTSASNN,
    draw: Callable[[], Batch],
    held_out: Callable[[], Iterable[Batch]],
    plan: Plan,
    seed: int,
) -> dict[str, np.ndarray]:
    """Train `network` on the batches that `draw` gives, and return the history.

    AdamW follows a warm-up and a cosine decay. A moving average of the weights is scored on
    `held_out` at each checkpoint, and training stops once that no longer improves. The network
    is left on the CPU with the best average, or with the last if nothing is held out.
    """
    device = _resolve(plan.device)
    _keep_freed_memory()
    generator = torch.Generator(device).manual_seed(seed)
    average = copy.deepcopy(network.to(device).train()).eval()
    averaged, current = _weights(average), _weights(network)
    optimiser = _optimiser(network)
    probe = draw()
    ends = _checkpoint_steps(plan.steps)
    checkpoints, losses = _Checkpoints(), []

    for step in progress(range(1, plan.steps + 1), plan.steps, "Training MTSA-SNN"):
        for group in optimiser.param_groups:
            group["lr"] = plan.learning_rate * _schedule(step, plan.steps)
        optimiser.zero_grad()
        loss = _weighted_losses(network, draw(), plan, device, generator).mean()
        loss.backward()
        optimiser.step()
        torch._foreach_lerp_(averaged, current, _AVERAGING / (step + _AVERAGING - 1))
        losses.append(loss.item())
        # A spike hides a NaN from the loss, so the weights are checked too.
        if not math.isfinite(losses[-1]) or (step in ends and not _all_finite(averaged)):
            raise ValueError(
                f"Training diverged at step {step}: the loss or the weights are not finite. The "
                f"likely cause is too high a learning_rate ({plan.learning_rate}), or else "
                "extreme values in the data."
            )
        if step in ends:
            spectra = average.activity(**inputs_of(probe, average)).spectra
            row = {
                "step": step,
                "loss": np.mean(losses),
                "validation_loss": _score(average, held_out(), plan, device),
                **{f"{name}_spectrum": value.cpu().numpy() for name, value in spectra.items()},
            }
            checkpoints.add(average, row)
            losses.clear()
            if checkpoints.since_best >= _PATIENCE:
                break

    network.load_state_dict(checkpoints.best_state or average.state_dict())
    network.cpu().eval().zero_grad()
    return {name: np.array([row[name] for row in checkpoints.rows]) for name in checkpoints.rows[0]}


def _resolve(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ValueError(
            f"device must be 'auto' or a torch device that this machine has, got device={name!r}."
        ) from error


def _keep_freed_memory() -> None:
    """Free one large block, which teaches glibc's allocator to reuse smaller ones.

    Otherwise it returns each step's tensors to the system, and page faults take a third of
    the time.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def _weights(network: MTSASNN) -> list[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]


def _all_finite(weights: list[Tensor]) -> bool:
    return all(value.isfinite().all() for value in weights)


def _optimiser(network: MTSASNN) -> torch.optim.Optimizer:
    matrices = [value for value in network.parameters() if value.ndim == 2]
    others = [value for value in network.parameters() if value.ndim != 2]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)


def _checkpoint_steps(steps: int) -> set[int]:
    """When to score. Checkpoints are closer at first, since noisy data is soon overfitted."""
    count = min(_CHECKPOINTS, math.ceil(steps / 10))
    return {math.ceil(steps * (k / count) ** 2) for k in range(1, count + 1)}


def _schedule(step: int, steps: int) -> float:
    """The share of the learning rate to use at a step, counted from 1."""
    warm_up = min(_WARM_UP_STEPS, steps / 10)
    return min(step / warm_up, 0.5 + 0.5 * math.cos(math.pi * (step - 1) / steps))


def _weighted_losses(
    network: MTSASNN,
    batch: Batch,
    plan: Plan,
    device: torch.device,
    generator: torch.Generator | None = None,
) -> Tensor:
    output = network(**inputs_of(batch, network), generator=generator)
    target, weight = (torch.from_numpy(batch[name]).to(device) for name in ("target", "weight"))
    return weight * LOSSES[plan.loss](output, target)


@torch.no_grad()
def _score(network: MTSASNN, batches: Iterable[Batch], plan: Plan, device: torch.device) -> float:
    total, count = 0.0, 0
    for batch in batches:
        losses = _weighted_losses(network, batch, plan, device)
        total, count = total + losses.sum().item(), count + losses.numel()
    return total / count if count else math.nan
