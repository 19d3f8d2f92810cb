"""Input as users really have it, for every estimator of collections in both toolkits."""

import numpy as np
import pandas as pd
import pytest
from collection_helpers import (
    SKTIME,
    as_input,
    each,
    fit,
    is_network,
    make,
    output,
    tolerance,
    toolkit,
    waves,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from sktime.datatypes import convert_to

import sktime_snp.aeon
from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.collection.scaling import Scaler

X, Y = waves()
X_TEST, Y_TEST = waves(12, seed=1)
for array in (X, Y, X_TEST, Y_TEST):
    array.flags.writeable = False


def assert_alike(cls, actual, expected):
    """Features that count spikes may move by one count when rounding differs."""
    if cls.__name__ == "MultiSNPTransformer":
        assert np.mean(np.abs(actual - expected) > 1e-2) < 0.01
    else:
        np.testing.assert_allclose(actual, expected, atol=max(tolerance(cls), 5e-3))


@each()
def test_unequal_lengths_and_lengths_not_seen_in_training(cls):
    model = fit(make(cls), [case[:, : (3, 7, 29)[i % 3]] for i, case in enumerate(X)], Y)
    result = output(model, [X[0][:, :1], X[1][:, :7], np.tile(X[2], 5)])
    assert len(result) == 3
    assert np.isfinite(result).all()
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(result.sum(axis=1), 1, atol=1e-6)


@each()
def test_results_depend_on_neither_batch_nor_order_nor_padding(cls):
    model = fit(make(cls), X, Y)

    @settings(max_examples=5)
    @given(st.lists(st.integers(1, 40), min_size=2, max_size=12), st.randoms())
    def check(lengths, random):
        cases = [X_TEST[i][:, :length] for i, length in enumerate(lengths)]
        together, order = output(model, cases), random.sample(range(len(cases)), len(cases))
        padded = np.full((len(cases), 2, 45), np.nan)
        for row, case in zip(padded, cases, strict=True):
            row[:, : case.shape[1]] = case
        for actual, expected in (
            (output(model, cases[-1:]), together[-1:]),
            (output(model, [cases[i] for i in order]), together[order]),
            (output(model, padded), together),
        ):
            np.testing.assert_allclose(actual, expected, atol=tolerance(cls))

    check()


@each()
def test_units_and_offset_do_not_matter(cls):
    expected = output(fit(make(cls), X, Y), X_TEST)

    @settings(max_examples=4)
    @given(st.integers(-6, 6), st.sampled_from([0, -1e3, 1e7]))
    def check(exponent, offset):
        unit = 10.0**exponent
        model = fit(make(cls), (X + offset) * unit, Y)
        assert_alike(cls, output(model, (X_TEST + offset) * unit), expected)

    check()


@each("Classifier")
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e9), (1e-200, 0)])
def test_extreme_units_give_the_same_predictions(cls, unit, offset):
    expected = fit(make(cls), X, Y).predict(X_TEST)
    actual = fit(make(cls), X * unit + offset, Y).predict(X_TEST * unit + offset)
    np.testing.assert_array_equal(actual, expected)


@each("Classifier", networks=False)
def test_wild_values_barely_matter(cls):
    (X, y), (X_test, y_test) = waves(60), waves(60, seed=1)
    for wild, seed in ((X, 0), (X_test, 1)):
        wild.flat[np.random.default_rng(seed).choice(wild.size, 8)] = [1e9, -9999] * 4
    assert make(cls).fit(X, y).score(X_test, y_test) >= 0.95


@each()
def test_other_channels_name_both_numbers(cls):
    with pytest.raises(ValueError, match=r"3 channels.* 2"):
        output(fit(make(cls), X, Y), waves(channels=3)[0])


@each("Classifier")
@pytest.mark.parametrize(
    "labels",
    [
        np.array(["01A", "1", "01"] * 8),
        Y.astype(bool),
        pd.Series(np.where(Y, "b", "a"), dtype=pd.CategoricalDtype(["b", "unused", "a"])),
        pd.Series(np.where(Y, "b", "a"), index=np.arange(24)[::-1]),
    ],
    ids=["strings", "booleans", "categorical", "series"],
)
def test_labels_come_back_as_they_were(cls, labels):
    model, values = make(cls).fit(X, labels), np.asarray(labels)
    assert model.classes_.tolist() == sorted(set(values.tolist()))
    predicted = model.predict(X)
    assert {type(label) for label in predicted.tolist()} == {type(values.tolist()[0])}
    if not is_network(cls) and len(model.classes_) == 2:
        assert predicted.tolist() == values.tolist()


