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
from sktime_snp._cli.readers.cells import MISSING, is_number, mostly, read_numbers, refuse
from sktime_snp._cli.readers.roles import id_columns, joined, numbered, repeats, time_columns
from sktime_snp._cli.readers.table import as_table, split_lines
from sktime_snp._cli.readers.times import read_times


@dataclass(frozen=True)
class Rows:
    """A table sorted by series and time. Its frames are indexed by line number."""

    ids: pd.DataFrame
    series: pd.Series  # numbered from 0
    times: pd.Series
    cells: pd.DataFrame  # the other columns, as text
    decimal_marks: str
    zone_is_inferred: bool

    def numeric(self) -> list[str]:
        return [name for name, cells in self.cells.items() if mostly(is_number, cells.to_numpy())]

    def values(self, chosen: Sequence[str] | None, others: Sequence[str] = ()) -> pd.DataFrame:
        """The `chosen` columns as numbers; by default, all numbers but `others`."""
        if not chosen:
            chosen = [name for name in self.numeric() if name not in others]
            unused = self.cells.drop(columns=[*chosen, *others])
            if ignored := list(unused.columns[unused.ne("").any()]):
                note(f"ignored, as they hold text: the columns {ignored}.")
            if not chosen:
                raise ValueError("found no column of numbers.")
        return read_numbers(self.cells[find(self.cells, chosen)], self.decimal_marks)

    def labels(self, name: str) -> pd.Series:
        """A column of text, with NaN where it is blank."""
        note_lookalikes(self.cells[name])
        return self.cells[name].where(self.cells[name] != "")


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
    lines, delimiter = split_lines(path, args.encoding)
    table = as_table(lines)
    del lines  # a million of them take hundreds of megabytes
    is_blank = (table.to_numpy() == "").all(axis=1)
    blank, table = table.index[is_blank], table[~is_blank]
    free = table.drop(columns=find(table, [*values, *(args.id or ())]))
    time_names = time_columns(table, free, args) if args.time is None else find(table, args.time)
    times = zone = None
    if time_names:
        labels = joined(table[time_names])
        times = pd.Series(read_times(labels, args.date_format), table.index, name=labels.name)
    elif len(blank):
        raise ValueError(
            f"line {blank[0]} is empty, and without a column of times it may or may not be a "
            "missing value. Write NA there, or remove it."
        )
    free = free.drop(columns=time_names, errors="ignore")
    ids = table[id_columns(free, times) if args.id is None else find(table, args.id)]
    for _, cells in ids.items():
        refuse(cells, cells == "", "is blank, so the row belongs to no series.")
        note_lookalikes(cells)
    series = pd.Series(numbered(ids), table.index)
    if times is not None:
        zone = args.timezone or _zone_that_repeats(times, series)
        times = _in_zone(times, series, zone) if zone else times
        refuse(labels, times.isna(), f"does not exist in {zone}.")
        advice = "Pass --id for several series, or --time with no name to count rows as steps."
        refuse(labels, repeats(times, series), f"is repeated. {advice}")
    else:
        times = series.groupby(series).cumcount().rename("step") + 1
    order = np.lexsort((pd.factorize(times, sort=True)[0], series))
    cells = table.drop(columns=[*time_names, *ids]).iloc[order]
    # Where commas separate cells and no number has one, a point is a decimal point.
    has_commas = delimiter != "," or any("," in "".join(column) for column in cells.to_numpy().T)
    marks = args.decimal or (".," if has_commas else ".")
    keys = ids.iloc[order], series.iloc[order], times.iloc[order]
    return Rows(*keys, cells, marks, bool(zone and not args.timezone))


def note_lookalikes(cells: pd.Series) -> None:
    spellings: dict[str, str] = {}
    for line, cell in cells.drop_duplicates().items():
        plain = re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", cell).casefold())
        if (other := spellings.setdefault(plain, cell)) != cell and not MISSING.fullmatch(cell):
            return note(f"line {line}: {cell!r} and {other!r} in {cells.name!r} are kept apart.")


def _in_zone(times: pd.Series, series: pd.Series, zone: str) -> pd.Series:
    if zone not in available_timezones() or times.dtype.kind != "M":
        raise ValueError(f"--timezone needs dates and a zone such as Europe/Berlin, got {zone!r}.")
    if times.dt.tz:
        return times.dt.tz_convert(zone)
    is_later = repeats(times, series, "first" if times.iloc[0] < times.iloc[-1] else "last")
    return times.dt.tz_localize(zone, ambiguous=~is_later.to_numpy(), nonexistent="NaT")


def _zone_that_repeats(times: pd.Series, series: pd.Series) -> str | None:
    """A zone whose clocks went back at every repeated local time, if there are such times."""
    if times.dtype.kind != "M" or times.dt.tz or (twice := times[repeats(times, series)]).empty:
        return None
    from sktime_snp._adapters.pandas.calendars.inference import ZONES

    for zone in ZONES:
        if twice.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna().all():
            note(f"line {twice.index[0]} repeats a time at which clocks go back, as in {zone}.")
            return zone
    return None
