"""Train the shipped readout, on generated series alone.

python -m sktime_snp._core.forecast.learning.pretrain
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sktime_snp._core.forecast.context import Tracks
from sktime_snp._core.forecast.learning.examples import Examples, draw_steps
from sktime_snp._core.forecast.learning.generator import generate
from sktime_snp._core.forecast.learning.training import train
from sktime_snp._core.forecast.neurons import Neurons, default_neurons
from sktime_snp._core.forecast.readout import SHIPPED_WEIGHTS, Readout
from sktime_snp._utils.parallel import progress, single_blas_thread

WIDTH, DEPTH, BLOCKS_READ = 112, 2, 3
N_STEPS, BATCH_SIZE, RATE, DECAY = 56_000, 512, 1.5e-3, 0.1
#: Examples are drawn afresh from this many series, in parts, and each is used twice.
POOL_PARTS, PART_SERIES, EPOCHS = 16, 250, 2


def generated_examples(neurons: Neurons, n_series: int, rng: np.random.Generator) -> Examples:
    """Draw series, and a few dozen forecasts inside each."""
    drawn = [generate(rng) for _ in range(n_series)]
    tracks = Tracks.of([each.values[:, None] for each in drawn])
    track = np.repeat(np.arange(n_series), np.clip(np.diff(tracks.starts) // 10, 16, 90))
    short, long, leap_phase, horizons = np.array([each[1:] for each in drawn])[track].T.copy()
    lengths = np.diff(tracks.starts)[track]
    steps = draw_steps(np.minimum(horizons, lengths - 3), rng)
    earliest = np.where(rng.random(len(track)) < 0.1, 1, np.maximum(lengths // 4, 3))
    n_observed = rng.integers(np.minimum(earliest, lengths - steps), lengths - steps + 1)
    # Forecasts just after a jump, or for a cycle after it, are rare but hard, so more are drawn.
    jumps, kind = _draw_jumps(tracks, track, rng), rng.random(len(track))
    after = jumps + rng.geometric(rng.choice([0.25, 0.25, 0.05], len(track)))
    again = jumps + long + rng.choice([0, 0, 0, 1], len(track)) + 1 - steps
    moved = np.select(
        [kind < 0.07, (kind < np.where(long == 52, 0.42, 0.16)) & (long > 7)], [after, again], 0
    )
    n_observed = np.where(
        (jumps > 1) & (moved > jumps) & (moved + steps <= lengths), moved, n_observed
    )
    order = np.lexsort((n_observed, track))
    steps, n_observed = steps[order], n_observed[order]
    requests = tracks.requests(track, n_observed, lengths + 4, np.c_[short, long], leap_phase)
    return Examples.of(tracks.values, requests.ahead(steps), neurons)


def _draw_jumps(tracks: Tracks, track: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw, for each of `track`, a step whose change is over four times the mean, or 0."""
    changes = np.nan_to_num(np.abs(np.diff(tracks.values, prepend=np.nan)))
    changes[tracks.starts[:-1]] = 0
    lengths = np.diff(tracks.starts)
    typical = np.add.reduceat(changes, tracks.starts[:-1]) / lengths
    places = np.append(np.flatnonzero(changes > 4 * np.repeat(typical, lengths)), 0)
    first, last = (np.searchsorted(places[:-1], tracks.starts[track + k]) for k in (0, 1))
    return np.where(
        last > first,
        places[rng.integers(first, np.maximum(last, first + 1))] - tracks.starts[track],
        0,
    )


def pretrain(
    neurons: Neurons, n_steps: int = N_STEPS, seed: int = 0, n_parts: int = POOL_PARTS
) -> Readout:
    rng = np.random.default_rng(seed)

    def batches() -> Iterator[Examples]:
        while True:
            parts = [generated_examples(neurons, PART_SERIES, rng) for _ in range(n_parts)]
            pool = Examples.joined(parts)
            for _ in range(EPOCHS):
                yield from pool.batches(BATCH_SIZE, rng)

    with single_blas_thread():
        readout = Readout.untrained(WIDTH, DEPTH, BLOCKS_READ, rng)
        return train(readout, progress(batches(), n_steps, "Pretraining"), n_steps, RATE, DECAY)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the shipped readout on generated series.")
    parser.add_argument("--output", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--steps", type=int, default=N_STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--linear", action="store_true", help="use a bank of linear neurons only")
    args = parser.parse_args()
    pretrain(default_neurons(saturating=not args.linear), args.steps, args.seed).save(args.output)


if __name__ == "__main__":
    main()
