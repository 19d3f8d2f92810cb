"""What every sktime estimator shares: test parameters, and what scikit-learn asks of it."""

from collections.abc import Callable
from typing import Any

from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

from sktime_snp._models.base import Model


class SktimeAdapter(Model):
    """Mixed into every sktime adapter base, ahead of sktime's own base class."""

    get_tag: Callable[[str], Any]
    is_fitted: bool

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return quick parameter sets for sktime's conformance suite."""
        return cls._get_test_params(parameter_set)

    # A class attribute survives the `reset` that `fit` begins with, and so does its instance
    # value. scikit-learn's searches set it before `fit`, and delete it afterwards.
    _parent_callback_ctx = None

    def __sklearn_tags__(self) -> Tags:
        kind = self.get_tag("object_type")
        return Tags(
            estimator_type=kind if kind in ("classifier", "regressor", "clusterer") else None,
            target_tags=TargetTags(required=kind in ("classifier", "regressor")),
            classifier_tags=ClassifierTags() if kind == "classifier" else None,
            regressor_tags=RegressorTags() if kind == "regressor" else None,
            input_tags=InputTags(three_d_array=True, allow_nan=True),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted
