"""Tables of exogenous data as numbers."""

import numpy as np
import pandas as pd

#: Rarer categories than these share the code of an unseen one.
MAX_CATEGORIES = 64

#: For each column, its categories, or None if it is numeric.
Encoding = dict[object, list[object] | None]


def learn_encoding(X: pd.DataFrame) -> Encoding:
    if not X.columns.is_unique:
        raise ValueError(f"X has repeated column names: {list(X.columns)}.")
    encoding: Encoding = {}
    for name, column in X.infer_objects().items():
        encoding[name] = None
        if not pd.api.types.is_numeric_dtype(column):
            counts = column.astype(object).value_counts()
            encoding[name] = counts.index[:MAX_CATEGORIES].tolist()
    return encoding


def encode(X: pd.DataFrame, encoding: Encoding) -> np.ndarray:
    """Return (rows, features) with a feature for each category, and NaN for missing values."""
    if set(X.columns) != set(encoding):
        raise ValueError(
            f"X has the {X.shape[1]} columns {list(X.columns)}, but the model was fitted on "
            f"the {len(encoding)} columns {list(encoding)}."
        )
    parts = [np.empty((len(X), 0))]
    for name, categories in encoding.items():
        column = X[name]
        if categories is None:
            parts.append(column.to_numpy(float, na_value=np.nan)[:, None])
        else:
            codes = pd.Index(categories, dtype=object).get_indexer(column.astype(object))
            is_category = codes[:, None] == np.arange(len(categories))
            parts.append(np.where(column.isna().to_numpy()[:, None], np.nan, is_category))
    return np.hstack(parts)
