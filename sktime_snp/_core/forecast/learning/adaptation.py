"""Adaptation: one pass of training on forecasts made inside the user's own history."""

from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.context import Tracks
from sktime_snp._core.forecast.learning.examples import Examples, draw_steps
from sktime_snp._core.forecast.learning.training import train
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.readout import Readout
from sktime_snp._core.forecast.smoothing import BATCH_ROWS, Fallback, SmoothingForecaster
from sktime_snp._core.forecast.weighing import N_BLOCKS, departed
from sktime_snp._utils.parallel import map_threads, single_blas_thread

MOST_TRACKS, STEPS_READ = 4096, 16384
#: Less data than this teaches nothing that the pretrained readout lacks.
FEWEST_VALUES, SHORTEST_TRACK = 200, 8
MOST_EXAMPLES, EXAMPLES_A_VALUE = 20_000, 4
#: Larger batches are cheaper, but small data needs the steps.
BATCH_RANGE, N_STEPS, RATE = (128, 256), 80, 5e-4
PART_ROWS = 3400
#: Origins lie after this fraction of a track.
EARLIEST = 0.35
#: The pretrained quantiles count as this many outcomes.
PRIOR_OUTCOMES = 40
#: Errors on values that were trained on are small, so each use of a value widens the quantiles.
OPTIMISM = 0.035
#: The fewest and the most examples on which a track judges the adapted readout.
JUDGED_RANGE = 24, 256


def adapt(
    model: SmoothingForecaster,
    panel: Panel,
    horizon: int,
    rng: np.random.Generator,
    ends: np.ndarray,
    n_jobs: int | None = 1,
) -> SmoothingForecaster:
    """Return the model with its readout trained on the first `ends` rows of each series."""
    n_series = len(panel.series)
    chosen = np.sort(rng.choice(n_series, min(-(-MOST_TRACKS // panel.n_columns), n_series), False))
    begins = np.maximum(ends - STEPS_READ, 0)
    tracks = Tracks.of([panel.series[i][begins[i] : ends[i]] for i in chosen])
    lengths = np.diff(tracks.starts)
    n_values = lengths[lengths >= SHORTEST_TRACK].sum()
    if n_values < FEWEST_VALUES:
        return model
    track, n_observed, steps = _draw_forecasts(
        lengths, min(EXAMPLES_A_VALUE * n_values, MOST_EXAMPLES), horizon, rng
    )
    periods, offsets = model.periods[chosen].reshape(-1, 2)[track], (panel.offsets + begins)[chosen]
    requests = model.requests(
        tracks, offsets, periods, track, n_observed, np.full(len(track), STEPS_READ)
    )
    requests = requests.ahead(steps).take(requests.begin >= 0)

    def make(part: np.ndarray) -> Examples:
        examples = Examples.of(tracks.values, requests.take(part), model.neurons)
        return examples._replace(prior=_prior(model, examples, n_values))

    parts = np.array_split(np.arange(len(requests.step)), len(requests.step) // PART_ROWS + 1)
    examples = Examples.joined(list(map_threads(make, parts, n_jobs)))
    size = int(np.clip(len(examples.rows) // N_STEPS, *BATCH_RANGE))
    if len(examples.rows) < size:
        return model
    with single_blas_thread():  # more threads only slow such small products
        readout = train(
            model.readout, examples.batches(size, rng), len(examples.rows) // size, RATE
        )
        doubts = np.zeros(model.periods.shape[:2])
        doubts[chosen] = _doubts(readout, examples, tracks).reshape(len(chosen), -1)
    return replace(
        model,
        readout=readout,
        widening=OPTIMISM * len(track) / n_values,
        fallback=Fallback(model.readout, doubts) if doubts.any() else None,
    )


def _doubts(readout: Readout, examples: Examples, tracks: Tracks) -> np.ndarray:
    """Return how far each track goes back to the pretrained quantiles, as its own losses ask.

    Between those (w = 0) and the adapted ones (w = 1), the loss is about the parabola
    ``size w^2 - 2 gain w`` through its values at the ends and half way.
    """
    n_tracks, track = (
        len(tracks.zeros),
        np.searchsorted(tracks.starts, examples.origins, "right") - 1,
    )
    counts = np.bincount(track, minlength=n_tracks)[track]
    rank = np.arange(len(track)) - np.searchsorted(track, track)
    is_judged = (counts >= JUDGED_RANGE[0]) & (rank % -(-counts // JUDGED_RANGE[1]) == 0)
    if n_tracks == 1 or not is_judged.any():
        return np.zeros(n_tracks)
    terms = np.zeros((2, N_BLOCKS, n_tracks))
    for part in np.array_split(np.flatnonzero(is_judged), is_judged.sum() // BATCH_ROWS + 1):
        some = examples.take(part)
        before, after = some.prior[:, 0], readout.quantiles(some.rows)
        first, middle, last = (
            readout.loss_of(each, some.targets, some.floors)
            for each in (before, (before + after) / 2, after)
        )
        size = np.maximum(2 * (first + last - 2 * middle), 1e-9)
        cell = rank[part] * N_BLOCKS // counts[part], track[part]
        np.add.at(terms[0], cell, (first - last + size) / 2)
        np.add.at(terms[1], cell, size)
    return 1 - departed(terms[0], terms[1], 1.0, 0.0, 2.0)


def _draw_forecasts(
    lengths: np.ndarray, count: int, horizon: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return tracks, steps observed and steps ahead, in the order that the bank reads them."""
    sizes = lengths * (lengths >= SHORTEST_TRACK)
    track = np.repeat(np.arange(len(sizes)), rng.multinomial(count, sizes / sizes.sum()))
    steps = draw_steps(np.minimum(horizon, lengths[track] // 2), rng)
    n_observed = rng.integers((EARLIEST * lengths[track]).astype(int), lengths[track] - steps + 1)
    order = np.lexsort((n_observed, track))
    return track[order], n_observed[order], steps[order]


def _prior(model: SmoothingForecaster, examples: Examples, n_values: int) -> np.ndarray:
    """Return (examples, 2, levels): the pretrained quantiles, and their weights in the loss.

    Forecasts of step h overlap, and regimes last longer still, so there are about n / h^1.3
    independent outcomes. A quantile at level p is informed by the fraction 4 p (1 - p) of them.
    """
    readout = model.readout
    quantiles = readout.quantiles(examples.rows)
    outcomes = (
        n_values / examples.steps[:, None] ** 1.3 * (4 * readout.levels * (1 - readout.levels))
    )
    return np.stack([quantiles, PRIOR_OUTCOMES / (PRIOR_OUTCOMES + outcomes)], 1, dtype=np.float32)
