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
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import get_ema_multi_avg_fn

from sktime_snp._utils.parallel import progress
from sktime_snp.snn.arrays import Batch, inputs_of
from sktime_snp.snn.lif import NormLIF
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
class Options:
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
    options: Options,
    seed: int,
) -> dict[str, np.ndarray]:
    """Train `network` on the batches that `draw` gives, and return the history.

    AdamW follows a warm-up and a cosine decay. A moving average of the weights is scored on
    `held_out` at each checkpoint, and training stops once that no longer improves. The network
    is left on the CPU with the best average, or with the last if nothing is held out.
    """
    device = _resolve(options.device)
    generator = torch.Generator(device).manual_seed(seed)
    average = copy.deepcopy(network.to(device).train()).eval()
    averaged, current = _learned(average), _learned(network)
    optimiser = _optimiser(network, options.learning_rate)
    schedule = _schedule(optimiser, options.steps)
    probe = draw()
    ends = _checkpoint_steps(options.steps)
    checkpoints, losses = _Checkpoints(), []

    for step in progress(range(1, options.steps + 1), options.steps, "Training MTSA-SNN"):
        optimiser.zero_grad()
        loss = _weighted_losses(network, draw(), options, device, generator).mean()
        loss.backward()
        optimiser.step()
        schedule.step()
        get_ema_multi_avg_fn((step - 1) / (step - 1 + _AVERAGING))(averaged, current, step)
        losses.append(loss.item())
        # A spike hides a NaN from the loss, so the weights are checked too.
        if not math.isfinite(losses[-1]) or (step in ends and not _all_finite(average)):
            raise ValueError(
                f"Training diverged at step {step}: the loss or the weights are not finite. The "
                f"likely cause is too high a learning_rate ({options.learning_rate}), or else "
                "extreme values in the data."
            )
        if step in ends:
            spectra = average.activity(**inputs_of(probe, average)).spectra
            row = {
                "step": step,
                "loss": np.mean(losses),
                "validation_loss": _score(average, held_out(), options, device),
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


def _learned(network: MTSASNN) -> list[Tensor]:
    """What training changes. `AveragedModel` would also average every constant, at each step."""
    layers = [layer for layer in network.modules() if isinstance(layer, NormLIF)]
    return [*network.parameters(), *(layer.moments for layer in layers)]


def _all_finite(network: MTSASNN) -> bool:
    return all(value.isfinite().all() for value in network.state_dict().values())


def _optimiser(network: MTSASNN, learning_rate: float) -> torch.optim.Optimizer:
    matrices = [value for value in network.parameters() if value.ndim == 2]
    others = [value for value in network.parameters() if value.ndim != 2]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)


def _checkpoint_steps(steps: int) -> set[int]:
    """When to score. Checkpoints are closer at first, since noisy data is soon overfitted."""
    count = min(_CHECKPOINTS, math.ceil(steps / 10))
    return {math.ceil(steps * (k / count) ** 2) for k in range(1, count + 1)}


def _schedule(optimiser: torch.optim.Optimizer, steps: int) -> LambdaLR:
    """A linear warm-up, then a cosine decay."""
    warm_up = min(_WARM_UP_STEPS, steps / 10)
    return LambdaLR(
        optimiser, lambda k: min((k + 1) / warm_up, 0.5 + 0.5 * math.cos(math.pi * k / steps))
    )


def _weighted_losses(
    network: MTSASNN,
    batch: Batch,
    options: Options,
    device: torch.device,
    generator: torch.Generator | None = None,
) -> Tensor:
    output = network(**inputs_of(batch, network), generator=generator)
    target, weight = (torch.from_numpy(batch[name]).to(device) for name in ("target", "weight"))
    return weight * LOSSES[options.loss](output, target)


@torch.no_grad()
def _score(
    network: MTSASNN, batches: Iterable[Batch], options: Options, device: torch.device
) -> float:
    total, count = 0.0, 0
    for batch in batches:
        losses = _weighted_losses(network, batch, options, device)
        total, count = total + losses.sum().item(), count + losses.numel()
    return total / count if count else math.nan
