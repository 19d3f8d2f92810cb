"""Which columns of a table hold the time and the series' names, where no option says."""

import re

import pandas as pd

from sktime_snp._cli.readers.cells import NUMBER, TIME, mostly

TIME_NAME = re.compile(
    r"(?i)(fiscal|financial|calendar|year|iso)?[ _]?(t|ds|date|(date[ _]?)?time(stamp)?"
    r"|year|quarter|month|week|day|hour|period|step)[ _]?(no\.?|number|index|idx|\(.*\))?"
)
ID_NAME = re.compile(r"(?i)(.*[ _])?id|series|run|recording|subject")
#: Columns of numbers with these names may tell series apart, where times are repeated.
GROUP_NAME = re.compile(r"(?i)store|shop|dept|item|sku|product|site|station|meter")
#: Letters that keep a bare number from being taken for another part of the time.
UNITS = {"period": "p", "hour": "h", "minute": "m"}
_WITH_YEAR = re.compile(r"FY ?\d+|(?=.*[^\W\d_eE])(.* )?(19|20)\d\d([^\d.,].*)?")


def time_columns(table: pd.DataFrame, first: pd.Series) -> list[str]:
    """A date and its time of day; a year and its parts; or one column that looks like a time."""
    named = [name for name in table if TIME_NAME.fullmatch(name)]
    named = [name for name in named if table[name].head(100).str.contains(r"\d").any()]
    parts = {re.sub(r"^(fiscal|calendar).?", "", name.lower()): name for name in table}
    dated = [name for name in table if mostly(TIME, table[name]) or name.lower() == "date"]
    clocks = [name for name in dated if re.match(r"\d\d?:\d\d[^/.-]*$", table[name].iloc[0])]
    hours = [parts[key] for key in ("hour", "minute") if key in parts and "hour" in parts]
    clock = sorted(clocks, key=lambda name: name not in named)[:1] or hours
    if days := [name for name in dated if name not in clocks]:
        day = max(days, key=lambda name: (name in named, table[name].nunique()))
        clock = hours if table[day].is_unique else clock
        return [day] if ":" in table[day].iloc[0] else [day, *clock]
    within = [key for key in ("month", "week", "quarter", "period") if key in parts][:1]
    if "year" in parts and (within or "day" in parts):
        return [parts[key] for key in ("year", *within, "day") if key in parts] + clock
    if mostly(NUMBER, first) and not any(n.fullmatch(first.name) for n in (ID_NAME, GROUP_NAME)):
        # After a first column of values, a column such as month may be one more.
        named = [name for name in named if name == first.name or table[name].is_unique]
    # Text with a year in it must be read or reported, as it may set the order.
    found = named or [name for name in table if mostly(_WITH_YEAR, table[name])]
    found = found or [name for name in table.columns[:1] if _counts_rows(table[name])]
    return sorted(found, key=lambda name: -table[name].nunique())[:1]


def _counts_rows(cells: pd.Series) -> bool:
    steps = pd.to_numeric(cells, errors="coerce")
    if cells.name.lower() in ("index", "id", "#"):
        return steps.is_unique and not steps.hasnans
    is_even = steps.drop_duplicates().sort_values().diff().nunique() == 1 and not (steps % 1).any()
    return is_even and (cells.name == "column 1" or steps.between(1800, 2200).all())


def joined(parts: pd.DataFrame) -> pd.Series:
    (_, text), *others = parts.items()
    for name, cells in others:
        text = text + " " + cells.mask(cells.str.isdecimal(), cells + UNITS.get(name.lower(), ""))
    return text.rename(" ".join(parts.columns))


def repeats(times: pd.Series, ids: pd.DataFrame, keep: str = "first") -> pd.Series:
    return pd.concat([ids, times], axis=1, ignore_index=True).duplicated(keep=keep)


def id_columns(table: pd.DataFrame, times: pd.Series | None) -> list[str]:
    """The columns named as ids and, where many times are repeated, the fewest that part them."""
    names = [
        name
        for name, cells in table.items()
        if ID_NAME.fullmatch(name) or GROUP_NAME.fullmatch(name) or not mostly(NUMBER, cells)
        if 2 * cells.nunique() <= len(table) and not mostly(TIME, cells)
    ]
    for name in [name for name in reversed(names) if not ID_NAME.fullmatch(name)]:
        fewer = [each for each in names if each != name]
        # A few repeats are faults to report, not a reason for one more id.
        if times is None or repeats(times, table[fewer]).mean() < 0.3:
            names = fewer
    return names
