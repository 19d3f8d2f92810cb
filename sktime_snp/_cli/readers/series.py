"""The series to forecast, and their covariates, as sktime takes them."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_snp._cli.arguments import BUNDLED_SERIES
from sktime_snp._cli.console import note
from sktime_snp._cli.readers.cells import NUMBER, mostly, refuse
from sktime_snp._cli.readers.rows import find, read_rows, reading
from sktime_snp._cli.readers.times import OR_STEPS

DEFAULT_HORIZON = 12


@dataclass(frozen=True)
class Task:
    y: pd.DataFrame
    horizon: int
    X: pd.DataFrame | None = None
    X_future: pd.DataFrame | None = None
    past_covariates: list[str] | None = None
    zone_is_inferred: bool = False


def load(args: argparse.Namespace) -> Task:
    if args.data in BUNDLED_SERIES:
        if args.columns or args.covariates or args.past_covariates or args.time or args.id:
            raise ValueError("Name the CSV file before the options that name its columns.")
        from sktime import datasets

        y = getattr(datasets, BUNDLED_SERIES[args.data])().to_frame(args.data)
        return Task(y.rename_axis("time"), args.horizon or DEFAULT_HORIZON)
    if not (path := Path(args.data)).exists():
        raise ValueError(f"{args.data} is neither a file nor one of {', '.join(BUNDLED_SERIES)}.")
    with reading(path):
        return _read(path, args)


def _read(path: Path, args: argparse.Namespace) -> Task:
    named = [*(args.covariates or ()), *(args.past_covariates or ())]
    rows = read_rows(path, args, [*(args.columns or ()), *named])
    if rows.times.dtype.kind == "f":
        reason = f"is not a whole number. For a date, pass --date-format. {OR_STEPS}"
        refuse(rows.times, rows.times % 1 != 0, reason)
    covariates, past = find(rows.cells, named), find(rows.cells, args.past_covariates)
    targets = find(rows.cells, args.columns) or rows.numeric(covariates, keep_ramps=True)
    if both := [name for name in covariates if name in targets]:
        raise ValueError(f"{both[0]!r} cannot be both a target and a covariate.")
    numbers = rows.values([*targets, *(c for c in covariates if mostly(NUMBER, rows.cells[c]))])
    X = rows.cells[covariates].mask(lambda cells: cells == "")
    y, X = numbers[targets], X.assign(**numbers.drop(columns=targets))

    # Rows at a series' end that have no target yet are what is to be forecast.
    has_target = y.notna().any(axis=1)
    n_seen = has_target.groupby(rows.series).transform("sum")
    refuse(rows.cells[y.columns[0]], n_seen == 0, "starts a series that has no value.")
    is_future = ~has_target[::-1].groupby(rows.series).cummax()[::-1]
    horizon = args.horizon or DEFAULT_HORIZON
    if args.covariates:
        n_future = is_future.groupby(rows.series).sum()
        horizon = args.horizon or max(int(n_future.min()), 1)
        if n_future.min() < horizon:
            raise ValueError(
                f"--covariates needs {horizon} or more future rows, with covariates and no target, "
                f"but line {rows.series.index[rows.series == n_future.idxmin()][-1]} ends a series "
                f"that has {n_future.min()}. Add them, or pass --past-covariates instead."
            )
        # A series with more of them lacks its latest values, and is forecast with the others.
        is_future = y.groupby(rows.series).cumcount(ascending=False) < n_future.min()
    elif (ended := y[~is_future].tail(2).isna().all()).any():
        note(f"{ended.idxmax()!r} ends early. If other columns are its future, pass --covariates.")

    keys = [*(column for _, column in rows.ids.items()), rows.times]
    index = pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(rows.times)
    y, X, is_future = y.set_axis(index), X.set_axis(index), np.asarray(is_future)
    X_past = X[~is_future] if covariates else None
    X_future = X[is_future].drop(columns=past) if args.covariates else None
    return Task(y[~is_future], horizon, X_past, X_future, past or None, rows.zone_is_inferred)
