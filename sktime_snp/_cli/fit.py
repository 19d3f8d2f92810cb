"""``sktime-snp fit``: train MultiSNP on labelled cases or recordings, and save it."""

import argparse
from typing import Any

from sktime_snp._cli import models
from sktime_snp._cli.console import say
from sktime_snp._cli.files import draft_of
from sktime_snp._cli.readers.cases import classes, has_cases, labelled, read_cases, targets
from sktime_snp._cli.readers.rows import find, read_rows, reading, without_missing


def run(args: argparse.Namespace) -> None:
    fit = _fit_cases if has_cases(args.data) and not args.label else _fit_recordings
    with draft_of(args.output, args.data) as output:
        model, summary = fit(args)
        assert output
        models.save(model, output)
    say(f"Fitted {type(model).__name__} on {summary}.")
    if hasattr(model, "classes_"):
        say(f"Classes: {', '.join(model.classes_)}.")
    say(f"Wrote the model to {args.output}.")


def _fit_cases(args: argparse.Namespace) -> tuple[Any, str]:
    if args.columns or args.window or args.time or args.id:
        raise ValueError("--columns, --window, --time and --id are for a recording, with --label.")
    cases = read_cases(args.data, args)
    is_regression = args.regress or cases.has_targets
    with reading(args.data):
        y = targets(labelled(cases), args) if is_regression else classes(labelled(cases))
    from sktime_snp.classification import MultiSNPClassifier
    from sktime_snp.regression import MultiSNPRegressor

    kind = MultiSNPRegressor if is_regression else MultiSNPClassifier
    model = kind(n_jobs=-1, random_state=args.seed).fit(cases.X, y)
    return model, f"{len(y)} cases"


def _fit_recordings(args: argparse.Namespace) -> tuple[Any, str]:
    if args.regress:
        raise ValueError("--regress is for .ts and .tsv files. A recording's labels are classes.")
    with reading(args.data):
        rows = read_rows(args.data, args, [args.label or "label", *(args.columns or ())])
        (label,) = find(rows.cells, [args.label or "label"])
        X = rows.values(args.columns or rows.numeric([label]))
        y = without_missing(rows.cells[label])
        if label in X:
            raise ValueError(f"{label!r} cannot be both the label and a channel.")
        classes(y)
    from sktime_snp.detection import MultiSNPSegmenter

    recordings = [part for _, part in X.groupby(rows.series)]
    labels = [part for _, part in y.where(y != "").groupby(rows.series)]
    window = "auto" if args.window is None else args.window
    model = MultiSNPSegmenter(window_length=window, n_jobs=-1, random_state=args.seed)
    model.fit(recordings, labels)
    summary = f"{len(X)} steps in {len(recordings)} recordings of {', '.join(X)}"
    time, ids = ", ".join(rows.time_columns), ", ".join(rows.ids)
    return model, f"{summary}. Time: {time or 'the order of the rows'}. Ids: {ids or 'none'}"
