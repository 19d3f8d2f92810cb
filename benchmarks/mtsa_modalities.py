"""MTSA-SNN where the image holds what the series does not: two ECG leads of MIT-BIH.

The series is one lead, and the image is the other lead's scalogram. In the tasks "noise" and
"missing", each beat has one of the two, chosen at random, replaced by Gaussian noise or by NaN.
A row is named TASK-VARIANT, as in ``--only noise-full``.
"""

import numpy as np
import pandas as pd
import torch

from benchmarks import harness, heartbeats
from benchmarks.mtsa_ablation import VARIANTS
from sktime_snp.classification import MTSASNNClassifier
from sktime_snp.images import join_images
from sktime_snp.snn.wavelets import Scalogram

TASKS = "leads", "noise", "missing"
COMPARED = "full", "no_fusion", "series", "image"
MODALITIES = "image", "series"
SEEDS, STEPS, TRAINING_FRACTION = range(3), 1500, 0.7


def build(beats, task):
    """Return X, its image channels, and the modality of each beat that is left intact."""
    rng = np.random.default_rng(1)
    series, other = np.split(beats.X.copy(), 2, axis=1)
    images = Scalogram(series.shape[-1], 8, 64)(torch.tensor(other[:, 0])).numpy()
    intact = rng.choice(MODALITIES, len(series))
    for name, values in zip(MODALITIES, (images, series), strict=True):
        lost = values[intact != name]
        noise = lost.std((0, 2), keepdims=True) * rng.normal(size=lost.shape)
        values[intact != name] = {"leads": lost, "noise": noise, "missing": np.nan}[task]
    return *join_images(series, images), intact


def measure(beats, task, variant, seed):
    X, channels, intact = build(beats, task)
    cut = int(TRAINING_FRACTION * len(X))
    model = MTSASNNClassifier(image_channels=channels, validation_fraction=0, **VARIANTS[variant])
    model.set_params(max_iter=STEPS, random_state=seed).fit(X[:cut], beats.y[:cut])
    row = {"errors": 100 * (1 - model.score(X[cut:], beats.y[cut:]))}
    if variant == "full" and task != "leads":
        parts = np.array_split(X[cut:], 32)
        weights = np.vstack([model.activity(part).modality_weights[0] for part in parts])
        for name, column in zip(MODALITIES, weights.T, strict=True):
            own = column[intact[cut:] == name]
            row |= {
                f"{name}: mean weight": own.mean(),
                f"{name}: cases above 0.7": np.mean(own > 0.7),
            }
    return row


def write_tables(args, rows):
    rows.index = pd.MultiIndex.from_tuples([name.split("-") for name in rows.index])
    errors = rows["errors"].groupby(level=[0, 1])
    cells = errors.agg(lambda seeds: f"{seeds.mean():.2f} ± {seeds.std():.2f}")
    harness.write_table(args, "mtsa_modalities", cells.unstack().reindex(TASKS, columns=COMPARED))
    weights = rows.drop(columns="errors").dropna().groupby(level=0, sort=False).mean()
    harness.write_table(args, "mtsa_weights", weights, digits=2)


if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    beats = heartbeats.two_leads(args.data)
    for row in harness.chosen([f"{task}-{name}" for task in TASKS for name in COMPARED], args):
        for seed in SEEDS:
            values = measure(beats, *row.split("-"), seed)
            write_tables(args, harness.record(args, "mtsa_modalities", f"{row}-{seed}", values))
