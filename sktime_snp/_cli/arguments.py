"""The commands and their options. This module imports nothing slow."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from sktime_snp import __version__
from sktime_snp._cli.console import printable

#: The data that ships inside sktime; its loaders would download any other.
BUNDLED_SERIES = {"airline": "load_airline", "lynx": "load_lynx", "shampoo": "load_shampoo_sales"}
BUNDLED_SETS = (
    *("ACSF1", "ArrowHead", "BasicMotions", "GunPoint", "ItalyPowerDemand", "JapaneseVowels"),
    *("OSULeaf", "PLAID", "UnitTest"),
)
ENCODING = "utf-8-sig"
_NAMES: dict[str, Any] = {"nargs": "+", "metavar": "NAME"}
_FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="sktime-snp",
        description="Forecast, classify and label time series with spiking models.",
        epilog=f"The default command is compare. Its data sets are {', '.join(BUNDLED_SETS)}.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", title="commands")
    for name, add_options, purpose in (
        ("forecast", _forecast, "forecast the series in a CSV file, with intervals and a backtest"),
        ("fit", _fit, "train a model on labelled cases or a labelled recording, and save it"),
        ("predict", _predict, "apply a saved model: labels, probabilities and novelty"),
        ("compare", _compare, "print each reservoir classifier's test accuracy and time"),
    ):
        add_options(commands.add_parser(name, help=purpose, description=purpose))
    if not arguments or arguments[0] not in (*commands.choices, "-h", "--help", "--version"):
        arguments = ["compare", *arguments]
    return parser.parse_args(arguments)


def _forecast(parser: argparse.ArgumentParser) -> None:
    add, bundled = parser.add_argument, ", ".join(BUNDLED_SERIES)
    add("data", nargs="?", default="airline", help=f"a CSV file, or one of {bundled}")
    add("--horizon", type=int, help="steps to forecast (default: 12, or the future rows)")
    add("--coverage", type=float, default=80, help="of the interval, in percent (default: 80)")
    add("--columns", **_NAMES, help="what to forecast (default: all other columns of numbers)")
    add("--covariates", **_NAMES, help="columns known ahead; rows with no target are the future")
    add("--past-covariates", **_NAMES, help="columns known only up to the last target")
    add("--output", **_FILE, help="write the forecasts to this CSV file")
    add("--plot", **_FILE, help="draw the first series in this .png, .svg or .pdf file")
    add("--zero-shot", action="store_true", help="train nothing on this data")
    add("--no-backtest", action="store_true", help="skip the backtest, which fits a second model")
    _seed(parser)
    _csv(parser, "series")


def _fit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a .ts file, a UCR .tsv file, or a CSV recording")
    add("--output", **_FILE, required=True, help="the model's file, such as model.pkl or model.zip")
    add("--regress", action="store_true", help="the first column of a .tsv file is a quantity")
    add("--label", metavar="NAME", help="a recording's column of labels (default: label)")
    add("--columns", **_NAMES, help="a recording's channels (default: all columns of numbers)")
    add("--window", type=int, help="how many past steps a recording's label is predicted from")
    _seed(parser)
    _csv(parser, "recordings")


def _predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model", type=Path, help="a file from fit or Python; it can run code, so it must be trusted"
    )
    add("data", type=Path, help="a file of the kind that the model was fitted on")
    add("--output", **_FILE, help="write the predictions to this CSV file (default: print them)")
    add("--label", metavar="NAME", help="a recording's true labels, to score (default: label)")
    add("--columns", **_NAMES, help="a recording's channels (default: those of the model)")
    _csv(parser, "recordings")


def _compare(parser: argparse.ArgumentParser) -> None:
    add, bundled = parser.add_argument, ", ".join(BUNDLED_SETS)
    add("data", nargs="?", default="GunPoint", help=f"a .ts or .tsv file, or one of {bundled}")
    add("test", nargs="?", help="the test file")
    _seed(parser)
    _text(add)


def _seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="default: 0")


def _text(add: Callable[..., object]) -> None:
    add("--encoding", default=ENCODING, help="such as cp1252 (default: UTF-8)")
    add("--decimal", choices=(".", ","), help="the decimal mark, where the file leaves it open")


def _csv(parser: argparse.ArgumentParser, things: str) -> None:
    add = parser.add_argument_group("reading a CSV file").add_argument
    add("--time", nargs="*", metavar="NAME", help="the time columns; with no name, rows are steps")
    add("--id", nargs="*", metavar="NAME", help=f"the columns that tell the {things} apart")
    add("--separator", choices=(",", ";", "|"), metavar="MARK", help="where cells hold another one")
    _text(add)
    add("--date-format", help="such as %%d/%%m/%%Y, where the file leaves it open")
    add("--timezone", help="the zone of the times, such as Europe/Berlin")
