"""Columns of text, as spreadsheets export them, read as numbers or as times.

A column is a Series of strings whose index holds the line numbers.
"""

import re
import unicodedata
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

MISSING = frozenset(
    ["", "-", "--", "\u2013", "\u2014", "?", ".", "na", "n/a", "nan", "null", "none"]
)
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group} ']\d{{2,3}})*[{group} ']\d{{3}}|(?=[{decimal}]\d))"
        rf"([{decimal}]\d*)?(e[+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_QUARTER = re.compile(r"(\d{4})[ -]?Q([1-4])|Q([1-4])[ -]?(\d{4})", re.IGNORECASE)
_OFFSET = re.compile(r"(\d:\d\d(\.\d+)?) ?(Z|[+-]\d\d(:?\d\d)?)$")
_EXTRA_FORMATS = (
    *(f"{a}{mark}{b}{mark}%y" for a, b in (("%d", "%m"), ("%m", "%d")) for mark in "/.-"),
    *("%d-%b-%y", "%b-%y", "%b %y", "%b-%Y", "%b %Y", "%B %Y", "%m/%Y", "%Y/%m", "%YM%m"),
)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or (cell.startswith("#") and cell.endswith(("!", "N/A", "?")))


def _bare(cell: str) -> str:
    """A cell without its currency or percent sign, and with a plain minus."""
    kept = "".join(c for c in cell if unicodedata.category(c) != "Sc" and c != "%")
    kept = kept.replace("\u2212", "-").replace("\u2019", "'").strip().lstrip("'").lower()
    kept = re.sub(r"^\( *(.*?) *\)$|^([^-]*)-$", r"-\1\2", kept)
    return re.sub(r"^([+-]) +", r"\1", kept)


def decimal_marks(cell: str) -> set[str]:
    """The decimal marks under which the cell is a number; none if it is not one."""
    bare = _bare(cell)
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(bare)}


def _value(cell: str, decimal: str) -> float:
    if is_missing(cell):
        return np.nan
    return float(re.sub(rf"[^\de+\-{decimal}]", "", _bare(cell)).replace(decimal, "."))


def read_numbers(table: pd.DataFrame, decimal: str | None, delimiter: str) -> pd.DataFrame:
    """Read every column with the one decimal mark that fits the whole table."""
    marks = {decimal} if decimal else {".", ","}
    two_readings = None
    for name, column in table.items():
        for line, cell in column.drop_duplicates().items():
            if is_missing(cell):
                continue
            fitting = decimal_marks(cell) & marks
            if not fitting:
                written = f" with the decimal mark {min(marks)!r}" if decimal_marks(cell) else ""
                raise ValueError(f"line {line}: {cell!r} in {name!r} is not a number{written}.")
            marks = fitting
            # Where commas separate cells, a bare point is a decimal point.
            if "," in cell or ("." in cell and delimiter != ","):
                two_readings = two_readings or (line, cell)
    if len(marks) == 2 and two_readings:
        line, cell = two_readings
        raise ValueError(
            f"line {line}: {cell!r} may have a decimal mark or a thousands separator. "
            "Pass --decimal . or --decimal ,"
        )
    return table.map(_value, decimal=max(marks))


def date_formats(cell: str) -> list[str]:
    """The formats under which the cell is a date. A plain number is not one."""
    if decimal_marks(cell) or not any(c.isdigit() for c in cell):
        return []
    if _QUARTER.fullmatch(cell):
        return ["quarter"]
    if re.match(r"\d{4}-\d\d?($|-\d)", cell):
        return ["ISO8601"]
    day_first = (False,) if re.match(r"\d{4}", cell) else (False, True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas remarks on the order that it found
        guesses = [guess_datetime_format(cell, dayfirst=each) for each in day_first]
    _, _, clock = cell.partition(" ")
    clock_format = (
        " " + ":".join(["%H", "%M", "%S"][: clock.count(":") + 1]) if ":" in clock else ""
    )
    formats = dict.fromkeys([*filter(None, guesses), *(f + clock_format for f in _EXTRA_FORMATS)])
    return [f for f in formats if pd.notna(pd.to_datetime(cell, format=f, errors="coerce"))]


def read_dates(column: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    """Read a column in the one format that fits all of it."""
    readings = {}
    # A month such as "May" fits both the short and the long form, so both are tried.
    example = column.iloc[0] if date_formats(column.iloc[0]) else column.iloc[-1]
    found = [date_format] if date_format else date_formats(example)
    for each in dict.fromkeys([*found, *_long_and_short(found)]):
        readings[each] = _dates(column, each)
    fitting = {each: dates for each, dates in readings.items() if not dates.hasnans}
    if not fitting:
        best = min(readings.values(), key=lambda dates: dates.isna().sum())
        line = column.index[best.isna().argmax()]
        raise ValueError(
            f"line {line}: {column[line]!r} is not a date like the others, such as "
            f"{example!r}. Correct it, or pass --date-format."
        )
    (first_format, first), *others = fitting.items()
    for other_format, other in others:
        if (first != other).any():
            line = column.index[(first != other).argmax()]
            raise ValueError(
                f"line {line}: the date {column[line]!r} can be read in two ways. "
                f"Pass --date-format '{first_format}' or '{other_format}'."
            )
    return first


def _long_and_short(formats: list[str]) -> list[str]:
    return [each.replace(*names) for each in formats for names in (("%B", "%b"), ("%b", "%B"))]


def _dates(column: pd.Series, date_format: str) -> pd.DatetimeIndex:
    if date_format == "quarter":
        column, date_format = column.str.replace(_QUARTER, _first_month, regex=True), "%Y-%m"
    has_offset = bool(_OFFSET.search(column.iloc[0]))
    dates = pd.DatetimeIndex(
        pd.to_datetime(column, format=date_format, errors="coerce", utc=has_offset)
    )
    if has_offset:
        # Offsets change with the season: days are evenly spaced in local time, and hours in UTC.
        bare = column.str.replace(_OFFSET, r"\1", regex=True)
        local = _dates(bare, date_format.removesuffix("%z").strip())
        return local if (local - local.normalize()).nunique() == 1 else dates
    if "%y" in date_format and not dates.hasnans:
        return _in_one_run(dates)
    return dates


def _first_month(quarter: re.Match[str]) -> str:
    return f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}"


def _in_one_run(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Give two-digit years the centuries that keep them together and out of the far future."""
    years = np.unwrap(dates.year.to_numpy(float), period=100).astype(int)
    years -= 100 * (years.max() > pd.Timestamp.now().year + 10)
    return pd.DatetimeIndex([date.replace(year=y) for date, y in zip(dates, years, strict=True)])
