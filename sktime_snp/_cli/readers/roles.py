"""Which columns of a table hold the time and the series' names, where no option says."""

import re

import numpy as np
import pandas as pd

from sktime_snp._cli.readers.cells import NUMBER, TIME, mostly

TIME_NAME = re.compile(
    r"(?i)(fiscal|financial|calendar|year|iso|elapsed|unix)?[ _]?(t(?!\W+[CFK]\b)|ts|ds|date|datum"
    r"|(date[ _]?)?time(stamp)?|elapsed|year|quarter|month|week|day|hour|period|step)"
    r"[ _]?(no\.?|number|index|idx?|key|[(\[].*[)\]]|(?<=[ _])([mun]?s|sec(ond)?s?))?"
)
#: As in OrderDate, but not in update or sales_to_date.
DATE_WORD = re.compile(r"(?i)(?<!up|to)(?<!to[ _-])(?<!candi)(date|datum|fecha)(?![a-z])")
#: Names of series and recordings; names of things that may be either series or values; other codes.
ID_NAME = re.compile(r"(?i)(unique[ _])?id|(series|run|recording|subject)([ _]?id)?")
GROUP_NAME = re.compile(r"(?i)(store|shop|dept|item|sku|product|site|station|meter)([ _]?id)?")
CODE_NAME = re.compile(r"(?i).*[ _]id|unnamed: \d+")
ROW_NAME = re.compile(r"(?i)id|idx|#|row|no\.?|sample|frame|sec(ond)?s?|ms|time[ _](min|h)")
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?"
#: Letters that keep a bare number from being taken for another part of the time.
UNITS = {"period": "p", "hour": "h", "minute": "m"}
_WITH_YEAR = re.compile(r"FY ?\d+|(?=.*[^\W\d_eE])(.* )?(19|20)\d\d([^\d.,].*)?")


def time_columns(table: pd.DataFrame, first: pd.Series) -> list[str]:
    """A date and its time of day; a year and its parts; or one column that looks like a time."""
    named = [name for name in table if _is_named_as_time(table[name])]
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
    if mostly(NUMBER, first) and first.name != "column 1" and not _is_key(first.name):
        # After a first column of values, a column such as month may be one more.
        ids = table[[name for name in table if ID_NAME.fullmatch(name)]]
        named = [n for n in named if n == first.name or not repeats(table[n], ids).any()]
    # Text with a year in it must be read or reported, as it may set the order.
    found = named or [name for name in table if mostly(_WITH_YEAR, table[name])]
    found = found or [name for name in table if _holds_day_numbers(table[name])]
    found = found or [name for name in table.columns[:1] if _counts_rows(table[name])]
    return sorted(found, key=lambda name: -table[name].nunique())[:1]


def is_even(steps: pd.Series) -> bool:
    """Whether most of these differences are one and the same, as they are in spite of gaps."""
    return bool(steps[steps != 0].round(6).value_counts(normalize=True).max() >= 0.6)


def _numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells.str.replace(",", "."), errors="coerce")


def _is_key(name: str) -> bool:
    return any(kind.fullmatch(name) for kind in (ID_NAME, GROUP_NAME, CODE_NAME))


def _is_named_as_time(cells: pd.Series) -> bool:
    if re.match(r"Ts?\b", cells.name) and mostly(NUMBER, cells):  # more often a temperature
        numbers = _numbers(cells)
        if not is_even((numbers.sort_values() if numbers.is_unique else numbers).diff()):
            return False
    return bool(TIME_NAME.fullmatch(cells.name))


def _holds_day_numbers(cells: pd.Series) -> bool:
    if DATE_WORD.search(cells.name):
        return _numbers(cells.head(1000)).median() >= 10_000
    is_compact = all(re.fullmatch(_COMPACT_DATE, cell) for cell in cells)
    return is_compact and cells.nunique() > 2 and not _is_key(cells.name)


