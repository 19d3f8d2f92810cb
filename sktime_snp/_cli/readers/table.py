"""A CSV file as a table of text, whose index holds the line numbers."""

import argparse
import csv
import io
import re
import unicodedata
from functools import partial
from pathlib import Path
from statistics import mode

import pandas as pd

from sktime_snp._cli.console import note
from sktime_snp._cli.readers.cells import MISSING, NUMBER, TIME
from sktime_snp._cli.readers.roles import TIME_NAME

SUMMARY = re.compile(r"(?i)((grand |sub)?total[se]?|sum|summe|gesamt|average|mean)\b")
_FIGURE = re.compile(r"(?<![\w^-])\d")  # as in "about 5", but not in "m3"
Lines = dict[int, tuple[str, ...]]


def read_text(path: Path, encoding: str) -> str:
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding)).replace("\xa0", " ")
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {encoding} text ({error}). Pass --encoding.") from None


def split_lines(path: Path, encoding: str, separator: str | None) -> tuple[Lines, str]:
    """Return each line's cells, without blank ones at its end, and the separator."""
    text = re.sub(r'[\0\x1a\u200b\ufeff]|=("[^"\n]*")', r"\1", read_text(path, encoding))
    # csv.Sniffer takes decimal commas for separators, and fails on titles or a single column.
    sample = re.findall(r"(?m)^.*\d.*", re.sub(r'"[^"\n]*"', "0", text[:100_000]))
    usual = (each for each in "\t;|" if 2 * sum(each in line for line in sample) > len(sample))
    separator = separator or next(usual, ",")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, 1
    try:
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            rows[line], line = tuple(map(str.strip, row)), reader.line_num + 1
    except csv.Error as error:
        fault = f"line {line} has a quotation mark out of place: {error}."
        raise ValueError(fault + _or_commas(separator)) from None
    return rows, separator


def read_table(path: Path, args: argparse.Namespace) -> tuple[pd.DataFrame, str]:
    """Return the data without its titles, totals and notes, and its possible decimal marks."""
    rows, separator = split_lines(path, args.encoding, args.separator)
    filled = [line for line, row in rows.items() if row]
    sample = [rows[n] for n in filled[:: len(filled) // 200 + 1] if _values(rows[n])]
    if not sample:
        raise ValueError(f"found no rows of numbers.{_or_commas(separator)}")
    # A typical row of data has this many cells, and its first number or time in this column.
    usual, key = mode((len(row), _values(row)[0]) for row in reversed(sample))
    first = next(n for n in filled if len(rows[n]) >= usual and key in _values(rows[n]))
    is_step = partial(_is_step_without_values, rows, sample)
    ends = (n for n in reversed(filled) if is_step(n) or not _is_footer(rows, n, usual, key))
    last = max(first, next(ends, first))
    above = [n for n in filled if n < first]
    candidates = [n for n in reversed(above) if len(rows[n]) >= usual]
    top = min(candidates, key=lambda n: _unlike_names(rows[n]), default=0)
    if above and not top and not _values(rows[above[0]]):
        advice = "Name every column, and quote numbers that hold a comma." + _or_commas(separator)
        raise ValueError(f"line {above[-1]} is too short a header for {usual} columns. {advice}")
    # Between the header and the first typical row are units, or data with a gap or a fault.
    first = next((n for n in above if n > top and (is_step(n) or not _is_units(rows[n]))), first)
    if skipped := [n for n in filled if n != top and not first <= n <= last]:
        note(f"read as titles, units, totals or notes: line {', '.join(map(str, skipped))}.")
    if not top:
        note(f"found no header, so line {first} is read as data.")
    header = rows.get(top) or ("",) * max(map(len, rows.values()))
    names = [" ".join(name.split()) or f"column {i}" for i, name in enumerate(header, 1)]
    if repeated := [name for i, name in enumerate(names) if name in names[:i]]:
        raise ValueError(f"the header has the name {repeated[0]!r} more than once.")
    rows = {n: row for n, row in rows.items() if first <= n <= last and row != header}
    # Where commas separate cells and no cell has one, a point is a decimal point.
    has_commas = separator != "," or any("," in "".join(row) for row in rows.values())
    return padded(rows, names), args.decimal or (".," if has_commas else ".")


def padded(rows: Lines, names: list[str]) -> pd.DataFrame:
    if line := next((n for n, row in rows.items() if len(row) > len(names)), None):
        raise ValueError(f"line {line} has {len(rows[line])} cells, for {len(names)} columns.")
    cells = [row + ("",) * (len(names) - len(row)) for row in rows.values()]
    return pd.DataFrame(cells, list(rows), names, dtype=object)


def _or_commas(separator: str) -> str:
    advice = f" The lines were split at {separator!r}. For commas, pass --separator ,"
    return advice if separator in ";|" else ""


def _is_step_without_values(rows: Lines, sample: list[tuple[str, ...]], line: int) -> bool:
    """In a table without dates, whether a row has only a label or category, and so is no note."""
    row, columns = rows[line], {i for each in sample for i in _values(each)}
    if any(not MISSING.fullmatch(cell) for i, cell in enumerate(row) if i in columns):
        return False
    return not any(TIME.fullmatch(cell) for cell in sample[0]) and any(
        (not row[0] and not MISSING.fullmatch(cell))
        or any(each[i : i + 1] == (cell,) and _values(each) for each in rows.values())
        for i, cell in enumerate(row)
        if cell and i not in columns
    )


def _values(row: tuple[str, ...]) -> list[int]:
    return [i for i, cell in enumerate(row) if NUMBER.fullmatch(cell) or TIME.fullmatch(cell)]


def _unlike_names(row: tuple[str, ...]) -> tuple[bool, ...]:
    has_units = any(MISSING.fullmatch(cell) or cell[0] in "([" for cell in row)
    has_time = any(map(TIME_NAME.fullmatch, row))
    return bool(_values(row)), not has_time, has_units, any(map(_FIGURE.search, row))


def _is_units(row: tuple[str, ...]) -> bool:
    is_gap = row[0] and all(map(MISSING.fullmatch, row))
    return not (is_gap or any(map(_FIGURE.search, row)) or _values(row))


def _is_footer(rows: Lines, line: int, usual: int, key: int) -> bool:
    row = rows[line]
    if SUMMARY.match(label := next(filter(None, row))):
        # In a long table, Total can be the name of a series.
        return sum(label in each for each in rows.values()) == 1
    if ": " in label:  # a note, which may hold a number
        return key not in _values(row)
    return not _values(row) and (len(row) < usual or _is_units(row))
