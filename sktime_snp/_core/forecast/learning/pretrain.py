"""Make the shipped readout from generated series: ``python -m`` this module."""

import argparse
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from sktime_snp._core.forecast.context import Tracks, locate, rests_at_zero
from sktime_snp._core.forecast.evidence import Requests
from sktime_snp._core.forecast.learning.examples import Examples, draw_steps
from sktime_snp._core.forecast.learning.generator import generate
from sktime_snp._core.forecast.neurons import Neurons, default_neurons
from sktime_snp._core.forecast.readout import Readout

WEIGHTS = Path(__file__).with_name("readout.npz")


@cache
def shipped_readout() -> Readout:
    with np.load(WEIGHTS) as stored:
        return Readout(stored["weights"].astype(np.float32), stored["sizes"], stored["levels"])


def generated_examples(neurons: Neurons, n_series: int, seed: np.random.SeedSequence) -> Examples:
    rng = np.random.default_rng(seed)
    drawn = [generate(rng) for _ in range(n_series)]
    tracks = Tracks.of([each.values[:, None] for each in drawn])
    track = np.repeat(np.arange(n_series), np.clip(np.diff(tracks.starts) // 10, 16, 90))
    short, long, horizons = np.array([each[1:] for each in drawn])[track].T.copy()
    lengths = np.diff(tracks.starts)[track]
    steps = np.minimum(draw_steps(horizons, rng), lengths * 2 // 3)
    earliest = np.where(rng.random(len(track)) < 0.1, 1, np.maximum(lengths // 4, 3))
    n_observed = rng.integers(np.minimum(earliest, lengths - steps), lengths - steps + 1)
    order = np.lexsort((n_observed, track))
    steps, n_observed = steps[order], n_observed[order]
    begins, origins = locate(tracks, track, n_observed, lengths + 4)
    steps += tracks.zeros[track] + n_observed - 1 - origins
    has_floor = rests_at_zero(tracks.values, begins, origins)
    return Examples.of(
        tracks.values, Requests(begins, origins, steps, short, long, has_floor), neurons
    )
