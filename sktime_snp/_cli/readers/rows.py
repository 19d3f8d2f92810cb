"""A CSV file as rows in order of series and time."""

import argparse
import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from sktime_snp._cli.console import note
from sktime_snp._cli.readers.cells import MISSING, NO_LABEL, NUMBER, mostly, read_numbers, refuse
from sktime_snp._cli.readers.roles import (
    id_columns,
    is_bookkeeping,
    is_even,
    joined,
    numbered,
    repeats,
    time_columns,
)
from sktime_snp._cli.readers.table import read_table
from sktime_snp._cli.readers.times import OR_STEPS, read_times


@dataclass(frozen=True)
class Rows:
    """A table sorted by series and time. Its frames are indexed by line number."""

    ids: pd.DataFrame
    series: pd.Series  # numbered from 0
    times: pd.Series
    cells: pd.DataFrame  # the other columns, as text
    decimal_marks: str
    zone_is_inferred: bool
    time_columns: list[str]

    def numeric(self, others: Sequence[str] = (), *, keep_ramps: bool = False) -> list[str]:
        """The columns of measurements, except `others`. To a classifier, a ramp is a clock."""
        rest = self.cells.drop(columns=others)
        names = [name for name, cells in rest.items() if mostly(NUMBER, cells)]
        if not names:
            raise ValueError("found no column of numbers.")
        if ignored := [name for name, cells in rest.items() if name not in names and cells.any()]:
            note(f"ignored, as they hold text: the columns {ignored}.")
        has_header = "column 2" not in [*self.cells, *self.ids, *self.time_columns]
        counters = [
            name
            for name in names
            if is_bookkeeping(
                rest[name],
                self.series,
                is_index=has_header and name == "column 1",
                ramps=not keep_ramps,
            )
        ]
        if not 0 < len(counters) < len(names):
            return names
        note(f"ignored, as row numbers, times or codes: {counters}. To use one, pass --columns.")
        return [name for name in names if name not in counters]

    def values(self, names: Sequence[str]) -> pd.DataFrame:
        return read_numbers(self.cells[find(self.cells, names)], self.decimal_marks)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name on any error."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def find(table: pd.DataFrame, names: Sequence[str] | None) -> list[str]:
    """The columns with these names, in any letter case."""
    columns = {c.casefold(): c for c in table.columns} | {c: c for c in table.columns}
    found = []
    for name in (unicodedata.normalize("NFC", each) for each in names or ()):
        if not (column := columns.get(name) or columns.get(name.casefold())):
            raise ValueError(f"there is no column {name!r} among {list(table.columns)}.")
        found.append(column)
    return list(dict.fromkeys(found))


def read_rows(path: Path, args: argparse.Namespace, values: Sequence[str] = ()) -> Rows:
    """Read a CSV file. The columns `values` are known to hold neither times nor names."""
    table, marks = read_table(path, args)
    is_blank = (table.to_numpy() == "").all(axis=1)
    blank, table = table[is_blank].iloc[:, 0], table[~is_blank]
    others = table.drop(columns=find(table, args.id))
    free = others.drop(columns=find(others, values))
    if "label" in args:  # in fit and predict, the answer never splits a recording
        label = (args.label or "label").casefold()
        free = free[[name for name in free if name.casefold() not in (label, f"{label}_id")]]
    names = find(table, args.time)
    if args.time is None and others.shape[1] > 1:
        names = time_columns(free, others.iloc[:, 0]) or list(
            free.columns[: bool(args.date_format)]
        )
    times = zone = None
    if names:
        labels = joined(table[names])
        times = pd.Series(read_times(labels, args.date_format), table.index, name=labels.name)
    free = free.drop(columns=names, errors="ignore")
    ids = table[id_columns(free, times) if args.id is None else find(table, args.id)]
    for _, cells in ids.items():
        refuse(cells, cells == "", "is blank, so the row belongs to no series.")
        note_lookalikes(cells)
    series = numbered(ids)
    if times is None:
        refuse(blank, blank == "", "may be a gap or an empty line. Write NA there, or remove it.")
        if ids.shape[1]:
            lone = table[~series.duplicated(keep=False)]
            is_void = [all(map(MISSING.fullmatch, row)) for row in lone.to_numpy()]
            reason = "names a series with no value. If the row is units, remove it."
            refuse(lone[ids.columns[0]], is_void, reason)
        times = series.groupby(series).cumcount().rename("step") + 1
    else:
        zone = args.timezone or _zone_that_repeats(times, ids)
        times = _in_zone(times, ids, zone) if zone else times
        refuse(labels, times.isna(), f"does not exist in {zone}.")
        advice = f"Name the series with --id, or all parts of the time with --time. {OR_STEPS}"
        refuse(labels, repeats(times, ids), f"is repeated. {advice}")
        _check_order(labels, times, series, names, is_guess=args.time is None)
    order = np.lexsort((pd.factorize(times, sort=True)[0], series))
    keys, cells = (ids.iloc[order], series.iloc[order], times.iloc[order]), table.iloc[order]
    cells = cells.drop(columns=[*names, *ids])
    return Rows(*keys, cells, marks, bool(zone and not args.timezone), names)


