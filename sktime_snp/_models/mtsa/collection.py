"""MTSA-SNN as a classifier and a regressor of collections."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from sktime_snp._core.collection.cases import CHUNK_VALUES, Cases
from sktime_snp._models.base import parameter
from sktime_snp._models.collection.tasks import Classification, Regression
from sktime_snp._models.mtsa.base import Batch, MTSAModel
from sktime_snp._models.mtsa.inputs import Layout
from sktime_snp._utils.parallel import progress
from sktime_snp._utils.rules import NONE, instance, one_of, real

if TYPE_CHECKING:
    from sktime_snp.snn import Activity

#: By default no case is held out from fewer than the first, and never more than the second.
FEWEST_TO_HOLD_OUT, MOST_HELD_OUT = 500, 2000
STEP_RANGE = 300, 16_000
#: Prepared cases are kept up to this many values; a larger set is prepared batch by batch.
KEPT_VALUES = 2**26
#: Training moves a case by up to this share of its length, and scales it by about this much.
SHIFT, GAIN = 0.02, 0.1
#: Rare classes are drawn more often, but none as if it had fewer cases than this.
RAREST_COUNT = 30


@dataclass(eq=False, repr=False)
class MTSACollectionModel(MTSAModel):
    """Trains on cases, whatever their targets are."""

    image_channels: Any = parameter(
        None,
        instance("a sequence of channel numbers", list, tuple, range, np.ndarray) | NONE,
        "The channels of X that are the rows of an image, top row first; for colours, one such "
        "list for each. The other channels are the series. By default the image is the series' "
        "scalogram.",
    )
    validation_fraction: float | str = parameter(
        "auto",
        real(0, 0.5) | one_of("auto"),
        'The share of cases held out to stop training early. "auto" holds out a tenth, at most '
        f"{MOST_HELD_OUT:,}, and none from fewer than {FEWEST_TO_HOLD_OUT} cases.",
    )

    def _fit_network(
        self,
        cases: Cases,
        targets: np.ndarray,
        strata: np.ndarray,
        chances: np.ndarray,
        loss: str,
        n_outputs: int,
    ) -> None:
        """Train, drawing cases by their `chances` and holding out alike from all `strata`."""
        rng = self._begin_fit()
        layout = Layout.fit(cases, self.image_channels)
        sizes = layout.network_sizes() | {"n_outputs": n_outputs}
        if not sizes["n_channels"]:
            if self.modalities == "series":
                raise ValueError("modalities='series' needs a channel outside image_channels.")
            sizes["modalities"] = "image"
        is_held_out = self._hold_out(strata, rng)
        cumulative = np.cumsum(chances * ~is_held_out)
        batch_size = min(self.batch_size, max(CHUNK_VALUES // layout.case_size, 8))
        batch_size = min(batch_size, max(len(cases), 16))
        fits = len(cases) * layout.case_size <= KEPT_VALUES
        kept = layout.values(cases, np.arange(len(cases))) if fits else None

        def values(rows: np.ndarray) -> np.ndarray:
            return layout.values(cases, rows) if kept is None else kept[rows]

        def draw() -> Batch:
            # One draw from each equal span of chance: a small set is then seen whole.
            points = (np.arange(batch_size) + rng.random(batch_size)) / batch_size
            rows = np.searchsorted(cumulative, points * cumulative[-1], side="right")
            inputs = layout.inputs(_jitter(values(rows), rng))
            return inputs | {"target": targets[rows], "weight": np.ones(1, np.float32)}

        def held_out() -> Iterator[Batch]:
            weights = (chances / chances.mean()).astype(np.float32)
            weights = weights.reshape(targets.shape)
            for rows in layout.batches(np.flatnonzero(is_held_out)):
                yield layout.inputs(values(rows)) | {
                    "target": targets[rows],
                    "weight": weights[rows],
                }

        steps = int(np.clip(50 * len(cases) ** 0.5, *STEP_RANGE))
        self.network_, self.history_ = self._train(sizes, draw, held_out, loss, steps, rng)
        self.layout_ = layout

    def _hold_out(self, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Mark the held-out cases. Rounding down leaves every stratum a case to train on."""
        share = self.validation_fraction
        if isinstance(share, str):
            share = min(0.1, MOST_HELD_OUT / len(strata)) * (len(strata) >= FEWEST_TO_HOLD_OUT)
        order = np.lexsort((rng.random(len(strata)), strata))
        ordered = strata[order]
        rank = np.arange(len(order)) - np.searchsorted(ordered, ordered)
        is_held_out = np.empty(len(order), bool)
        is_held_out[order] = rank < (share * np.bincount(strata)).astype(int)[ordered]
        return is_held_out

    def _outputs(self, cases: Cases) -> np.ndarray:
        batches = list(self.layout_.batches(np.arange(len(cases))))
        outputs = np.empty((len(cases), self.network_.settings["n_outputs"]))
        for rows in progress(batches, len(batches), "Running MTSA-SNN"):
            outputs[rows] = self.network_.outputs(self._inputs(cases, rows))
        return outputs

    def _inputs(self, cases: Cases, rows: np.ndarray) -> Batch:
        return self.layout_.inputs(self.layout_.values(cases, rows))

    def activity(self, X: Any) -> "Activity":
        """Return the network's spikes, subbands and modality weights for a few cases.

        `X` is a (case, channel, time) array, or a list of (channel, time) arrays.
        """
        network, cases = self._trained_network(), Cases(X)
        return network.activity(self._inputs(cases, np.arange(len(cases))))


def _jitter(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shift and scale each case a little, so that the network cannot learn it by heart."""
    count, _, length = values.shape
    reach = int(SHIFT * length)
    padded = np.pad(values, ((0, 0), (0, 0), (reach, reach)), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, length, axis=2)
    shifted = windows[np.arange(count), :, rng.integers(2 * reach + 1, size=count)]
    return shifted * np.exp(GAIN * rng.standard_normal((count, 1, 1), np.float32))


@dataclass(eq=False, repr=False)
class MTSAClassification(MTSACollectionModel, Classification):
    """The network's outputs are logits."""

    def _fit_labels(self, cases: Cases, labels: np.ndarray, classes: np.ndarray) -> None:
        counts = np.bincount(labels, minlength=len(classes))
        chances = np.maximum(counts, RAREST_COUNT) ** -0.5
        weights = self._class_weights(labels, classes)
        if self.class_weight is None:
            weights = np.sqrt(chances)
        labels = labels.astype(np.int64)
        self._fit_network(cases, labels, labels, chances[labels], "cross_entropy", len(classes))
        # Bayes' rule turns the classes' shares in training into those that were asked for.
        with np.errstate(divide="ignore"):
            self.log_odds_ = np.log(weights / chances * (counts > 0))

    def _probabilities(self, cases: Cases) -> np.ndarray:
        return softmax(self._outputs(cases) + self.log_odds_, axis=1)


@dataclass(eq=False, repr=False)
class MTSARegression(MTSACollectionModel, Regression):
    """The network's one output is the standardised target."""

    def _fit_targets(self, cases: Cases, targets: np.ndarray) -> None:
        centre, scale = targets.mean(), targets.std()
        standard = ((targets - centre) / (scale or 1)).astype(np.float32)[:, None]
        self._fit_network(
            cases, standard, np.zeros(len(cases), int), np.ones(len(cases)), "squared", 1
        )
        self.target_centre_, self.target_scale_ = centre, scale

    def _estimates(self, cases: Cases) -> np.ndarray:
        return self.target_centre_ + self.target_scale_ * self._outputs(cases)[:, 0]
