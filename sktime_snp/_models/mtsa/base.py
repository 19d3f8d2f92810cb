"""What the MTSA-SNN estimators share: parameters, training, and the trained network as arrays.

Only methods import `sktime_snp.snn`, so that the estimators can be listed without torch.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

from sktime_snp._models.base import Model, parameter
from sktime_snp._utils.rules import BOOLEAN, NONE, Rule, instance, one_of, positive, real, whole
from sktime_snp._utils.saving import State, saved_as

if TYPE_CHECKING:
    from sktime_snp.snn import MTSASNN, Activity

Batch = dict[str, np.ndarray]

#: Cases run at a time outside training; a layer's spikes then stay in the processor's cache.
PREDICTION_BATCH = 128
_NETWORK_PARAMETERS = (
    "modalities",
    "wavelet",
    "fusion",
    "memory",
    "n_tokens",
    "n_features",
    "n_steps",
    "dropout",
)


@saved_as("mtsa-network")
@dataclass(eq=False)
class TrainedNetwork:
    """The arguments and weights of an `MTSASNN`. It holds no tensor, so it opens anywhere."""

    settings: dict[str, Any]
    weights: dict[str, np.ndarray]

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        """Format 1 left these to the network's defaults and constants."""
        sizes = {"overlap": 2, "n_hidden": 128, "n_scales": 8, "max_planes": 4, "n_maps": 16}
        neurons = {"tau": 2.0, "epsilon": 1e-5, "memory": False, "gated": False}
        return state | {"settings": sizes | neurons | state["settings"]}

    def to_module(self, exact: bool = False) -> "MTSASNN":
        from sktime_snp.snn import arrays

        return arrays.restore(self.settings, self.weights, exact)

    @cached_property
    def _module(self) -> "MTSASNN":
        return self.to_module(exact=True)

    def outputs(self, batch: Batch) -> np.ndarray:
        from sktime_snp.snn import arrays

        return arrays.outputs(self._module, batch)

    def activity(self, batch: Batch) -> "Activity":
        from sktime_snp.snn import arrays

        return arrays.activity(self._module, batch)


@dataclass(eq=False, repr=False)
class MTSAModel(Model):
    """Base of the MTSA-SNN models, which keep their `TrainedNetwork` in `network_`.

    Attributes
    ----------
    history_ : dict of ndarray
        The step, loss, validation loss and each stage's spectrum, at each checkpoint of training.

    See Also
    --------
    sktime_snp.snn.MTSASNN : The PyTorch module, which `to_module` returns.

    References
    ----------
    "MTSA-SNN: A Multi-modal Time Series Analysis Model Based on Spiking Neural Network".
    https://github.com/Chenngzz/MTSA-SNN
    """

    modalities: str = parameter("both", one_of("both", "series", "image"), "The encoders to use.")
    wavelet: str | None = parameter(
        "haar",
        instance("a discrete wavelet's name", str) | NONE,
        "The PyWavelets wavelet that splits the image into four subbands; None for no split.",
    )
    fusion: bool = parameter(
        True, BOOLEAN, "Whether to use joint learning and JWAM, or just add the encoders' spikes."
    )
    memory: bool = parameter(
        True,
        BOOLEAN,
        "Whether the series encoder's neurons carry their voltage from each patch to the next.",
    )
    n_tokens: int = parameter(16, whole(1, 128), "The most patches that a series is cut into.")
    n_features: int = parameter(32, whole(1, 512), "Neurons for each patch in a layer.")
    n_steps: int = parameter(4, whole(1, 64), "Simulation steps of the neurons.")
    dropout: float = parameter(
        0.1, real(0, 0.9), "The fraction of firing rates hidden from the output layer in training."
    )
    max_iter: int | None = parameter(
        None,
        whole(1) | NONE,
        "The most training steps. By default it grows with the data, up to a fixed bound.",
    )
    batch_size: int = parameter(64, whole(2), "The most examples in a training step.")
    learning_rate: float = parameter(3e-3, positive(), "AdamW's highest learning rate.")
    device: Any = parameter(
        "auto",
        Rule("a torch device or its name", lambda value: type(value).__name__ in ("str", "device")),
        'Where to train; "auto" takes a CUDA GPU if there is one. Prediction uses the CPU.',
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"max_iter": 20, "n_tokens": 4, "n_features": 8, "learning_rate": 0.02},
        {"max_iter": 2, "n_tokens": 3, "n_features": 4, "n_steps": 2, "wavelet": "db2"},
    )

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        return super()._migrate({"memory": False} | state, version)

    def to_module(self) -> "MTSASNN":
        """Return a copy of the trained network, as a `torch.nn.Module` in evaluation mode."""
        return self._trained_network().to_module()

    def _trained_network(self) -> TrainedNetwork:
        if not hasattr(self, "network_"):
            raise NotFittedError(
                f"This {type(self).__name__} has no trained network. Call fit first; a forecaster "
                "with very little data trains one only if linear_path=False."
            )
        return self.network_

    def _train(
        self,
        sizes: dict[str, Any],
        draw: Callable[[], Batch],
        held_out: Callable[[], Iterable[Batch]],
        loss: str,
        default_steps: int,
        rng: np.random.Generator,
    ) -> tuple[TrainedNetwork, dict[str, np.ndarray]]:
        """Return a new network and its history. `sizes` are the arguments that the data decides."""
        from sktime_snp.snn import arrays, training

        chosen = {name: getattr(self, name) for name in _NETWORK_PARAMETERS}
        settings = arrays.default_settings() | chosen | sizes
        steps = self.max_iter or default_steps
        options = training.Options(loss, steps, self.learning_rate, str(self.device))
        weight_seed, dropout_seed = rng.integers(2**63, size=2).tolist()
        with arrays.isolated():
            network = arrays.new_network(settings, weight_seed)
            history = training.train(network, draw, held_out, options, dropout_seed)
            return TrainedNetwork(settings, arrays.weights_of(network)), history
