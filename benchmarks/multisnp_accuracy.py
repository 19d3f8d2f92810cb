"""MultiSNP's accuracy on the default splits, as the mean of 3 seeds, beside published scores."""

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MultiRocketHydraClassifier

from benchmarks import collections_data as data
from benchmarks.harness import THREADS, chosen, options, record, write_table
from sktime_snp.aeon import MultiSNPClassifier

GROUPS = ("ucr", "uea", "paper", "ucr_irregular")
PUBLISHED = {"HC2": "HIVE-COTE 2", "MR-Hydra": "MultiRocket-Hydra", "MiniROCKET": "MiniRocket"}


def measure(args, group, name):
    X, y, X_test, y_test = data.load(args, group, name)
    row = {}
    for label, n_features in (("MultiSNP", "auto"), ("MultiSNP 10,000", 10_000)):
        models = (MultiSNPClassifier(n_features, n_jobs=THREADS, random_state=s) for s in range(3))
        row[label] = np.mean([model.fit(X, y).score(X_test, y_test) for model in models])
    if group == "ucr_irregular":
        padded, padded_test = data.rectangular(X, X_test)
        peer = MultiRocketHydraClassifier(random_state=0).fit(padded, y)
        row["MultiRocket-Hydra"] = peer.score(padded_test, y_test)
    elif group != "paper":
        published = pd.read_csv(args.data / "published" / f"{group}.csv", index_col=0).loc[name]
        row |= {label: published[key] for key, label in PUBLISHED.items() if key in published}
    return row


if __name__ == "__main__":
    args = options(__doc__ + " --only takes groups, or GROUP/NAME.").parse_args()
    for group in GROUPS:
        rows = [f"{group}/{name}" for name in data.names(args, group)]
        for row in rows if chosen([group], args) else chosen(rows, args):
            frame = record(args, "multisnp_accuracy", row, measure(args, *row.split("/")))
    by_group = frame.groupby(lambda row: row.split("/")[0], sort=False)
    print(write_table(args, "multisnp_accuracy", by_group.mean().assign(sets=by_group.size())))
