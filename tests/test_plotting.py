import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from collection_helpers import each, fit, make, waves
from sklearn.exceptions import NotFittedError
from sktime.datatypes import convert_to

from sktime_snp import plotting
from sktime_snp.classification import MTSASNNClassifier, MultiSNPClassifier
from sktime_snp.forecasting import MTSASNNForecaster
from sktime_snp.nodes import ModelSpace, NSNPReservoir

X, Y = waves()
AWKWARD = np.array(["_cost in $ or $", r"$\nope{a_b$"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def rendered_text(ax):
    """Text that Matplotlib did not parse as maths stands whole in an SVG."""
    with plt.rc_context({"svg.fonttype": "none"}), io.StringIO() as svg:
        ax.figure.savefig(svg, format="svg")
        return svg.getvalue()


def test_states_of_a_node_leave_it_unchanged():
    node, ax = NSNPReservoir(20, seed=0), plt.subplots()[1]
    assert plotting.plot_states(node, X[0].T, n_neurons=3, ax=ax) is ax
    assert not node.initialized
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], node.run(X[0].T).T[:3])


@each(networks=False)
def test_states_and_map_of_every_reservoir_estimator(cls):
    model = fit(make(cls), X, Y)
    assert [len(line.get_ydata()) for line in plotting.plot_states(model, X[0]).lines] == [40] * 8
    first, second = (
        np.asarray(group.get_offsets())
        for group in plotting.plot_representations(model, X, Y).collections
    )
    assert np.linalg.norm(first.mean(0) - second.mean(0)) > first.std(0).min()


def test_map_of_nodes_and_of_float_targets():
    graph = NSNPReservoir(10, seed=0) >> ModelSpace()
    ax = plotting.plot_representations(graph, [x.T for x in X], np.linspace(0, 1, 24))
    assert ax.collections[0].get_offsets().shape == (24, 2)


def test_labels_appear_as_typed():
    model = make(MultiSNPClassifier).fit(X, AWKWARD[Y])
    text = rendered_text(plotting.plot_representations(model, X, AWKWARD[Y]))
    assert all(f">{label}<" in text for label in AWKWARD)
    case = pd.DataFrame(X[1].T)
    assert f">Evidence for {AWKWARD[1]}<" in rendered_text(plotting.plot_evidence(model, case))


def test_evidence_has_a_row_for_each_channel_named_as_typed():
    frames = [pd.DataFrame(case.T, columns=AWKWARD) for case in X]
    model = make(MultiSNPClassifier).fit(frames, Y)
    ax = plotting.plot_evidence(model, frames[0])
    np.testing.assert_array_equal(ax.images[0].get_array(), model.evidence(frames[:1])[0])
    assert all(f">{name}<" in rendered_text(ax) for name in AWKWARD)


@pytest.mark.parametrize("start", [20, 130])
def test_evidence_finds_a_planted_pattern(start):
    rng, pattern = np.random.default_rng(0), 2 * np.sin(np.arange(20))
    X, y = rng.normal(0, 0.5, (61, 1, 200)), np.arange(61) % 2
    for case, at in zip(X[1::2], rng.integers(180, size=30), strict=True):
        case[0, at : at + 20] += pattern
    X[60, 0, start : start + 20] += pattern
    model = MultiSNPClassifier(10_000, random_state=0).fit(X[:60], y[:60])
    evidence = plotting.plot_evidence(model, X[60]).images[0].get_array()[0]
    assert start <= evidence.argmax() < start + 20
    far = np.abs(np.arange(200) - start - 10) > 40
    assert np.abs(evidence[far]).max() < 0.3 * evidence.max()


@pytest.mark.parametrize("is_forecaster", [False, True])
def test_the_papers_figures_show_the_networks_activity(is_forecaster):
    if is_forecaster:
        x = np.sin(np.arange(200) / 3)
        model = MTSASNNForecaster(linear_path=False, max_iter=10, random_state=0).fit(x, fh=[1])
        activity = model.activity(x)
    else:
        model, x = make(MTSASNNClassifier).fit(X, Y), X[0]
        activity = model.activity(X[:1])
    spikes = activity.spikes["series"][:, 0].numpy()
    raster = plotting.plot_spikes(model, x, layer="series").collections[0]
    assert len(raster.get_offsets()) == spikes.sum() > 0
    heat = plotting.plot_activations(model, x, layer="series").images[0]
    np.testing.assert_allclose(heat.get_array(), spikes.mean(0).T)
    panels = plotting.plot_subbands(model, x).child_axes
    assert [panel.get_title() for panel in panels] == ["LL", "LH", "HL", "HH"]
    np.testing.assert_allclose(panels[3].images[0].get_array(), activity.subbands[0, 0, 3])
    lines = plotting.plot_spectra(model, layer="joint").lines
    np.testing.assert_allclose(
        [line.get_ydata() for line in lines], model.history_["joint_spectrum"]
    )


def test_one_case_in_any_of_sktimes_forms():
    nested = convert_to(X, "nested_univ")
    model = make(MultiSNPClassifier).fit(nested, Y)
    forms = X[0], nested.iloc[0], nested.iloc[[0]], pd.DataFrame(X[0].T)
    lines = [plotting.plot_states(model, case).lines[0].get_ydata() for case in forms]
    np.testing.assert_array_equal(lines, [lines[0]] * 4)


def test_the_wrong_model_gets_a_clear_error():
    with pytest.raises(NotFittedError):
        plotting.plot_states(MultiSNPClassifier(), X[0])
    with pytest.raises(TypeError, match="MTSA-SNN"):
        plotting.plot_spikes(make(MultiSNPClassifier).fit(X, Y), X[0])
