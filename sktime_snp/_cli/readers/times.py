"""Columns of text read as times. pandas parses them, in the one format that fits every row."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from sktime_snp._cli.console import note
from sktime_snp._cli.readers.cells import MONTHS, WEEKDAYS, refuse
from sktime_snp._cli.readers.roles import DATE_WORD

OR_STEPS = "To count the rows as steps, pass --time with no name."
#: Tried beside pandas' guess, which knows no two-digit years and no weeks.
FORMATS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d/%b/%y", "%b/%d/%y", "%d%b%y"),
    *("%Y/%m", "%m/%Y", "%m/%y", "%Y/%b", "%b/%Y", "%b/%y", "%Y%b", "%b%Y", "%b%y"),
    *("%d/%b/%Y", "%b/%d/%Y", "%YM%m", "%Y/M%m", "%GW%V", "%G/W%V"),
)
#: These fit most dates with two-digit years, so they count only where they put rows closer.
RARE_FORMATS = ("%y/%m/%d", "%y/%b/%d", "%y/%m", "%y/%b", "%m/%d", "%d/%m", "%b/%d", "%d/%b")
#: Dates and formats are respelled alike, so that one format covers many ways to write it.
SPELLINGS = {
    rf"({WEEKDAYS})[a-z]*|%a|(?<=\d)(st|nd|rd|th)": "",
    rf"({MONTHS}|%b)[a-z]*": lambda name: name[1].lower(),
    r"Q([1-4])": lambda quarter: MONTHS.split("|")[3 * int(quarter[1]) - 3],
    r"[-\s,./年月日]+": "/",
    r"^/|/$": "",
}
_DAY_CLOCK_OFFSET = (
    r"(?is)^(.*?)(?:[ T,]+(?:at )?(\d\d?(?::\d\d[:.,\d]*|h|h \d+m|(?= ?[AP]M))(?: ?[AP]\.?M\.?)?)"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)


def read_times(cells: pd.Series, date_format: str | None) -> pd.Index:
    """Return dates, or else numbers."""
    name, codes, cells = cells.name.lower(), pd.factorize(cells)[0], cells.drop_duplicates()
    for unit, digits in (("week", r"\d\d?"), ("quarter", r"\d")):
        if unit in name and not date_format:  # 2024-3 is then no month
            pattern = rf"^((?:19|20)\d\d)\W?({digits})$"
            cells = cells.str.replace(pattern, rf"\1-{unit[0].upper()}\2", regex=True)
    if not date_format and len(cells) > 1 and all(map(_spans_two_years, cells)):
        note(f"{cells.iloc[0]!r} in {cells.name!r} is read as the year {cells.iloc[0][:4]}.")
        cells = cells.str[:4]
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    if date_format or numbers.isna().mean() > 0.5:
        return _dates(cells, date_format)[codes]
    refuse(cells, ~np.isfinite(numbers), f"is neither a date nor a number. {OR_STEPS}")
    if cells.str.fullmatch(r"(1[89]|20)\d{4}(\d\d)?|(19|20)\d{8}(\d\d){0,2}").all():
        return _dates(cells, "%Y%m%d%H%M%S"[: len(cells.iloc[0]) - 2])[codes]
    is_date = "date" in name or bool(DATE_WORD.search(name))
    if is_date and numbers.between(10_000, 80_000).all():  # a spreadsheet's day numbers
        return pd.to_datetime(numbers.to_numpy(), unit="D", origin="1899-12-30").round("s")[codes]
    refuse(
        cells,
        name.endswith(("date", "datum")) and numbers.between(1e5, 1e8),
        "needs --date-format.",
    )
    return pd.Index(numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers)[codes]


def _spans_two_years(cell: str) -> bool:
    years = re.fullmatch(r"(\d{4})[/-](?:19|20)?(\d\d)", cell)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _dates(cells: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    parts = cells.str.extract(_DAY_CLOCK_OFFSET).fillna("")
    days, clocks, offsets = parts[0], parts[1], parts[2].str.upper()
    if date_format and clocks.any():
        date_format = re.sub(r"(T|at )?%[HI].*", "", date_format)
    midnights = _days(cells, days, date_format)
    local = midnights + _since_midnight(clocks)
    refuse(cells, local.isna(), "has no valid time of day.")
    if not offsets.any():
        return local
    refuse(cells, offsets == "", "has no UTC offset, but other times have one.")
    latest = pd.Timestamp(f"2000-01-01 00:00 {offsets.iloc[local.argmax()]}").tz
    # Offsets change with the season: days are evenly spaced in local time, and hours in UTC.
    if clocks.nunique() == 1:
        return local.tz_localize(latest)
    return (local + _since_midnight("00:00" + offsets)).tz_localize("UTC").tz_convert(latest)


def _since_midnight(clocks: pd.Series) -> pd.TimedeltaIndex:
    codes, distinct = pd.factorize(clocks)
    # Meters end a day at 24:00, which pandas does not read.
    stamps = ("2000-01-01 " + distinct).str.replace(r"01 24[:0h m]+$", "02", regex=True)
    times = pd.to_datetime(stamps, format="mixed", errors="coerce", utc=True)
    return (times - pd.Timestamp("2000-01-01", tz="UTC"))[codes]


def _days(cells: pd.Series, days: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    codes, distinct = pd.factorize(days)
    texts = distinct.map(_respelled)
    forms = (
        [date_format]
        if date_format
        else [*_guesses(days.iloc[len(days) // 2]), *FORMATS, *RARE_FORMATS]
    )
    readings = {form: _parse(texts, _respelled(form)) for form in forms}
    best = min(readings, key=lambda form: readings[form].isna().sum())
    dates = readings[best]
    like = f" in the form {best}" if date_format or dates.notna().any() else ""
    refuse(cells, dates.isna()[codes], f"is not a date{like}. Pass --date-format. {OR_STEPS}")
    refuse(cells, not re.search("%[YyG]", best), f"has no year. {OR_STEPS}")
    for form, other in readings.items():
        if not other.hasnans and (
            form not in RARE_FORMATS or _travel(other) < 0.9 * _travel(dates)
        ):
            choices = " or ".join(f'"{each}"' for each in (best, form) if "%y" in each.lower())
            advice = f"{best} or {form}. Pass --date-format {choices}. {OR_STEPS}"
            refuse(cells, (other != dates)[codes], f"can be read in two ways, as {advice}")
    return dates[codes]


def _guesses(example: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the order that it found
        forms = [guess_datetime_format(example, dayfirst=each) for each in (False, True)]
    return [form for form in forms if form and not re.match(r"%Y\W*%d", form)]


def _respelled(text: str) -> str:
    for pattern, plain in SPELLINGS.items():
        text = re.sub(pattern, plain, text, flags=re.IGNORECASE)  # type: ignore[call-overload]
    return text


def _travel(dates: pd.DatetimeIndex) -> pd.Timedelta:
    return abs(dates.to_series().diff()).sum()


def _parse(texts: pd.Index, form: str) -> pd.DatetimeIndex:
    if "%V" in form and "%u" not in form:  # a week is its Monday
        texts, form = texts + " 1", form + " %u"
    if not re.search("%[YyG]", form):  # a leap year, so that every day exists
        texts, form = texts + " 2000", form + " %Y"
    dates = pd.to_datetime(texts, format=form, errors="coerce")
    if "%y" not in form or dates.hasnans:
        return dates
    # Two-digit years get the centuries that keep them together and out of the far future.
    years = np.unwrap(dates.year.to_numpy(float), period=100).astype(int)
    years -= 100 * (years.max() > pd.Timestamp.now().year + 10)
    return pd.DatetimeIndex([date.replace(year=y) for date, y in zip(dates, years, strict=True)])
