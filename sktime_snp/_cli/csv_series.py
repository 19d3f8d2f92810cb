"""A CSV file, as spreadsheets export it, read as series on a regular grid of times."""

import csv
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_snp._cli.cells import date_formats, decimal_marks, is_missing, read_dates, read_numbers

DELIMITERS = "\t;|,"
LINES_SAMPLED = 200
#: Spreadsheets' day numbers from 1927 to 2118.
SERIAL_DAYS = range(10_000, 80_000)
TIME_NAMES = re.compile(
    r"(|t|time|timestamp|date|datetime|ds|year|quarter|month|week|day|hour|period|step|index|id|#)",
    re.IGNORECASE,
)
SUMMARY = re.compile(r"(grand |sub)?total|sum\b|average|mean\b", re.IGNORECASE)


def read_series(
    path: Path,
    columns: list[str] | None = None,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    date_format: str | None = None,
) -> pd.DataFrame:
    """Return the file's numeric columns, sorted by its column of times if it has one."""
    try:
        text = path.read_text(encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{path} is not {encoding} text ({error}). Pass --encoding.") from None
    try:
        delimiter = _delimiter(text)
        table = _table(_rows(text, delimiter))
        return _series(table, columns, decimal, date_format, delimiter)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _rows(text: str, delimiter: str) -> dict[int, list[str]]:
    """The cells of each line that has any, by line number, without empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = {}
    for row in reader:
        cells = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in row]
        cells = [re.sub(r'^="(.*)"$', r"\1", cell.strip("\ufeff\u200b\x1a")) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[reader.line_num] = cells
    return rows


def _is_value(cell: str) -> bool:
    return bool(decimal_marks(cell) or date_formats(cell))


def _delimiter(text: str) -> str:
    """The first delimiter that splits most of the lines that hold digits."""
    sample = "".join(text.splitlines(keepends=True)[:LINES_SAMPLED])
    for delimiter in DELIMITERS:
        rows = [r for r in _rows(sample, delimiter).values() if re.search(r"\d", "".join(r))]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            return delimiter
    return next((each for each in DELIMITERS[:-1] if each in sample), ",")


def _table(rows: dict[int, list[str]]) -> pd.DataFrame:
    """The block of data under its header, without titles above or notes and totals below."""
    lines = list(rows)
    usual = Counter(map(len, rows.values())).most_common(1)[0][0] if rows else 0
    start = next((i for i, line in enumerate(lines) if _is_data(rows[line], usual)), None)
    if start is None:
        raise ValueError("found no rows of numbers.")
    stop = next(i for i in range(len(lines), 0, -1) if _is_data(rows[lines[i - 1]], usual))
    if start > 1 and any(map(_is_value, rows[lines[start - 1]])):
        above = rows[lines[start - 2]]
        if len(above) >= usual and TIME_NAMES.fullmatch(above[0]):
            start -= 1  # the first row of data has a faulty time, which must be reported
    header = _header([rows[line] for line in lines[:start]], usual)
    first, *later = (rows[line] for line in lines[start:stop])
    if later and not _is_value(first[0]) and _is_value(later[0][0]) and usual > 1:
        is_dated = bool(header) and TIME_NAMES.fullmatch(header[0])
        if not is_dated:  # then this is a header whose names are numbers
            header, start = first, start + 1
    if start and not header:
        raise ValueError(
            f"line {lines[start - 1]} has too few cells to be the header of {usual} columns. "
            "Name every column, and quote numbers that hold a comma."
        )
    body = [line for line in lines[start:stop] if rows[line] != header]
    width = max(len(header), usual) if header else max(len(rows[line]) for line in body)
    for line in body:
        if len(rows[line]) > width:
            raise ValueError(f"line {line} has {len(rows[line])} cells, but the table has {width}.")
    header = header + [""] * (width - len(header))
    names = [name or f"column {i + 1}" for i, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"the header has the name {repeated[0]!r} more than once.")
    table = pd.DataFrame([rows[n] + [""] * (width - len(rows[n])) for n in body], body, names)
    return table.loc[:, table.ne("").any()]


def _is_data(row: list[str], usual_width: int) -> bool:
    cells = [cell for cell in row if not is_missing(cell)]
    if not cells:
        return usual_width == 1
    if SUMMARY.match(cells[0]):
        return False
    n_values = sum(map(_is_value, cells))
    is_full = len(row) >= usual_width
    return n_values == len(cells) or (is_full and (n_values > 1 or _is_value(cells[0])))


def _header(above: list[list[str]], usual_width: int) -> list[str]:
    """The nearest full row above the data, or the one over it if that row gives units."""
    full = [row for row in above if len(row) >= usual_width]
    has_units = len(full) > 1 and any(is_missing(cell) or cell[0] in "([" for cell in full[-1])
    return full[-1 - has_units] if full else []


def _series(
    table: pd.DataFrame,
    columns: list[str] | None,
    decimal: str | None,
    date_format: str | None,
    delimiter: str,
) -> pd.DataFrame:
    time_name, times = _times(table, date_format)
    values = table.drop(columns=[time_name] if time_name else [])
    for name in columns or []:
        if name not in values:
            raise ValueError(f"there is no column {name!r} among {list(values.columns)}.")
    # A column with hardly any numbers holds labels or remarks.
    numeric = [name for name, cells in values.items() if _is_numeric(cells)]
    if not (columns or numeric):
        raise ValueError("found no column of numbers.")
    series = read_numbers(values[list(dict.fromkeys(columns or numeric))], decimal, delimiter)
    if times.has_duplicates:
        line = table.index[times.duplicated().argmax()]
        raise ValueError(
            f"line {line}: the time {table.loc[line, time_name]!r} is repeated. "
            "Give one row for each time, and one column for each series."
        )
    return series.set_axis(times).sort_index()


def _is_numeric(cells: pd.Series) -> bool:
    sample = cells[~cells.map(is_missing)].iloc[:LINES_SAMPLED]
    return 2 * sum(bool(decimal_marks(cell)) for cell in sample) > len(sample)


def _times(table: pd.DataFrame, date_format: str | None) -> tuple[str | None, pd.Index]:
    """The name of the column of times, and those times: dates, or whole numbers."""
    for name, cells in table.items():
        if any(map(date_formats, cells.iloc[[0, -1]])):
            return name, read_dates(cells, date_format).rename(name)
    name, cells = next(iter(table.items()))
    if date_format and table.shape[1] > 1:
        return name, read_dates(cells, date_format).rename(name)
    if table.shape[1] > 1 and (TIME_NAMES.fullmatch(name) or name.startswith("column ")):
        whole = cells.str.fullmatch(r"-?\d{1,15}(\.0+)?")
        if whole.all():
            numbers = pd.Index(cells.astype(float).astype(np.int64), name=name)
            for pattern, length in (("%Y%m%d", 8), ("%Y%m", 6)):
                dates = _dates_or_none(cells, pattern, length)
                if dates is not None:
                    return name, dates.rename(name)
            if "date" in name.lower() and numbers.is_unique and numbers.isin(SERIAL_DAYS).all():
                return name, pd.to_datetime(numbers, unit="D", origin="1899-12-30")
            if numbers.is_unique and (TIME_NAMES.fullmatch(name) or np.ptp(np.diff(numbers)) == 0):
                return name, numbers
        if TIME_NAMES.fullmatch(name):
            line = cells.duplicated().idxmax() if whole.all() else whole.idxmin()
            raise ValueError(
                f"line {line}: {cells[line]!r} in {name!r} is neither a date nor a distinct whole "
                "number. Correct it, or pass --date-format."
            )
    skipped = np.flatnonzero(np.diff(table.index) > 1)
    if len(skipped):
        raise ValueError(
            f"line {table.index[skipped[0]] + 1} is empty, and without a column of times it may or "
            "may not be a missing value. Write NA there, or remove it."
        )
    return None, pd.RangeIndex(1, len(table) + 1, name="step")


def _dates_or_none(cells: pd.Series, pattern: str, length: int) -> pd.DatetimeIndex | None:
    if not cells.str.fullmatch(rf"(1[89]|20)\d{{{length - 2}}}").all():
        return None
    dates = pd.DatetimeIndex(pd.to_datetime(cells, format=pattern, errors="coerce"))
    return None if dates.hasnans else dates
