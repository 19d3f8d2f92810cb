"""Cells of text, as spreadsheets export them, read as numbers."""

import math
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MISSING = re.compile(r"|--?|[\u2013\u2014?.]|n/?a|nan|null|none|#N/A|#.*[!?]", re.IGNORECASE)
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group} ']\d{{2,3}})*[{group} ']\d{{3}}|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def number(cell: str, mark: str) -> float:
    """The cell's value with this decimal mark, or NaN if it is no finite number."""
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return value if math.isfinite(value := float(cell.replace(mark, "."))) else math.nan
        except ValueError:
            pass
    bare = "".join(
        c for c in unicodedata.normalize("NFKC", cell) if unicodedata.category(c) != "Sc"
    )
    bare = bare.replace("\u2212", "-").replace("\u2019", "'").strip(" %'")
    bare = re.sub(r"^(?:\( *(.*?)[ %]*\)|([^-]*)-|- +(.*))$", r"-\1\2\3", bare)
    if not _NUMBER[mark].fullmatch(bare):
        return math.nan
    return float(re.sub(rf"[^\deE+\-{mark}]", "", bare).replace(mark, "."))


def is_number(cell: str) -> bool:
    return any(not math.isnan(number(cell, mark)) for mark in ".,")


def mostly(test: Callable[[str], object], cells: np.ndarray) -> bool:
    """Whether most cells that are not missing pass the test, judged on an even sample."""
    cells = cells[cells != ""]
    sample = [cell for cell in cells[:: len(cells) // 50 + 1] if not MISSING.fullmatch(cell)]
    return 2 * sum(map(bool, map(test, sample))) > len(sample)


def refuse(cells: pd.Series, is_wrong: ArrayLike, reason: str) -> None:
    """Name the first wrong cell of a column, whose index holds the line numbers."""
    if np.any(is_wrong):
        i = np.argmax(is_wrong)
        raise ValueError(f"line {cells.index[i]}: {cells.iloc[i]!r} in {cells.name!r} {reason}")


def read_numbers(table: pd.DataFrame, marks: str) -> pd.DataFrame:
    """Read the columns with the one decimal mark, among `marks`, that fits them all."""
    codes, distinct = pd.factorize(table.to_numpy().ravel())
    values = {mark: np.array([number(cell, mark) for cell in distinct]) for mark in marks}
    mark = min(marks, key=lambda each: np.isnan(values[each]).sum())
    # Only cells that fail, or that differ between the marks, can be at fault.
    suspects = np.flatnonzero(values[marks[0]] != values[marks[-1]])
    suspects = suspects[[not MISSING.fullmatch(cell) for cell in distinct[suspects]]]
    if len(suspects):
        failed = suspects[np.isnan(values[mark][suspects])]
        row, column = divmod(np.argmax(codes == [*failed, *suspects][0]), table.shape[1])
        cell = table.iloc[[row], column]
        if len(failed):
            written = f' under --decimal "{mark}"' * is_number(cell.iloc[0])
            refuse(cell, True, f"is not a number{written}.")
        if not any(np.isnan(each[suspects]).any() for each in values.values()):
            refuse(cell, True, 'can be read in two ways. Pass --decimal "." or --decimal ",".')
    return pd.DataFrame(values[mark][codes].reshape(table.shape), table.index, table.columns)
