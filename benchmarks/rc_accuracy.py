"""RC-SNP and RC-RMS-SNP on the data sets of Peng et al. (2024), beside their Table 3."""

from functools import partial

import numpy as np

from benchmarks import collections_data as data
from benchmarks.harness import chosen, options, record, write_table
from sktime_snp.aeon import RCRMSSNPClassifier, RCSNPClassifier

#: Table 2 (alpha, beta, connectivity, input scaling), then Table 3 (RC-SNP, RC-RMS-SNP).
PAPER = {
    "ArabicDigits": (0.4, 0.9, 0.25, 0.15, 93.83, 99.13),
    "Auslan": (0.7, 0.3, 0.25, 0.15, 71.99, 97.76),
    "CMU": (1, 0.9, 0.8, 0.1, 98.97, 92.76),
    "CharacterTrajectories": (0.6, 0.5, 0.25, 0.15, 93.03, 98.48),
    "DistalPhalanx": (1, 0.1, 0.5, 0.2, 74.60, 76.04),
    "ECG": (0.3, 0.5, 0.25, 0.15, 80.50, 90.40),
    "JapaneseVowels": (0.2, 1, 0.25, 0.15, 97.30, 98.14),
    "KICK": (0.3, 0.1, 0.3, 0.1, 67.00, 70.00),
    "Libras": (0.1, 0.9, 0.25, 0.15, 71.39, 89.33),
    "NetFlow": (0.9, 0.6, 0.25, 0.15, 78.09, 93.01),
    "RobotFail": (1, 1, 0.2, 0.1, 68.91, 61.56),
    "SwedishLeaf": (0.5, 0.6, 0.8, 0.2, 83.54, 93.79),
    "WALK": (0.1, 0.1, 0.25, 0.15, 100.0, 100.0),
    "Wafer": (0.8, 0.2, 0.25, 0.15, 98.46, 99.20),
}
TUNED = "alpha", "beta", "connectivity", "input_scaling"
#: A set with fewer cases than this gets 3 seeds, and any other 1.
FEW_CASES = 1000


def measure(name, X, y, X_test, y_test):
    seeds = range(3 if len(y) + len(y_test) < FEW_CASES else 1)
    table_2, (last_state, model_space) = PAPER[name][:4], PAPER[name][4:]

    def score(model, cases=(X, X_test)):
        fits = (model.set_params(random_state=seed).fit(cases[0], y) for seed in seeds)
        return 100 * np.mean([fitted.score(cases[1], y_test) for fitted in fits])

    preset = partial(RCSNPClassifier.from_paper, *table_2)
    return {
        "RC-SNP, paper": last_state,
        "preset": score(preset()),
        "preset, padded": score(preset(), data.rectangular(X, X_test)),
        "preset, both ways": score(preset(bidirectional=True)),
        "RC-SNP, defaults": score(RCSNPClassifier()),
        "RC-RMS-SNP, paper": model_space,
        "preset, rank 48": score(RCRMSSNPClassifier.from_paper(*table_2, rank=48)),
        "Table 2 on defaults": score(RCRMSSNPClassifier(**dict(zip(TUNED, table_2, strict=True)))),
        "RC-RMS-SNP, defaults": score(RCRMSSNPClassifier()),
    }


if __name__ == "__main__":
    args = options(__doc__).parse_args()
    for name in chosen(PAPER, args):
        frame = record(args, "rc_accuracy", name, measure(name, *data.load(args, "paper", name)))
    frame = frame.sort_index()
    frame.loc["**mean**"] = frame.mean()
    print(write_table(args, "rc_accuracy", frame.round(2)))
