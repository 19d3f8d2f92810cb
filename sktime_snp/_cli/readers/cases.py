"""Files with one case in each row: sktime's ``.ts``, and the UCR archive's ``.tsv``."""

import argparse
import re
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sktime_snp._cli.readers.cells import NUMBER, read_numbers, refuse
from sktime_snp._cli.readers.rows import note_lookalikes, reading, without_missing
from sktime_snp._cli.readers.table import SUMMARY, padded, read_text, split_lines

#: More distinct numbers than this, not all of them whole, are quantities and not classes.
MOST_FRACTIONAL_CLASSES = 10


class Cases(NamedTuple):
    X: Any
    labels: pd.Series  # text by line number, blank where a case has none
    has_targets: bool  # whether the file says that its labels are quantities


def has_cases(path: Path) -> bool:
    return path.suffix.lower() in (".ts", ".tsv")


def read_cases(path: Path, args: argparse.Namespace) -> Cases:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    with reading(path):
        return _read_tsv(path, args) if path.suffix.lower() == ".tsv" else _read_ts(path, args)


def classes(labels: pd.Series) -> np.ndarray:
    """The labels, unless they look like quantities."""
    numbers = pd.to_numeric(labels.drop_duplicates(), errors="coerce")
    if numbers.count() > MOST_FRACTIONAL_CLASSES:
        advice = "Use fit --regress for quantities, and give each row a label, or a blank for none."
        refuse(labels[numbers.index], numbers % 1 > 0, f"does not look like a class. {advice}")
    note_lookalikes(labels)
    return labels.to_numpy(object)


def targets(labels: pd.Series, args: argparse.Namespace) -> np.ndarray:
    return read_numbers(labels.to_frame(), args.decimal or ".").to_numpy()[:, 0]


def labelled(cases: Cases) -> pd.Series:
    if cases.labels.eq("").all():
        raise ValueError("it has no class labels or targets.")
    refuse(cases.labels, cases.labels == "", "is blank, and every case needs a label.")
    return cases.labels


def _read_tsv(path: Path, args: argparse.Namespace) -> Cases:
    rows = {line: row for line, row in split_lines(path, args.encoding, None)[0].items() if row}
    if (width := max(map(len, rows.values()), default=0)) < 2:
        raise ValueError("found no rows of a label and then numbers.")
    table = padded(rows, ["label", *(f"column {i + 1}" for i in range(1, width))])
    labels = table.pop("label")
    advice = "Remove any title, header or total."
    refuse(labels, table.eq("").all(axis=1), f"has no values. {advice}")
    numbers = [str(i) for i in range(width)]  # as pandas names the columns of an array
    is_header = width > 5 and table.iloc[0].tolist() in (numbers[:-1], numbers[1:])
    if is_header and (labels.iloc[0] in ("", "0") or labels.eq(labels.iloc[0]).sum() == 1):
        refuse(labels, True, f"is followed by the numbers of the columns. {advice}")
    labels = without_missing(labels)
    is_word = labels.map(lambda label: label != "" and not NUMBER.fullmatch(label))
    is_odd = labels.str.match(SUMMARY) | (is_word & (is_word.sum() == 1 < len(labels) - 1))
    refuse(labels, is_odd & ~labels.duplicated(keep=False), f"is unlike the others. {advice}")
    return Cases(read_numbers(table, args.decimal or ".").to_numpy()[:, None], labels, False)


def _read_ts(path: Path, args: argparse.Namespace) -> Cases:
    from sktime.datasets import load_from_tsfile_to_dataframe

    text = read_text(path, args.encoding)
    head, *body = re.split(r"(?im)^[ \t]*@data[ \t]*$", text, maxsplit=1)
    if not body:
        raise ValueError("it has no @data section." if text else "it is empty.")
    numbered = enumerate(body[0].split("\n"), head.count("\n") + 1)
    lines = {n: line.strip() for n, line in numbered if line.strip()}
    try:
        loaded = load_from_tsfile_to_dataframe(str(path), encoding=args.encoding)
    except (OSError, ValueError) as error:
        place = _place(lines, error)
        raise ValueError(f"{place}it is not a valid .ts file: {error}") from error
    X, has_labels = (loaded[0], True) if isinstance(loaded, tuple) else (loaded, False)
    # sktime's reader puts the labels in lower case, so they are taken from the text.
    labels = {n: line.rpartition(":")[2].strip() * has_labels for n, line in lines.items()}
    has_targets = bool(re.search(r"(?im)^\s*@targetlabel true", head))
    declared = " ".join(re.findall(r"(?im)^\s*@classlabel(.*)", head)).split()
    known = without_missing(pd.Series(labels, dtype=object, name="label"), declared)
    return Cases(X, known, has_targets)


def _place(lines: dict[int, str], error: Exception) -> str:
    """The line that an error of sktime's reader is about, as it names none."""
    wrong = []
    if value := re.search(r"to float: '(.*)'", str(error)):
        wrong = [n for n, line in lines.items() if value[1] in re.split("[,:]", line.lower())]
    elif "number of dimensions" in str(error):
        usual = mode(line.count(":") for line in lines.values())
        wrong = [n for n, line in lines.items() if line.count(":") != usual]
    return f"line {wrong[0]}: " if wrong else ""
