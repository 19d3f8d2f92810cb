"""Cases, as (channel, time) arrays, from the pandas forms of a collection."""

from typing import Any

import numpy as np
import pandas as pd


def split_long(frame: pd.DataFrame) -> list[np.ndarray]:
    """From an index whose last level is time. Cases come in order of appearance, as y does."""
    case_of_row = pd.factorize(frame.index.droplevel(-1))[0]
    times = frame.index.get_level_values(-1)
    # Text has no order of time: "t10" sorts before "t2".
    is_text = times.inferred_type in ("string", "mixed", "mixed-integer")
    steps = np.arange(len(frame)) if is_text else pd.factorize(times, sort=True)[0]
    values = numbers(frame)[np.lexsort((steps, case_of_row))]
    return np.split(values.T, np.cumsum(np.bincount(case_of_row))[:-1], axis=1)


def in_order(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """Match the columns to the channels `names`: by name if all are known, or else by position."""
    columns = frame.columns.tolist()
    if columns == names or len(columns) != len(names):
        return frame
    for spell in (lambda name: name, lambda name: str(name).strip().casefold()):
        given, known = list(map(spell, columns)), list(map(spell, names))
        if set(given) == set(known) and len(set(known)) == len(known):
            return frame.iloc[:, [given.index(name) for name in known]]
    if any(column != name and column in known for column, name in zip(given, known, strict=True)):
        raise ValueError(f"X has the channels {columns}, but the model was fitted on {names}.")
    return frame


def numbers(data: pd.DataFrame | pd.Series) -> np.ndarray:
    """The values, with NaN for pandas' own missing values."""
    values = data.to_numpy()
    return np.where(pd.isna(values), np.nan, values) if values.dtype == object else values


def stack_cells(cells: np.ndarray) -> np.ndarray:
    """One case from the cells of a nested frame. A shorter channel ends in a gap."""
    channels = [numbers(cell) if isinstance(cell, pd.Series) else np.ravel(cell) for cell in cells]
    case = np.full((len(channels), max(map(len, channels))), np.nan)
    for row, channel in zip(case, channels, strict=True):
        row[: len(channel)] = channel
    return case