def _check_order(
    labels: pd.Series, times: pd.Series, series: pd.Series, names: list[str], *, is_guess: bool
) -> None:
    """Refuse to shuffle the rows by what may not be their time."""
    ways = np.sign(times.rank().groupby(series).diff())
    turns = ways * ways.groupby(series).shift() < 0
    if not turns.any():
        return
    sort = f"To sort the rows by it, pass --time {shlex.join(names)}. {OR_STEPS}"
    if times.dtype.kind != "M":
        if is_guess and not is_even(times.sort_values().groupby(series).diff()):
            refuse(labels, turns, f"is out of order, and the column is not evenly spaced. {sort}")
    elif len(names) > 1:
        # Where a year starts in July, January comes 11 months before the December above it.
        months = (12 * times.dt.year + times.dt.month).groupby(series).diff().abs().fillna(0)
        reason = "is out of order, as the year may not start in January."
        advice = "Put the oldest row first and pass --time with no name, or use calendar years."
        refuse(labels, (months == 11) & months.isin([0, 1, 11, 13]).all(), f"{reason} {advice}")
        refuse(labels, turns & (is_guess and "fiscal" in names[0].lower()), f"{reason} {sort}")


def without_missing(labels: pd.Series, classes: Sequence[str] = ()) -> pd.Series:
    """The labels, with blanks in place of marks such as NA, unless those are known `classes`."""
    marks = [each for each in labels.unique() if NO_LABEL.fullmatch(each) and each not in classes]
    if (is_missing := labels.isin(marks)).any():
        where = f"{is_missing.sum()} rows, from line {labels.index[is_missing].min()}"
        note(f"{marks} in {labels.name!r} is read as no label ({where}). If a class, rename it.")
    return labels.mask(is_missing, "")


def note_lookalikes(cells: pd.Series) -> None:
    spellings: dict[str, str] = {}
    for line, cell in cells.drop_duplicates().items():
        plain = re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", cell).casefold())
        if (other := spellings.setdefault(plain, cell)) != cell and not MISSING.fullmatch(cell):
            return note(f"line {line}: {cell!r} and {other!r} in {cells.name!r} are kept apart.")


def _in_zone(times: pd.Series, ids: pd.DataFrame, zone: str) -> pd.Series:
    if zone not in available_timezones() or times.dtype.kind != "M":
        raise ValueError(f"--timezone needs dates and a zone such as Europe/Berlin, got {zone!r}.")
    if times.dt.tz:
        return times.dt.tz_convert(zone)
    is_later = repeats(times, ids, "first" if times.iloc[0] < times.iloc[-1] else "last")
    return times.dt.tz_localize(zone, ambiguous=~is_later.to_numpy(), nonexistent="NaT")


def _zone_that_repeats(times: pd.Series, ids: pd.DataFrame) -> str | None:
    """A zone whose clocks went back at every repeated local time, if there are such times."""
    if times.dtype.kind != "M" or times.dt.tz or (twice := times[repeats(times, ids)]).empty:
        return None
    from sktime_snp._adapters.pandas.calendars.inference import ZONES

    for zone in ZONES:
        if twice.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna().all():
            note(f"line {twice.index[0]} repeats a time at which clocks go back, as in {zone}.")
            return zone
    return None
