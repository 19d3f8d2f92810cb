"""MTSA-SNN as a classifier and a regressor of collections."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sktime_snp._core.collection.cases import CHUNK_VALUES, Cases
from sktime_snp._core.readout.calibration import Softmax
from sktime_snp._core.readout.feature_scaling import TargetScale
from sktime_snp._models.base import parameter
from sktime_snp._models.collection.splits import hold_out
from sktime_snp._models.collection.tasks import Fit, Labels, Task
from sktime_snp._models.mtsa.base import Batch, MTSAModel, TrainedNetwork
from sktime_snp._models.mtsa.inputs import Layout
from sktime_snp._utils.parallel import progress
from sktime_snp._utils.rules import NONE, instance, one_of, real
from sktime_snp._utils.saving import State, saved_as

if TYPE_CHECKING:
    from sktime_snp.snn import Activity

#: By default no case is held out from fewer than the first, and never more than the second.
FEWEST_TO_HOLD_OUT, MOST_HELD_OUT = 500, 2000
STEP_RANGE = 300, 16_000
#: Prepared cases are kept up to this many values; a larger set is prepared batch by batch.
KEPT_VALUES = 2**26
#: Training moves a case by up to this fraction of its length, and scales it by about this much.
SHIFT, GAIN = 0.02, 0.1
#: Rare classes are drawn more often, but none as if it had fewer cases than this.
RAREST_COUNT = 30


@saved_as("mtsa-predictor")
@dataclass(frozen=True, eq=False)
class NetworkPredictor:
    """A fitted MTSA-SNN classifier or regressor."""

    layout: Layout
    network: TrainedNetwork
    link: Softmax | TargetScale
    history: dict[str, np.ndarray]

    def predict(self, cases: Cases, n_jobs: int | None) -> np.ndarray:
        batches = list(self.layout.batches(np.arange(len(cases))))
        shown = progress(batches, len(batches), "Running MTSA-SNN")
        outputs = [self.network.outputs(self.layout.inputs(cases, rows)) for rows in shown]
        return self.link(np.vstack(outputs))


@dataclass(eq=False, repr=False)
class MTSACollectionModel(MTSAModel):
    """A network whose outputs are the classes' logits, or the standardised target."""

    image_channels: Any = parameter(
        None,
        instance("a sequence of channel numbers", list, tuple, range, np.ndarray) | NONE,
        "The channels of X that are the rows of an image, top row first; for colours, one such "
        "list for each. The other channels are the series. Either may end in NaN, so their "
        "lengths may differ; `sktime_snp.images.join_images` builds such an X. By default the "
        "image is the series' scalogram.",
    )
    validation_fraction: float | str = parameter(
        "auto",
        real(0, 0.5) | one_of("auto"),
        'The fraction of cases held out to stop training early. "auto" holds out a tenth, at most '
        f"{MOST_HELD_OUT:,}, and none from fewer than {FEWEST_TO_HOLD_OUT} cases.",
    )

    def _fit_model(self, cases: Cases, task: Task, leave_one_out: bool) -> Fit:
        if not isinstance(task, Labels):
            targets, strata = task.matrix(slice(None)).astype(np.float32), np.zeros(len(cases), int)
            chances = np.ones(len(cases))
            return self._fit_network(cases, targets, strata, chances, task.scale), None
        counts = np.bincount(task.y, minlength=len(task.classes))
        chances = np.maximum(counts, RAREST_COUNT) ** -0.5
        weights = np.sqrt(chances) if task.class_weights is None else task.class_weights
        # Bayes' rule turns the classes' frequencies in training into those that were asked for.
        link = Softmax(1.0, weights / chances * (counts > 0))
        return self._fit_network(cases, task.y, task.y, chances[task.y], link), None

    def _fit_network(
        self,
        cases: Cases,
        targets: np.ndarray,
        strata: np.ndarray,
        chances: np.ndarray,
        link: Softmax | TargetScale,
    ) -> NetworkPredictor:
        """Train, drawing cases by their `chances` and holding out alike from all `strata`."""
        rng = self._begin_fit()
        layout = Layout.fit(cases, self.image_channels, rng)
        loss, n_outputs = "squared", 1
        if isinstance(link, Softmax):
            loss, n_outputs = "cross_entropy", len(link.class_weights)
        sizes = layout.network_sizes() | {"n_outputs": n_outputs}
        if not sizes["n_channels"]:
            if self.modalities == "series":
                raise ValueError("modalities='series' needs a channel outside image_channels.")
            sizes["modalities"] = "image"
        fraction = self.validation_fraction
        if isinstance(fraction, str):
            fraction = min(0.1, MOST_HELD_OUT / len(cases)) * (len(cases) >= FEWEST_TO_HOLD_OUT)
        is_held_out = hold_out(strata, fraction, rng)
        cumulative = np.cumsum(chances * ~is_held_out)
        batch_size = min(self.batch_size, max(CHUNK_VALUES // layout.case_size, 8))
        batch_size = min(batch_size, max(len(cases), 16))
        fits = len(cases) * layout.case_size <= KEPT_VALUES
        kept = layout.inputs(cases, np.arange(len(cases))) if fits else None

        def inputs(rows: np.ndarray) -> Batch:
            if kept is None:
                return layout.inputs(cases, rows)
            return {name: values[rows] for name, values in kept.items()}

        def draw() -> Batch:
            # One draw from each equal span of chance: a small set is then seen whole.
            points = (np.arange(batch_size) + rng.random(batch_size)) / batch_size
            rows = np.searchsorted(cumulative, points * cumulative[-1], side="right")
            return _jitter(inputs(rows), rng) | {
                "target": targets[rows],
                "weight": np.ones(1, np.float32),
            }

        def held_out() -> Iterator[Batch]:
            weights = (chances / chances.mean()).astype(np.float32)
            weights = weights.reshape(targets.shape)
            for rows in layout.batches(np.flatnonzero(is_held_out)):
                yield inputs(rows) | {"target": targets[rows], "weight": weights[rows]}

        steps = int(np.clip(50 * len(cases) ** 0.5, *STEP_RANGE))
        network, history = self._train(sizes, draw, held_out, loss, steps, rng)
        return NetworkPredictor(layout, network, link, history)

    @property
    def network_(self) -> TrainedNetwork:
        return self._fitted(NetworkPredictor).network

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self._fitted(NetworkPredictor).history

    def activity(self, X: Any) -> "Activity":
        """Return the network's spikes, subbands and modality weights for a few cases.

        `X` is a (case, channel, time) array, or a list of (channel, time) arrays.
        """
        model, cases = self._fitted(NetworkPredictor), Cases(X)
        return model.network.activity(model.layout.inputs(cases, np.arange(len(cases))))

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        link: Softmax | TargetScale | None = None
        if "log_odds_" in state:
            link = Softmax(1.0, np.exp(state.pop("log_odds_")))
        elif "target_scale_" in state:
            link = TargetScale(state.pop("target_centre_"), state.pop("target_scale_"))
        if link is not None:
            layout, network, history = map(state.pop, ("layout_", "network_", "history_"))
            state["model_"] = NetworkPredictor(layout, network, link, history)
        return super()._migrate(state, version)


def _jitter(batch: Batch, rng: np.random.Generator) -> Batch:
    """Shift and scale each case a little, so that the network cannot learn it by heart."""
    count, jittered = len(batch["series"]), {}
    shifts, gains = rng.random(count), np.exp(GAIN * rng.standard_normal(count, np.float32))
    for name, values in batch.items():
        length = values.shape[-1]
        reach = int(SHIFT * length)
        padded = values.take(np.arange(-reach, length + reach), axis=-1, mode="clip")
        windows = np.lib.stride_tricks.sliding_window_view(padded, length, axis=-1)
        shifted = windows[np.arange(count), ..., (shifts * (2 * reach + 1)).astype(int), :]
        jittered[name] = (shifted.T * gains).T
    return jittered
