"""``sktime-snp predict``: labels, probabilities and novelty from a saved model."""

import argparse
import re
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.frames import stack_cells
from sktime_snp._cli import models
from sktime_snp._cli.console import note, say
from sktime_snp._cli.files import as_csv, draft_of, without_zone
from sktime_snp._cli.readers.cases import classes, has_cases, read_cases, targets
from sktime_snp._cli.readers.rows import find, read_rows, reading, without_missing

#: About one in twenty cases like the training ones has a novelty above this.
NOVEL = 0.95


def run(args: argparse.Namespace) -> None:
    with draft_of(args.output, args.data, args.model) as output:
        model = models.load(args.model)
        apply = _label_recordings if models.kind(model) == "segmenter" else _predict_cases
        keys, answers, errors = apply(model, args)
        text = as_csv(pd.concat([keys, answers], axis=1))
        if output:
            output.write_text(text, "utf-8")
    say(*([f"Wrote {len(keys)} rows to {args.output}."] if output else text[:-1].split("\n")))
    if errors.dtype == bool and len(errors):
        note(f"accuracy on the {len(errors)} labelled rows: {1 - errors.mean():.3f}.")
    elif len(errors):
        note(f"mean absolute error on the {len(errors)} labelled rows: {errors.mean():.4g}.")
    if "novelty" in answers:
        novel = (answers["novelty"] > NOVEL).mean()
        note(f"{novel:.0%} of rows have a novelty above {NOVEL}; 5% is usual for familiar data.")


def _predict_cases(
    model: Any, args: argparse.Namespace
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return the cases' numbers, the answers, and the error of each case that has a label."""
    if not has_cases(args.data):
        raise ValueError(f"{args.model} is a {models.kind(model)}: give it a .ts or .tsv file.")
    X, labels, _ = read_cases(args.data, args)
    is_classifier = models.kind(model) == "classifier"
    with reading(args.data):
        truth = classes(labels) if is_classifier else targets(labels, args)
    if isinstance(X, pd.DataFrame) and models.is_from_aeon(model):  # it has no nested frames
        X = [stack_cells(row) for row in X.to_numpy()]
    if np.ndim(predicted := model.predict(X)) > 1:
        raise ValueError(f"{args.model} predicts several targets, and predict writes only one.")
    answers = pd.DataFrame({"label" if is_classifier else "prediction": np.asarray(predicted)})
    if hasattr(model, "novelty"):
        try:
            answers["novelty"] = model.novelty(X).astype(float).round(6)
        except ValueError as error:  # such as a model from version 0.1.0
            note(f"no novelty: {error}")
    if is_classifier:
        answers = answers.join(_probabilities(model, model.predict_proba(X)))
        errors = _is_wrong(model, answers["label"], pd.Series(truth))
    else:
        errors = np.abs(answers["prediction"].to_numpy() - truth)[~np.isnan(truth)]
    return pd.DataFrame({"case": answers.index + 1}), answers, errors


def _label_recordings(
    model: Any, args: argparse.Namespace
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return the ids and times, the answers, and whether each labelled step got another label."""
    if args.data.suffix.lower() == ".ts":
        raise ValueError(f"{args.model} labels recordings: give it a CSV file.")
    # A model that was fitted on arrays has no names, and takes its channels by position.
    names = [name for name in model._channel_names if isinstance(name, str)]
    channels = args.columns or names
    with reading(args.data):
        rows = read_rows(args.data, args, channels)
        has_labels = args.label or "label" in map(str.casefold, rows.cells)
        label = find(rows.cells, [args.label or "label"] if has_labels else [])
        X = rows.values(channels or rows.numeric(label))
    parts = []
    for _, recording in X.groupby(rows.series):
        model.restart().update(recording)
        part = pd.concat([model.labels_.rename("label"), model.novelty_.round(6)], axis=1)
        parts.append(part.join(_probabilities(model, model.probabilities_).set_axis(part.index)))
    answers, keys = pd.concat(parts), pd.concat([rows.ids, rows.times], axis=1)
    truth = rows.cells[label[0]] if label else pd.Series("", X.index)
    truth = without_missing(truth, list(map(str, model.classes_)))
    keys = without_zone(keys) if rows.zone_is_inferred else keys
    return keys, answers, _is_wrong(model, answers["label"], truth)


def _probabilities(model: Any, values: Any) -> pd.DataFrame:
    names = [f"p_{name}" for name in model.classes_]
    return pd.DataFrame(np.asarray(values, float).round(6), columns=names)


def _is_wrong(model: Any, predicted: pd.Series, truth: pd.Series) -> np.ndarray:
    """For each row with a label. In Python, classes may be numbers or have lost their capitals."""

    def plain(label: object) -> str:
        return re.sub(r"\.0*$", "", str(label).casefold())

    exact, near = ({spell(name): name for name in model.classes_} for spell in (str, plain))
    meant = {label: exact.get(label, near.get(plain(label))) for label in truth.unique()}
    return (predicted != truth.map(meant))[truth != ""].to_numpy(bool)
