"""Which columns of a table hold the time and the series' names, where no option says."""

import argparse
import re

import numpy as np
import pandas as pd

from sktime_snp._cli.readers.cells import is_number, mostly
from sktime_snp._cli.readers.times import DATE_LIKE, TIME_NAME

ID_NAME = re.compile(r"(.*[ _])?id|series|run|recording|subject", re.IGNORECASE)
#: Columns of numbers with these names may tell series apart, where times are repeated.
GROUP_NAME = re.compile(r"store|shop|dept|item|sku|product|site|station|meter", re.IGNORECASE)
_WITH_YEAR = re.compile(r"(?=.*[^\W\d_eE])(.* |FY)?(19|20)\d\d($|[^\d.,])")
#: What joins each part of a time to the parts before it.
JOINTS = {"year": "", "quarter": "-Q", "month": "-", "week": "-W", "day": "-", "hour": " "}
JOINTS |= {"minute": ":"}


def time_columns(whole: pd.DataFrame, table: pd.DataFrame, args: argparse.Namespace) -> list[str]:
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


def joined(parts: pd.DataFrame) -> pd.Series:
    (_, text), *others = parts.items()
    for name, cells in others:
        joint = JOINTS.get(name.lower(), " ")
        text = text + joint + (cells.str.lstrip("QqWw") if len(joint) > 1 else cells)
    if others and name.lower() in ("hour", "minute"):
        text = text.str.replace(r"( \d\d?)$", r"\1:00", regex=True)
        text = text.str.replace(r":(\d)$", r":0\1", regex=True)
    return text.rename(" ".join(parts.columns))


def numbered(table: pd.DataFrame) -> np.ndarray:
    """Number the distinct rows in order of appearance."""
    if table.columns.empty:
        return np.zeros(len(table), int)
    return table.groupby(list(table.columns), sort=False).ngroup().to_numpy()


def repeats(times: pd.Series, series: object, keep: object = "first") -> pd.Series:
    return pd.DataFrame({"series": series, "time": times}).duplicated(keep=keep)


def id_columns(table: pd.DataFrame, times: pd.Series | None) -> list[str]:
    """The columns named as ids or, where most times are repeated, the fewest that part them."""
    names = [name for name in table if ID_NAME.fullmatch(name)]
    names = [name for name in names if 2 * table[name].nunique() <= len(table)]
    if times is None or repeats(times, numbered(table[names]), False).mean() < 0.5:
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
        if repeats(times, numbered(table[names + fewer])).mean() < 0.1:
            others = fewer
    return names + others
