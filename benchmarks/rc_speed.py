"""Seconds for fit plus predict with 800 units, beside reservoir-computing and reservoirpy."""

import tracemalloc

import numpy as np
import pandas as pd
from reservoir_computing.modules import RC_model
from reservoirpy.nodes import Reservoir
from sklearn.linear_model import RidgeClassifier

from benchmarks import collections_data as data
from benchmarks.harness import THREADS, chosen, geometric_mean, options, record, timed, write_table
from sktime_snp.aeon import RCRMSSNPClassifier, RCSNPClassifier

UNITS = 800
#: reservoir-computing's model space keeps several copies of 5 MB a case.
PEER_MODEL_SPACE_CASES = 1300
PAIRS = {
    "RC-RMS-SNP": "reservoir-computing, model space",
    "RC-SNP": "reservoir-computing, last state",
    "RC-SNP at 0.25": "reservoirpy at 0.25",
}


def reservoirpy_loop(X, y, X_test):
    reservoir = Reservoir(UNITS, sr=0.99, rc_connectivity=0.25, input_dim=len(X[0]), seed=0)
    reservoir.initialize(None)

    def last_state(case):
        reservoir.reset()
        return reservoir.run(case.T)[-1].copy()

    readout = RidgeClassifier(5).fit([last_state(case) for case in X], y)
    return readout.predict([last_state(case) for case in X_test])


def measure(X, y, X_test, _):
    padded, padded_test = (part.swapaxes(1, 2) for part in data.rectangular(X, X_test))

    def ours(model, **parameters):
        return model(UNITS, n_jobs=THREADS, random_state=0, **parameters).fit(X, y).predict(X_test)

    def theirs(representation):
        model = RC_model(
            n_internal_units=UNITS, mts_rep=representation, n_drop=5, w_ridge_embedding=5
        )
        model.fit(padded, pd.get_dummies(y).to_numpy(float), verbose=False)
        return model.predict(padded_test)

    tracemalloc.start()
    ours(RCRMSSNPClassifier)
    row = {"RC-RMS-SNP, peak MB": tracemalloc.get_traced_memory()[1] / 1e6}
    tracemalloc.stop()
    row["RC-RMS-SNP"] = timed(lambda: ours(RCRMSSNPClassifier))[1]
    row["RC-SNP"] = timed(lambda: ours(RCSNPClassifier), 2)[1]
    row["RC-SNP at 0.25"] = timed(lambda: ours(RCSNPClassifier, connectivity=0.25))[1]
    fits = len(X) + len(X_test) < PEER_MODEL_SPACE_CASES
    row[PAIRS["RC-RMS-SNP"]] = timed(lambda: theirs("reservoir"))[1] if fits else np.nan
    row[PAIRS["RC-SNP"]] = timed(lambda: theirs("last"))[1]
    row[PAIRS["RC-SNP at 0.25"]] = timed(lambda: reservoirpy_loop(X, y, X_test))[1]
    return row


if __name__ == "__main__":
    args = options(__doc__).parse_args()
    for name in chosen(data.names(args, "paper"), args):
        frame = record(args, "rc_speed", name, measure(*data.load(args, "paper", name)))
    ratios = {ours: geometric_mean(frame[peer] / frame[ours]) for ours, peer in PAIRS.items()}
    frame = frame.sort_index()
    frame.loc["**times faster than its peer**"] = ratios
    print(write_table(args, "rc_speed", frame, digits=3))