@each("Classifier")
def test_a_class_of_one_among_fifty(cls):
    X, y = waves(100, length=16)
    y[0] = 2
    model = make(cls)
    probabilities = model.fit_predict_proba(X, y)
    assert probabilities.shape == (100, 3)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert is_network(cls) or np.mean(model.fit_predict(X, y) == y) > 0.9


@each("Classifier", networks=False)
def test_one_case_in_every_class(cls):
    model = make(cls).fit(X[:2], Y[:2])
    assert model.score(X[:2], Y[:2]) == 1
    assert model.score(X_TEST, Y_TEST) > 0.7


@each()
def test_integers_strides_and_a_constant_channel(cls):
    counts = np.concatenate([np.round(X * 100), np.full((24, 1, 40), 7)], axis=1)
    awkward = np.asfortranarray(np.repeat(counts.astype(np.int16), 2, axis=2))[:, :, ::2]
    before = awkward.copy()
    actual = output(fit(make(cls), awkward, Y), awkward)
    np.testing.assert_array_equal(actual, output(fit(make(cls), counts, Y), counts))
    np.testing.assert_array_equal(awkward, before)
    assert np.isfinite(output(fit(make(cls), np.ones_like(X), Y), X)).all()


@each()
def test_gaps_are_bridged(cls):
    model = fit(make(cls), X, Y)
    gappy, bridged = X_TEST.copy(), X_TEST.copy()
    gappy[:, 0, 5], bridged[:, 0, 5] = np.nan, X_TEST[:, 0, [4, 6]].mean(axis=1)
    gappy[0, 1], bridged[0, 1] = np.nan, Scaler.fit(Cases(X), np.random.default_rng(0)).centre[1]
    assert_alike(cls, output(model, gappy), output(model, bridged))
    assert np.isnan(gappy).sum() == 12 + 40
    assert np.isfinite(output(fit(make(cls), gappy, Y_TEST), gappy)).all()


def test_wild_values_are_compressed_and_keep_their_order():
    scaler, case = Scaler.fit(Cases(X), np.random.default_rng(0)), X[:1].copy()
    case[0, 0, 5:30:5] = [-1e6, 1e2, 1e6, 1e9, 1e30]
    scaled = scaler(Cases(case).pack(np.arange(1))).values[0]
    z = (case[0, 0] - scaler.centre[0]) * scaler.gain[0]
    beyond = np.maximum(np.abs(z) - 6, 0)
    np.testing.assert_allclose(scaled, z.clip(-6, 6) + np.sign(z) * 2 * np.log1p(beyond / 2), 1e-5)


@pytest.mark.parametrize("n_cases", [5, 24])
@pytest.mark.parametrize("spoiled", [np.s_[0], np.s_[0, :, 3]], ids=["dead case", "glitch"])
@pytest.mark.parametrize("data", [X, 1.0 * (X > 1.15)], ids=["waves", "rare events"])
def test_one_bad_case_cannot_spoil_the_scale(n_cases, spoiled, data):
    bad = data[:n_cases].copy()
    bad[-1, :, 0] = bad[-2, :, 0] = 1
    before = Scaler.fit(Cases(bad), np.random.default_rng(0))
    bad[spoiled] = -1e9
    after = Scaler.fit(Cases(bad), np.random.default_rng(0))
    assert (np.abs(np.log(after.gain / before.gain)) < np.log(4)).all()


@pytest.mark.parametrize("code", [-999, 1e9])
@pytest.mark.parametrize("rate", [0.02, 0.15])
@pytest.mark.parametrize("data", [X, 1.0 * (X > 0)], ids=["waves", "on and off"])
def test_a_frequent_code_cannot_spoil_multisnps_scale(code, rate, data):
    coded = np.where(np.random.default_rng(0).random(data.shape) < rate, code, data)
    model = sktime_snp.aeon.MultiSNPTransformer(1024, random_state=0).fit(coded)
    ratios = model.model_.scaler.gain * data.std(axis=(0, 2))
    assert (np.abs(np.log(ratios)) < np.log(3)).all()


