"""``python -m sktime_snp forecast``: forecasts, intervals and a backtest for one table."""

import argparse

BUNDLED = {"airline": "load_airline", "lynx": "load_lynx", "shampoo": "load_shampoo_sales"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", default="airline", help=f"a CSV file, or one of {', '.join(BUNDLED)}")
    add("--horizon", type=int, default=12, help="steps to forecast (default: 12)")
    add("--coverage", type=float, default=80, help="of the interval, in percent (default: 80)")
    add("--columns", nargs="+", metavar="NAME", help="what to forecast (default: all numbers)")
    add("--seed", type=int, default=0, help="seed of the reservoir (default: 0)")
    add("--encoding", default="utf-8-sig", help="of the file, such as cp1252 (default: UTF-8)")
    add("--decimal", choices=".,", help="the decimal mark, where the file leaves it open")
    add("--date-format", help="such as %%d/%%m/%%Y, where the file leaves it open")


def run(args: argparse.Namespace) -> None:
    # This import takes a second, which --help and the other commands should not pay.
    from sktime_snp._cli.forecast_report import print_report

    print_report(args)
