"""From the attributes of a forecaster in format 1 to its parts."""

from typing import Any

import numpy as np

from sktime_snp._core.forecast.experts.blend import Expert
from sktime_snp._core.forecast.experts.inputs import CovariateScales
from sktime_snp._core.forecast.experts.reservoir import ColumnModel, ReservoirExpert
from sktime_snp._core.forecast.experts.ridge import RidgeExpert
from sktime_snp._core.forecast.format_1.forecaster import Format1Forecaster
from sktime_snp._utils.saving import State

_REPLACED = [
    "n_columns_",
    "exog_scales_",
    "scales_",
    "shared_effects_",
    "effects_",
    "linear_",
    "error_quantiles_",
    "main_profile_",
    "has_path_",
    "penalties_",
    "readout_",
]


def migrated(old: State, expert: Expert | None) -> State:
    """Return the attributes, with what was learned gathered in `forecaster_`."""
    linear, exog, steps = old["linear_"], old["exog_scales_"], np.arange(old["horizon_"])
    # The mixture's weights were multiplied into each ridge's own.
    weights = np.maximum(linear["shares"], 1e-100)
    ridges = [
        RidgeExpert(int(period), matrix / weight, steps)
        for period, matrix, weight in zip(
            linear["periods"], linear["weights"], weights, strict=True
        )
    ]
    covariates, blank_codes = _covariates(old["encoding_"], exog) if exog else (None, np.empty(0))
    forecaster = Format1Forecaster(
        horizon=int(old["horizon_"]),
        window_length=old["window_length_"],
        periods=(int(old["sp_"]), 1),
        scales=np.stack([old["scales_"]["centre"], old["scales_"]["scale"]], axis=1),
        ridges=ridges,
        ridge_weights=weights,
        expert=expert,
        expert_weights=old["share_"],
        error_quantiles=old["error_quantiles_"],
        covariates=covariates,
        blank_codes=blank_codes,
        n_lags=exog["lags"] if exog else 0,
        shared_effects=old["shared_effects_"],
        effects=old["effects_"],
    )
    kept = {name: value for name, value in old.items() if name not in _REPLACED}
    return kept | {"forecaster_": forecaster, "periods_": forecaster.periods}


def reservoir_expert(old: State) -> ReservoirExpert:
    """Up to 16 columns were inputs together. More were inputs alone, with one readout."""
    weights, bounds = old["readout_"]["weights"], old["readout_"]["bounds"]
    features = np.arange(len(old["exog_scales_"]["centre"]) if old["exog_scales_"] else 0)
    n_lags = int(np.clip(48 // (len(weights) + len(features)), 2, 16))
    models = []
    for column in range(old["n_columns_"]):
        inputs = np.arange(len(weights)) if len(weights) > 1 else np.array([column])
        readout = weights[column % len(weights)]
        models.append(
            ColumnModel(
                column, inputs, features, n_lags, old["reservoir_"], readout, bounds, 1024, 320
            )
        )
    return ReservoirExpert(models)


def _covariates(encoding: Any, scales: State) -> tuple[CovariateScales, np.ndarray]:
    """Each category had a feature, but for the blank one that the encoding has gained."""
    blanks = [np.nan if each is None else len(each) - 1 for each in encoding.categories]
    pairs = [
        (j, code) for j, n in enumerate(blanks) for code in ([-1] if np.isnan(n) else range(int(n)))
    ]
    source, category = np.array(pairs).T
    return CovariateScales(
        source, category, scales["centre"], scales["scale"], len(blanks), np.inf
    ), np.array(blanks)
