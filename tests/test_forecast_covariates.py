"""The covariate stage: its equations, the effects that it learns, and what it must never do."""

import pickle
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from sktime_snp._core.forecast.covariates import fit as stage_fit
from sktime_snp._core.forecast.covariates import windows as windows_module
from sktime_snp._core.forecast.covariates.comparisons import Queries
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.learning.target import Target
from sktime_snp._core.forecast.covariates.regression import Folds, select
from sktime_snp._core.forecast.covariates.terms import Terms, term
from sktime_snp._core.forecast.covariates.trees import Boosting, _grow
from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._core.forecast.learning.adaptation import adapt
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.forecast.nsnp import NSNPForecastModel

rng = np.random.default_rng
H = 12


def panel_of(ys, xs=None, n_categories=None, past_only=None):
    """A panel of one array or a list of them. Flat arrays are one column."""
    ys, xs = ([each] if isinstance(each, np.ndarray) else each for each in (ys, xs))
    ys, xs = (each and [np.reshape(a, (len(a), -1)) * 1.0 for a in each] for each in (ys, xs))
    n = xs[0].shape[1] if xs else 0
    return Panel(
        ys, np.zeros(len(ys), int), xs, n_categories or (0,) * n, past_only or (False,) * n
    )


def cut(panel, n):
    return replace(panel, series=[y[:-n] for y in panel.series])


def model(adapt=False):
    return NSNPForecastModel(random_state=0, adapt=adapt)


def fit(panel, n_test=H, horizon=H, periods=(1, 1), adapt=False):
    return model(adapt)._fit_forecaster(cut(panel, n_test), horizon, periods)


def last_origins(panel, n_test=H, horizon=H):
    back = np.arange(n_test, 0, -horizon)
    index = np.repeat(np.arange(len(panel.series)), len(back))
    return index, panel.lengths[index] - np.tile(back, len(panel.series)), horizon


def backtest(forecaster, panel, n_test=H, horizon=H):
    """Return the forecasts of the last rows, and the values."""
    index, n_observed, _ = origins = last_origins(panel, n_test, horizon)
    actual = [panel.series[i][n : n + horizon] for i, n in zip(index, n_observed, strict=True)]
    return forecaster.forecast(panel, *origins), np.array(actual)


def errors(panel, n_test=H, horizon=H, forecaster=None, **options):
    forecaster = forecaster or fit(panel, n_test, horizon, **options)
    forecast, actual = backtest(forecaster, panel, n_test, horizon)
    return np.abs(forecast.mean() - actual)


def linear(n=400, slope=3.0, seed=0):
    x = 20 + 5 * rng(seed).normal(size=n)
    return 100 + slope * x + rng(seed + 1000).normal(size=n), x


@pytest.fixture(scope="module")
def rich():
    """Hourly data in which effects, a past-only input and the trees all have weight."""
    r, n = rng(0), 6000
    x = np.column_stack([r.normal(size=(n, 3)), r.random(n) < 0.1])
    hour = np.arange(n) % 24
    y = 50 + 5 * np.sin(hour / 24 * 2 * np.pi) + r.normal(size=n) * (0.3 + (hour > 11))
    y += 4 * x[:, 0] + 9 * x[:, 3] + 2 * np.roll(x[:, 1], 2) + 2 * (x[:, 0] > 0) * (hour % 2)
    panel = panel_of([y, 3e9 * y[:5000]], [x, x[:5000]], (0, 0, 0, 2), (False, True, False, False))
    forecaster = fit(panel, 1200, 4, (24, 168))
    assert len(forecaster.covariates.corrections[0].trees.value)
    return forecaster, panel


def two_windows(y, periods):
    index, end = np.arange(2), np.array([len(each) for each in y])
    return Windows(panel_of(y), 0, index, 0 * end, end, np.array([periods] * 2))


