"""Fit each reservoir classifier, and print its accuracy and time on the test split."""

import argparse
import time
from importlib.resources import files
from pathlib import Path
from typing import Any

#: The classification sets that ship inside sktime; its loaders would download any other.
BUNDLED = (
    "ACSF1",
    "ArrowHead",
    "BasicMotions",
    "GunPoint",
    "ItalyPowerDemand",
    "JapaneseVowels",
    "OSULeaf",
    "PLAID",
    "UnitTest",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        default="GunPoint",
        metavar="NAME | TRAIN.ts",
        help=f"a training file, or one of {', '.join(BUNDLED)} (default: %(default)s)",
    )
    parser.add_argument("test", nargs="?", metavar="TEST.ts", help="the test file")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    paths = _paths(args.data, args.test)
    (X_train, y_train), (X_test, y_test) = map(_read, paths)
    if X_train.shape[1] != X_test.shape[1]:
        raise ValueError(
            f"{paths[0]} has {X_train.shape[1]} channels, but {paths[1]} has {X_test.shape[1]}."
        )
    # Imported late, so that --help and a mistyped name answer at once.
    from sktime_snp.classification import MultiSNPClassifier, RCRMSSNPClassifier, RCSNPClassifier

    print(f"{args.data}: {len(y_train)} training cases, {len(y_test)} test cases")
    print("The first run on a machine also compiles the kernels, which its times include.")
    print(f"{'model':<12}{'accuracy':>9}{'seconds':>9}", flush=True)
    for name, model in (
        ("MultiSNP", MultiSNPClassifier),
        ("RC-RMS-SNP", RCRMSSNPClassifier),
        ("RC-SNP", RCSNPClassifier),
    ):
        start = time.perf_counter()
        fitted = model(n_jobs=-1, random_state=args.seed).fit(X_train, y_train)
        accuracy = fitted.score(X_test, y_test)
        print(f"{name:<12}{accuracy:>9.3f}{time.perf_counter() - start:>9.2f}", flush=True)


def _paths(data: str, test: str | None) -> list[Path]:
    if test is not None:
        return [Path(data), Path(test)]
    if data not in BUNDLED:
        raise ValueError(
            f"{data!r} is not a bundled data set. Give TRAIN.ts and TEST.ts, or one of "
            f"{', '.join(BUNDLED)}."
        )
    folder = Path(str(files("sktime"))) / "datasets" / "data" / data
    return [folder / f"{data}_{split}.ts" for split in ("TRAIN", "TEST")]


def _read(path: Path) -> tuple[Any, Any]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    from sktime.datasets import load_from_tsfile_to_dataframe

    try:
        loaded = load_from_tsfile_to_dataframe(str(path), encoding="utf-8-sig")
    except (OSError, ValueError, TypeError) as error:
        # sktime's reader raises TypeError when it finds no @data line at all.
        reason = "it has no @data section" if isinstance(error, TypeError) else error
        raise ValueError(f"Cannot read {path} as a .ts file: {reason}") from error
    if not isinstance(loaded, tuple):
        raise ValueError(f"{path} has no class labels.")
    return loaded
