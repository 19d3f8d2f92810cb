"""The base of the sktime transformers."""

from typing import Any

import pandas as pd
from sktime.transformations.base import BaseTransformer

from sktime_snp._adapters.sktime.collection import TAGS, SktimeCollectionAdapter


class SktimeTransformer(SktimeCollectionAdapter, BaseTransformer):
    _tags = TAGS | {
        "scitype:transform-input": "Series",
        "scitype:transform-output": "Primitives",
        "scitype:instancewise": False,
        "fit_is_empty": False,
        "capability:categorical_in_X": False,
        "capability:missing_values:removes": True,
        "capability:unequal_length:removes": True,
    }

    def _fit(self: Any, X: Any, y: Any = None) -> Any:
        self._fit_features(self._cases(X, fitting=True))
        return self

    def _transform(self: Any, X: Any, y: Any = None) -> pd.DataFrame:
        index = X.index.unique(0) if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._features(self._cases(X)), index=index, copy=False)
