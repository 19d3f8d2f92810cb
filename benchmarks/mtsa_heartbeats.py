"""MTSA-SNN on MIT-BIH, with beats split at random and by patient."""

import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from benchmarks import harness, heartbeats
from sktime_snp.classification import MTSASNNClassifier

CLASSES = list(heartbeats.SYMBOLS)
#: Each row's input and training budget. Two folds of the training records chose the second's.
ROWS = {
    "random": (heartbeats.random_split, None),
    "patient": (heartbeats.rescaled_patient_split, 600),
}
PUBLISHED = {
    "random, the paper's Table I": {"accuracy": 98.75, "macro F1": 94.31, "macro precision": 94.62},
    "patient, Mondéjar-Guerra et al. 2019 (four classes)": {"accuracy": 94.5},
}


def scores(truth, predicted):
    """Percentages, over the five classes unless a name says otherwise."""
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, predicted, labels=CLASSES, zero_division=0
    )
    shares = {
        "accuracy": (truth == predicted).mean(),
        "macro F1": f1.mean(),
        "macro precision": precision.mean(),
        "macro F1 of N, S, V": f1[:3].mean(),
        **{f"sensitivity {name}": value for name, value in zip(CLASSES, recall, strict=True)},
    }
    return {name: 100 * float(share) for name, share in shares.items()}


if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    for row in harness.chosen(ROWS, args):
        split, max_iter = ROWS[row]
        train, test = split(args.data)
        model = MTSASNNClassifier(max_iter=max_iter, random_state=0).fit(train.X, train.y)
        rows = harness.record(args, "mtsa_heartbeats", row, scores(test.y, model.predict(test.X)))
        table = pd.concat([rows, pd.DataFrame(PUBLISHED).T])
        harness.write_table(args, "mtsa_heartbeats", table)
