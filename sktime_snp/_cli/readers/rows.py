"""A CSV file as rows in order of series and time."""

import argparse
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from sktime_snp._cli.console import note
from sktime_snp._cli.readers.cells import MISSING, NUMBER, mostly, read_numbers, refuse
from sktime_snp._cli.readers.roles import id_columns, joined, repeats, time_columns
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

    def numeric(self, others: Sequence[str] = ()) -> list[str]:
        """The columns of numbers, except `others`."""
        rest = self.cells.drop(columns=others)
        names = [name for name, cells in rest.items() if mostly(NUMBER, cells)]
        if not names:
            raise ValueError("found no column of numbers.")
        if ignored := [name for name, cells in rest.items() if name not in names and cells.any()]:
            note(f"ignored, as they hold text: the columns {ignored}.")
        return names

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
    series = table.groupby(list(ids) or np.zeros(len(table)), sort=False).ngroup()
    if times is None:
        refuse(blank, blank == "", "may be a gap or an empty line. Write NA there, or remove it.")
        times = series.groupby(series).cumcount().rename("step") + 1
    else:
        zone = args.timezone or _zone_that_repeats(times, ids)
        times = _in_zone(times, ids, zone) if zone else times
        refuse(labels, times.isna(), f"does not exist in {zone}.")
        advice = f"Name the series with --id, or all parts of the time with --time. {OR_STEPS}"
        refuse(labels, repeats(times, ids), f"is repeated. {advice}")
    order = np.lexsort((pd.factorize(times, sort=True)[0], series))
    keys, cells = (ids.iloc[order], series.iloc[order], times.iloc[order]), table.iloc[order]
    return Rows(*keys, cells.drop(columns=[*names, *ids]), marks, bool(zone and not args.timezone))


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
