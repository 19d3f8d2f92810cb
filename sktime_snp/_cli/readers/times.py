"""Columns of text read as times. pandas parses them; this module chooses the format."""

import re

import numpy as np
import pandas as pd

from sktime_snp._cli.readers.cells import refuse

TIME_NAME = re.compile(
    r"(fiscal|financial|calendar)?[ _]?(t|ds|date|(date[ _]?)?time(stamp)?|year|quarter|month|week"
    r"|day|hour|period|step)[ _]?(no\.?|number|index|idx|\(.*\))?",
    re.IGNORECASE,
)
_MONTH, _WEEKDAY = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", "mon|tue|wed|thu|fri|sat|sun"
_ENDING = "r?uary|ch|il|t?ember|e|y|ust|t|ober|(?:s|nes|rs|ur)?day"
_WORD = rf"({_MONTH}|{_WEEKDAY})(?:{_ENDING})?"
DATE_LIKE = re.compile(
    rf"(?=.*\d)(?![\d,' ]*(\.\d*)?$)({_WORD}|\d|Q(?=\d\D))"
    rf"({_WORD}|UTC|GMT|[\d ,./:+TZQWMAP年月日-])+",
    re.IGNORECASE,
)
_DAY_CLOCK_OFFSET = re.compile(
    r"^(.*?)(?:(?:^|[ T,]+)(\d\d?(?::\d\d[:.\d]*(?: ?[AP]M)?| ?[AP]M))"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$",
    re.IGNORECASE | re.DOTALL,
)
#: The orders of a date's fields, as strptime names them.
USUAL_ORDERS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "Ym", "mY", "my")
RARE_ORDERS = ("ymd", "ym", "md", "dm")
#: Spreadsheets' day numbers from 1927 to 2118.
SERIAL_DAYS = 10_000, 80_000