@each("Classifier", networks=False)
def test_repeated_power_levels_are_told_apart(cls):
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    power = rng.normal(size=(120, 1, 40))
    power[:, 0, 32:36] = 1000 + 500 * y[:, None]
    assert make(cls).fit(power[:60], y[:60]).score(power[60:], y[60:]) >= 0.95


def test_scaling_keeps_rare_events_and_drops_padding():
    events = np.zeros((4, 1, 300))
    events[0, 0, 7], events[1, 0, 200:] = 1e-6, np.nan
    cases = Cases(events)
    assert cases.lengths.tolist() == [300, 200, 300, 300]
    assert Scaler.fit(cases, np.random.default_rng(0))(cases.pack(np.arange(4)))[0][0, 7] > 5


@each()
@pytest.mark.parametrize("bad", [np.array([[1, np.inf], [1, 2]]), np.full((2, 4), np.nan), None])
def test_an_unusable_case_is_named(cls, bad):
    cases = [*X[:3], np.empty((2, 0)) if bad is None else bad, *X[4:]]
    with pytest.raises(ValueError, match="Case 3"):
        fit(make(cls), cases, Y)
    with pytest.raises(ValueError, match="Case 3"):
        output(fit(make(cls), X, Y), cases)


@each("Regressor")
def test_targets_in_any_units_but_not_missing(cls):
    expected = fit(make(cls), X, Y).predict(X_TEST)
    actual = fit(make(cls), X, Y * 1e6 + 1e9).predict(X_TEST)
    np.testing.assert_allclose((actual - 1e9) / 1e6, expected, atol=tolerance(cls))
    with pytest.raises(ValueError, match="case 2"):
        fit(make(cls), X, np.where(np.arange(24) == 2, np.nan, Y))


@each()
def test_every_invalid_parameter_is_named_with_its_value_and_range(cls):
    for name in make(cls).get_params(deep=False):
        with pytest.raises(ValueError, match=rf"{name} must be .+, got {name}=-1\.5"):
            fit(make(cls, **{name: -1.5}), X, Y)


@each(("RCSNPClassifier", "RCRMSSNPClassifier", "RCRMSSNPRegressor", "NSNPTransformer"))
@pytest.mark.parametrize(
    "options", [{"alpha": 1, "beta": 1}, {"n_units": 5, "connectivity": 0.001}]
)
def test_extreme_reservoirs_work(cls, options):
    X, y = waves(6, length=5000)
    result = output(fit(make(cls, **options), X, y), X)
    assert np.isfinite(result).all()
    assert result.std(axis=0).max() > 0


@each(("RCSNPClassifier", "RCRMSSNPClassifier"))
def test_noise_is_added_in_fit_only(cls):
    quiet, noisy = (fit(make(cls, noise=noise), X, Y) for noise in (0, 0.3))
    np.testing.assert_array_equal(output(noisy, X_TEST), output(noisy, X_TEST))
    assert np.abs(output(noisy, X_TEST) - output(quiet, X_TEST)).max() > 1e-4


@each(classes=SKTIME)
def test_both_toolkits_give_the_same_result(cls):
    twin = getattr(sktime_snp.aeon, cls.__name__)
    np.testing.assert_array_equal(*(output(fit(make(c), X, Y), X_TEST) for c in (cls, twin)))


@each()
def test_every_pandas_form_gives_the_result_of_arrays(cls):
    model = fit(make(cls), X, Y)
    expected = output(model, X_TEST)
    forms = [convert_to(X_TEST, "pd-multiindex")]
    named = forms[0].astype("Float64").rename(lambda case: f"id{20 - case}", level=0)
    forms.append(named.reset_index().set_index(named.index.names))
    if toolkit(cls) == "sktime":
        forms.append(convert_to(X_TEST, "nested_univ"))
        forms.append(as_input(model, list(X_TEST)))
    else:
        forms.append([pd.DataFrame(case) for case in X_TEST])
    for form in forms:
        method = next(m for m in ("predict_proba", "transform", "predict") if hasattr(model, m))
        np.testing.assert_allclose(getattr(model, method)(form), expected, atol=1e-6)


