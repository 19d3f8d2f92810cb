"""Cases, as (channel, time) arrays, from the pandas forms of a collection."""

import numpy as np
import pandas as pd


def split_long(frame: pd.DataFrame) -> list[np.ndarray]:
    """From a (case, time) index. Cases keep the order in which they appear, which is that of y."""
    case_of_row = pd.factorize(frame.index.get_level_values(0))[0]
    values = numbers(frame)[np.argsort(case_of_row, kind="stable")]
    return np.split(values.T, np.cumsum(np.bincount(case_of_row))[:-1], axis=1)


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