def is_bookkeeping(cells: pd.Series, series: pd.Series, *, is_index: bool, ramps: bool) -> bool:
    """Whether a column holds codes, row numbers or a clock. With `ramps`, under any name."""
    if is_index or CODE_NAME.fullmatch(cells.name):
        return not (_numbers(cells) % 1).any()
    is_named = ROW_NAME.fullmatch(cells.name) or _is_named_as_time(cells)
    if not (is_named or ramps or cells.name.lower() == "index"):
        return False
    steps = _numbers(cells).groupby(series).diff().dropna().round(6)
    steps = steps[steps != 0] if is_named else steps  # a coarse clock repeats itself
    if len(steps) < 2 or not (steps.gt(0).all() or steps.lt(0).all()):
        return False
    return bool(is_named or (steps.nunique() == 1 if ramps else steps.abs().eq(1).all()))


def _counts_rows(cells: pd.Series) -> bool:
    steps = pd.to_numeric(cells, errors="coerce")
    if cells.name.lower() in ("index", "id", "#"):
        return steps.is_unique and not steps.hasnans
    is_grid = steps.drop_duplicates().sort_values().diff().nunique() == 1 and not (steps % 1).any()
    return is_grid and (cells.name == "column 1" or steps.between(1800, 2200).all())


def joined(parts: pd.DataFrame) -> pd.Series:
    (_, text), *others = parts.items()
    for name, cells in others:
        text = text + " " + cells.mask(cells.str.isdecimal(), cells + UNITS.get(name.lower(), ""))
    return text.rename(" ".join(parts.columns))


def repeats(times: pd.Series, ids: pd.DataFrame, keep: str = "first") -> pd.Series:
    return pd.concat([ids, times], axis=1, ignore_index=True).duplicated(keep=keep)


def id_columns(table: pd.DataFrame, times: pd.Series | None) -> list[str]:
    """The fewest columns that part repeated times, and those whose name and layout show an id."""
    found = [
        name
        for name, cells in table.items()
        if _is_key(name) or not mostly(NUMBER, cells)
        if 2 * cells.nunique() <= len(table) and not mostly(TIME, cells)
        if not re.fullmatch(r"(?i)(label|class)[ _]id|unnamed: \d+", name)
    ]
    kinds = (ID_NAME, GROUP_NAME, CODE_NAME)
    names = ranked = sorted(found, key=lambda name: [not kind.fullmatch(name) for kind in kinds])
    for name in reversed(ranked):
        fewer = [each for each in names if each != name]
        # A few repeats are faults to report, not a reason for one more id.
        if times is None or repeats(times, table[fewer]).mean() < 0.3:
            names = fewer
    for name in ranked * 2:  # a store may take turns only within an item
        if name not in names and _is_key(name) and _is_id(table[name], table[names], times):
            names = [*names, name]
    return [name for name in found if name in names]


def _is_id(cells: pd.Series, ids: pd.DataFrame, times: pd.Series | None) -> bool:
    """Whether a column that no repeated time calls for still names series."""
    name, is_text = cells.name, not mostly(NUMBER, cells)
    is_id, is_code = ID_NAME.fullmatch(name), CODE_NAME.fullmatch(name)
    if not is_text and (_numbers(cells.drop_duplicates()) % 1).any():
        return False  # a measurement, such as the current Id
    if TIME_NAME.fullmatch(name) or (not is_id and cells.eq("").any()):
        return False
    old, new = (numbered(keys).to_numpy() for keys in (ids, ids.assign(**{name: cells})))
    if new.max() == old.max():  # it splits nothing
        return bool(is_id or is_code)
    orders = [old] if times is None else [old, pd.factorize(times, sort=True)[0]]
    is_tidy = any(
        np.count_nonzero(np.diff(new[np.lexsort((by, old))])) == new.max() for by in orders
    )
    is_tidy |= times is None and np.array_equal(new, np.arange(len(new)) % (new.max() + 1))
    if is_id and (is_tidy or is_text):
        return True
    if GROUP_NAME.fullmatch(name):
        if (is_text or is_code or times is None) and (is_tidy or (is_text and times is None)):
            return True
        if not (is_text or is_code or is_tidy):
            return False  # such as the sales of the store, beside those of the web
    others = " ".join(["--id", *ids]) if ids.shape[1] else "--id with no name"
    raise ValueError(
        f"{name!r} may name separate series, or change within one. "
        f"Pass --id {' '.join([*ids, name])} to split the rows by it, or else {others}."
    )


def numbered(ids: pd.DataFrame) -> pd.Series:
    """Each row's series, counted from 0 in the order of the file."""
    return ids.groupby(list(ids) or np.zeros(len(ids)), sort=False).ngroup()
