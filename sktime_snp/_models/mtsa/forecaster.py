"""MTSA-SNN as the nonlinear path of the forecasting layer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sktime_snp._core.forecast.experts.windows import Examples, Windows
from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import ForecastModel
from sktime_snp._models.mtsa.base import PREDICTION_BATCH, Batch, MTSAModel
from sktime_snp._models.mtsa.windows import WindowReader
from sktime_snp._utils.extras import require
from sktime_snp._utils.parallel import progress
from sktime_snp._utils.rules import BOOLEAN

if TYPE_CHECKING:
    from sktime_snp.snn import Activity

STEP_RANGE = 200, 8_000
#: Held-out windows scored at each checkpoint.
MOST_HELD_OUT = 4096


def _slices(count: int) -> list[slice]:
    return [slice(start, start + PREDICTION_BATCH) for start in range(0, count, PREDICTION_BATCH)]


@dataclass(eq=False, repr=False)
class MTSASNNForecastModel(MTSAModel, ForecastModel):
    """One network forecasts every column of every series, one column at a time."""

    linear_path: bool = parameter(
        True,
        BOOLEAN,
        "Whether to blend the network with a ridge regression, by shares chosen on held-out "
        "data. False leaves the spiking network alone, as in the paper.",
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"max_iter": 1, "n_tokens": 2, "n_features": 4, "batch_size": 8},
        {"max_iter": 2, "n_tokens": 2, "n_features": 4, "batch_size": 8, "linear_path": False},
    )

    def _begin_fit(self) -> np.random.Generator:
        require("snn")  # even if the data is too short for the network to be trained
        return super()._begin_fit()
