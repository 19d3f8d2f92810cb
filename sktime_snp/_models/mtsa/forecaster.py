"""The MTSA-SNN forecaster: the bank, with a ridge and the spiking network as its experts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sktime_snp._core.forecast.experts.selection import Selection
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import AnyForecaster, ForecastModel
from sktime_snp._models.forecast.input_checks import check_values
from sktime_snp._models.mtsa.base import PREDICTION_BATCH, Batch, MTSAModel, TrainedNetwork
from sktime_snp._models.mtsa.windows import WindowReader
from sktime_snp._utils.extras import require
from sktime_snp._utils.parallel import progress
from sktime_snp._utils.rules import BOOLEAN
from sktime_snp._utils.saving import State, saved_as

if TYPE_CHECKING:
    from sktime_snp.snn import Activity

STEP_RANGE = 200, 8_000
#: Held-out windows scored at each checkpoint.
MOST_HELD_OUT = 4096


def _slices(count: int) -> list[slice]:
    return [slice(start, start + PREDICTION_BATCH) for start in range(0, count, PREDICTION_BATCH)]


@saved_as("network-expert")
@dataclass(frozen=True, eq=False)
class NetworkExpert:
    """One network forecasts every column of every series, one column at a time."""

    network: TrainedNetwork
    history: dict[str, np.ndarray]
    reader: WindowReader

    def predict(self, origins: Origins) -> np.ndarray:
        read, parts = self.reader.over(origins), _slices(len(origins))
        forecasts = np.empty((len(origins), origins.horizon))
        for part in progress(parts, len(parts), "Running MTSA-SNN"):
            batch = read(part)
            forecasts[part] = batch["base"] + batch["scale"] * self.network.outputs(batch)
        return forecasts


@dataclass(eq=False, repr=False)
class MTSASNNForecastModel(MTSAModel, ForecastModel):
    linear_path: bool = parameter(
        True,
        BOOLEAN,
        "Whether to blend the network with the bank and the ridge, by weights chosen on held-out "
        "data. With False the network alone gives the mean up to its horizon, as in the paper.",
    )

    _expert_budget: ClassVar[tuple[int, int]] = 4096, 2**22
    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"max_iter": 1, "n_tokens": 2, "n_features": 4, "batch_size": 8},
        {"max_iter": 2, "n_tokens": 2, "n_features": 4, "batch_size": 8, "linear_path": False},
    )

    def _begin_fit(self) -> np.random.Generator:
        require("snn")  # even if the data is too short for the network to be trained
        rng = super()._begin_fit()
        if not (self.adapt or self.linear_path):
            raise ValueError(
                "linear_path=False asks for the network alone, but adapt=False trains no network. "
                "Set one of them to True."
            )
        return rng

    def _tries_experts(self, lengths: np.ndarray) -> bool:
        return True

    def _fit_experts(self, selection: Selection, rng: np.random.Generator) -> None:
        train, period = selection.train, selection.inputs.period
        if not (selection.can_judge if self.linear_path else len(train)):
            return
        if self.linear_path:
            selection.try_ridge()
        reader = WindowReader.fit(train, period, period if self.linear_path else 1)
        valid = selection.all_valid.sample(MOST_HELD_OUT)
        read_train, read_valid = reader.over(train), reader.over(valid)

        def draw() -> Batch:
            return read_train(rng.integers(len(train), size=self.batch_size))

        def held_out() -> Iterator[Batch]:
            return map(read_valid, _slices(len(valid)))

        example = read_train(slice(1))
        sizes = {
            "n_channels": example["series"].shape[1],
            "length": example["series"].shape[-1],
            "n_outputs": train.horizon,
            "n_context": example["context"].shape[-1],
            "overlap": 1,
            "n_hidden": 256,
        }
        steps = int(np.clip(2 * len(train), *STEP_RANGE))
        expert = NetworkExpert(*self._train(sizes, draw, held_out, "forecast", steps, rng), reader)
        forecasts = expert.predict(selection.valid)[:, selection.steps]
        selection.admit(expert, forecasts, None if self.linear_path else 1.0)

    def _keep(self, forecaster: AnyForecaster) -> None:
        super()._keep(forecaster)
        if isinstance(expert := forecaster.expert, NetworkExpert):
            self.network_, self.history_ = expert.network, expert.history
        else:
            vars(self).pop("network_", None)
            vars(self).pop("history_", None)

    @classmethod
    def _migrate_expert(cls, state: State) -> NetworkExpert:
        removed = state["linear_"]["periods"][state["main_profile_"]] if state["linear_path"] else 1
        return NetworkExpert(
            state["network_"], state["history_"], WindowReader(int(state["sp_"]), int(removed))
        )

    def activity(self, y: Any, exog: Any = None) -> "Activity":
        """Return the network's spikes, subbands and modality weights at the end of `y`.

        `y` is (time,) or (time, columns), and each column is one case of the batch. A model
        that was fitted with exogenous data needs it here too, as numbers (time, features).
        """
        network, expert = self._trained_network(), self.forecaster_.expert
        assert isinstance(expert, NetworkExpert)
        y = np.asarray(y, float).reshape(len(y), -1)
        check_values(y, "y")
        if y.shape[1] != (n_fitted := self.forecaster_.n_columns):
            raise ValueError(f"y has {y.shape[1]} columns, but the model was fitted on {n_fitted}.")
        x = np.empty((0, 0)) if exog is None else np.asarray(exog, float).reshape(len(exog), -1)
        panel = Panel([y], np.zeros(1, int), None if exog is None else [x], (0,) * x.shape[1])
        return network.activity(
            expert.reader.over(self.forecaster_.last_origins(panel))(slice(None))
        )