def test_terms_follow_their_equation():
    u, phase, first = (
        rng(0).normal(size=(40, 2)),
        np.arange(40) % 8 / 8,
        np.repeat([0, 25], [25, 15]),
    )
    rows = [
        term(1, 2, 3, span=(0.2, np.inf)),
        term(0, hat=(0, 4)),
        term(0, span=(-np.inf, -0.1), partner=(1, (0, np.inf))),
    ]
    means = np.array([u[np.maximum(t - np.arange(2, 5), first[t]), 1].mean() for t in range(40)])
    expected = [
        np.maximum(means - 0.2, 0),
        u[:, 0] * np.resize([1, 0.5, 0, 0, 0, 0, 0, 0.5], 40),
        np.minimum(u[:, 0] + 0.1, 0) * np.maximum(u[:, 1], 0),
    ]
    np.testing.assert_allclose(Terms.of(rows).evaluate(u, first, phase).T, expected, atol=1e-6)


def test_anomalies_follow_their_equation():
    y, trust = rng(0).normal(size=50), rng(1).random(50)
    target = Target(two_windows([y[:30], y[30:]], (4, 4)), 5, np.ones(2), y, trust, (0.8, 0.0))
    expected = []
    for values, w in ((y[:30], trust[:30]), (y[30:], trust[30:])):
        lag = np.subtract.outer(*[np.arange(len(w))] * 2)
        level = w * 0.9 ** np.abs(lag) * (lag != 0)
        rest = values - level @ values / level.sum(1)
        season = w * (5 / 6) ** (lag / 4) * ((lag > 0) & (lag % 4 == 0))
        expected.extend(rest - 0.8 * season @ rest / np.maximum(season.sum(1), 1e-9))
    np.testing.assert_allclose(target.filter(y[:, None])[:, 0], expected, atol=1e-5)


def test_comparisons_follow_their_equations():
    y, x = rng(0).normal(size=(2, 300))
    y[270] = np.nan
    windows = two_windows([1e15 * y[:50], y[50:]], (5, 20))
    queries = Queries(windows, np.array([1]), np.array([280]), np.array([7]))
    means = y[277:246:-5], y[276:281], y[271:276], y[246:281]
    expected = [*y[[280, 277, 272, 267]], *map(np.nanmean, means)]
    np.testing.assert_allclose(queries.references(windows.y)[0], expected)
    leads = queries.leads(x)[0]
    assert np.isnan(leads[:6]).all() and np.array_equal(leads[6:], x[280:270:-1])

    dy, dx = (each[141:281] - each[136:276] for each in (y, x))
    slopes = [np.nansum((dy * dx)[-n:]) / (dx[-n:] @ dx[-n:] + dx @ dx / 28) for n in (15, 70)]
    np.testing.assert_allclose(queries.local_slopes(windows.y, x)[0], slopes, rtol=1e-6)

    rows = 277 - 5 * np.arange(28)
    weights = 0.93 ** np.arange(1, 29) / (0.15 + (x[rows] - x[287]) ** 2) ** 2
    expected = [np.average(y[rows], weights=weights), weights.sum()]
    np.testing.assert_allclose(queries.analogues(windows.y, x[:, None])[0, :2], expected, rtol=1e-5)


