import pickle

import numpy as np
import pytest
from collection_helpers import waves
from reservoirpy import ESN, mat_gen
from reservoirpy.nodes import RLS, Input, Reservoir, Ridge
from scipy import sparse
from sklearn.linear_model import Ridge as ScikitRidge
from test_docs import ROOT, blocks

from sktime_snp._core.nsnp.weights import dense
from sktime_snp.nodes import ModelSpace, NSNPReservoir, SpikeStatistics

INPUT = np.random.default_rng(0).normal(size=(120, 3))
WAVE = np.sin(np.arange(601) / 5).reshape(-1, 1)


def naive(node, x):
    """Eqs. 15 and 16 in float64."""
    W, Win = dense(node.W).astype(float), dense(node.Win).astype(float)
    u, outputs = np.zeros(node.units), []
    for x_t in x:
        before = u
        u = node.alpha * u + W @ np.tanh(node.beta * u + Win @ x_t + np.ravel(node.bias))
        is_state = node.output == "state"
        outputs.append(u if is_state else np.tanh(node.gamma * before + dense(node.Wout) @ x_t))
    return np.array(outputs)


@pytest.mark.parametrize("output", ["state", "spikes"])
@pytest.mark.parametrize("connectivity", [0.1, 0.6, 1.0])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_runs_and_steps_follow_the_equations(output, connectivity, dtype, tolerance):
    node = NSNPReservoir(
        50, rc_connectivity=connectivity, bias=mat_gen.normal, output=output, dtype=dtype, seed=0
    )
    parts = [node.run(INPUT[:70]), [node.step(x) for x in INPUT[70:80]], node.run(INPUT[80:])]
    states = np.concatenate(parts)
    assert states.dtype == dtype
    np.testing.assert_allclose(states, naive(node, INPUT), atol=tolerance)
    node.reset()
    np.testing.assert_allclose(node.run(INPUT), states, atol=tolerance)


@pytest.mark.parametrize(("alpha", "beta"), [(1, 0.9), (1, 1), (0.9, 0.6), (0.4, 0.9)])
def test_table_2s_chaotic_settings_match_in_float64(alpha, beta):
    node = NSNPReservoir(800, alpha=alpha, beta=beta, input_scaling=0.1, seed=0)
    np.testing.assert_allclose(node.run(INPUT[:60]), naive(node, INPUT[:60]), atol=1e-4)


def test_states_stay_finite_without_fading():
    assert np.isfinite(NSNPReservoir(30, alpha=1, beta=1, seed=0).run(np.ones((5000, 1)))).all()


@pytest.mark.parametrize(
    ("units", "connectivity"), [(1, 1), (5, 0.001), (10, 0.05), (200, 0.001), (300, 0.25)]
)
@pytest.mark.parametrize("seed", range(3))
def test_spectral_radius(units, connectivity, seed):
    node = NSNPReservoir(units, sr=0.9, rc_connectivity=connectivity, seed=seed)
    node.initialize(INPUT)
    assert np.abs(np.linalg.eigvals(dense(node.W))).max() == pytest.approx(0.9, rel=5e-3)


def test_reservoirpys_initialisers_give_reservoirpys_weights():
    options = {"W": mat_gen.normal, "Win": mat_gen.uniform, "bias": mat_gen.bernoulli, "sr": 0.8}
    options |= {"input_scaling": [1, 2, 3], "input_connectivity": 0.5, "seed": 4}
    ours, theirs = NSNPReservoir(40, **options), Reservoir(40, **options)
    np.testing.assert_allclose(ours.run(INPUT), naive(ours, INPUT), atol=1e-12)
    theirs.initialize(INPUT)
    for name in ("W", "Win", "bias"):
        np.testing.assert_allclose(dense(getattr(ours, name)), dense(getattr(theirs, name)))


