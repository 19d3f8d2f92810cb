"""The NSNP forecaster."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import ForecastModel
from sktime_snp._utils import rules


@dataclass(eq=False, repr=False)
class NSNPForecastModel(ForecastModel):
    n_units: int = parameter(300, rules.whole(1, 2000), "Number of neurons in the reservoir.")

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 8},
        {"n_units": 5, "window_length": 4, "sp": 1, "validation_size": 0.3, "refit": False},
    )
