"""Which columns of a table hold the time, the series' names and the values."""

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
from sktime_snp._cli.readers.table import as_table, split_lines
from sktime_snp._cli.readers.times import DATE_LIKE, TIME_NAME, read_times

ID_NAME = re.compile(r"(.*[ _])?id|series|run|recording|subject", re.IGNORECASE)
#: Columns of numbers with these names may tell series apart, where times are repeated.
GROUP_NAME = re.compile(r"store|shop|dept|item|sku|product|site|station|meter", re.IGNORECASE)
_WITH_YEAR = re.compile(r"(?=.*[^\W\d_eE])(.* |FY)?(19|20)\d\d($|[^\d.,])")
#: What joins each part of a time to the parts before it.
JOINTS = {"year": "", "quarter": "-Q", "month": "-", "week": "-W", "day": "-", "hour": " "}
JOINTS |= {"minute": ":"}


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
    time_names = _time_columns(table, free, args) if args.time is None else find(table, args.time)
    if time_names:
        labels = _joined(table[time_names])
        times = pd.Series(read_times(labels, args.date_format), table.index, name=labels.name)
    elif len(blank):
        raise ValueError(
            f"line {blank[0]} is empty, and without a column of times it may or may not be a "
            "missing value. Write NA there, or remove it."
        )
    free = free.drop(columns=time_names, errors="ignore")
    ids = table[
        find(table, args.id)
        if args.id is not None
        else _id_columns(free, times if time_names else None)
    ]
    for _, cells in ids.items():
        refuse(cells, cells == "", "is blank, so the row belongs to no series.")
        note_lookalikes(cells)
    series = pd.Series(_numbered(ids), table.index)
    if time_names:
        zone = args.timezone or _zone_that_repeats(times, series)
        times = _in_zone(times, series, zone) if zone else times
        refuse(labels, times.isna(), f"does not exist in {zone}.")
        advice = "Pass --id for several series, or --time with no name to count rows as steps."
        refuse(labels, _repeats(times, series), f"is repeated. {advice}")
    else:
        zone, times = None, series.groupby(series).cumcount().rename("step") + 1
    order = np.lexsort((pd.factorize(times, sort=True)[0], series))
    cells = table.drop(columns=[*time_names, *ids]).iloc[order]
    # Where commas separate cells and no number has one, a point is a decimal point.
    has_commas = delimiter != "," or any("," in "".join(column) for column in cells.to_numpy().T)
    marks = args.decimal or (".," if has_commas else ".")
    keys = ids.iloc[order], series.iloc[order], times.iloc[order]
    return Rows(*keys, cells, marks, bool(zone and not args.timezone))


def _time_columns(whole: pd.DataFrame, table: pd.DataFrame, args: argparse.Namespace) -> list[str]:
    """The time columns among `table`, which is the part of `whole` that has no other role."""
    parts = {name.lower(): name for name in table if name.lower() in JOINTS}
    dated = [name for name, cells in table.items() if mostly(DATE_LIKE.fullmatch, cells.to_numpy())]
    clocks = [name for name in dated if re.match(r"\d\d?:", table[name].iloc[0])]
    if days := [name for name in dated if name not in clocks]:
        day = max(days, key=lambda name: (bool(TIME_NAME.fullmatch(name)), table[name].nunique()))
        if ":" in table[day].iloc[0]:
            return [day]
        hours = [parts[key] for key in ("hour", "minute") if key in parts and "hour" in parts]
        return [day, *([name for name in clocks if TIME_NAME.fullmatch(name)][:1] or hours)]
    if "year" in parts and len(parts) > 1:
        unused = ("quarter", "week") if "month" in parts else ("quarter",) * ("week" in parts)
        return [parts[key] for key in JOINTS if key in parts and key not in unused]
    if named := [
        name for name in table if TIME_NAME.fullmatch(name) and _may_be_time(whole, name, args)
    ]:
        return [max(named, key=lambda name: table[name].nunique())]
    # Text with a year in it is a time that must be read or reported, as it may set the order.
    if years := [name for name in table if mostly(_WITH_YEAR.match, table[name].to_numpy())]:
        return years[:1]
    if table.columns.empty or whole.shape[1] == 1:
        return []
    name, steps = table.columns[0], pd.to_numeric(table.iloc[:, 0], errors="coerce")
    is_counter = name.lower() in ("index", "id", "#") and steps.is_unique and not steps.hasnans
    is_even = steps.diff().nunique() == 1 and (steps % 1 == 0).all()
    is_time = is_even and (name == "column 1" or steps.between(1800, 2200).all())
    return [name] if is_counter or is_time or args.date_format else []