INITIALISERS = {k: v for k, v in vars(mat_gen).items() if isinstance(v, mat_gen.Initializer)}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("matrix", ["W", "Win", "bias"])
def test_it_takes_every_initialiser_that_reservoir_takes(matrix):
    taken = 0
    for name, initialiser in INITIALISERS.items():
        options = {matrix: initialiser, "sr": 0.8, "input_connectivity": 0.5, "seed": 0}
        ours, theirs = NSNPReservoir(30, **options), Reservoir(30, **options)
        try:
            theirs.run(INPUT)
        except (IndexError, TypeError, ValueError):
            continue
        assert b"reservoirpy" not in pickle.dumps(ours.__getstate__()).replace(
            b"reservoirpy.I", b""
        )
        np.testing.assert_allclose(ours.run(INPUT[:20]), naive(ours, INPUT[:20]), atol=1e-9)
        actual, expected = (dense(getattr(node, matrix)) for node in (ours, theirs))
        if matrix == "W" and not np.linalg.matrix_power(expected, 30).any():
            expected = 0.8 * expected / abs(expected).max()
        np.testing.assert_allclose(actual, expected, err_msg=name)
        taken += 1
    assert taken >= 4


@pytest.mark.parametrize("units", [3, 5, 200])
def test_a_delay_line_has_weights_of_sr(units):
    node = NSNPReservoir(units, W=mat_gen.line, sr=0.7, seed=0)
    node.initialize(INPUT)
    np.testing.assert_allclose(dense(node.W), 0.7 * np.eye(units, k=-1))


def test_each_neuron_may_have_its_own_alpha():
    node = NSNPReservoir(20, alpha=np.linspace(0, 0.6, 20).tolist(), beta=0.4, seed=0)
    states = np.vstack([node.run(INPUT[:-1]), node.step(INPUT[-1])])
    np.testing.assert_allclose(states, naive(node, INPUT), atol=1e-12)


@pytest.mark.parametrize("method", ["fit", "fit_optimized"])
@pytest.mark.parametrize("summary", [ModelSpace, lambda: SpikeStatistics(1024)])
def test_summary_nodes_say_why_warmup_cannot_work(summary, method):
    model = NSNPReservoir(5, seed=0) >> summary() >> Ridge(1.0, fit_bias=False)
    with pytest.raises(ValueError, match=r"one row for each series.*warmup=3.*n_drop=3"):
        getattr(model, method)([INPUT, -INPUT], [np.ones((1, 1))] * 2, warmup=3)


def test_given_matrices_are_used_as_they_are():
    W, Win = sparse.eye_array(4, k=1, format="csr"), np.arange(12).reshape(4, 3) / 10
    node = NSNPReservoir(W=W, Win=Win)
    np.testing.assert_allclose(node.run(INPUT), naive(node, INPUT), atol=1e-12)
    assert node.W is W


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": 5, "rc_connectivity": 0.001, "W": mat_gen.normal}, "units=5 and rc_conn"),
        ({"units": 5, "input_connectivity": 0.01}, "units=5 and input_connectivity"),
        ({"units": 5, "alpha": 2}, r"alpha must be a number in \[0, 1\], got alpha=2"),
        ({"units": 2, "alpha": [0.5, 2]}, r"alpha must be a number in \[0, 1\], got alpha=2"),
        ({"units": 5, "alpha": [0.5, 0.1]}, r"alpha must have shape \(5,\)"),
        ({"units": 5, "W": np.eye(4)}, r"W must have shape \(5, 5\)"),
        ({"units": 10**6}, "20000"),
        ({"units": 5, "input_scaling": np.nan}, "Win has NaN"),
        ({"units": 5, "bias": np.nan}, "bias has NaN"),
        ({}, "units"),
    ],
)
def test_errors_name_the_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        NSNPReservoir(**options, seed=0).run(INPUT)


def test_nan_is_refused_and_leaves_the_state_alone():
    node = NSNPReservoir(10, seed=0)
    state = node.run(INPUT)[-1]
    for call, x in ((node.run, np.r_[INPUT, [[0, np.nan, 0]]]), (node.step, np.full(3, np.inf))):
        with pytest.raises(ValueError, match="NaN or infinity"):
            call(x)
    np.testing.assert_array_equal(node.state["out"], state)


