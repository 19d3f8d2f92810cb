"""Training experts on the start of the history, and keeping those that help on the rest."""

from numbers import Integral

import numpy as np

from sktime_snp._core.forecast.experts import ridge
from sktime_snp._core.forecast.experts.blend import Blend, Expert, WeightedExpert
from sktime_snp._core.forecast.experts.inputs import CovariateScales, ExpertInputs
from sktime_snp._core.forecast.experts.validation import Validation
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import Predictor

LONGEST_HORIZON = 1024
DEFAULT_WINDOW_RANGE = 8, 512
#: With fewer held-out origins than this, an expert could not prove itself.
FEWEST_TO_JUDGE = 48
MOST_HELD_OUT, HELD_OUT_ORIGINS, HELD_OUT_ROWS = 3000, 512, 1024
#: An expert is kept if it saves this fraction of some column's squared error at some step.
LEAST_GAIN = 0.03


def held_out_sizes(lengths: np.ndarray, horizon: int, validation_size: float | None) -> np.ndarray:
    """How many steps at the end of each series are held out."""
    if validation_size is None:
        fraction = max(0.25, min(1.5 * horizon / lengths.max(), 0.5))
        return np.minimum(np.round(fraction * lengths).astype(int), max(MOST_HELD_OUT, 6 * horizon))
    sizes = (
        validation_size
        if isinstance(validation_size, Integral)
        else np.ceil(validation_size * lengths)
    )
    if (lengths - sizes).max() < 3:
        raise ValueError(
            f"validation_size={validation_size} leaves fewer than 3 of the {lengths.max()} steps "
            "for training. Lower it."
        )
    return np.minimum(sizes, lengths).astype(int)


