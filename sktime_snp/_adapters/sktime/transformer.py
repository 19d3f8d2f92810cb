"""The base of the sktime transformers."""

from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
from sktime.transformations.base import BaseTransformer

from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import MTYPES, TAGS, read_panel
from sktime_snp._core.multisnp.encoder import MultiSNPEncoder
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.pipeline import Unsupervised

#: Making the names takes longer than transforming a case, and `transform` may not change a model.
_names: WeakKeyDictionary[Any, pd.Index] = WeakKeyDictionary()


class SktimeTransformer(SktimeAdapter, Unsupervised, BaseTransformer):
    _tags = TAGS | {
        # A hierarchy is one collection. sktime would fit each of its parts on its own.
        "X_inner_mtype": [*MTYPES, "pd_multiindex_hier"],
        "scitype:transform-input": "Series",
        "scitype:transform-output": "Primitives",
        "scitype:instancewise": False,
        "fit_is_empty": False,
        "capability:categorical_in_X": False,
        "capability:missing_values:removes": True,
        "capability:unequal_length:removes": True,
    }
    _cases = read_panel

    def _fit(self, X: Any, y: Any = None) -> Any:
        self.model_, _ = self._fit_features(self._cases(X, fitting=True), self._begin_fit())
        return self

    def _transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        index = None
        if isinstance(X, pd.DataFrame):
            index = (X.index.droplevel(-1) if X.index.nlevels > 1 else X.index).unique()
        features = self.model_.transform(self._cases(X), self.n_jobs)
        encoder = self.model_.encoder
        if (
            isinstance(self, MultiSNP)
            and isinstance(encoder, MultiSNPEncoder)
            and encoder not in _names
        ):
            _names[encoder] = pd.Index(self.get_feature_names_out())
        return pd.DataFrame(features, index=index, columns=_names.get(encoder), copy=False)