@each()
def test_channels_are_matched_by_name_or_refused_and_times_are_sorted(cls):
    long = convert_to(X, "pd-multiindex").set_axis(["acc", "temp"], axis=1)
    model = fit(make(cls), long, Y)
    expected = output(model, long)
    np.testing.assert_array_equal(output(model, long[["temp", "acc"]]), expected)
    np.testing.assert_array_equal(output(model, long.rename(columns={"temp": "heat"})), expected)
    with pytest.raises(ValueError, match=r"'heat', 'acc'.*'acc', 'temp'"):
        output(model, long[["temp", "acc"]].rename(columns={"temp": "heat"}))
    if toolkit(cls) == "aeon":
        shuffled = long.groupby(level=0).sample(frac=1, random_state=0)
        np.testing.assert_array_equal(output(model, shuffled), expected)


@each("Transformer", SKTIME)
def test_a_hierarchy_is_one_collection(cls):
    long = convert_to(X, "pd-multiindex")
    sites = pd.concat({"a": long, "b": long + 5}, names=["site"])
    features = make(cls).fit_transform(sites)
    assert features.index.tolist() == [(site, case) for site in "ab" for case in range(24)]
    np.testing.assert_array_equal(features, make(cls).fit_transform(np.r_[X, X + 5]))


@each("Regressor")
@pytest.mark.parametrize("unit", [1e160, 1e-200])
def test_extreme_targets(cls, unit):
    expected = fit(make(cls), X, Y).predict(X_TEST)
    actual = fit(make(cls), X, Y * unit).predict(X_TEST)
    np.testing.assert_allclose(actual / unit, expected, atol=tolerance(cls))


@each(classes=SKTIME)
def test_named_channels_may_come_in_another_order(cls):
    frames = [pd.DataFrame(case.T, columns=["x", "y"]) for case in X]
    model = make(cls).fit(frames, Y.astype(float))
    method = next(m for m in ("predict_proba", "transform", "predict") if hasattr(model, m))
    swapped = getattr(model, method)([frame[["y", "x"]] for frame in frames])
    np.testing.assert_array_equal(swapped, output(model, X))
    renamed = [frame.set_axis(["y", "x"], axis=1) for frame in frames]
    after_refit = getattr(fit(model, X, Y), method)(renamed)
    np.testing.assert_array_equal(after_refit, output(model, X))


@each(("MultiSNPClassifier", "MultiSNPRegressor"))
def test_a_size_past_the_limit_is_refused_at_once(cls):
    X, y = waves(20_002, length=4, channels=1)
    with pytest.raises(ValueError, match=r"20,000 .* n_features"):
        fit(make(cls, n_features=50_000), X, y)


def test_the_height_of_a_rare_spike_is_kept():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X = rng.normal(0, 0.1, (120, 1, 150))
    X[np.arange(120), 0, rng.integers(150, size=120)] += np.where(y, 40, 20)
    model = sktime_snp.aeon.MultiSNPClassifier(random_state=0).fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) > 0.9


@each("Classifier")
def test_a_missing_label_is_named(cls):
    with pytest.raises(ValueError, match="y is missing for case 2"):
        make(cls).fit(X, pd.Series(["a", "b", None] * 8))


@each(networks=False)
def test_narrow_numpy_integers_as_parameters(cls):
    plain = make(cls)
    narrow = {k: np.int16(v) for k, v in plain.get_params().items() if type(v) is int}
    np.testing.assert_array_equal(*(output(fit(m, X, Y), X) for m in (plain, make(cls, **narrow))))


@each(classes=SKTIME)
def test_a_nested_frame_is_not_read_one_value_at_a_time(cls, monkeypatch):
    def search(frame):
        assert frame.size == 1, "sktime's search for NaN takes far longer than a fit"
        return False

    monkeypatch.setattr("sktime.datatypes._panel._check._nested_dataframe_has_nans", search)
    X, y = waves()
    nested = convert_to(X, "nested_univ")
    model = fit(make(cls), nested, y)
    np.testing.assert_array_equal(output(model, nested), output(model, X))
