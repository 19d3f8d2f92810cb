"""Adaptation: a few steps of training on forecasts made inside the user's own history."""

from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.context import Tracks, locate
from sktime_snp._core.forecast.evidence import Requests
from sktime_snp._core.forecast.learning.examples import Examples, draw_steps
from sktime_snp._core.forecast.learning.training import train
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import SmoothingForecaster

MOST_TRACKS, STEPS_READ = 4096, 16384
FEWEST_VALUES = 200
MOST_EXAMPLES, EXAMPLES_A_VALUE = 20_000, 4.0
BATCH_SIZE, RATE, EPOCHS = 128, 5e-4, 1
EARLIEST = 0.35
PRIOR_OUTCOMES, POWER = 100, 1.0


def adapt(
    model: SmoothingForecaster,
    panel: Panel,
    horizon: int,
    rng: np.random.Generator,
    ends: np.ndarray | None = None,
) -> SmoothingForecaster:
    """Return the model with its readout trained further, by an amount that suits the data."""
    n_series = len(panel.series)
    chosen = np.sort(rng.choice(n_series, min(-(-MOST_TRACKS // panel.n_columns), n_series), False))
    tracks = Tracks.of(
        [panel.series[i][: None if ends is None else ends[i]][-STEPS_READ:] for i in chosen]
    )
    lengths = np.diff(tracks.starts)
    sizes = np.where(lengths >= 8, lengths, 0)
    if sizes.sum() < FEWEST_VALUES:
        return model
    count = int(min(EXAMPLES_A_VALUE * sizes.sum(), MOST_EXAMPLES))
    track = np.repeat(np.arange(len(sizes)), rng.multinomial(count, sizes / sizes.sum()))
    steps = draw_steps(np.minimum(horizon, lengths[track] // 2), rng)
    n_observed = rng.integers((EARLIEST * lengths[track]).astype(int), lengths[track] - steps + 1)
    order = np.lexsort((n_observed, track))
    track, steps, n_observed = track[order], steps[order], n_observed[order]
    begins, origins = locate(tracks, track, n_observed, np.full(count, STEPS_READ))
    steps += np.where(begins >= 0, tracks.zeros[track] + n_observed - 1 - origins, -steps)
    short, long = model.periods[chosen].reshape(-1, 2)[track].T.copy()
    requests = Requests(
        begins, origins, steps, short, long, model.has_floor(tracks.values, begins, origins)
    )
    examples = Examples.of(tracks.values, requests, model.neurons)
    n_steps = EPOCHS * (len(examples.rows) // BATCH_SIZE)
    batches = (batch for _ in range(EPOCHS) for batch in examples.batches(BATCH_SIZE, rng))
    levels = model.readout.levels

    def prior(batch: Examples) -> tuple[np.ndarray, np.ndarray]:
        outcomes = sizes.sum() / batch.steps[:, None] ** POWER * (4 * levels * (1 - levels))
        weights = PRIOR_OUTCOMES / (PRIOR_OUTCOMES + outcomes)
        return model.readout.quantiles(batch.rows), weights.astype(np.float32)

    return replace(model, readout=train(model.readout, batches, n_steps, RATE, prior=prior))
