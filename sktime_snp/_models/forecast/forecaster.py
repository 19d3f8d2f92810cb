"""The forecasting layer: all that a forecaster does, apart from its nonlinear path.

Series are float arrays of shape (time, columns), with NaN for gaps. Exogenous data has one
array of shape (time, features) for each series, which may run past the series' end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from sktime_snp._core.forecast.experts import exogenous, folds, forecast_errors
from sktime_snp._core.forecast.experts.linear_path import (
    LinearSearch,
    error_growth,
    predict_linear,
    profile_windows,
)
from sktime_snp._core.forecast.experts.seasons import find_period
from sktime_snp._core.forecast.experts.windows import Examples, Windows
from sktime_snp._models.base import Model, parameter
from sktime_snp._models.forecast.input_checks import check_series, check_steps
from sktime_snp._models.forecast.preparation import Arrays, Preparation
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import progress

Part = Literal["blend", "linear", "path"]

HELD_OUT_ROWS, HELD_OUT_VALUES = 16_384, 2**22
#: With fewer held-out examples than this, a nonlinear path could not prove itself.
FEWEST_TO_JUDGE = 48
FEEDBACK_VALUES = 2**22
#: The fastest that fed-back forecasts may grow, in spreads a step.
STEEPEST = 5.0


class Forecast(NamedTuple):
    """Forecasts from several origins, and what their quantiles need."""

    mean: np.ndarray  # (origins, steps, columns)
    spread: np.ndarray  # (origins, 1, columns)
    floor: np.ndarray  # likewise: 0 where the history has no negative value, else -inf


@dataclass(eq=False, repr=False)
class ForecastModel(Preparation, Model):
    """Base of the forecasters. A subclass supplies `_fit_path` and `_predict_path`."""

    window_length: int | None = parameter(
        None,
        rules.whole(2, 2048) | rules.NONE,
        "How many past steps a forecast looks at. By default a quarter of the series' length, "
        "from 8 to 512.",
    )
    sp: int | None = parameter(
        None,
        rules.whole(1, 100_000) | rules.NONE,
        "The seasonal period in steps, or 1 for none. By default it is found from the data.",
    )
    validation_size: int | float | None = parameter(
        None,
        rules.whole(1) | rules.positive(1) | rules.NONE,
        "The end of each series that is held out to choose penalties, the blend and the "
        "intervals: a number of steps, or a fraction. By default the last quarter, or for "
        "little data four rolling folds over the last half.",
    )
    refit: bool = parameter(
        True,
        rules.BOOLEAN,
        "Whether to fit the linear weights again on all data, once the choices are made.",
    )

    #: Whether the nonlinear path sees windows less the linear path's seasonal profile.
    _path_is_seasonally_adjusted: ClassVar[bool] = True
    #: The held-out log likelihood, doubled, that the path must gain before it gets a share.
    _path_scepticism: ClassVar[float] = 0.5

    def _uses_linear_path(self) -> bool:
        return True

    def _fit_path(self, train: Examples, valid: Examples, rng: np.random.Generator) -> None:
        """Fit the nonlinear path to `Examples.take`'s windows."""
        raise NotImplementedError

    def _refit_path(self, train: Examples) -> None:
        """Fit the path again on all data, if that is cheap."""

    def _predict_path(self, examples: Examples) -> np.ndarray:
        """Forecast as `Examples.take`'s future; NaN leaves an example to the linear path."""
        raise NotImplementedError

    def _fit_series(self, series: Arrays, horizon: int | None, exog: Arrays | None = None) -> None:
        """Fit one global model that forecasts `horizon` steps directly."""
        rng = self._begin_fit()
        check_series(series, exog)
        if horizon is not None:
            check_steps(horizon)
        lengths = np.array([len(y) for y in series])
        self.n_columns_ = series[0].shape[1]
        plan = folds.make_plan(
            lengths, self.n_columns_, horizon, self.window_length, self.validation_size
        )
        self.horizon_, self.window_length_ = plan.horizon, plan.window_length
        self.exog_scales_ = None
        if exog is not None:
            self.exog_scales_ = exogenous.measure_exog(
                [x[: len(y)] for x, y in zip(exog, series, strict=True)]
            )
        cut = plan.cuts[plan.path_fold]
        windows = self._describe(series, exog, cut)
        self.sp_ = self.sp or find_period(windows.tracks)
        stops = [*plan.cuts[1:], lengths]
        splits = [
            (folds.training(windows, start), folds.held_out(windows, start, stop))
            for start, stop in zip(plan.cuts, stops, strict=True)
        ]
        search = LinearSearch(splits, self.sp_)
        self.linear_ = search.of_fold(plan.path_fold)
        self.share_ = np.zeros((self.horizon_, self.n_columns_))
        valid = folds.held_out(windows, cut, lengths)
        errors, n_examples = self._blend(splits[plan.path_fold][0], valid, rng), len(valid)
        if not self.share_.any():  # then every fold has errors of the final model
            samples = [self._sample(examples) for _, examples in splits]
            errors = np.vstack(
                [
                    (each.targets() - predict_linear(search.of_fold(i), each)) / each.spread
                    for i, each in enumerate(samples)
                ]
            )
            n_examples = sum(len(examples) for _, examples in splits)
        self.error_quantiles_ = forecast_errors.error_quantiles(errors, n_examples)
        if self.refit:
            if exog is not None:
                windows = self._describe(series, exog, lengths)
            everything = folds.training(windows, lengths)
            self.linear_ = search.refit(everything)
            if self.share_.any():
                self._refit_path(self._path_view(everything))

    def _predict_series(
        self,
        series: Arrays,
        steps: int,
        exog: Arrays | None = None,
        origins: Arrays | None = None,
        part: Part = "blend",
    ) -> Forecast:
        """Forecast the fitted series, which may have grown, from their ends or from `origins`.

        `origins` holds, for each series, the numbers of steps seen. `part` picks one path alone.
        """
        self._check_like_fitted(series, exog)
        check_steps(steps)
        if origins is None:
            origins = [np.array([len(y)]) for y in series]
        owners = np.repeat(np.arange(len(series)), [len(each) for each in origins])
        seen = np.concatenate(origins)
        first = self._direct(series, exog, np.arange(len(series)), owners, seen, part)
        mean = np.empty((len(seen), steps, self.n_columns_))
        mean[:, : self.horizon_] = first.mean[:, :steps]
        if steps > self.horizon_:
            size = max(FEEDBACK_VALUES // ((seen.max() + steps) * self.n_columns_), 1)
            for start in range(0, len(seen), size):
                chunk = slice(start, start + size)
                heads = [series[i][:n] for i, n in zip(owners[chunk], seen[chunk], strict=True)]
                known = None if exog is None else [exog[i] for i in owners[chunk]]
                self._feed_back(heads, known, owners[chunk], mean[chunk], first.spread[chunk], part)
        return first._replace(mean=mean)

    def _feed_back(
        self,
        series: Arrays,
        exog: Arrays | None,
        members: np.ndarray,
        mean: np.ndarray,
        spread: np.ndarray,
        part: Part,
    ) -> None:
        """Fill in `mean` past the fitted horizon, by treating its earlier steps as seen."""
        centre, scale = (self.scales_[name][members, None] for name in ("centre", "scale"))
        farthest = np.abs(mean[:, : self.horizon_] - centre).max(1, keepdims=True)
        seen, steps = np.array([len(y) for y in series]), mean.shape[1]
        rounds = range(self.horizon_, steps, self.horizon_)
        for done in progress(rounds, len(rounds), "Feeding forecasts back"):
            longer = [np.vstack([y, ahead[:done]]) for y, ahead in zip(series, mean, strict=True)]
            # Feedback can explode, so it may grow no faster than a steep straight line.
            reach = STEEPEST + (farthest + STEEPEST * spread * (done + self.horizon_)) / scale
            owners = np.arange(len(series))
            more = self._direct(longer, exog, members, owners, seen + done, part, reach)
            mean[:, done : done + self.horizon_] = more.mean[:, : steps - done]

    def _quantiles_of(self, forecast: Forecast, levels: Sequence[float]) -> np.ndarray:
        """Return quantiles of shape (origins, steps, columns, levels)."""
        steps = np.arange(forecast.mean.shape[1])
        calibrated = np.minimum(steps, self.horizon_ - 1)
        growth = error_growth(self.linear_, len(steps))
        errors = forecast_errors.quantiles_at(self.error_quantiles_, np.array(levels))[calibrated]
        errors *= (growth / growth[calibrated])[:, None]
        quantiles = forecast.mean[..., None] + forecast.spread[..., None] * errors[:, None]
        return np.maximum(quantiles, forecast.floor[..., None])

    def _sample(self, examples: Examples) -> Examples:
        return examples.sample(min(HELD_OUT_ROWS, HELD_OUT_VALUES // self.horizon_))

    def _path_view(self, examples: Examples) -> Examples:
        if not (self._path_is_seasonally_adjusted and self._uses_linear_path()):
            return examples
        return examples.through(profile_windows(self.linear_, examples, self.main_profile_))

    def _path_forecast(self, examples: Examples) -> np.ndarray:
        view = self._path_view(examples)
        forecast = np.array(self._predict_path(view), dtype=float)
        if view.windows.period > 1:
            forecast += np.vstack([chunk.inputs()[1] for chunk in view.chunks()])
        return forecast

    def _blend(self, train: Examples, valid: Examples, rng: np.random.Generator) -> np.ndarray:
        """Fit the nonlinear path and its share. Return the held-out errors, in spreads."""
        self.main_profile_ = int(self.linear_["shares"].mean(1).argmax())
        alone = not self._uses_linear_path()
        self.has_path_ = len(train) > 0 and (
            alone or min(len(train), len(valid)) >= FEWEST_TO_JUDGE
        )
        if not self.has_path_:
            return np.empty((0, self.horizon_))
        self._fit_path(self._path_view(train), self._path_view(valid), rng)
        if alone:
            self.share_[:] = 1.0
        if not len(valid):
            return np.empty((0, self.horizon_))
        sample = self._sample(valid)
        linear = predict_linear(self.linear_, sample)
        errors = sample.targets() - linear
        gaps = np.nan_to_num(self._path_forecast(sample) - linear)
        columns = sample.windows.tracks.track_of(sample.rows) % self.n_columns_
        if not alone:
            blocks = folds.time_blocks(sample, forecast_errors.N_BLOCKS)
            unit = sample.error_unit
            evidence = len(valid) / self.n_columns_ / self._path_scepticism
            self.share_ = forecast_errors.blend_shares(
                errors / unit, gaps / unit, blocks, columns, self.n_columns_, evidence
            )
        return (errors - self.share_.T[columns] * gaps) / sample.spread

    def _direct(
        self,
        series: Arrays,
        exog: Arrays | None,
        members: np.ndarray,
        owners: np.ndarray,
        seen: np.ndarray,
        part: Part,
        reach: np.ndarray | None = None,
    ) -> Forecast:
        """Forecast `horizon_` steps of `series[owners[i]]` after `seen[i]` steps, for each i.

        `reach` bounds the standardised forecast, before exogenous effects.
        """
        tracks = self._tracks(series, exog, members)
        track = owners[:, None] * self.n_columns_ + np.arange(self.n_columns_)
        rows = tracks.starts[track] + seen[:, None] - 1
        examples = Examples(Windows.over(tracks, self.window_length_), rows.ravel(), tracks.lengths)
        shape = *rows.shape, self.horizon_
        mean = predict_linear(self.linear_, examples).reshape(shape)
        share = self.share_.T if part == "blend" else np.array(float(part == "path"))
        if self.has_path_ and np.any(share):
            gaps = np.nan_to_num(self._path_forecast(examples).reshape(shape) - mean)
            # A track that has never moved stays where it is.
            mean += share * gaps * (tracks.spread[rows, None] > 0)
        if reach is not None:
            mean = np.clip(mean, -reach.mT, reach.mT)
        if exog is not None:
            mean += tracks.effect[rows[..., None] + 1 + np.arange(self.horizon_)]
        centre, scale = (self.scales_[name][members[owners], None] for name in ("centre", "scale"))
        negative_from = np.array([_first_negative(y) for y in series])
        floor = np.where(negative_from[owners] < seen[:, None], -np.inf, 0.0)[:, None]
        mean = np.maximum(centre + scale * mean.transpose(0, 2, 1), floor)
        return Forecast(mean, scale * tracks.spread[rows][:, None], floor)


def _first_negative(y: np.ndarray) -> np.ndarray:
    negative = y < 0
    return np.where(negative.any(0), negative.argmax(0), len(y))
