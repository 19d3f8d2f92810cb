"""The bank, the readout and the distribution, against plain float64 equations."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from sktime_snp._core.forecast import bank, evidence, signals
from sktime_snp._core.forecast.components import split_seasons
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._core.forecast.learning import pretrain
from sktime_snp._core.forecast.learning.generator import generate
from sktime_snp._core.forecast.neurons import CURVES, CYCLE, HARD, default_neurons
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.periods import choose_periods
from sktime_snp._core.forecast.readout import SHIPPED_WEIGHTS, Readout, shipped_readout
from sktime_snp._core.forecast.smoothing import SmoothingForecaster

NEURONS = default_neurons()


def eq_15(u, x, rate, width):
    """u(t) = alpha u(t - d) + W tanh(beta u(t - d) + W_in x(t) + b)."""
    alpha, W, beta, W_in, b = 1.0, rate * width, -1 / width, 1 / width, 0.0
    return alpha * u + W * np.tanh(beta * u + W_in * x + b)


def run_of(y, period=1):
    states = np.zeros((len(y) * bank.STATE_VECTORS, 16), np.float32)
    run = bank.run_bank(y, 8, period, period, -1, NEURONS, states)
    return run, states.reshape(len(y), -1, 16)


def spiky(seed, period=7, n=150):
    rng = np.random.default_rng(seed)
    return 3 * np.sin(2 * np.pi * np.arange(n) / period) + rng.standard_t(2.5, n)


@pytest.mark.parametrize("seed", range(3))
def test_levels_follow_eq_15(seed):
    run, states = run_of(spiky(seed))
    x, move = run.signals[signals.INPUT], run.signals[signals.MOVE]
    for lane in range(6):  # those without a trend
        rate, width = NEURONS.level_rate[0, lane], float(NEURONS.level_width[0, lane])
        levels, typical, last = [x[0]], 0.0, 0.0
        for t in range(1, len(x)):
            error, typical = x[t] - levels[-1], max(typical, 0.15 * move[t])
            confirmed = max(np.sign(error) * last, 0)
            s = max(width * typical, 2 * confirmed * (width > HARD)) if t >= 4 else 1e9
            levels.append(eq_15(levels[-1], x[t], max(rate, 1 / (t + 1)), s))
            size = min(abs(error), max(2 * width * typical, confirmed))
            typical, last = typical + max(0.1, 1 / t) * (size - typical), error
        np.testing.assert_allclose(states[:, 0, lane], levels, atol=1e-4)


@pytest.mark.parametrize("period", [4, 7, 24])
def test_profiles_follow_eq_15_with_a_delay_of_one_period(period):
    run, states = run_of(spiky(period, period), period)
    x = run.signals[signals.INPUT]
    means = [x[max(t + 1 - period, 0) : max(t + 1, period)].mean() for t in range(len(x))]
    for lane in np.flatnonzero(NEURONS.profile_base[0] == CYCLE):
        rate, width = NEURONS.profile_rate[0, lane], float(NEURONS.profile_width[0, lane])
        profile, typical = list((x - means)[:period]), 0.0
        for t in range(period, len(x)):
            s = width * typical if t >= 3 * period else 1e9
            before, target = profile[t - period], x[t] - means[t]
            profile.append(eq_15(before, target, max(rate, 1 / (t // period + 1)), s))
            typical += max(0.3 / period, 1 / (t - period + 1)) * (abs(target - before) - typical)
        np.testing.assert_allclose(states[:, bank.PROFILES, lane], profile, atol=1e-4)


@pytest.mark.parametrize("factor", [0.9, 0.99, 1.03])
@pytest.mark.parametrize("limit", [0, 300])
def test_a_curve_finds_the_rate_and_the_limit(factor, limit):
    run, states = run_of(limit + 100 * factor ** np.arange(40), 4)
    for _, lane, _, is_free in CURVES:
        if not limit or (is_free and factor < 1):
            assert states[-1, bank.CURVE_RATE, lane] == pytest.approx(np.log(factor), rel=0.02)
            found = run.offset + run.unit * states[-1, bank.CURVE_LIMIT, lane]
            assert found == pytest.approx(limit, abs=1)


@pytest.mark.parametrize("period", [1, 2, 7])
def test_bursts_of_growth_make_no_level_run_away(period):
    y = np.resize([0.001, 0.004, 0.016, 0.06, 0.25, 1.0, 0.3, 0.9, 0.5], 3000)
    levels = run_of(y, period)[1][:, : bank.N_GROUPS]
    assert max(np.abs(levels[:, group, lane]).max() for group, lane, *_ in CURVES) < 10


def test_a_year_before_is_the_same_date():
    days = np.arange("2016-02-29", "2025-01-01", dtype="datetime64[D]").tolist()
    for t in range(366, len(days)):
        before = days[signals.cycle_before(t, 365, 0)]
        if (days[t].month, days[t].day) != (2, 29):
            assert before == days[t].replace(year=days[t].year - 1)


def test_squash_is_inverted():
    values = np.r_[-np.geomspace(1e-2, 1e8, 50), 0, np.geomspace(1e-2, 1e8, 50)]
    np.testing.assert_allclose(evidence.unsquash(evidence.squash_all(values)), values, rtol=1e-4)


def forecast(y, n_observed, steps=5, periods=(1, 1)):
    model = SmoothingForecaster(NEURONS, shipped_readout(), np.array([[periods]]))
    panel, n_observed = Panel([y[:, None]], np.zeros(1, int)), np.atleast_1d(n_observed)
    return model.forecast(panel, 0 * n_observed, n_observed, steps)


@given(st.integers(0, 10**6))
def test_a_forecast_reads_nothing_after_its_origin(seed):
    rng = np.random.default_rng(seed)
    y, short, long, *_ = generate(rng)
    n = int(rng.integers(1, len(y)))
    wild = np.append(y[:n], rng.normal(0, 1e6 * np.nanstd(y), len(y) - n))
    alone = forecast(y[:n], n, periods=(short, long))[0]
    together = forecast(wild, [len(y), n, 1], periods=(short, long))[1]
    assert np.isfinite(alone.mean()).all()
    assert (np.diff(alone.knots) >= 0).all()
    error = np.abs(together.quantiles([0.1, 0.9]) - alone.quantiles([0.1, 0.9]))
    assert (error <= 1e-3 * alone.scale[..., None]).all()


def test_a_long_history_is_read_through_a_bounded_context():
    y = spiky(0, n=20_000)
    changed = np.append(y[:15_000] + 50, y[15_000:])
    np.testing.assert_array_equal(forecast(y, 20_000).mean(), forecast(changed, 20_000).mean())


def test_a_trailing_gap_is_a_longer_step():
    y = spiky(1, n=5000).cumsum()
    for gap in (3, 9000):
        after = forecast(np.append(y, np.full(gap, np.nan)), len(y) + gap, 1)
        before = forecast(y, len(y), np.array([gap + 1]))
        np.testing.assert_allclose(after.quantiles([0.1, 0.9]), before.quantiles([0.1, 0.9]))


@pytest.mark.parametrize("has_prior", [False, True])
def test_the_gradient_is_that_of_the_loss(has_prior):
    rng = np.random.default_rng(0)
    rows, targets, floors, *_, prior = pretrain.generated_examples(NEURONS, 8, rng)
    readout = Readout.untrained(12, 2, 3, rng)
    weights = readout.weights + rng.normal(0, 0.005, len(readout.weights))
    readout, rows, floors = replace(readout, weights=weights), rows.astype(float), floors - 1e9
    gradient = np.zeros_like(weights)
    if has_prior:  # one that agrees with the readout only takes its part of the loss
        prior = np.stack(np.broadcast_arrays(readout.quantiles(rows), 0.25), axis=1)
    readout.gradient(rows, targets, floors, gradient, prior)
    for direction in 1e-8 * rng.normal(size=(5, len(weights))):
        up, down = (
            replace(readout, weights=weights + side * direction).loss(rows, targets, floors).mean()
            for side in (1, -1)
        )
        expected = (up - down) / 2 * (0.75 if has_prior else 1)
        assert gradient @ direction == pytest.approx(expected, rel=2e-3)


def test_pretraining_is_seeded_and_lowers_the_loss():
    first, second = (pretrain.pretrain(NEURONS, n_steps=40, n_parts=1) for _ in range(2))
    np.testing.assert_array_equal(first.weights, second.weights)
    rng = np.random.default_rng(1)
    examples = pretrain.generated_examples(NEURONS, 200, rng)[:3]
    untrained = Readout.untrained(pretrain.WIDTH, pretrain.DEPTH, pretrain.BLOCKS_READ, rng)
    losses = [each.loss(*examples).mean() for each in (shipped_readout(), first, untrained)]
    assert losses == sorted(losses)
    np.testing.assert_array_equal(shipped_readout().sizes, first.sizes)
    assert SHIPPED_WEIGHTS.stat().st_size < 2e6


@given(st.integers(0, 999), st.sampled_from([-np.inf, 0.0]))
def test_moments_and_the_cdf_are_those_of_the_quantiles(seed, floor):
    rng = np.random.default_rng(seed)
    scores = np.r_[-5, ndtri(shipped_readout().levels), 5]
    knots = np.sort(rng.standard_t(3, (1, len(scores))))
    distribution = Distribution(
        rng.normal(size=1), np.full(1, 2.0), knots, np.full(1, floor), scores
    )
    values = distribution.quantiles((np.arange(200_000) + 0.5) / 200_000)
    assert values.min() >= floor
    assert distribution.mean()[0] == pytest.approx(values.mean(), abs=2e-3)
    assert distribution.variance()[0] == pytest.approx(values.var(), rel=0.01, abs=1e-3)
    level = rng.uniform(0.01, 0.99)
    if (quantile := distribution.ppf(level))[0] > floor:
        assert distribution.cdf(quantile)[0] == pytest.approx(level)


def test_a_line_and_two_cycles_are_told_apart():
    t = np.arange(60)
    day, week = np.resize([1.0, -3, 2], 60), np.resize(np.repeat([4.0, -1, -2, -1], 3), 60)
    parts = split_seasons(5 + 0.3 * t + day + week, 20, 3, 12)
    np.testing.assert_allclose(parts[3], day[:20], atol=1e-9)
    np.testing.assert_allclose(parts[12], week[:20], atol=1e-9)


def wave(period, n=600, noise=0.3, seed=0):
    return np.sin(2 * np.pi * np.arange(n) / period) + np.random.default_rng(seed).normal(
        0, noise, n
    )


def test_each_column_gets_its_own_period():
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    table = np.column_stack([wave(4), wave(11), wave(30), walk, np.ones(600)])
    assert choose_periods([table], None)[0, :3, 0].tolist() == [4, 11, 30]
    assert choose_periods([table[:, 3:]], None).tolist() == [[[1, 1], [1, 1]]]


def test_two_periods_are_found():
    y = wave(6, 900) + np.resize(np.repeat([0, 0, 0, 0, 2], 6), 900)
    assert choose_periods([y[:, None]], None).tolist() == [[[6, 30]]]


def test_glitches_do_not_hide_a_period_and_peaks_make_one():
    glitched, peaked = wave(10), np.random.default_rng(0).normal(size=400)
    glitched[[40, 111, 190, 253, 599]], peaked[7::45] = -9999, 60
    assert [choose_periods([y[:, None]], None)[0, 0, 0] for y in (glitched, peaked)] == [10, 45]


def test_the_calendar_gives_way_only_to_a_much_stronger_cycle():
    table = np.column_stack([wave(7), wave(10), wave(7) + 0.3 * wave(10), wave(5, noise=50)])
    assert choose_periods([table], (7, 365))[0].tolist() == [[7, 365], [10, 10], [7, 365], [7, 365]]
