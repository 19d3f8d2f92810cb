"""``sktime-snp compare``: each reservoir classifier's accuracy and time on a test split."""

import argparse
import time
from importlib.resources import files
from pathlib import Path
from typing import Any

from sktime_snp._cli.arguments import BUNDLED_SETS
from sktime_snp._cli.console import say
from sktime_snp._cli.readers.cases import classes, labelled, read_cases
from sktime_snp._cli.readers.rows import reading


def run(args: argparse.Namespace) -> None:
    paths = _paths(args.data, args.test)
    (X_train, y_train), (X_test, y_test) = (_read(path, args) for path in paths)
    if X_train.shape[1] != X_test.shape[1]:
        raise ValueError(
            f"{paths[0]} has {X_train.shape[1]} channels, but {paths[1]} has {X_test.shape[1]}."
        )
    # Imported late, so that a mistyped name is reported at once.
    from sktime_snp.classification import MultiSNPClassifier, RCRMSSNPClassifier, RCSNPClassifier

    say(f"{args.data}: {len(y_train)} training cases, {len(y_test)} test cases")
    say("The first run on a machine also compiles the kernels, which its times include.")
    say(f"{'model':<12}{'accuracy':>9}{'seconds':>9}")
    for name, model in (
        ("MultiSNP", MultiSNPClassifier),
        ("RC-RMS-SNP", RCRMSSNPClassifier),
        ("RC-SNP", RCSNPClassifier),
    ):
        start = time.perf_counter()
        fitted = model(n_jobs=-1, random_state=args.seed).fit(X_train, y_train)
        accuracy = fitted.score(X_test, y_test)
        say(f"{name:<12}{accuracy:>9.3f}{time.perf_counter() - start:>9.2f}")


def _paths(data: str, test: str | None) -> list[Path]:
    if test is not None:
        return [Path(data), Path(test)]
    if data not in BUNDLED_SETS:
        raise ValueError(
            f"{data!r} is not a bundled data set. Give TRAIN.ts and TEST.ts, or one of "
            f"{', '.join(BUNDLED_SETS)}."
        )
    folder = Path(str(files("sktime"))) / "datasets" / "data" / data
    return [folder / f"{data}_{split}.ts" for split in ("TRAIN", "TEST")]


def _read(path: Path, args: argparse.Namespace) -> tuple[Any, Any]:
    cases = read_cases(path, args)
    with reading(path):
        if cases.has_targets:
            raise ValueError("it has targets, not classes. Use fit and predict for a regressor.")
        # As in sktime, a test label matches a training label in any letter case.
        return cases.X, classes(labelled(cases).str.lower())