def read_times(cells: pd.Series, date_format: str | None) -> pd.Index:
    """Return dates, or else numbers."""
    codes, distinct = pd.factorize(cells.to_numpy())
    lines = cells.index[np.unique(codes, return_index=True)[1]]
    cells = pd.Series(distinct, lines, object, cells.name)
    if date_format or DATE_LIKE.fullmatch(distinct[len(distinct) // 2]):
        return _dates(cells, date_format)[codes]
    numbers = pd.Index(pd.to_numeric(cells.str.replace(",", "."), errors="coerce"))
    advice = "Pass --date-format, or --time with no name to count the rows as steps."
    refuse(cells, ~np.isfinite(numbers), f"is neither a date nor a number. {advice}")
    name, width = str(cells.name).lower(), len(distinct[0])
    if width in (6, 8, 10, 12, 14) and cells.str.fullmatch(r"(1[89]|20)\d+").all():
        weeks = width == 6 and "week" in name
        dates = _days(cells, "%G%V" if weeks else "%Y%m%d%H%M%S"[: width - 2])
        if not dates.hasnans:
            return dates[codes]
    if "date" in name and SERIAL_DAYS[0] <= numbers.min() <= numbers.max() < SERIAL_DAYS[1]:
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30").round("s")[codes]
    return (numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers)[codes]


def _dates(cells: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    parts = [_DAY_CLOCK_OFFSET.findall(cell)[0] for cell in cells.to_numpy()]
    days, clocks, offsets = np.array(parts, object).T
    if date_format and re.search("%[HI]", date_format):
        days = np.frompyfunc(lambda cell, end: cell.removesuffix(end).strip(), 2, 1)(
            cells.to_numpy(), offsets
        )
        clocks[:], date_format = "", date_format.removesuffix("%z").removesuffix("Z").strip()
    codes, distinct = pd.factorize(clocks)
    # Meters end a day at 24:00, which pandas does not read.
    stamps = [re.sub(r"^01 24(:00)+$", "02", f"01 {clock}") for clock in distinct]
    clock = pd.to_datetime([f"2000-01-{each}" for each in stamps], format="mixed", errors="coerce")
    refuse(cells, clock.isna()[codes], "has no valid time of day.")
    local = _only_reading(cells, days, date_format) + (clock - pd.Timestamp("2000-01-01"))[codes]
    if not any(offsets):
        return local
    refuse(cells, offsets == "", "has no UTC offset, but other times have one.")
    zones = {each: pd.Timestamp(f"2000-01-01 00:00 {each.upper()}").tz for each in set(offsets)}
    latest = zones[offsets[local.argmax()]]
    # Offsets change with the season: days are evenly spaced in local time, and hours in UTC.
    if (local - local.normalize()).nunique() == 1:
        return local.tz_localize(latest)
    shifts = pd.Index(offsets).map({key: zone.utcoffset(None) for key, zone in zones.items()})
    return (local - shifts).tz_localize("UTC").tz_convert(latest)


def _only_reading(cells: pd.Series, texts: np.ndarray, date_format: str | None) -> pd.DatetimeIndex:
    """Read the days in the one format that fits them all."""
    codes, distinct = pd.factorize(texts)
    days = pd.Series(distinct, dtype=object).str.replace(
        _WORD, r"\1", regex=True, flags=re.IGNORECASE
    )
    example = days.iloc[len(days) // 2]
    usual = [date_format] if date_format else _formats(example, USUAL_ORDERS)
    readings = {each: _days(days, each) for each in usual or ["ISO8601"]}
    # Jan-01, Jan-02 are more likely days than years, and Jan-21, Feb-21 are not.
    step = min(map(_median_step, readings.values()))
    for each in [] if date_format else _formats(example, RARE_ORDERS):
        if 2 * _median_step(reading := _days(days, each)) < step:
            readings[each] = reading
    best = min(readings, key=lambda each: readings[each].isna().sum())
    dates, rows = readings[best], "pass --time with no name to count the rows as steps."
    like = f" in the form {best}" * dates.notna().any().item()
    refuse(cells, dates.isna()[codes], f"is not a date{like}. Pass --date-format, or {rows}")
    for each, other in readings.items():
        advice = f'Pass --date-format "{best}" or "{each}".'
        refuse(cells, (other != dates)[codes] & ~other.isna().any(), f"has two readings. {advice}")
    refuse(cells, not re.search("%[YyG]|ISO", best), f"has no year. Add it, or {rows}")
    return dates[codes]


def _median_step(dates: pd.DatetimeIndex) -> float:
    steps = np.abs(np.diff(dates.to_numpy("M8[D]").astype(float)))
    return np.inf if dates.hasnans else float(np.median(steps)) if len(steps) else 0.0


def _formats(example: str, orders: tuple[str, ...]) -> list[str]:
    """The example with its fields replaced by directives, in each order that has as many."""
    if re.match(r"\d{8}", example):
        return ["ISO8601"]
    example = re.sub(_WEEKDAY, "%a", example, flags=re.IGNORECASE)
    if re.search(r"[QW]\d", example, re.IGNORECASE):
        quarter = re.sub(r"\d{4}", "%Y", re.sub(r"(?i)Q\d", "Q%q", example))
        return [re.sub(r"(?i)%Y(.?W)\d\d?", r"%G\1%V", quarter)]
    field = re.compile(rf"\d+|{_MONTH}", re.IGNORECASE)
    template, n_fields = field.subn("%s", example.replace("%", "%%"))
    month = "%b" if re.search(_MONTH, example, re.IGNORECASE) else "%m"
    fitting = [order for order in orders if len(order) == n_fields]
    return [template % tuple(month if c == "m" else f"%{c}" for c in order) for order in fitting]


def _days(cells: pd.Series, form: str) -> pd.DatetimeIndex:
    """Parse with strptime's directives, and also quarters, and weeks or days that lack a field."""
    form = form.replace("%B", "%b").replace("%A", "%a")
    if "%q" in form:
        cells = cells.str.replace(r"(?i)Q(\d)", lambda q: f"Q{3 * int(q[1]) - 2:02}", regex=True)
        form = form.replace("%q", "%m")
    if "%V" in form and "%u" not in form:
        cells, form = cells + " 1", form + " %u"
    if not re.search("%[YyG]|ISO", form):
        cells, form = cells + " 2000", form + " %Y"
    dates = pd.DatetimeIndex(pd.to_datetime(cells, format=form, errors="coerce"))
    if "%y" not in form or dates.hasnans:
        return dates
    # Two-digit years get the centuries that keep them together and out of the far future.
    years = np.unwrap(dates.year.to_numpy(float), period=100).astype(int)
    years -= 100 * (years.max() > pd.Timestamp.now().year + 10)
    return pd.DatetimeIndex([date.replace(year=y) for date, y in zip(dates, years, strict=True)])
