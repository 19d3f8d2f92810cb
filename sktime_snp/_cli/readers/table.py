"""A CSV file as a table of text, whose index holds the line numbers."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_snp._cli.console import note
from sktime_snp._cli.readers.cells import MISSING, is_number, mostly
from sktime_snp._cli.readers.times import DATE_LIKE, TIME_NAME

LINES_SAMPLED = 200
SUMMARY = re.compile(r"(grand |sub)?totals?\b|sum\b|average\b|mean\b", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
Lines = dict[int, tuple[str, ...]]


def read_text(path: Path, encoding: str) -> str:
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding))
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {encoding} text ({error}). Pass --encoding.") from None


def split_lines(path: Path, encoding: str) -> tuple[Lines, str]:
    """Return each line's cells, without blank ones at its end, and the delimiter."""
    text = read_text(path, encoding)
    lines = re.sub(r'[\0\x1a\u200b\ufeff]|=("[^"\n]*")', r"\1", text).split("\n")
    delimiter = max("\t;|,", key=lambda each: _splits(lines[:LINES_SAMPLED], each))
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, line = {}, 1
    try:
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            rows[line], line = tuple(map(str.strip, row)), reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a quotation mark out of place: {error}.") from None
    return rows, delimiter


def _splits(lines: list[str], delimiter: str) -> tuple[bool, bool]:
    """Whether it splits most lines that hold digits; a single column counts as comma-separated."""
    rows = csv.reader(filter(_DIGIT.search, lines), delimiter=delimiter)
    splits = [len(row) > 1 for row in rows]
    is_usual = 2 * sum(splits) > len(splits)
    return is_usual, not is_usual and delimiter == ","


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE_LIKE.fullmatch(cell))


def as_table(rows: Lines) -> pd.DataFrame:
    """The data under its header, without titles above it or totals and notes below."""
    filled = [line for line, row in rows.items() if row]
    usual = Counter(len(rows[line]) for line in filled).most_common(1)[0][0] if filled else 0
    sample = np.array([rows[n] for n in filled if len(rows[n]) == usual][:LINES_SAMPLED], object)
    key = next((i for i in range(usual) if mostly(_is_value, sample[-len(sample) // 2 :, i])), None)
    if key is None:
        raise ValueError("found no rows of numbers.")
    first = next(n for n in filled if len(rows[n]) >= usual and _is_value(rows[n][key]))
    last = next(n for n in reversed(filled) if n == first or not _is_footer(rows, n, usual))
    above = [line for line in filled if line < first]
    candidates = [line for line in reversed(above) if len(rows[line]) >= usual]
    if above and not candidates and not any(map(_is_value, rows[above[0]])):
        raise ValueError(
            f"line {above[-1]} has too few cells to be the header of {usual} columns. "
            "Name every column, and quote numbers that hold a comma."
        )
    top = max(candidates, key=lambda line: _header_rank(rows[line]), default=0)
    header = rows.get(top, ())
    # Between the header and the first whole row are units, or data with a gap or a fault.
    first = next((n for n in above if n > top and not _is_units(rows[n])), first)
    if skipped := [n for n in filled if n != top and not first <= n <= last]:
        note(f"read as titles, units, totals or notes: line {', '.join(map(str, skipped))}.")
    body = {n: row for n, row in rows.items() if first <= n <= last and (row != header or not row)}
    width = max(len(header), usual) if header else max(map(len, body.values()))
    if line := next((n for n, row in body.items() if len(row) > width), None):
        raise ValueError(f"line {line} has {len(rows[line])} cells, but the table has {width}.")
    names = [
        " ".join("".join(header[i : i + 1]).split()) or f"column {i + 1}" for i in range(width)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"the header has the name {repeated[0]!r} more than once.")
    return padded(body, names)


def padded(rows: Lines, names: list[str]) -> pd.DataFrame:
    cells = np.array([row + ("",) * (len(names) - len(row)) for row in rows.values()], object)
    return pd.DataFrame(cells, list(rows), names, dtype=object)


def _header_rank(row: tuple[str, ...]) -> tuple[bool, ...]:
    return (
        not any(map(_is_value, row)),
        any(map(TIME_NAME.fullmatch, row)),
        not any(MISSING.fullmatch(cell) or cell[0] in "([" for cell in row),
        not _DIGIT.search("".join(row)),
    )


def _is_units(row: tuple[str, ...]) -> bool:
    has_value = any(_is_value(cell) or re.search(r"(?<![\w^-])\d", cell) for cell in row)
    is_gap = bool(row[0]) and all(map(MISSING.fullmatch, row))
    return not (has_value or is_gap)


def _is_footer(rows: Lines, line: int, usual: int) -> bool:
    row = rows[line]
    if SUMMARY.match(label := next(filter(None, row))):
        # In a long table, Total can be the name of a series.
        return sum(label in each for each in rows.values()) == 1
    return not any(map(_is_value, row)) and (len(row) < usual or not _DIGIT.search("".join(row)))
