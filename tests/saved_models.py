"""Small fitted models of each family. ``python tests/saved_models.py`` saves them as fixtures.

Run it once for each new format version, and never replace the files of a released one.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from collection_helpers import fit, make, output, waves

from sktime_snp import aeon, classification, clustering, forecasting, nodes, regression
from sktime_snp._core.saving import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved"
X, Y = waves(7)
SERIES = pd.Series(np.abs(np.sin(np.arange(400) / 4)) ** 3 + np.arange(400) / 400)


def is_forecaster(model):
    return type(model).__name__.endswith("Forecaster")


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


def families():
    reservoir = nodes.NSNPReservoir(10, output="spikes", seed=0)
    reservoir.run(X[1].T)
    return {
        "rc_snp": fitted(regression.RCSNPRegressor),
        "rc_rms_snp": fitted(aeon.RCRMSSNPClassifier),
        "multisnp": fitted(classification.MultiSNPClassifier, n_features=3072),
        "clusterer": fitted(clustering.NSNPClusterer),
        "mtsa_classifier": fitted(classification.MTSASNNClassifier),
        "mtsa_forecaster": fitted(forecasting.MTSASNNForecaster, linear_path=False),
        "nsnp_forecaster": fitted(forecasting.NSNPForecaster),
        "reservoir_node": reservoir,
    }


if __name__ == "__main__":
    folder = FOLDER / f"format_{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    for name, model in families().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=5))
        np.savez(folder / f"{name}.npz", X=X[:1], answer=answer(model, X))