def test_every_split_of_a_tree_is_the_best_one():
    bins, g, w = rng(0).integers(0, 32, (3, 500), np.uint8), *rng(1).random((2, 500))
    g += (bins[1] > 9) * (bins[2] - 12.0)
    (column, cuts), value = np.zeros((2, 7), np.uint16), np.zeros(15)
    _grow(bins, np.arange(500), np.arange(3), g, w, column, cuts, value, 30.0)

    def score(rows):
        return (w @ (g * rows)) ** 2 / (w @ rows + 30)

    members = [np.ones(500, bool)]
    for j, b in zip(column, cuts, strict=True):
        rows = members[len(members) // 2]
        best = max(score(rows & (v <= k)) + score(rows & (v > k)) for v in bins for k in range(32))
        members += [rows & (bins[j] <= b), rows & (bins[j] > b)]
        assert score(members[-1]) + score(members[-2]) == pytest.approx(best, rel=1e-4)
    expected = [w @ (g * rows) / (w @ rows + 30) for rows in members]
    np.testing.assert_allclose(value, expected, atol=1e-4)


def test_boosting_finds_a_quantile_and_credits_its_cause():
    x = rng(0).random((4000, 2), np.float32)
    y = 3.0 * (x[:, 0] > 0.5) + rng(1).normal(size=4000)
    rest = x, np.ones(4000), np.arange(4000) % 5 == 0, rng(2), 0.8
    trees, fitted = Boosting(200, 2, 0.8, 0.1, 30.0, 2).fit(y, 1.0, *rest)
    np.testing.assert_allclose(trees.predict(x), fitted)
    assert np.abs(fitted - 3.0 * (x[:, 0] > 0.5) - 0.84).mean() < 0.2
    credit = trees.credit(x, np.arange(2), 2)
    np.testing.assert_allclose(credit.sum(1) + trees.value[:, 0].sum(), fitted)
    assert credit[:, 0].std() > 10 * credit[:, 1].std()


def test_selection_keeps_one_of_two_copies_and_no_noise():
    x = rng(0).normal(size=(500, 12))
    x[:, 1] = x[:, 0]
    y, k = 2 * x[:, 0] - x[:, 2] + rng(1).normal(size=500), np.arange(12)
    found = select(x, y, k, k, Folds.of(np.arange(500), 1), 1.0)
    assert np.count_nonzero(found) == 2
    expected = np.linalg.lstsq(x[:, 1:3], y)[0]
    np.testing.assert_allclose([found[:2].sum(), found[2]], expected, rtol=0.01)


def test_encoding_of_gaps_wild_values_and_categories():
    x = np.column_stack([np.sin(np.arange(200) / 9), np.arange(200) % 4 % 3, np.full(200, 7.0)])
    encoder = Encoder.fit(x, (0, 3, 0))
    assert encoder.feature.tolist() == [0, 1, 1]
    new = np.array([[0.5, 1, 1], [np.nan, -1, -1], [-9999, 2, 2], [np.nan, 0, 0]])
    u = encoder.encode(new, np.array([0, 0, 0, 3]))
    np.testing.assert_allclose(u[:, 0], [*u[0, 0] * encoder.persistence[0] ** np.arange(3), 0])
    assert u[:, 1:].tolist() == [[1, 0], [0, 0], [0, 1], [0, 0]]


@pytest.mark.parametrize("kind", ["line", "curve", "lag", "phase", "product", "size"])
def test_kinds_of_effect(kind):
    t, (x, z) = np.arange(1200), rng(0).normal(size=(2, 1200))
    flag = 1.0 * (z > 0.8)
    effect = {
        "line": 10 * x,
        "curve": 10 * np.abs(x),
        "lag": 10 * np.roll(x, 5),
        "phase": 20 * flag * (t % 12 - 5.5) / 5,
        "product": 10 * x * flag,
        "size": t / 4 + flag * (100 + t / 4),
    }[kind]
    panel = panel_of(100 + effect + rng(1).normal(size=1200), np.column_stack([x, flag]))
    assert errors(panel, 120, periods=(12, 12)).mean() < 1.5


@pytest.mark.parametrize("adapt", [False, True])
@pytest.mark.parametrize("lag", [0, 1])
def test_a_rare_promotion_is_learned_and_leaves_the_history(lag, adapt):
    promotion = np.isin(np.arange(400), [40, 170, 290, 386, 393])
    y = 100 + 5 * rng(0).normal(size=400) + 1000 * np.roll(promotion, lag)
    panel = panel_of(y, promotion)
    forecaster = fit(panel, adapt=adapt)
    assert errors(panel, forecaster=forecaster).max() < 25
    assert np.abs(forecaster.covariates.adjusted(panel).series[0] - 100).max() < 50
    parts = forecaster.explain(panel, *last_origins(panel))
    np.testing.assert_allclose(
        parts.covariates.ravel(), 1000 * np.roll(promotion, lag)[-H:], atol=25
    )
    np.testing.assert_allclose(parts.level, 100, atol=5)


def test_a_number_that_is_blank_on_ordinary_days():
    discount = np.where(np.arange(400) % 13 == rng(0).integers(0, 13, 400), 0.2, np.nan)
    discount[-3] = 0.2
    y = 100 + 50 * (discount > 0) + rng(1).normal(size=400)
    assert errors(panel_of(y, discount)).max() < 4


@pytest.mark.parametrize("seed", range(4))
def test_useless_covariates_change_nothing(seed):
    r = rng(seed)
    y = r.normal(size=300).cumsum()
    x = np.column_stack([r.normal(size=(300, 5)), r.normal(size=(300, 3)).cumsum(0), np.ones(300)])
    panels = panel_of(y, x, past_only=(True,) + (False,) * 8), panel_of(y)
    first, second = (backtest(fit(panel), panel)[0].quantiles([0.1, 0.5]) for panel in panels)
    np.testing.assert_array_equal(first, second)


def test_only_the_useful_one_of_many_features_acts():
    y, x = linear(200)
    panel = panel_of(y, np.column_stack([x, rng(5).normal(size=(200, 255))]))
    forecaster = fit(panel)
    assert errors(panel, forecaster=forecaster).mean() < 1.5
    assert not forecaster.explain(panel, *last_origins(panel)).covariates[..., 1:].any()


@pytest.mark.parametrize("row", [50, 387, 390])
@pytest.mark.parametrize("value", [-9999, 1e300, np.nan])
def test_one_bad_value_of_x_harms_only_its_own_step(row, value):
    y, x = linear()
    x[row] = value
    found = errors(panel_of(y, x)).ravel()
    assert np.median(found) < 1.5 and np.sort(found)[-2] < 3.5 and found.max() < 40


def test_a_glitch_and_gaps_in_y_hide_no_effect():
    y, x = linear()
    y[100], y[200:230], y[385:388] = -1e6, np.nan, np.nan
    panel = panel_of(y, x)
    forecast, actual = backtest(fit(panel), panel)
    assert np.abs(forecast.location - actual).mean() < 1.5


def test_rows_of_x_that_stop_short_get_the_typical_effect():
    y, x = linear()
    panel = panel_of(y, x[:392])
    mean = backtest(fit(panel), panel)[0].mean().ravel()
    np.testing.assert_allclose(mean, np.r_[y[388:392], [160] * 8], atol=3)


def test_units_do_not_matter():
    y, x = linear()
    panels = panel_of(y, x), panel_of(1e-20 * y, 1e15 * x - 1e18)
    first, second = (backtest(fit(panel), panel)[0].mean() for panel in panels)
    np.testing.assert_allclose(1e-20 * first, second, rtol=1e-3)


def test_series_and_columns_keep_their_own_effects():
    pairs = [linear(200, slope, seed) for seed, slope in enumerate([3, -3, 0, 30])]
    ys, xs = map(list, zip(*pairs, strict=True))
    panel = panel_of([*ys, np.zeros(200), np.full(200, np.nan)], [*xs, xs[0], xs[0]])
    assert errors(panel).mean((1, 2))[:5].max() < 1.5
    table = np.column_stack([ys[0], 1e6 * (ys[0] - 6 * xs[0]), rng(9).normal(size=200)])
    forecaster = fit(panel := panel_of(table, xs[0]))
    assert (errors(panel, forecaster=forecaster).mean((0, 1)) < [1.5, 1.5e6, 1.5]).all()
    assert forecaster.covariates.effects[2] is None


def test_a_feature_that_is_constant_in_each_series_gets_no_slope():
    x = rng(0).normal(size=(8, 100))
    ys = x * np.arange(-4, 4)[:, None] + (rng(1).normal(size=x.shape) * (np.arange(8) % 2)[:, None])
    panel = panel_of(
        list(ys), [np.column_stack([u, np.full(100, 0.3 * i)]) for i, u in enumerate(x)]
    )
    assert np.abs(fit(panel).covariates.effects[0].slopes).max() < 100


def short_shops(n_shops, seed):
    """Series of 10 steps and 2 more, of all sizes, which a promotion doubles."""
    r = rng(seed)
    sizes, x = np.exp(r.normal(4, 1.5, (n_shops, 1))), r.random((n_shops, 12)) < 0.2
    return sizes * (1 + x) * r.normal(1, 0.02, x.shape), x, sizes


def test_short_new_and_pretrained_series_get_the_shared_effect():
    y, x, sizes = short_shops(60, 0)
    y[-1], x[-1] = sizes[-1] * (1 + (np.arange(12) == 11)), np.arange(12) == 11
    old, panel = panel_of(list(y[:-1]), list(x[:-1])), panel_of(list(y), list(x))
    forecaster = fit(old, 2, 2)
    updated = model()._update_forecaster(forecaster, cut(panel, 2), False)
    relative = errors(panel, 2, 2, updated)[..., 0] / y[:, -2:]
    assert relative.mean() < 0.04 and relative[-1].max() < 0.05
    alone = panel_of(y[-1], x[-1])
    transferred = model()._fit_forecaster(cut(alone, 2), 2, (1, 1), forecaster)
    assert errors(alone, 2, 2, transferred).max() < 0.1 * sizes[-1]


@pytest.mark.parametrize("has_x", [False, True])
def test_x_is_learned_anew_where_pretraining_does_not_suit_it(has_x):
    y, x = linear(slope=-3)
    pretrained, panel = fit(panel_of(y, x if has_x else None)), panel_of(*linear(seed=1))
    forecaster = model()._fit_forecaster(cut(panel, H), H, (1, 1), pretrained)
    assert errors(panel, forecaster=forecaster).mean() < 1.5


def test_a_past_only_covariate_helps_as_far_as_it_leads():
    x = rng(0).normal(size=1500)
    panel = panel_of(10 * np.roll(x, 2) + rng(1).normal(size=1500), x, past_only=(True,))
    forecast, actual = backtest(fit(panel, 400, 4), panel, 400, 4)
    found, widths = np.abs(forecast.mean() - actual).mean(0), np.sqrt(forecast.variance()).mean(0)
    assert found[:2].max() < 2 and found[2:].min() > 6
    assert widths[:2].max() < 0.4 * widths[2:].min()


def test_the_floor_follows_the_series_itself():
    x = rng(0).normal(size=400)
    y = np.maximum(3 + 4 * x + rng(1).normal(size=400), 0)
    for shift, floor in ((0, 0), (-1, -np.inf)):
        panel = panel_of(y + shift, x)
        assert (backtest(fit(panel), panel)[0].floor == floor).all()


def test_intervals_narrow_and_cover_at_each_time_of_day(rich):
    forecaster, panel = rich
    forecast, actual = (each[:300] for each in backtest(forecaster, panel, 1200, 4))
    low, high = np.moveaxis(forecast.quantiles([0.1, 0.9]), -1, 0)
    coverage = ((low <= actual) & (actual <= high)).reshape(50, 4, 6).mean((0, 2))
    assert coverage.min() > 0.72 and coverage.max() < 0.93
    assert (high - low).mean() < 5.5


def test_nothing_after_the_origin_is_read_but_known_covariates(rich):
    forecaster, panel = rich
    y, x = panel.series[0].copy(), panel.covariates[0].copy()
    y[5500:], x[5500:, 1], x[5504:] = 1e6, 3.0, -2.0
    changed = replace(panel, series=[y, panel.series[1]], covariates=[x, panel.covariates[1]])
    origins = np.zeros(2, int), np.array([5500, 5900]), 4
    first, second = (
        forecaster.forecast(p, *origins)[0].quantiles([0.1, 0.5]) for p in (panel, changed)
    )
    np.testing.assert_array_equal(first, second)


def test_a_forecast_depends_on_no_other_origin_step_or_batch(rich, monkeypatch):
    forecaster, panel = rich
    index, n_observed = np.array([1, 0, 0, 1, 0, 0]), np.array([4900, 5990, 0, 30, 4800, 3])
    together = forecaster.forecast(panel, index, n_observed, 6).quantiles([0.1, 0.5])
    monkeypatch.setattr(windows_module, "BATCH_CELLS", 1)
    apart = forecaster.forecast(panel, index, n_observed, np.array([5, 2])).quantiles([0.1, 0.5])
    np.testing.assert_allclose(apart, together[:, [4, 1]], rtol=1e-4)
    assert np.isnan(together[2]).all() and np.isfinite(np.delete(together, 2, 0)).all()


def test_only_a_bounded_tail_of_a_long_history_is_read(rich, monkeypatch):
    forecaster, panel = rich
    long = replace(
        panel,
        series=[np.tile(panel.series[0], (20, 1))],
        covariates=[np.tile(panel.covariates[0], (20, 1))],
    )
    stage, origin = forecaster.covariates, (np.zeros(1, int), np.array([119_990]))
    run = stage.run(long, *origin, np.array([[1, 2]]))
    assert len(run.removals[0].adjusted) < 10_000
    whole = stage.base.forecast(stage.adjusted(long), *origin, 2)
    np.testing.assert_allclose(run.forecast.location, whole.location, rtol=1e-6)


def test_contributions_are_each_features_own(rich):
    forecaster, panel = rich
    origins = np.zeros(100, int), np.arange(5600, 6000, 4), 4
    parts, x = forecaster.explain(panel, *origins), panel.covariates[0][5600:]
    total = parts.level + sum(parts.seasons.values()) + parts.covariates.sum(-1)
    np.testing.assert_allclose(total, forecaster.forecast(panel, *origins).mean())
    found = parts.covariates.reshape(400, 4)
    assert np.abs(found[:, 3] - 9 * x[:, 3]).mean() < 0.3
    assert np.polyfit(x[:, 0], found[:, 0], 1)[0] == pytest.approx(4.4, abs=0.3)
    assert not found[:, 2].any()


def test_a_saved_stage_forecasts_the_same(rich):
    forecaster, panel = rich
    saved = model()
    saved._keep(forecaster)
    loaded = pickle.loads(pickle.dumps(saved)).forecaster_
    first, second = (
        backtest(each, panel)[0].quantiles([0.1, 0.5]) for each in (forecaster, loaded)
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("n", "horizon"), [(4, 1), (10, 1), (10, 500), (40, 10_000)])
def test_few_rows_and_far_horizons(n, horizon):
    y, x = linear(n + horizon)
    found = errors(panel_of(y, x), horizon, horizon)
    assert np.isfinite(found).all() and (n < 40 or found[0, :20].mean() < 2)


def promoted(sales, seed=0):
    """Forecast a promotion's day. `sales` takes a generator, the times and the promotions."""
    r, t = rng(seed), np.arange(400)
    p = (r.random(400) < 0.1) | (t == 386)
    panel = panel_of(sales(r, t, p), p)
    forecaster = fit(panel, 14, 14, (7, 365), adapt=True)
    return backtest(forecaster, panel, 14, 14)[0].mean()[0, 0, 0]


@pytest.mark.parametrize("seed", range(3))
def test_an_effect_follows_a_level_shift(seed):
    def falls(r, t, p):
        return np.where(t > 340, 20, 200) * (1 + p) * (1 + 0.03 * r.normal(size=400))

    assert promoted(falls, seed) == pytest.approx(40, abs=5)
    assert promoted(lambda r, t, p: r.poisson(50 * (t < 320) * (1 + 3 * p)), seed) < 3


def test_leading_zeros_do_not_erase_an_effect():
    forecast = promoted(lambda r, t, p: r.poisson(50 * (t > 280) * (1 + p)))
    assert forecast == pytest.approx(100, abs=10)


def test_zeros_between_promotions_are_evidence():
    assert promoted(lambda r, t, p: r.poisson(50 * p)) == pytest.approx(50, abs=8)


def test_periods_are_revised_before_the_one_adaptation():
    x = rng(0).normal(size=600)
    panel = panel_of(40 * x + np.resize([1.0, 3, -2, 0, -2], 600) + rng(1).normal(size=600), x)
    with (
        mock.patch.object(stage_fit, "_with_corrections", return_value=None) as corrections,
        mock.patch("sktime_snp._models.forecast.forecaster.adapt", side_effect=adapt) as adaptation,
    ):
        assert model(True)._fit_forecaster(panel, H, None).periods == (5, 1)
    assert adaptation.call_count == 1
    assert all(call.args[0].base.periods.min() == 5 for call in corrections.call_args_list)
