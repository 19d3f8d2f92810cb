"""What only the MTSA-SNN estimators do. Other files run the checks that all estimators share."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import snntorch
import torch
from collection_helpers import make, needs_fork, run_python, waves
from sklearn.model_selection import cross_val_score

import sktime_snp.aeon
from sktime_snp._core.collection.cases import Cases
from sktime_snp._models.collection.splits import hold_out
from sktime_snp._models.mtsa import collection as mtsa_collection
from sktime_snp._models.mtsa.inputs import Layout
from sktime_snp.classification import MTSASNNClassifier
from sktime_snp.images import join_images
from sktime_snp.regression import MTSASNNRegressor

SMALL = {"n_tokens": 4, "n_features": 16, "learning_rate": 0.01, "random_state": 0}


def series_and_images(n_cases=120):
    """The label is whether the series' slope and the image's stripes agree."""
    rng = np.random.default_rng(0)
    rising, upright = rng.integers(2, size=(2, n_cases, 1, 1))
    stripes = np.indices((6, 16)) % 2
    series = (2 * rising - 1) * np.linspace(-1, 1, 16)
    X = np.concatenate([series, np.where(upright, *stripes)], axis=1)
    return X + 0.2 * rng.normal(size=X.shape), (rising == upright).ravel()


@pytest.mark.parametrize(
    ("cls", "modalities", "low", "high"),
    [
        (MTSASNNClassifier, "both", 0.95, 1),
        (sktime_snp.aeon.MTSASNNClassifier, "both", 0.95, 1),
        (MTSASNNClassifier, "series", 0, 0.7),
        (MTSASNNClassifier, "image", 0, 0.7),
    ],
)
def test_a_task_that_needs_both_modalities(cls, modalities, low, high):
    model = cls(image_channels=range(1, 7), modalities=modalities, max_iter=100, **SMALL)
    assert low <= cross_val_score(model, *series_and_images(), cv=2).mean() <= high


@pytest.mark.parametrize("cls", [MTSASNNClassifier, sktime_snp.aeon.MTSASNNClassifier])
@pytest.mark.parametrize(("length", "width"), [(40, 7), (5, 30)])
def test_an_image_and_its_series_keep_their_own_sizes(cls, length, width):
    rng = np.random.default_rng(0)
    series, images = rng.normal(size=(12, length)), rng.normal(size=(12, 2, 3, width))
    series[0], images[1] = np.nan, np.nan
    X, channels = join_images(series, images)
    model = make(cls, image_channels=channels).fit(X, np.arange(12) % 2)
    scaler, inputs = model.model_.layout.scaler, model.model_.layout.inputs(Cases(X), np.arange(12))
    scaled = np.nan_to_num((X - scaler.centre[:, None]) * scaler.gain[:, None])
    np.testing.assert_allclose(inputs["series"], scaled[:, :1, :length], atol=1e-5)
    np.testing.assert_allclose(inputs["image"], scaled[:, channels, :width], atol=1e-5)
    other, _ = join_images([series[2], series[3, :3]], [images[2], np.ones((2, 3, 50))])
    np.testing.assert_allclose(model.predict_proba(other)[0], model.predict_proba(X)[2])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.ones((3, 4, 4)), "2 series, but 3 images"),
        ([np.ones((4, 4)), np.ones((5, 4))], r"Case 1 has shape \(1, 5, 4\)"),
        (np.ones((2, 4)), "2 or 3 axes"),
        ([], "images has no cases"),
    ],
)
def test_images_that_cannot_be_joined_are_named(images, message):
    with pytest.raises(ValueError, match=message):
        join_images(np.ones((2, 9)), images)


def test_the_weights_follow_each_cases_useful_modality():
    rng = np.random.default_rng(0)
    y, useful = rng.integers(8, size=1200), rng.integers(2, size=1200)
    pair = []
    for modality, rows in enumerate((4, 1)):
        shapes = np.sin(np.arange(32) / 5 + rng.uniform(0, 7, (8, rows, 1)))[y]
        noise = rng.normal(size=shapes.shape)
        pair.append(np.where((useful == modality)[:, None, None], shapes + 0.3 * noise, noise))
    X, channels = join_images(*pair[::-1])
    model = MTSASNNClassifier(image_channels=channels, max_iter=300, **SMALL)
    weights = model.fit(X[:1000], y[:1000]).activity(X[1000:]).modality_weights.numpy().mean(0)
    for modality in (0, 1):
        assert weights[useful[1000:] == modality, modality].mean() > 0.7


def test_images_may_have_planes_and_fill_every_channel():
    X, y = series_and_images(20)
    model = make(MTSASNNClassifier, image_channels=[[0, 1, 2], [3, 4, 5]]).fit(X[:, 1:], y)
    activity = model.activity(X[:5, 1:])
    assert activity.image.shape == (5, 2, 3, 16)
    assert set(activity.spikes) == {"image"}


@pytest.mark.parametrize("channels", [[], [2], [-1], [0, 0], [0.5], ["a"], [[0], [0, 1]], 1])
def test_bad_image_channels_are_named(channels):
    with pytest.raises(ValueError, match="image_channels must be"):
        make(MTSASNNClassifier, image_channels=channels).fit(*waves())


@pytest.mark.parametrize("device", ["abacus", "cuda:99"])
def test_a_missing_device_is_named(device):
    with pytest.raises(ValueError, match=f"device='{device}'"):
        make(MTSASNNClassifier, device=device).fit(*waves())


def test_divergence_names_its_likely_cause():
    with pytest.raises(ValueError, match=r"not finite.*learning_rate"):
        make(MTSASNNRegressor, learning_rate=1e12).fit(waves()[0], np.arange(24.0))


def test_training_stops_early_on_noise_and_keeps_the_best_weights():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 1, 16)), rng.normal(size=60)
    model = MTSASNNRegressor(max_iter=2000, validation_fraction=0.5, **SMALL).fit(X, y)
    history = model.history_
    assert history["step"][-1] < 1000
    assert history["loss"][-1] < history["loss"][0] / 2
    assert history["joint_spectrum"].shape == (len(history["step"]), 3)
    held_out = hold_out(np.zeros(60, int), 0.5, np.random.default_rng(0))
    error = np.mean((model.predict(X) - y)[held_out] ** 2) / y.var()
    assert error == pytest.approx(history["validation_loss"].min(), rel=1e-2)
    assert error < 0.98 * history["validation_loss"][-1]


def test_the_regressor_learns_an_amplitude_in_its_own_units():
    amplitudes = np.random.default_rng(0).uniform(1, 4, 200)
    X, y = waves(200)[0] * amplitudes[:, None, None], 1e6 + 1e3 * amplitudes
    model = MTSASNNRegressor(max_iter=200, **SMALL).fit(X[:150], y[:150])
    assert np.std(model.predict(X[150:]) - y[150:]) < 0.2 * y.std()


def test_class_weights_multiply_the_odds():
    X, y = waves()
    plain, weighted = (
        make(MTSASNNClassifier, class_weight=weights).fit(X, y).predict_proba(X)
        for weights in ({0: 1, 1: 1}, {0: 1, 1: 5})
    )
    np.testing.assert_allclose(weighted[:, 1] / weighted[:, 0], 5 * plain[:, 1] / plain[:, 0])


def test_a_set_too_large_to_keep_trains_the_same(monkeypatch):
    X, y = waves()
    kept = make(MTSASNNClassifier).fit(X, y).predict_proba(X)
    monkeypatch.setattr(mtsa_collection, "KEPT_VALUES", 0)
    np.testing.assert_array_equal(make(MTSASNNClassifier).fit(X, y).predict_proba(X), kept)


@pytest.mark.parametrize("length", [1, 3, 8, 13, 40])
def test_other_lengths_are_interpolated_or_averaged(length):
    layout = Layout.fit(Cases(waves(length=8, channels=1)[0]), None, np.random.default_rng(0))
    series = np.random.default_rng(0).normal(size=length)
    scaled = (series - layout.scaler.centre) * layout.scaler.gain
    expected = np.repeat(scaled, 8).reshape(8, length).mean(1)
    if length < 8:
        expected = np.interp(np.linspace(0, length - 1, 8), np.arange(length), scaled)
    values = layout.inputs(Cases(series[None, None]), np.arange(1))["series"]
    np.testing.assert_allclose(values[0, 0], expected, atol=1e-5)


def test_a_fit_leaves_torch_and_snntorch_as_they_were():
    X, y = waves()
    state, neurons = torch.get_rng_state(), len(snntorch.SpikingNeuron.instances)
    model = make(MTSASNNClassifier).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        alone = np.vstack(list(pool.map(model.predict_proba, X[:, None])))
    np.testing.assert_allclose(alone, model.predict_proba(X), atol=1e-12)
    assert torch.equal(torch.get_rng_state(), state)
    assert len(snntorch.SpikingNeuron.instances) == neurons
    assert b"torch" not in pickle.dumps(model)


def test_the_module_gives_the_estimators_outputs():
    X, y = waves()
    model = make(MTSASNNRegressor).fit(X, y.astype(float))
    series = torch.tensor(model.model_.layout.inputs(Cases(X), np.arange(len(X)))["series"])
    outputs = model.to_module()(series).detach().numpy()[:, 0]
    np.testing.assert_allclose(0.5 + 0.5 * outputs, model.predict(X), atol=1e-2)


FORK = """
import multiprocessing, numpy as np, torch
from sktime_snp.classification import MTSASNNClassifier

torch.set_num_threads(2)
X, y = np.random.default_rng(0).normal(size=(128, 1, 64)), np.arange(128) % 2
model = MTSASNNClassifier(max_iter=2).fit(X, y)
expected = model.predict_proba(X)

def child():
    np.testing.assert_allclose(model.predict_proba(X), expected)
    model.fit(X, y)
    assert torch.get_num_threads() == 2

process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
process.start()
process.join(60)
print(process.exitcode)
"""


@needs_fork
def test_it_works_after_a_fork_of_a_threaded_torch():
    assert run_python("-c", FORK).strip() == "0"
