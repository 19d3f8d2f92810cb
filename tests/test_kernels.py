"""The compiled kernels against naive float64 equations."""

import hashlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from collection_helpers import run_python, waves
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

import sktime_snp
from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.multisnp import kernel as layout
from sktime_snp._core.multisnp.bank import Bank
from sktime_snp._core.multisnp.format_1 import Format1Bank
from sktime_snp._core.nsnp import batched
from sktime_snp._core.nsnp.model_space import TransitionModel
from sktime_snp.classification import RCRMSSNPClassifier, RCSNPClassifier
from sktime_snp.nodes import ModelSpace, NSNPReservoir

PACKAGE = Path(sktime_snp.__file__).parent
LENGTHS = st.lists(st.integers(1, 80), min_size=1, max_size=32)


def pack(lengths, channels=2):
    values = np.random.default_rng(0).standard_normal((channels, sum(lengths)), np.float32)
    return Packed(values, np.r_[0, np.cumsum(lengths)])


def in_float64(node, x):
    return NSNPReservoir(
        alpha=node.alpha, beta=node.beta, W=node.W, Win=node.Win, bias=node.bias
    ).run(x.T)


@given(LENGTHS, st.sampled_from([1, 2, 7, 300]), st.booleans())
def test_batched_states_are_the_nodes(lengths, units, backwards):
    node = NSNPReservoir(units, bias=0.2, rc_connectivity=0.3, input_dim=2, seed=0)
    node.initialize(None)
    series, weights = pack(lengths), node.weights(np.float32)
    batch = batched.Batch(weights, series.backwards() if backwards else series)
    states = np.concatenate([block for _, block in batch.blocks()], axis=1)
    last = batched.Batch(weights, series.backwards() if backwards else series).last_states()
    for case, length in enumerate(lengths):
        expected = in_float64(node, series[case][:, :: -1 if backwards else 1])
        np.testing.assert_allclose(states[case, :length], expected, atol=1e-4)
        np.testing.assert_array_equal(last[case], states[case, length - 1])


def test_a_default_classifier_is_its_node():
    X, y = waves(length=300)
    model = RCSNPClassifier(random_state=0).fit(X, y)
    cases = Cases(X)
    scaled = model.model_.scaler(cases.pack(np.arange(3)))
    expected = [in_float64(model.reservoir_, scaled[case])[-1] for case in range(3)]
    features = model.model_.transform(cases, 1) + model.model_.standardiser.mean
    np.testing.assert_allclose(features[:3, :800], expected, atol=1e-4)


def test_the_exact_model_space_is_the_nodes_in_any_blocks(monkeypatch):
    monkeypatch.setattr(batched, "CALL_VALUES", 32 * 10 * 3)
    X, y = waves()
    model = RCRMSSNPClassifier(10, rank=None, bidirectional=False, random_state=0).fit(X, y)
    scaled = model.model_.scaler(Cases(X).pack(np.arange(1)))[0]
    node = ModelSpace(model.model_ridge, model.n_drop)
    expected = node.run(in_float64(model.reservoir_, scaled))[0]
    features = model.model_.transform(Cases(X), 1) + model.model_.standardiser.mean
    np.testing.assert_allclose(features[0], expected, atol=1e-4)


def test_the_fast_model_space_agrees_with_the_exact_one():
    (X, y), (X_test, _) = waves(), waves(seed=1)
    fast, exact = (RCRMSSNPClassifier(120, rank=rank, random_state=0) for rank in (40, None))
    # Without the novelty, which is measured on each model's own features.
    found = [
        replace(m.fit(X, y).model_, novelty=None).predict(Cases(X_test), 1) for m in (fast, exact)
    ]
    np.testing.assert_allclose(*found, atol=2e-3)


def test_a_lone_state_predicts_itself():
    model = TransitionModel(2)
    model.add(np.array([[3.0, 4.0]]))
    np.testing.assert_array_equal(model.solve(5), [0, 0, 0, 0, 3, 4])


def make_bank(length=60, groups=12):
    cases = Cases(waves(length=length)[0])
    return Bank.fit(
        cases, Scaler.fit(cases, np.random.default_rng(0)), groups * 1024, np.random.default_rng(0)
    )


def naive_input(x, stages, levels, stride):
    channel, smoothing, trend, lag, second_lag, gain_width = stages
    x = x[channel].astype(float)
    out = uniform_filter1d(x, max(smoothing, 1), mode="nearest")
    if trend:
        out = out - uniform_filter1d(x, trend, mode="nearest")
    for step in filter(None, (lag, second_lag)):
        out = out - out[np.maximum(np.arange(len(x)) - step, 0)]
    out = out[::stride]
    if gain_width:
        power = uniform_filter1d(out**2, gain_width // stride, mode="nearest")
        out = out / (np.sqrt(np.abs(power)) + levels[0])
    return out * levels[1]


def reservoir_weights(bank, group, lane):
    rows = bank.recurrent[group, :, lane].astype(float)
    return {
        "alpha": rows[layout.ALPHA],
        "beta": rows[layout.BETA],
        "bias": rows[layout.BIAS : layout.THRESHOLDS],
        "W": rows[layout.W :].reshape(8, 8).T,
        "Win": bank.Win[bank.filter_bounds[group] : bank.filter_bounds[group + 1], :, lane].T,
    }


def naive_statistics(u, first, second):
    """Both formats' statistics, by name. `second` holds places, or format 1's other thresholds."""
    position, above = (np.arange(len(u))[:, None] + 0.5) / len(u), u - first
    fires = u >= first
    bursts = [max(map(len, "".join(" x"[int(f)] for f in row).split(" "))) for row in fires.T]
    count = np.maximum(fires.sum(0), 1)
    return {
        "excess": (fires * above).sum(0) / count,
        "timing": np.arange(len(u)) @ fires / len(u) / count,
        "burst": np.array(bursts) / len(u),
        "rise": np.maximum(np.diff(u, axis=0), 0).sum(0) / len(u),
        "peak": u.max(0),
        "local_peak": (u - (3.5 * (position - second)) ** 2).max(0),
        "trough": u.min(0),
        "lead": np.sqrt(((u == u.max(1, keepdims=True)) * np.maximum(u, 0)).mean(0)),
        "trail": np.sqrt((u == u.min(1, keepdims=True)).mean(0)),
        "rate": fires.mean(0),
        "second_rate": (u >= second).mean(0),
    }


def assert_statistics(bank, series, states, group, lane):
    naive = naive_statistics(
        states, *bank.recurrent[group, layout.THRESHOLDS : layout.W, lane].reshape(2, 8)
    )
    features = bank(series).reshape(len(series), -1, 8, 8, 16)[-1, group, :, :, lane]
    np.testing.assert_allclose(features, [naive[name] for name in bank.statistics], atol=1e-4)


@given(st.integers(1, 150), st.integers(0, 11), st.integers(0, 15))
def test_a_format_1_bank_keeps_its_statistics(length, group, lane):
    bank, series = Format1Bank(**vars(make_bank(12))), pack([5, length])
    states = bank.states(bank.inputs(series, group)[:, 5:].copy(), group)[:, :, lane]
    assert_statistics(bank, series, states, group, lane)


@given(st.integers(1, 150), st.integers(0, 11), st.integers(0, 15), st.sampled_from([8, 60, 400]))
@example(150, 11, 0, 400)
@example(149, 10, 3, 400)
@example(148, 9, 5, 400)
def test_the_bank_follows_its_equations(length, group, lane, fitted_length):
    bank, series = make_bank(fitted_length), pack([length])
    rows = range(bank.filter_bounds[group], bank.filter_bounds[group + 1])
    x = series[0][:, :: -1 if bank.backwards[group] else 1]
    stride = bank.strides[group]
    inputs = np.array([naive_input(x, bank.filters[row], bank.levels[row], stride) for row in rows])
    np.testing.assert_allclose(bank.inputs(series, group), inputs, atol=1e-4, rtol=1e-4)

    # Every chain is run here, with zeros on those that the bank skips.
    kept, inputs = inputs, np.zeros((len(inputs), length))
    inputs[:, ::stride] = kept
    w, delay, u = reservoir_weights(bank, group, lane), bank.delays[group], np.zeros((length, 8))
    for t in range(length):
        before = u[t - delay] if t >= delay else np.zeros(8)
        z = w["beta"] * before + w["Win"] @ inputs[:, t] + w["bias"]
        u[t] = w["alpha"] * before + w["W"] @ np.tanh(z)
    states = bank.states(bank.inputs(series, group), group)[:, :, lane]
    np.testing.assert_allclose(states, u[::stride], atol=1e-4)
    assert_statistics(bank, series, states, group, lane)


@pytest.mark.parametrize("lane", [0, 9])
def test_a_reservoir_of_the_bank_at_delay_1_is_an_nsnp_reservoir(lane):
    bank, series = make_bank(), pack([100])
    assert bank.delays[0] == 1
    expected = NSNPReservoir(**reservoir_weights(bank, 0, lane)).run(bank.inputs(series, 0).T)
    np.testing.assert_allclose(
        bank.states(bank.inputs(series, 0), 0)[:, :, lane], expected, atol=1e-4
    )


@pytest.mark.parametrize(
    "module", ["simd", "input_filters", "forecast/signals", "forecast/curves", "forecast/bank"]
)
def test_kernels_record_the_digest_of_the_kernels_that_they_call(module):
    texts = {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    (source,) = PACKAGE.rglob(f"{module}.py")
    line = f"# {source.name}: {hashlib.sha256(texts[source].encode()).hexdigest()[:12]}"
    imported = f".{module.replace('/', '.')} import"
    users = [name for name, text in texts.items() if imported in text and "kernel\n" in text]
    assert users
    stale = [name for name in users if line not in texts[name]]
    assert not stale, f"Put {line!r} in these modules, so that Numba compiles them again."


EVERY_LENGTH = """
import numpy as np, sktime_snp
from sktime_snp._utils import simd
from sktime_snp._utils.compiled import kernel
from sktime_snp._core.collection.cases import Cases
from sktime_snp.transformations import MultiSNPTransformer, NSNPTransformer

rng = np.random.default_rng(0)
cases = Cases([rng.normal(size=(2, length)) for length in [*range(1, 131), 700]])
for fitted in (cases.subset([0]), cases.subset([5, 40]), cases.subset([130])):
    for model in (MultiSNPTransformer(6144), NSNPTransformer(301, rank=4, noise=0.1)):
        pipeline, _ = model._fit_features(fitted, rng)
        assert np.isfinite(pipeline.transform(cases, 1)).all()

@kernel
def copy_row(array, row):
    simd.store(array, 0, simd.load(array, row))

try:
    copy_row(np.zeros(47, np.float32), 2)
except IndexError:
    print("guarded", sktime_snp.__file__)
"""


def test_kernels_stay_in_bounds_on_a_generic_cpu_with_nowhere_to_cache(tmp_path):
    """Under NUMBA_BOUNDSCHECK our vector loads check themselves, as the script's end shows."""
    copy = shutil.copytree(
        PACKAGE, tmp_path / "sktime_snp", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Files where the cache folders would go stop even root from writing there.
    for blocked in [
        *(init.with_name("__pycache__") for init in copy.rglob("__init__.py")),
        tmp_path / "home",
    ]:
        blocked.touch()
    home = str(tmp_path / "home")
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic"}
    environment |= {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": home}
    printed = run_python("-c", EVERY_LENGTH, cwd=tmp_path, env=environment)
    assert printed.split() == ["guarded", str(copy / "__init__.py")]
    assert not list(tmp_path.rglob("*.nbi"))
