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

    def _uses_linear_path(self) -> bool:
        return self.linear_path

    def _fit_path(self, train: Examples, valid: Examples, rng: np.random.Generator) -> None:
        training = WindowReader(train, self.sp_)
        validation = WindowReader(valid.sample(MOST_HELD_OUT), self.sp_)

        def draw() -> Batch:
            return training.read(rng.integers(len(train), size=self.batch_size))

        def held_out() -> Iterator[Batch]:
            return map(validation.read, _slices(len(validation.examples)))

        example = training.read(slice(1))
        sizes = {
            "n_channels": example["series"].shape[1],
            "length": example["series"].shape[-1],
            "n_outputs": train.horizon,
            "n_context": example["context"].shape[-1],
            "overlap": 1,
            "n_hidden": 256,
        }
        steps = int(np.clip(2 * len(train), *STEP_RANGE))
        self.network_, self.history_ = self._train(sizes, draw, held_out, "forecast", steps, rng)

    def _predict_path(self, examples: Examples) -> np.ndarray:
        reader, parts = WindowReader(examples, self.sp_), _slices(len(examples))
        forecasts = np.empty((len(examples), examples.horizon))
        for part in progress(parts, len(parts), "Running MTSA-SNN"):
            batch = reader.read(part)
            forecasts[part] = batch["last"] + batch["scale"] * self.network_.outputs(batch)
        return forecasts

    def activity(self, y: Any, exog: Any = None) -> "Activity":
        """Return the network's spikes, subbands and modality weights at the end of `y`.

        `y` is (time,) or (time, columns), and each column is one case of the batch. A model
        that was fitted with exogenous data needs it here too, as numbers (time, features).
        """
        network = self._trained_network()
        series = [np.asarray(y, float).reshape(len(y), -1)]
        known = None if exog is None else [np.asarray(exog, float).reshape(len(exog), -1)]
        self._check_like_fitted(series, known)
        tracks = self._tracks(series, known, np.zeros(1, int))
        last_rows = tracks.starts[:-1] + tracks.lengths - 1
        examples = Examples(Windows.over(tracks, self.window_length_), last_rows, tracks.lengths)
        return network.activity(WindowReader(self._path_view(examples), self.sp_).read(slice(None)))