def typical_length(lengths: np.ndarray) -> int:
    """The length of the series that holds the median row."""
    ordered = np.sort(lengths)
    return int(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def default_window(lengths: np.ndarray) -> int:
    return int(np.clip(typical_length(lengths) // 4, *DEFAULT_WINDOW_RANGE))


class Selection:
    """The data on which experts train and are judged, and those admitted so far."""

    def __init__(
        self,
        predictor: Predictor,
        panel: Panel,
        sizes: tuple[int, int, int],
        n_held_out: np.ndarray,
        refit: bool,
        budget: tuple[int, int],
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        """`sizes` are the horizon, the window and the period; `budget` is in series and values."""
        self.predictor, self.panel, self.n_jobs = predictor, panel, n_jobs
        lengths, n_columns = panel.lengths, panel.n_columns
        cuts = np.maximum(lengths - n_held_out, 1)
        begins = np.maximum(cuts - np.clip(budget[1] // n_columns, 2048, 49_152), 0)
        # The longest series comes first, so that there is always something to train on.
        order = np.lexsort(
            (rng.random(len(lengths)), cuts < cuts.max(), cuts < typical_length(cuts) // 2)
        )
        count = np.searchsorted(np.cumsum((lengths - begins)[order]) * n_columns, budget[1]) + 1
        self.chosen = chosen = np.sort(order[: min(count, budget[0])])
        horizon = min(sizes[0], LONGEST_HORIZON, max(cuts.max() // 2, 1), max(n_held_out.max(), 1))
        covariates = None
        if panel.covariates is not None:
            rows = np.vstack([panel.covariates[i][begins[i] : cuts[i]] for i in chosen])
            covariates = CovariateScales.measure(panel, rows[:: len(rows) // 8192 * 2 + 1])
        inputs = ExpertInputs(np.empty((0, 4, n_columns)), covariates, int(horizon), *sizes[1:])
        measured = inputs.with_series([panel.series[i][: cuts[i]] for i in chosen], 0).ranges
        ranges = np.full((len(lengths), 4, n_columns), np.nan)
        ranges[chosen] = measured
        self.inputs = ExpertInputs(ranges, covariates, int(horizon), *sizes[1:])
        self.windows = self.inputs.windows(panel, chosen, begins[chosen], lengths[chosen])
        self.train = self._before((cuts - begins)[chosen])
        #: What a final fit learns from.
        self.final = self._before((lengths - begins)[chosen]) if refit else self.train
        n_origins = int(np.clip(HELD_OUT_ROWS // n_columns, FEWEST_TO_JUDGE, HELD_OUT_ORIGINS))
        n_origins = max(-(-n_origins // len(chosen)), 12)
        self.held_out = Validation.of(
            predictor, panel, chosen, cuts[chosen], n_origins, horizon, rng, n_jobs
        )
        series_index, tracks = self.held_out.series_index, self.windows.tracks
        rows = tracks.rows_at(
            np.searchsorted(chosen, series_index), self.held_out.n_observed - begins[series_index]
        )
        #: The held-out origins that are judged, and all of them.
        self.valid = Origins(self.windows, rows, tracks.lengths)
        self.all_valid = Origins(
            self.windows, tracks.rows_between(self.train.ends, tracks.lengths), tracks.lengths
        )
        self.steps = self.held_out.steps
        self.experts: list[WeightedExpert] = []

    @property
    def can_judge(self) -> bool:
        return (
            min(len(self.train), len(self.all_valid)) >= FEWEST_TO_JUDGE * self.panel.n_columns**0.5
        )

    def gains(self, forecasts: np.ndarray) -> np.ndarray:
        """The fraction of squared error, (steps, columns), that forecasts of `valid` would save."""
        return self.held_out.gains(self._in_units(forecasts))

    def is_helped(self, forecasts: np.ndarray) -> np.ndarray:
        """Whether forecasts beat the mean so far at some step, by chosen series and column."""
        held_out, shape = self.held_out, (len(self.chosen), len(self.steps), self.panel.n_columns)
        gains = np.abs(held_out.truth - held_out.mean) - np.abs(
            held_out.truth - self._in_units(forecasts)
        )
        totals = np.zeros(shape)
        np.add.at(totals, np.searchsorted(self.chosen, held_out.series_index), np.nan_to_num(gains))
        return totals.max(1) > 0

    def admit(self, expert: Expert, forecasts: np.ndarray, weight: float | None = None) -> None:
        """Add an expert, with the weights that its forecasts of `valid` earn, or with `weight`."""
        forecasts = self._in_units(forecasts)
        common = self.held_out.common(forecasts, weight)
        own = common.repeat(len(self.panel.series), 1)
        is_fixed = weight is not None or len(self.panel.series) == 1
        own[:, self.chosen] = self.held_out.admit(forecasts, common, self.chosen, is_fixed)
        self.experts.append(WeightedExpert(expert, common, own, weight is not None))

    def try_ridge(self) -> None:
        period = self.inputs.period
        train = self.train.less_season(period)
        valid, final = (
            Origins(train.windows, each.rows, each.ends) for each in (self.valid, self.final)
        )
        penalties, forecasts = ridge.choose_penalties(train, valid, self.steps)
        if self.gains(forecasts).max() > LEAST_GAIN:
            self.admit(ridge.fit_ridge(final, penalties[self.nearest_probes()]), forecasts)

    def nearest_probes(self) -> np.ndarray:
        """For each step of the horizon, the place of the nearest step that is judged."""
        steps = np.log1p(np.arange(self.inputs.horizon))
        return np.abs(steps[:, None] - np.log1p(self.steps)).argmin(1)

    def blend(self) -> Blend | None:
        """Return the admitted experts, weighed for the series that were not sampled too."""
        if not self.experts:
            return None
        others = np.setdiff1d(np.arange(len(self.panel.series)), self.chosen)
        if len(others):
            series = [self.panel.series[i] for i in others]
            self.inputs.ranges[others] = self.inputs.with_series(series, 0).ranges
        blend = Blend(self.inputs, self.steps, self.experts)
        blend.weigh(self.panel, others, self.predictor, self.n_jobs)
        return blend

    def _before(self, n_steps: np.ndarray) -> Origins:
        """The problems whose targets lie in the first `n_steps` of each series."""
        ends = np.repeat(n_steps, self.panel.n_columns)
        # Early windows are mostly padding, so skip them as far as the data can afford.
        earliest = np.clip(ends // 4, 2, self.windows.length)
        return Origins(self.windows, self.windows.tracks.rows_between(earliest, ends), ends)

    def _in_units(self, forecasts: np.ndarray) -> np.ndarray:
        if not len(forecasts):
            return self.held_out.truth
        return self.inputs.in_units(forecasts, self.valid, self.held_out.series_index)
