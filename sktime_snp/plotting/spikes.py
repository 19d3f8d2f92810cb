"""The figures of the MTSA-SNN paper, for any fitted MTSA-SNN estimator."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from sktime_snp._models.mtsa.collection import MTSACollectionModel
from sktime_snp._utils.rules import one_of
from sktime_snp.plotting.common import as_case, axes_or_new, check_model, draw_signed

if TYPE_CHECKING:
    from sktime_snp.snn import Activity

KIND = "an MTSA-SNN estimator"


def _activity(model: Any, x: Any) -> "Activity":
    check_model(model, hasattr(model, "activity"), KIND)
    return model.activity([as_case(model, x)] if isinstance(model, MTSACollectionModel) else x)


def _spikes(model: Any, x: Any, layer: str | None) -> tuple[str, np.ndarray]:
    """The name of the layer, by default the last, and its spikes (step, token, neuron)."""
    layers = _activity(model, x).spikes
    layer = layer or list(layers)[-1]
    one_of(*layers).check("layer", layer)
    return layer, layers[layer][:, 0].numpy()


def plot_spikes(model: Any, x: Any, *, layer: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a raster of the spikes that the one case `x` evokes (the paper's Fig. 2).

    `layer` is "series", "image" or "fusion"; by default, the network's last. Each token's
    simulation steps stand side by side. Of a forecaster's series, the first column is drawn.
    """
    layer, spikes = _spikes(model, x, layer)
    step, token, neuron = np.nonzero(spikes)
    ax = axes_or_new(ax)
    ax.scatter(token + (step + 0.5) / len(spikes), neuron, marker="|", s=16, color="black")
    ax.set(xlim=(0, spikes.shape[1]), ylim=(-1, spikes.shape[2]))
    ax.set(xlabel="token", ylabel="neuron", title=f"Spikes of the {layer} layer")
    return ax


def plot_activations(
    model: Any, x: Any, *, layer: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a heat map of each neuron's firing rate at each token (the paper's Fig. 5).

    `x` and `layer` are as in `plot_spikes`.
    """
    layer, spikes = _spikes(model, x, layer)
    ax = axes_or_new(ax)
    image = ax.imshow(spikes.mean(axis=0).T, vmin=0, vmax=1, aspect="auto", origin="lower")
    ax.figure.colorbar(image, ax=ax, label="spikes a step")
    ax.set(xlabel="token", ylabel="neuron", title=f"Firing rates of the {layer} layer")
    return ax


def plot_subbands(model: Any, x: Any, *, plane: int = 0, ax: Axes | None = None) -> Axes:
    """Draw the four wavelet subbands of the one case `x`'s image (the paper's Figs. 3 and 4).

    `plane` is a channel of the series, or a colour of the user's image. The panels are
    ``ax.child_axes``, each with its own colour scale.
    """
    subbands = _activity(model, x).subbands
    if subbands is None:
        raise ValueError("This model has no subbands: it has wavelet=None or modalities='series'.")
    from sktime_snp.snn.wavelets import SUBBANDS

    ax = axes_or_new(ax, height=4.5)
    ax.set_axis_off()
    for k, (name, band) in enumerate(zip(SUBBANDS, subbands[0, plane].numpy(), strict=True)):
        panel = ax.inset_axes((0.51 * (k % 2), 0.52 * (1 - k // 2), 0.49, 0.41))
        draw_signed(panel, band, origin="upper")
        panel.set(title=name, xticks=[], yticks=[])
    return ax


def plot_spectra(model: Any, *, layer: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw how the spectrum of a layer along the tokens changed in training (the paper's Fig. 6).

    `layer` is "series", "image", "fusion" or "joint"; by default, the last that the network has.
    """
    check_model(model, hasattr(model, "activity"), KIND)
    model._trained_network()
    layers = [key.removesuffix("_spectrum") for key in model.history_ if key.endswith("_spectrum")]
    layer = layer or layers[-1]
    one_of(*layers).check("layer", layer)
    steps = model.history_["step"]
    colours = ScalarMappable(Normalize(0, steps[-1]), colormaps["viridis"])
    ax = axes_or_new(ax)
    for step, spectrum in zip(steps, model.history_[f"{layer}_spectrum"], strict=True):
        ax.plot(spectrum, color=colours.to_rgba(step), linewidth=1)
    ax.figure.colorbar(colours, ax=ax, label="training step")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="cycles in the window", ylabel="mean amplitude")
    ax.set_title(f"Spectrum of the {layer} layer")
    return ax
