"""The timing matrix: time and peak memory of each family through each interface.

``--only`` takes model names, interfaces and input names, and measures the cells that match all.
"""

import json
import subprocess
import sys

import pandas as pd

from benchmarks.harness import options, record, write_table

#: (cases, channels, steps, classes)
INPUTS = {
    "10 cases": (10, 1, 128, 2),
    "10,000 cases": (10_000, 1, 128, 5),
    "100,000 cases": (100_000, 1, 128, 5),
    "10,000 steps": (2, 1, 10_000, 2),
    "100,000 steps": (2, 1, 100_000, 2),
    "100 channels": (40, 100, 128, 2),
    "1,000 channels": (40, 1000, 128, 2),
    "1,000 classes": (3000, 1, 128, 1000),
}
ESTIMATORS = (
    "MultiSNPClassifier",
    "RCRMSSNPClassifier",
    "RCSNPClassifier",
    "MTSASNNClassifier",
    "NSNPForecaster",
)
ROWS = [
    *((name, toolkit) for name in ESTIMATORS for toolkit in ("sktime", "aeon")),
    ("NSNPReservoir", "reservoirpy"),
    ("SpikeStatistics", "reservoirpy"),
    ("three classifiers", "command line"),
]
LIMIT, RESERVOIR_LIMIT = 120, 600


def shape_for(name, interface, label):
    """None where the input makes no sense. A forecaster's long or wide input is one series."""
    cases, channels, steps, classes = INPUTS[label]
    if "classes" in label and not name.endswith(("Classifier", "classifiers")):
        return None
    if name.endswith("Forecaster"):
        if cases > 100 and interface == "aeon":
            return None
        cases = cases if cases > 100 else 1
    return cases, channels, steps, classes


def measure(name, interface, shape):
    limit = RESERVOIR_LIMIT if name.endswith("SNPClassifier") and shape[0] > 10_000 else LIMIT
    command = [sys.executable, "-m", "benchmarks.scale_cell", json.dumps([name, interface, shape])]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=limit + 10, check=True)
    except subprocess.TimeoutExpired:
        return {"seconds": float("inf")}
    return json.loads(done.stdout)


def tables(frame):
    frame.index = pd.MultiIndex.from_tuples([row.rsplit(" / ", 1) for row in frame.index])
    text = frame.apply(
        lambda cell: f"{cell.seconds:.3g} s, {cell.GB:.1f} GB" if cell.GB > 0 else f"> {LIMIT} s",
        axis=1,
    )
    order = [f"{name} / {interface}" for name, interface in ROWS]
    matrix = text.unstack().reindex(index=order, columns=INPUTS)
    smallest = frame.xs("10 cases", level=1)
    matrix["single case"] = (1000 * smallest["single case"].dropna()).map("{:.2g} ms".format)
    matrix["cold start"] = smallest["cold start"].map("{:.2g} s".format)
    accuracy = frame["accuracy"].unstack().reindex(columns=["10,000 cases", "100,000 cases"])
    return matrix, accuracy.dropna().add_prefix("accuracy from ")


if __name__ == "__main__":
    args = options(__doc__).parse_args()
    wanted = set(args.only or ())
    kinds = [{row[0] for row in ROWS}, {row[1] for row in ROWS}, set(INPUTS)]
    for name, interface in ROWS:
        for label in INPUTS:
            cell, shape = (name, interface, label), shape_for(name, interface, label)
            matches = (
                part in wanted or not kind & wanted for part, kind in zip(cell, kinds, strict=True)
            )
            if shape and all(matches):
                frame = record(args, "scale", " / ".join(cell), measure(name, interface, shape))
    for table, rows in zip(("scale", "scale_accuracy"), tables(frame), strict=True):
        print(write_table(args, table, rows, digits=3))