def _may_be_time(table: pd.DataFrame, name: str, args: argparse.Namespace) -> bool:
    """After a column of values, a column such as month or time may be one more."""
    first = table.columns[0]
    is_key = name == first or args.id or ID_NAME.fullmatch(first) or GROUP_NAME.fullmatch(first)
    is_count = table[name].is_unique and table[name].str.isdecimal().all()
    return bool(is_key or is_count or not mostly(is_number, table[first].to_numpy()))


def _joined(parts: pd.DataFrame) -> pd.Series:
    (_, text), *others = parts.items()
    for name, cells in others:
        joint = JOINTS.get(name.lower(), " ")
        text = text + joint + (cells.str.lstrip("QqWw") if len(joint) > 1 else cells)
    if others and name.lower() in ("hour", "minute"):
        text = text.str.replace(r"( \d\d?)$", r"\1:00", regex=True)
        text = text.str.replace(r":(\d)$", r":0\1", regex=True)
    return text.rename(" ".join(parts.columns))


def _numbered(table: pd.DataFrame) -> np.ndarray:
    """Number the distinct rows in order of appearance."""
    if table.columns.empty:
        return np.zeros(len(table), int)
    return table.groupby(list(table.columns), sort=False).ngroup().to_numpy()


def _repeats(times: pd.Series, series: object, keep: object = "first") -> pd.Series:
    return pd.DataFrame({"series": series, "time": times}).duplicated(keep=keep)


def _id_columns(table: pd.DataFrame, times: pd.Series | None) -> list[str]:
    """The columns named as ids or, where most times are repeated, the fewest that part them."""
    names = [name for name in table if ID_NAME.fullmatch(name)]
    names = [name for name in names if 2 * table[name].nunique() <= len(table)]
    if times is None or _repeats(times, _numbered(table[names]), False).mean() < 0.5:
        return names
    others = [
        name
        for name, cells in table.drop(columns=names).items()
        if GROUP_NAME.fullmatch(name) or not mostly(is_number, cells.to_numpy())
        if 2 * cells.nunique() <= len(table) and not mostly(DATE_LIKE.fullmatch, cells.to_numpy())
    ]
    for name in others[::-1]:
        fewer = [each for each in others if each != name]
        # A few repeats are faults to report, not a reason for one more id.
        if _repeats(times, _numbered(table[names + fewer])).mean() < 0.1:
            others = fewer
    return names + others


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
    is_later = _repeats(times, series, "first" if times.iloc[0] < times.iloc[-1] else "last")
    return times.dt.tz_localize(zone, ambiguous=~is_later.to_numpy(), nonexistent="NaT")


def _zone_that_repeats(times: pd.Series, series: pd.Series) -> str | None:
    """A zone whose clocks went back at every repeated local time, if there are such times."""
    if times.dtype.kind != "M" or times.dt.tz or (twice := times[_repeats(times, series)]).empty:
        return None
    from sktime_snp._adapters.pandas.calendars.inference import ZONES

    for zone in ZONES:
        if twice.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna().all():
            note(f"line {twice.index[0]} repeats a time at which clocks go back, as in {zone}.")
            return zone
    return None