def reservoir(seed=0):
    return NSNPReservoir(50, input_scaling=0.3, bias=0.1, seed=seed)


@pytest.mark.parametrize(
    "build",
    [
        lambda: reservoir() >> Ridge(1e-6),
        lambda: ESN(reservoir=reservoir(), ridge=1e-6),
        lambda: ESN(reservoir=reservoir(), ridge=1e-3, feedback=True),
        lambda: reservoir() >> reservoir(1) >> Ridge(1e-6),
        lambda: Input() >> [reservoir(), reservoir(1)] >> Ridge(1e-6),
        lambda: reservoir() >> RLS(),
    ],
    ids=["ridge", "esn", "feedback", "stacked", "parallel", "rls"],
)
def test_graphs_forecast_a_wave(build):
    model = build().fit(WAVE[:500], WAVE[1:501], warmup=50)
    assert np.abs(model.run(WAVE[500:600]) - WAVE[501:])[20:].max() < 0.02


def test_the_manuals_lorenz_system_stays_on_its_attractor():
    (code,) = [b for b in blocks(ROOT / "docs" / "nodes.md", "python") if "lorenz" in b]
    exec(code, names := {"NSNPReservoir": NSNPReservoir, "Ridge": Ridge})
    assert names["errors"][:276].max() < 0.4  # 5 Lyapunov times
    np.testing.assert_allclose(np.std(names["generated"][1000:], axis=0), 1, atol=0.2)


def test_it_is_a_leaky_reservoir_in_other_coordinates():
    theirs = Reservoir(20, lr=0.3, sr=0.8, input_connectivity=1.0, seed=0)
    expected = theirs.run(INPUT) @ theirs.W.T / 0.3
    ours = NSNPReservoir(alpha=0.7, beta=0.3, W=theirs.W, Win=theirs.Win)
    np.testing.assert_allclose(ours.run(INPUT), expected, atol=1e-10)


def test_online_learning_one_step_at_a_time():
    model = reservoir() >> RLS()
    model.partial_fit(WAVE[:500], WAVE[1:501])
    assert model.step(WAVE[500]) == pytest.approx(WAVE[501], abs=0.02)


def test_lists_of_series_and_pickling():
    node = reservoir()
    series = [INPUT[:7], INPUT[7:40]]
    for states, x in zip(node.run(series), series, strict=True):
        np.testing.assert_allclose(states, naive(node, x), atol=1e-12)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(node)).run(INPUT), node.run(INPUT))


@pytest.mark.parametrize("length", [4, 12, 120])
def test_model_space_is_a_ridge_of_each_state_on_the_last(length):
    states = NSNPReservoir(15, seed=0).run(INPUT[:length])
    kept = states[min(5, length // 4) :]
    ridge = ScikitRidge(alpha=5).fit(kept[:-1], kept[1:])
    expected = np.r_[ridge.coef_.ravel(), ridge.intercept_]
    np.testing.assert_allclose(ModelSpace().run(states), [expected], atol=1e-10)


@pytest.mark.parametrize(
    "build", [lambda: NSNPReservoir(20, seed=0) >> ModelSpace(), lambda: SpikeStatistics(2048, 0)]
)
def test_summary_nodes_classify_lists_of_series(build):
    (X, y), (X_test, y_test) = waves(), waves(seed=1)
    model = (build() >> Ridge(1e-2)).fit([x.T for x in X], [np.eye(2)[[k]] for k in y])
    np.testing.assert_array_equal(np.vstack(model.run([x.T for x in X_test])).argmax(1), y_test)


@pytest.mark.parametrize("summary", [ModelSpace, SpikeStatistics])
def test_summary_nodes_refuse_a_model_that_runs_step_by_step(summary):
    delayed = reservoir(1)
    model = (Input() >> reservoir() >> delayed >> summary()) & (delayed >> 1 >> delayed)
    with pytest.raises(ValueError, match="summarises a whole series"):
        model.run(INPUT)
