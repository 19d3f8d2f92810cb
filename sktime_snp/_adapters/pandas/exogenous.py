"""Tables of exogenous data as numbers and category codes."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from sktime_snp._utils.saving import saved_as

#: A fit regresses on all columns together, so its time and memory grow with their square.
MAX_COLUMNS = 1024
#: Rarer categories than these share the code of an unseen one.
MAX_CATEGORIES = 64
UNSEEN = -1
#: A column that mixes text with more distinct numbers than this is not taken for categories.
MAX_NUMBERED_CATEGORIES = 12
#: What exports write for a missing number.
MISSING_NUMBERS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."}
# Leading zeros mark a label, such as a postcode.
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.I)
_FORMATTED_NUMBER = re.compile(r"[-+($€£ ]*(?!0\d)\d[\d.,' ]*[%)$€£]?")

#: A cell as a number, as text, or None if it is blank.
Value = float | str | None


@saved_as("exogenous-encoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """How each column of X becomes one feature."""

    names: list[Hashable]
    categories: list[list[Value] | None]  # None for a column of numbers
    past_only: tuple[bool, ...]

    @classmethod
    def learn(cls, X: pd.DataFrame | None, past: Sequence[Hashable] | None) -> "Encoding | None":
        """Find the categories of `X`. `past` names the columns that are not known ahead."""
        if X is None or not X.shape[1]:
            return None
        if X.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has {X.shape[1]:,} columns, and a fit takes at most {MAX_COLUMNS:,}, as its "
                "time and memory grow with the square of their number. Select fewer, or give "
                "one column of categories in place of its dummies."
            )
        names = list(X.columns)
        if not X.columns.is_unique:
            raise ValueError(f"X has repeated column names: {names}.")
        if unknown := [name for name in past or () if name not in names]:
            raise ValueError(f"past_covariates names {unknown}, but X has the columns {names}.")
        past_only = tuple(name in (past or ()) for name in names)
        return cls(names, [_categories(column) for _, column in X.items()], past_only)

    def extended(self, X: pd.DataFrame) -> "Encoding":
        """Append the categories that are new in `X`. The known ones keep their codes."""
        if not any(self.categories):
            return self
        categories = list(self.categories)
        for j, column in self._columns(X, False):
            if (known := categories[j]) is not None:
                counts = _counts(column)
                new = sorted((v for v in counts if v not in known), key=lambda v: -counts[v])
                room = MAX_CATEGORIES - len(known) + (None in known)
                kept = [value for value in new if value is not None][: max(room, 0)]
                categories[j] = known + kept + [None] * (None in new)
        return self if categories == self.categories else replace(self, categories=categories)

    @property
    def n_categories(self) -> tuple[int, ...]:
        return tuple(len(each or ()) for each in self.categories)

    @property
    def blank_codes(self) -> np.ndarray:
        """The code of a blank cell in each column, or NaN in a column of numbers."""
        return np.array([np.nan if c is None else _codes([None], c)[0] for c in self.categories])

    @property
    def names_ahead(self) -> list[Hashable]:
        return [name for name, past in zip(self.names, self.past_only, strict=True) if not past]

    def encode(self, X: pd.DataFrame, is_ahead: bool = False) -> np.ndarray:
        """Return (rows, features). Rows ahead may lack the columns that are not known ahead."""
        features = np.full((len(X), len(self.names)), np.nan)
        for j, column in self._columns(X, is_ahead):
            if (categories := self.categories[j]) is None:
                features[:, j] = as_numbers(column, "X")
            else:
                rows, values = _distinct(column)
                features[:, j] = _codes(values, categories)[rows]
        return features

    def _columns(self, X: pd.DataFrame, is_ahead: bool) -> list[tuple[int, pd.Series]]:
        """Return the columns of `X`, each with the number of its feature."""
        given, needed = list(X.columns), self.names_ahead if is_ahead else self.names
        by_position = {len(needed): needed, len(self.names): self.names}.get(len(given), given)
        if given == list(range(len(given))) and set(given) != set(by_position):  # it was an array
            given = by_position
        if not set(needed) <= set(given) <= set(self.names) or not X.columns.is_unique:
            raise ValueError(
                f"X has the {len(given)} columns {given}, but the model was fitted on "
                f"the {len(self.names)} columns {self.names}."
            )
        pairs = zip(given, X.items(), strict=True)
        return [(self.names.index(name), column) for name, (_, column) in pairs]


def as_numbers(column: pd.Series, table: str) -> np.ndarray:
    """Return a column's numbers, however they are held."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "mM":
        start = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        return (column - start).dt.total_seconds().to_numpy(float, na_value=np.nan)
    rows, values = _distinct(column)
    if text := _words(values):
        raise ValueError(f"Column {column.name!r} of {table} has {text[0]!r} among its numbers.")
    return np.array([value if isinstance(value, float) else np.nan for value in values])[rows]


def as_value(cell: object) -> Value:
    """So that 1, 1.0, "1" and Decimal(1) are one number, or one category."""
    if isinstance(cell, Real | Decimal | np.bool_):
        return None if np.isnan(number := float(cell)) else number
    text = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
    return float(text) if _NUMBER.fullmatch(text) else text or None


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Value]]:
    """The values of a column, and which of them each row has."""
    rows, cells = pd.factorize(column)
    return rows, [*map(as_value, cells), None]  # a missing cell has the index -1


def _counts(column: pd.Series) -> dict[Value, int]:
    rows, values = _distinct(column)
    counts: dict[Value, int] = {}
    for value, count in zip(values, np.bincount(rows % len(values)).tolist(), strict=False):
        counts[value] = counts.get(value, 0) + count
    return counts


def _words(values: list[Value]) -> list[str]:
    return [v for v in values if isinstance(v, str) and v.lower() not in MISSING_NUMBERS]


def _codes(values: list[Value], categories: list[Value]) -> np.ndarray:
    codes = {value: code for code, value in reversed(list(enumerate(categories)))}
    return np.array([codes.get(value, UNSEEN) for value in values], float)


def _categories(column: pd.Series) -> list[Value] | None:
    """The commonest categories first, or None if the column holds numbers."""
    if column.dtype.kind in "biufmM":
        # A flag that is 1 on some days and blank on the rest says nothing as a number.
        is_flag = column.hasnans and column.dtype.kind not in "mM" and set(column.dropna()) == {1}
        return [1.0, None] if is_flag else None
    counts = _counts(column)
    blank: list[Value] = [None] if counts.pop(None, 0) else []
    numbers, words = [v for v in counts if isinstance(v, float)], _words(list(counts))
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if numbers and not words and not (blank and numbers == [1]):
            return None
        n_like_numbers = len(numbers) + sum(bool(_FORMATTED_NUMBER.fullmatch(w)) for w in words)
        if n_like_numbers > max(MAX_NUMBERED_CATEGORIES, 0.8 * len(counts)):
            raise ValueError(
                f"Column {column.name!r} of X looks like numbers, but has {words[0]!r}. Convert it "
                "with pd.to_numeric, or with astype('category') if it holds labels."
            )
    return sorted(counts, key=lambda value: -counts[value])[:MAX_CATEGORIES] + blank
