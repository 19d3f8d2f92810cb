"""Running a network on NumPy arrays, as the estimators do."""

import inspect
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sktime_snp.snn.network import MTSASNN, Activity

#: The network's arguments by name. For training, also "target" and "weight".
Batch = dict[str, np.ndarray]

_IMPORTING_PROCESS = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


def _is_forked() -> bool:
    """Whether this process is a fork, perhaps of one that had used torch but not this module."""
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    except OSError:
        flags = 0
    return bool(flags & _FORKED_WITHOUT_EXEC) or os.getpid() != _IMPORTING_PROCESS


@contextmanager
def isolated() -> Iterator[None]:
    """Undo the caller's gradient mode, autocast and default device.

    In a forked child, also hold torch to one thread: its inherited thread pool would hang.
    """
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.empty(0).device.type != "cpu":  # only then, since it slows every call
            stack.enter_context(torch.device("cpu"))
        if _is_forked():
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def default_settings() -> dict[str, Any]:
    """The network's default arguments. A saved model holds them, in case they change."""
    parameters = inspect.signature(MTSASNN).parameters.values()
    return {p.name: p.default for p in parameters if isinstance(p.default, int | float)}


def inputs_of(batch: Batch, network: MTSASNN) -> dict[str, Any]:
    """The network's arguments, on its device and of its type."""
    like = network.head.bias
    return {
        name: torch.tensor(batch[name], dtype=like.dtype, device=like.device)
        for name in batch.keys() & network.shapes.keys()
    }


def new_network(settings: dict[str, Any], seed: int) -> MTSASNN:
    """Build a network without touching torch's global generator."""
    return MTSASNN(**settings, generator=torch.Generator().manual_seed(seed)).float()


def weights_of(network: MTSASNN) -> dict[str, np.ndarray]:
    """A copy of all that the network has learned."""
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


@isolated()
def restore(settings: dict[str, Any], weights: dict[str, np.ndarray], exact: bool) -> MTSASNN:
    """Rebuild a trained network on the CPU, in float64 if `exact`.

    In float32, rounding differs with the batch's size, and now and then that flips a spike.
    """
    network = new_network(settings, seed=0)
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return (network.double() if exact else network).eval()


@isolated()
@torch.no_grad()
def outputs(network: MTSASNN, batch: Batch) -> np.ndarray:
    """The network's outputs for a batch."""
    return network(**inputs_of(batch, network)).numpy()


@isolated()
def activity(network: MTSASNN, batch: Batch) -> Activity:
    """The network's spikes and signals for a batch."""
    return network.activity(**inputs_of(batch, network))
