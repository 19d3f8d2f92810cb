"""From users' series to standardised tracks, less the effects of exogenous data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sktime_snp._core.forecast.experts import exogenous
from sktime_snp._core.forecast.experts.tracks import Tracks, lay_out, measure_scales, standardise
from sktime_snp._core.forecast.experts.windows import Windows
from sktime_snp._models.forecast.input_checks import check_series

Arrays = Sequence[np.ndarray]


class Preparation:
    """The part of a forecaster that belongs to particular series: their scales and effects."""

    n_columns_: int
    horizon_: int
    window_length_: int
    exog_scales_: exogenous.ExogScales | None
    shared_effects_: np.ndarray
    effects_: np.ndarray

    def _adopt_series(self, series: Arrays, exog: Arrays | None, n_kept: int = 0) -> None:
        """Measure the scales and effects of unseen series, to follow `n_kept` fitted ones."""
        self._check_like_fitted(series, exog)
        scales, effects = self.scales_, self.effects_
        self._describe(series, exog, np.array([len(y) for y in series]), self.shared_effects_)
        self.effects_ = np.concatenate([effects[:n_kept], self.effects_])
        for name, kept in scales.items():
            self.scales_[name] = np.concatenate([kept[:n_kept], self.scales_[name]])

    def _check_like_fitted(self, series: Arrays, exog: Arrays | None) -> None:
        n_features = None if self.exog_scales_ is None else len(self.exog_scales_["centre"])
        check_series(series, exog, (self.n_columns_, n_features))

    def _describe(
        self, series: Arrays, exog: Arrays | None, cut: np.ndarray, shared: np.ndarray | None = None
    ) -> Windows:
        """Measure each series' scales, and its exogenous effects up to `cut`."""
        known, rare = self._standard_exog(series, exog)
        self.scales_ = measure_scales(series, rare)
        self.shared_effects_ = self.effects_ = np.empty(0)
        if known is not None and self.exog_scales_ is not None:
            standard = standardise(series, self.scales_, rare)
            heads = [y[: max(end, 1)] for y, end in zip(standard, cut, strict=True)]
            self.shared_effects_, self.effects_ = exogenous.fit_effects(
                heads, known, self.exog_scales_["lags"], shared
            )
        tracks = self._tracks(series, exog, np.arange(len(series)))
        return Windows.over(tracks, self.window_length_)

    def _standard_exog(self, series: Arrays, exog: Arrays | None) -> tuple[Any, Any]:
        if exog is None or self.exog_scales_ is None:
            return None, None
        known = [
            exogenous.standardise_exog(x, self.exog_scales_, len(y) + self.horizon_)
            for x, y in zip(exog, series, strict=True)
        ]
        return known, [exogenous.rare_steps(x, self.exog_scales_) for x in known]

    def _tracks(self, series: Arrays, exog: Arrays | None, members: np.ndarray) -> Tracks:
        """Lay out `series`, which continue the fitted series numbered `members`."""
        known, rare = self._standard_exog(series, exog)
        effects = None
        if self.exog_scales_ is not None:
            effects = [
                exogenous.lagged(x, self.exog_scales_["lags"]) @ self.effects_[member]
                for x, member in zip(known, members, strict=True)
            ]
        scales = {name: each[members] for name, each in self.scales_.items()}
        return lay_out(standardise(series, scales, rare), self.horizon_, known, effects)
