"""Small fitted models of each family. ``python tests/saved_models.py`` saves them as fixtures.

Run it with the code of a release that has a new format. It never replaces a file.
"""

import io
import pickle
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from collection_helpers import fit, make, output, waves
from sklearn.linear_model import LogisticRegression, Ridge

from sktime_snp import (
    aeon,
    classification,
    clustering,
    detection,
    forecasting,
    nodes,
    regression,
    transformations,
)

FOLDER = Path(__file__).parent / "saved"
X, Y = waves(7)
SERIES = pd.Series(np.abs(np.sin(np.arange(400) / 4)) ** 3 + np.arange(400) / 400)
#: Forecasters are fitted for `HORIZON` steps, asked for `STEPS`, and updated with `NEW` rows.
HORIZON, STEPS, NEW = 3, [1, 2, 3, 4, 7], 5


def is_forecaster(model):
    return type(model).__name__.endswith("Forecaster")


def foreign_names(model):
    """What a model's pickle imports, beyond NumPy's arrays, Python's types and our public API."""
    names = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(pickle.dumps(model))).load()
    allowed = r"numpy\.(_core\..*|\w+)|(builtins|datetime)\.\w+|sktime_snp(\.[a-zA-Z]\w*)+"
    return {name for name in names if not re.fullmatch(allowed, name)}


def fitted(cls, **parameters):
    model = make(cls, **parameters)
    if not is_forecaster(model):
        return fit(model, X, Y)
    return model.fit(SERIES.to_numpy()) if ".aeon." in cls.__module__ else model.fit(SERIES, fh=[3])


def answer(model, X):
    """The result for one case."""
    if isinstance(model, nodes.NSNPReservoir | nodes.SpikeStatistics):
        return model.run(X[0].T)[-1]
    if not is_forecaster(model):
        return output(model, X[:1])
    if ".aeon." in type(model).__module__:
        return np.array(model.predict(SERIES.to_numpy()))
    return np.c_[model.predict([1, 3]), model.predict_interval([1, 3])]


def chaos(n=505, start=0.3):
    """The logistic map, which only a nonlinear model can forecast."""
    values = [start]
    for _ in range(n - 1):
        values.append(3.7 * values[-1] * (1 - values[-1]))
    return pd.Series(values, name="y") + 1


