"""Running a network on NumPy arrays, as the estimators do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from sktime_snp.snn.network import MTSASNN, Activity

#: The network's arguments by name. For training, also "target" and "weight".
Batch = dict[str, np.ndarray]

_IMPORTING_PROCESS = os.getpid()


@contextmanager
def fork_safe() -> Iterator[None]:
    """In a forked child, hold torch to one thread: its inherited thread pool would hang."""
    if os.getpid() == _IMPORTING_PROCESS:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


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


@fork_safe()
def restore(settings: dict[str, Any], weights: dict[str, np.ndarray], exact: bool) -> MTSASNN:
    """Rebuild a trained network on the CPU, in float64 if `exact`.

    In float32, rounding differs with the batch's size, and now and then that flips a spike.
    """
    network = new_network(settings, seed=0)
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return (network.double() if exact else network).eval()


@fork_safe()
@torch.no_grad()
def outputs(network: MTSASNN, batch: Batch) -> np.ndarray:
    """The network's outputs for a batch."""
    return network(**inputs_of(batch, network)).numpy()


@fork_safe()
def activity(network: MTSASNN, batch: Batch) -> Activity:
    """The network's spikes and signals for a batch."""
    return network.activity(**inputs_of(batch, network))
