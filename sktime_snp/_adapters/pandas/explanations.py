"""A forecast's parts as a labelled table."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.exogenous import Encoding
from sktime_snp._adapters.pandas.targets import Answers
from sktime_snp._core.forecast.components import Components


def explanation_table(
    answers: Answers[Components], index: pd.Index, columns: pd.Index, encoding: Encoding | None
) -> pd.DataFrame:
    """Return a column for each part. With several `columns`, they are the outer level."""
    periods = sorted({period for part in answers.parts for period in part.seasons})
    names: list[Hashable] = ["level", *(f"season {period}" for period in periods)]
    features = encoding.names if encoding else []
    names += [f"{name} (X)" if name in names else name for name in features]

    def stacked(parts: Components) -> np.ndarray:
        zeros = np.zeros_like(parts.level)
        seasons = [parts.seasons.get(period, zeros) for period in periods]
        effects = parts.covariates
        effects = np.zeros((*zeros.shape, len(features))) if effects is None else effects
        return np.concatenate([np.stack([parts.level, *seasons], -1), effects], -1)

    labels = pd.Index(names, tupleize_cols=False)
    if len(columns) > 1:
        labels = pd.MultiIndex.from_product([columns.to_flat_index(), labels])
    return pd.DataFrame(answers.take(stacked).reshape(len(index), -1), index, labels)