def shops(names=("north", "south"), n=132):
    """Daily sales with a weekly season, a price and a categorical promotion: (y, X)."""
    days = pd.date_range("2024-01-01", periods=n, freq="D")
    index = pd.MultiIndex.from_product([names, days], names=["shop", "day"])
    t, noise = np.arange(len(index)), chaos(len(index) + 9).to_numpy()
    kind, price = (noise[9:] * 1000).astype(int) % 7 // 3, 2 + np.sin(t / 5)
    sales = 20 + 3 * np.sin(2 * np.pi * t / 7) + np.array([0, 4, 9])[kind] - 2 * price + noise[:-9]
    promotion = pd.Categorical.from_codes(kind, ["none", "leaflet", "discount"])
    y = pd.DataFrame({"sales": sales * (1 + t // n)}, index)
    return y, pd.DataFrame({"promotion": promotion, "price": price}, index)


def months(start=0.3):
    """A seasonal monthly series with chaotic noise."""
    values = chaos(165, start) + 5 + np.sin(2 * np.pi * np.arange(165) / 12)
    return values.set_axis(pd.period_range("2010-01", periods=165, freq="M"))


def _rows(data, start, stop):
    """The same steps of each series."""
    if data is None:
        return None
    times = data.index.get_level_values(-1)
    return data[times.isin(times.unique()[start:stop])]


def _split(y, X=None):
    """(y, X) to fit, (y, X) to update with, and the X ahead of each."""
    end = y.index.get_level_values(-1).nunique() - (0 if X is None else max(STEPS))
    parts = [(0, end - NEW), (end - NEW, end)]
    return [(_rows(y, *p), _rows(X, *p), _rows(X, p[1], p[1] + max(STEPS))) for p in parts]


def _fit_sktime(model, y, X=None):
    (y, X, _), _ = _split(y, X)
    return model.fit(y, X, fh=list(range(1, HORIZON + 1)))


def _ask_sktime(model, y, X=None):
    (_, _, ahead), (new_y, new_X, later) = _split(y, X)
    answers = {
        "forecast": model.predict(STEPS, ahead),
        "interval": model.predict_interval(STEPS, ahead, coverage=0.8),
    }
    model.update(new_y, new_X, update_params=False)
    answers["updated_forecast"] = model.predict(STEPS, later)
    answers["updated_interval"] = model.predict_interval(STEPS, later, coverage=0.8)
    return answers


def _pretrained():
    panel = pd.concat({start: months(start / 10) for start in (1, 2, 4)}, names=["series", "month"])
    model = forecasting.NSNPForecaster(n_units=12, window_length=24, random_state=0)
    return _fit_sktime(model.pretrain(panel.to_frame(), fh=[1, 2, 3]), months())


def _ask_pretrained(model):
    answers = _ask_sktime(model, months())
    return answers | {"other_series": model.fit(3 * months(0.6)[:60]).predict(STEPS)}


def _aeon_data():
    """Chaos, and the effect of an input that is known ahead."""
    exog = np.c_[np.sin(np.arange(400) ** 2), np.arange(400) % 5 == 0]
    return chaos(400).to_numpy() + exog @ [0.3, 0.5], exog


def _aeon_with_exog():
    y, exog = _aeon_data()
    model = aeon.NSNPForecaster(horizon=HORIZON, n_units=12, window_length=8, random_state=0)
    return model.fit(y[:380], exog[:380])


def _ask_aeon(model):
    y, exog = _aeon_data()
    return {"forecast": [model.predict(y[:n], exog[: n + HORIZON]) for n in range(380, 390)]}


def _sktime_case(cls, data, **parameters):
    def build():
        return _fit_sktime(cls(random_state=0, **parameters), *data())

    return build, lambda model: _ask_sktime(model, *data())


def _on(times):
    return lambda: (months().set_axis(times),)


def _chaos_with_X():
    y, exog = _aeon_data()
    return pd.Series(y), pd.DataFrame(exog)


def _chaos_and_noise():
    """The last column loses by adaptation, and goes back to the pretrained readout."""
    columns = {k: chaos(125, 0.1 + k / 50) for k in range(30)}
    return (pd.DataFrame(columns | {30: chaos(250)[1::2].to_numpy() * 1e4 % 1}),)


def _pump():
    """A recording of two sensors, and its labels."""
    labels = pd.Series(np.repeat(["normal", "leak", "normal", "leak"], 60))
    noise = chaos(480).to_numpy().reshape(240, 2)
    return pd.DataFrame({"flow": noise[:, 0] + (labels == "leak"), "heat": noise[:, 1]}), labels


def _live_segmenter():
    sensors, labels = _pump()
    model = detection.MultiSNPSegmenter(16, n_features=1024, random_state=0)
    return model.fit(sensors, labels).update(sensors[:50])


def _ask_segmenter(model):
    sensors = _pump()[0]
    answers = {"probabilities": model.predict_proba(sensors), "novelty": model.novelty(sensors)}
    return answers | {"live": model.update(sensors[50:90]).probabilities_}


def _windows():
    sensors, labels = _pump()
    return sensors.to_numpy().reshape(20, 12, 2).swapaxes(1, 2), labels[::12].to_numpy(str)


def _untidy_classifier():
    """It has groups, class weights, and a case whose copies disagree."""
    cases, labels = _windows()
    model = aeon.MultiSNPClassifier(2048, class_weight="balanced", random_state=0)
    return model.fit(cases[[*range(20), 0]], np.r_[labels, ["leak"]], groups=np.arange(21) % 4)


def _ask_classifier(model):
    cases = _windows()[0][[0, 3, 7]] * [[[1]], [[1.1]], [[5]]]
    return {"probabilities": model.predict_proba(cases), "novelty": model.novelty(cases)}


_MID_MONTH = pd.date_range("2010", periods=165, freq="MS", tz="Europe/Paris") + pd.DateOffset(14)
_FISCAL = pd.date_range("1980", periods=165, freq=pd.offsets.FY5253Quarter())
_NETWORK = {"n_tokens": 2, "n_features": 4, "window_length": 8, "sp": 1, "learning_rate": 0.02}
#: For each fixture, how it is fitted, and what is asked of it.
SCENARIOS = {
    "nsnp_chaos": _sktime_case(
        forecasting.NSNPForecaster, lambda: (chaos(),), n_units=20, window_length=8
    ),
    "nsnp_shops": _sktime_case(forecasting.NSNPForecaster, shops, n_units=12),
    "nsnp_shops_pandas_2": _sktime_case(forecasting.NSNPForecaster, shops, n_units=12),
    "nsnp_pretrained": (_pretrained, _ask_pretrained),
    "nsnp_aeon_exog": (_aeon_with_exog, _ask_aeon),
    "nsnp_unlike": _sktime_case(forecasting.NSNPForecaster, _chaos_and_noise, n_units=12),
    "nsnp_mid_month": _sktime_case(forecasting.NSNPForecaster, _on(_MID_MONTH)),
    "nsnp_fiscal": _sktime_case(forecasting.NSNPForecaster, _on(_FISCAL)),
    "segmenter": (_live_segmenter, _ask_segmenter),
    "untidy_classifier": (_untidy_classifier, _ask_classifier),
    "mtsa_exog": _sktime_case(
        forecasting.MTSASNNForecaster, _chaos_with_X, max_iter=5, linear_path=False, **_NETWORK
    ),
    "mtsa_chaos": _sktime_case(
        forecasting.MTSASNNForecaster, lambda: (chaos(),), max_iter=400, **_NETWORK
    ),
}


def _reservoir_node():
    node = nodes.NSNPReservoir(10, output="spikes", seed=0)
    node.run(X[1].T)
    return node


def _spike_statistics_node():
    return nodes.SpikeStatistics(1024, seed=0).calibrate([case.T for case in X])


FAMILIES = {
    "rc_snp": partial(fitted, regression.RCSNPRegressor),
    "rc_rms_snp": partial(fitted, aeon.RCRMSSNPClassifier),
    "multisnp": partial(fitted, classification.MultiSNPClassifier, n_features=3072),
    "clusterer": partial(fitted, clustering.NSNPClusterer),
    "multisnp_transformer": partial(fitted, transformations.MultiSNPTransformer),
    "nsnp_transformer": partial(fitted, aeon.NSNPTransformer),
    "users_classifier": partial(
        fitted, classification.RCSNPClassifier, readout=LogisticRegression(), class_weight={1: 2}
    ),
    "users_regressor": partial(fitted, aeon.RCRMSSNPRegressor, readout=Ridge()),
    "mtsa_classifier": partial(fitted, classification.MTSASNNClassifier),
    "mtsa_regressor": partial(fitted, aeon.MTSASNNRegressor, image_channels=[1]),
    "mtsa_forecaster": partial(fitted, forecasting.MTSASNNForecaster, linear_path=False),
    "nsnp_forecaster": partial(fitted, forecasting.NSNPForecaster),
    "reservoir_node": _reservoir_node,
    "spike_statistics_node": _spike_statistics_node,
} | {name: build for name, (build, _) in SCENARIOS.items()}


def answers(name, model, X):
    """All that is asked of the fixture `name`."""
    asked = SCENARIOS[name][1](model) if name in SCENARIOS else {"answer": answer(model, X)}
    return {key: np.asarray(value, float) for key, value in asked.items()}


if __name__ == "__main__":
    folder = FOLDER / f"format_{_reservoir_node().__getstate__()['format']}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, build in FAMILIES.items():
        if not (path := folder / f"{name}.pickle").exists():
            model = build()
            path.write_bytes(pickle.dumps(model, protocol=5))
            np.savez(path.with_suffix(".npz"), X=X[:1], **answers(name, model, X))
