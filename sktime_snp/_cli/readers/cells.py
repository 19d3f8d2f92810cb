"""Cells of text, as spreadsheets export them: what they hold, and their values as numbers."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_NAME = rf"({MONTHS}|{WEEKDAYS})(r?uary|ch|il|t?ember|e|y|ust|t|ober|(s|nes|rs|ur)?day)?"
#: These patterns tell what a cell is meant to be. Whether it is valid is for pandas to say.
MISSING = re.compile(r"(?i)|--?|[\u2013\u2014?.]|n/?a|nan|null|none|#N/A|#.*[!?]")
#: Fewer marks than MISSING, since "none", "null", "-" and "Na" are ordinary names of classes.
NO_LABEL = re.compile(r"NA|<NA>|#?N/A|n/a|NaN|nan|NAN|\?|#[A-Z/0]+[!?]")
NUMBER = re.compile(r"(?!\d+\.\d\d?\.)[^\w#]*\d[\d.,'\u2019\s]*([eE][+-]?\d+)?\W*")
TIME = re.compile(
    rf"(?i)(?=.*\d)(?!{NUMBER.pattern}$)({_NAME}|\d|Q(?=\d\D))"
    rf"({_NAME}|UTC|GMT|st|nd|rd|th|[\d ,./:+TZQWMAP年月日-])+"
)


def mostly(kind: re.Pattern[str], cells: pd.Series) -> bool:
    """Whether half the distinct values in an even sample of the cells are of this kind."""
    filled = cells.to_numpy()[cells.to_numpy() != ""]
    sample = [c for c in set(filled[:: len(filled) // 200 + 1]) if not MISSING.fullmatch(c)]
    return 2 * sum(bool(kind.fullmatch(cell)) for cell in sample) >= max(len(sample), 1)


def refuse(cells: pd.Series, is_wrong: ArrayLike, reason: str) -> None:
    """Name the first wrong cell of a column, whose index holds the line numbers."""
    if np.any(is_wrong):
        line = cells.index[np.argmax(is_wrong)]
        raise ValueError(f"line {line}: {str(cells[line])!r} in {cells.name!r} {reason}")


def read_numbers(table: pd.DataFrame, marks: str) -> pd.DataFrame:
    """Read the columns with the one decimal mark, among `marks`, that fits them all."""
    codes, distinct = pd.factorize(table.to_numpy().ravel())
    for cells in (distinct[:1000], distinct):  # the first cells rule out most marks, and sooner
        readings = {mark: _parse(cells, mark) for mark in marks}
        failures = {mark: np.isnan(values).sum() for mark, values in readings.items()}
        marks = "".join(mark for mark in marks if failures[mark] == min(failures.values()))
    values, other = readings[marks[0]], readings[marks[-1]]
    is_wrong = ~np.isfinite(values)
    is_wrong[is_wrong] = [not MISSING.fullmatch(cell) for cell in distinct[is_wrong]]
    reason = f'is not a number (with --decimal "{marks[0]}").'
    if not is_wrong.any():
        is_wrong = abs(values - other) > 0
        reason = 'can be read in two ways. Pass --decimal "." or --decimal ",".'
    is_wrong = is_wrong[codes].reshape(table.shape)
    column = is_wrong.argmax() % table.shape[1]
    refuse(table.iloc[:, column], is_wrong[:, column], reason)
    return pd.DataFrame(values[codes].reshape(table.shape), table.index, table.columns)


def _parse(cells: np.ndarray, mark: str) -> np.ndarray:
    """pandas parses the numbers, once their currency signs and thousands separators are gone."""
    text = pd.Series(cells, dtype=object, copy=True)  # pandas 2 would write into `cells`
    if mark == ",":
        text = text.str.translate(str.maketrans(",.", ".,"))
    dressed = text[text.str.contains(r"[^0-9.](?<!^-)")].str.normalize("NFKC")
    for pattern, plain in (
        (r"\s*[%$\xa2-\xa5\u0e3f\u20a0-\u20cf]\s*|^'", ""),
        (r"^(?:\( *(.*?) *\)|(.+)-|[\u2212-] *(.+))$", r"-\1\2\3"),
        (r"^[+-]?[1-9]\d{0,2}([, '\u2019]\d\d\d?)*[, '\u2019]\d{3}(?![^.])", _ungrouped),
    ):
        dressed = dressed.str.replace(pattern, plain, regex=True)
    text[dressed.index] = dressed
    return pd.to_numeric(text, errors="coerce").to_numpy(float)


def _ungrouped(number: re.Match[str]) -> str:
    return re.sub(r"[^\d-]", "", number[0])
