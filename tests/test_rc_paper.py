"""The RC estimators under the paper's protocol, and with a user's own reservoir."""

import pickle

import numpy as np
import pytest
from collection_helpers import each, fit, output, waves
from sklearn.linear_model import Ridge
from test_nodes import naive

from sktime_snp import aeon
from sktime_snp.nodes import ModelSpace, NSNPReservoir

X, Y = waves()
RC = ("RCSNPClassifier", "RCSNPRegressor", "RCRMSSNPClassifier", "NSNPTransformer")


def centred(rows):
    return rows - np.mean(rows, axis=0)


@pytest.mark.parametrize("cls", [aeon.RCSNPRegressor, aeon.RCRMSSNPRegressor])
def test_the_preset_is_the_papers_equations_on_raw_inputs(cls):
    raw, y = 3 + 8 * X, Y + 0.0
    model = cls.from_paper(0.3, 0.5, 0.25, 0.15, n_units=12, noise=0, random_state=0).fit(raw, y)
    node = model.reservoir_
    assert (node.alpha, node.beta, node.W.nnz, node.bias.any()) == (0.3, 0.5, 36, False)
    np.testing.assert_allclose(abs(node.Win), 0.15)
    states = [naive(node, case.T) for case in raw]
    rows = [u[-1] if cls is aeon.RCSNPRegressor else ModelSpace(5, 5).run(u)[0] for u in states]
    np.testing.assert_allclose(model.predict(raw), Ridge(5).fit(rows, y).predict(rows), atol=1e-3)


@each(RC)
def test_the_preset_gives_ordinary_parameters(cls):
    parameters = cls.from_paper(1, 0.9, 0.8, 0.1).get_params()
    expected = {"n_units": 800, "spectral_radius": 0.99, "noise": 1e-4, "standardise": False}
    assert parameters | expected | {"connectivity": 0.8, "input_scaling": 0.1} == parameters


@pytest.mark.parametrize("has_run", [False, True])
def test_a_users_reservoir_is_copied_and_starts_from_rest(has_run):
    node = NSNPReservoir(40, alpha=np.linspace(0, 0.6, 40), beta=0.4, bias=0.1, seed=0)
    if has_run:
        node.run(X[0].T)
    before = pickle.dumps(node)
    model = aeon.NSNPTransformer(reservoir=node, representation="last_state", standardise=False)
    features = model.fit_transform(X)
    assert pickle.dumps(node) == before
    assert not model.reservoir_.state["out"].any()
    node.run(X[0].T)
    np.testing.assert_allclose(features, centred([naive(node, x.T)[-1] for x in X]), atol=1e-4)


@each(RC)
def test_a_model_with_a_users_reservoir_is_cloned_and_saved(cls):
    model = cls(reservoir=NSNPReservoir(60, seed=0), random_state=0)
    expected = output(fit(model, X, Y), X)
    assert model.reservoir_.units == 60
    for same in (fit(model.clone(), X, Y), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(output(same, X), expected)


@pytest.mark.parametrize(
    ("node", "parameters", "message"),
    [
        ({}, {"alpha": 0.2}, "alpha=0.2 cannot apply"),
        ({"output": "spikes"}, {}, "output='state'"),
        ({"input_dim": 5}, {}, "2 channels, but reservoir takes 5"),
    ],
)
def test_what_cannot_apply_to_a_users_reservoir_is_refused(node, parameters, message):
    with pytest.raises(ValueError, match=message):
        aeon.RCSNPClassifier(reservoir=NSNPReservoir(9, **node), **parameters).fit(X, Y)


def test_the_transformers_last_state_is_what_rc_snp_reads():
    X = waves(channels=1)[0]  # a supervised fit would weight several channels by their relevance
    features = aeon.NSNPTransformer(50, representation="last_state", random_state=0).fit_transform(
        X
    )
    model = aeon.RCSNPRegressor(50, ridge=2.0, random_state=0).fit(X, Y + 0.0)
    expected = Ridge(2.0).fit(features, Y).predict(features)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-4)
    with pytest.warns(UserWarning, match="rank=3 has no effect"):
        aeon.NSNPTransformer(9, representation="last_state", rank=3).fit(X)
