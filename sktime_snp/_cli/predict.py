"""``sktime-snp predict``: labels, probabilities and novelty from a saved model."""

import argparse
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._cli.console import note, say
from sktime_snp._cli.files import as_csv, draft_of, without_zone
from sktime_snp._cli.readers.cases import classes, read_cases, targets
from sktime_snp._cli.readers.rows import read_rows, reading

#: About one in twenty cases like the training ones has a novelty above this.
NOVEL = 0.95


def run(args: argparse.Namespace) -> None:
    with draft_of(args.output, args.data, args.model) as output:
        saved = _load(args.model)
        apply = _label_recordings if "channels" in saved else _predict_cases
        table, errors = apply(saved, args)
        text = as_csv(table)
        if output:
            output.write_text(text, "utf-8")
    say(*([f"Wrote {len(table)} rows to {args.output}."] if output else text.splitlines()))
    if errors.dtype == bool and len(errors):
        note(f"accuracy on the {len(errors)} labelled rows: {1 - errors.mean():.3f}.")
    elif len(errors):
        note(f"mean absolute error on the {len(errors)} labelled rows: {errors.mean():.4g}.")
    novel = (table[["novelty"]].iloc[:, -1] > NOVEL).mean()
    note(f"{novel:.0%} of rows have a novelty above {NOVEL}, against 5% of held-out training data.")


def _load(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    try:
        saved = pickle.loads(content)
    except Exception as error:  # pickle can raise any exception at a file of another kind
        raise ValueError(f"{path} is not a model from the fit command: {error}") from error
    if not (isinstance(saved, dict) and "estimator" in saved):
        raise ValueError(f"{path} is not a model from the fit command.")
    return saved


def _predict_cases(
    saved: dict[str, Any], args: argparse.Namespace
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table, and the error of each case that has a label."""
    model, (X, labels, _) = saved["estimator"], read_cases(args.data, args)
    is_classifier, is_labelled = hasattr(model, "classes_"), (labels != "").to_numpy()
    with reading(args.data):
        truth = classes(labels) if is_classifier else targets(labels, args)
    if is_classifier:
        probabilities = model.predict_proba(X)
        predicted = model.classes_[probabilities.argmax(axis=1)]
        table = _answers(model, predicted, probabilities, model.novelty(X))
        errors = predicted != truth
    else:
        table = pd.DataFrame({"prediction": model.predict(X), "novelty": model.novelty(X)})
        errors = np.abs(table["prediction"].to_numpy() - truth)
    table.insert(0, "case", np.arange(1, len(table) + 1))
    return table, errors[is_labelled]


def _label_recordings(
    saved: dict[str, Any], args: argparse.Namespace
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table, and whether each step that has a label was given another."""
    with reading(args.data):
        rows = read_rows(args.data, args, saved["channels"])
        X = rows.values(saved["channels"]).set_axis(saved["channels"], axis=1)
    model, parts = saved["estimator"], []
    for _, recording in X.groupby(rows.series):
        model.restart().update(recording)
        parts.append(_answers(model, model.labels_, model.probabilities_, model.novelty_))
    answers, keys = pd.concat(parts).set_axis(X.index), pd.concat([rows.ids, rows.times], axis=1)
    truth = rows.cells.get(saved["label"], pd.Series("", X.index))
    table = pd.concat([without_zone(keys) if rows.zone_is_inferred else keys, answers], axis=1)
    return table, (answers["label"] != truth)[truth != ""].to_numpy(bool)


def _answers(model: Any, labels: Any, probabilities: Any, novelty: Any) -> pd.DataFrame:
    names = ["novelty", *(f"p_{name}" for name in model.classes_)]
    table = pd.DataFrame(np.c_[novelty, probabilities].astype(float).round(6), columns=names)
    table.insert(0, "label", np.asarray(labels))
    return table
