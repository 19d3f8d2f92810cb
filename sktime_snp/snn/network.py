"""The whole MTSA-SNN (the paper's Algorithm 1)."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from sktime_snp.snn.encoders import ImageEncoder, SeriesEncoder
from sktime_snp.snn.fusion import GatedAllocation, JointLearning, WeightAllocation
from sktime_snp.snn.layers import Dense, ResidualHead
from sktime_snp.snn.lif import NormLIF
from sktime_snp.snn.wavelets import Scalogram

MODALITIES = ("both", "series", "image")


def _rates(spikes: Tensor) -> Tensor:
    """The mean over steps. Unlike that of `mean`, its gradient is not copied for each step."""
    return spikes.sum(1, keepdim=True) / spikes.shape[1]


@dataclass(frozen=True)
class Activity:
    """What the network did with a batch. A part that is switched off has no entry.

    Attributes
    ----------
    output : Tensor of shape (batch, n_outputs)
    spikes : dict of Tensor of shape (steps, batch, tokens, features)
        Those of the "image" and "series" encoders and of the "fusion".
    image : Tensor of shape (batch, planes, height, width), or None
        The scalogram, or the image that was given.
    subbands : Tensor of shape (batch, planes, 4, rows, columns), or None
        The image's LL, LH, HL and HH.
    joint : Tensor of shape (steps, batch, tokens, features), or None
        The joint representation J of eq. 7. It and P come from firing rates, so all steps agree.
    modality_weights : Tensor of shape (steps, batch, 2), or None
        P of eq. 9, for the image and the series.
    """

    output: Tensor
    spikes: dict[str, Tensor]
    image: Tensor | None
    subbands: Tensor | None
    joint: Tensor | None
    modality_weights: Tensor | None

    @property
    def firing_rates(self) -> dict[str, float]:
        """The fraction of each stage's neurons that spike in a step."""
        return {name: spikes.mean().item() for name, spikes in self.spikes.items()}

    @property
    def spectra(self) -> dict[str, Tensor]:
        """Mean amplitude at each frequency along the tokens, of each stage and "joint"."""
        signals = self.spikes if self.joint is None else {**self.spikes, "joint": self.joint}
        return {
            name: torch.fft.rfft(signal, dim=2, norm="forward").abs().mean((0, 1, 3))
            for name, signal in signals.items()
        }


class MTSASNN(nn.Module):
    """Multi-modal time series analysis with a spiking neural network.

    Maps series (batch, n_channels, length), of about unit scale, to (batch, n_outputs).

    Parameters
    ----------
    n_channels, length, n_outputs : int
        The sizes of the series and of the output.
    image_shape : (planes, height, width), optional
        The shape of your own images. By default the image is the series' scalogram.
    n_context : int
        The size of a vector of side data, such as known future values. It has LIF
        neurons of its own, which the head reads.
    modalities : {"both", "series", "image"}
        The encoders to use.
    wavelet : str or None
        A discrete wavelet of PyWavelets, which splits the image; None for no split.
    fusion : bool
        Whether to use joint learning and JWAM. If not, the encoders' spikes are added.
    gated : bool
        Whether the head reads only what JWAM's weights let through. False gives the network
        of version 0.1, whose head also reads both encoders, and whose weights stay near a half.
    memory : bool
        Whether the series encoder's neurons carry their voltage from each token to the next.
    n_tokens : int
        The most patches that the series is cut into.
    overlap : int
        A patch's length over the distance between patches.
    n_features : int
        Neurons for each token in a layer.
    n_hidden : int
        ReLU units in the head.
    n_scales, n_maps : int
        Rows of the scalogram, and output channels of the image's convolution.
    max_planes : int
        More channels than this are mixed down to it before their scalograms are drawn.
    n_steps : int
        Simulation steps.
    tau : float
        Membrane time constant.
    epsilon : float
        Added to the variance in each normalisation.
    dropout : float
        The fraction of firing rates hidden from the head in training.
    generator : torch.Generator, optional
        Draws the first weights. By default torch's global generator does.

    Examples
    --------
    >>> import torch
    >>> from sktime_snp.snn import MTSASNN
    >>> MTSASNN(n_channels=2, length=64, n_outputs=3)(torch.ones(5, 2, 64)).shape
    torch.Size([5, 3])
    """

    gated = False  # a module pickled by 0.1.0 has none of its own

    def __init__(
        self,
        n_channels: int,
        length: int,
        n_outputs: int,
        *,
        image_shape: tuple[int, int, int] | None = None,
        n_context: int = 0,
        modalities: str = "both",
        wavelet: str | None = "haar",
        fusion: bool = True,
        gated: bool = True,
        memory: bool = True,
        n_tokens: int = 16,
        overlap: int = 2,
        n_features: int = 32,
        n_hidden: int = 128,
        n_scales: int = 8,
        n_maps: int = 16,
        max_planes: int = 4,
        n_steps: int = 4,
        tau: float = 2.0,
        epsilon: float = 1e-5,
        dropout: float = 0.1,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if modalities not in MODALITIES:
            raise ValueError(f"modalities must be one of {MODALITIES}, got {modalities!r}.")
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be in [0, 1), got {dropout!r}.")
        self.dropout, self.gated = dropout, gated
        self.shapes = {
            "series": (n_channels, length),
            "image": None if image_shape is None else tuple(image_shape),
            "context": (n_context,) if n_context else None,
        }
        tokens = math.ceil(length / math.ceil(length / n_tokens))
        neurons = partial(NormLIF, steps=n_steps, tau=tau, epsilon=epsilon)
        self.series_encoder = self.image_encoder = self.scalogram = self.planes = None
        self.joint_learning = self.context_encoder = None
        if modalities != "image":
            along_tokens = partial(neurons, memory=memory)
            self.series_encoder = SeriesEncoder(
                n_channels, length, tokens, overlap, n_features, along_tokens, generator
            )
        if modalities != "series":
            if image_shape is None:
                image_shape = (min(n_channels, max_planes), n_scales, 4 * tokens)
                self.scalogram = Scalogram(length, *image_shape[1:])
                if n_channels > max_planes:
                    self.planes = Dense(n_channels, max_planes, generator)
            self.image_encoder = ImageEncoder(
                image_shape, wavelet, tokens, n_features, neurons, generator, n_maps
            )
        if modalities == "both" and fusion:
            self.joint_learning = JointLearning(tokens, n_features, generator)
            self.allocation = GatedAllocation(n_features) if gated else WeightAllocation()
            self.fusion_mix = Dense(n_features, n_features, generator)
            self.fusion_lif = neurons(n_features)
        n_rates = tokens * n_features
        if n_context:
            self.context_encoder = nn.Sequential(
                Dense(n_context, n_hidden, generator), neurons(n_hidden)
            )
            n_rates += n_hidden
        self.head = ResidualHead(n_rates, n_hidden, n_outputs, generator)

    def forward(
        self,
        series: Tensor,
        image: Tensor | None = None,
        context: Tensor | None = None,
        *,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Return the outputs. ``generator``, on the input's device, draws the dropout."""
        return self._read_out(self._encode(series, image, context), context, generator)

    @torch.no_grad()
    def activity(
        self, series: Tensor, image: Tensor | None = None, context: Tensor | None = None
    ) -> Activity:
        """Run a batch, and return the spikes and signals of each stage."""
        signals = self._encode(series, image, context)
        output = self._read_out(signals, context, None)
        picture, weights = signals.pop("picture", None), signals.pop("weights", None)
        if weights is not None:  # those of firing rates hold at every step
            signals["joint"] = signals["joint"].expand_as(signals["fusion"])
            weights = weights.expand(-1, signals["fusion"].shape[1], -1)
        split = self.image_encoder and self.image_encoder.split
        spikes = {name: signal.permute(1, 3, 2, 0) for name, signal in signals.items()}
        return Activity(
            output=output,
            joint=spikes.pop("joint", None),
            spikes=spikes,
            image=picture,
            subbands=split(picture) if split else None,
            modality_weights=None if weights is None else weights.permute(1, 2, 0),
        )

    def _encode(
        self, series: Tensor, image: Tensor | None, context: Tensor | None
    ) -> dict[str, Tensor]:
        self._check_shapes(series=series, image=image, context=context)
        signals = {}
        if self.image_encoder is not None:
            signals["picture"] = self._draw(series) if image is None else image
            signals["image"] = self.image_encoder(signals["picture"])
        if self.series_encoder is not None:
            signals["series"] = self.series_encoder(series)
        if self.joint_learning is not None:
            pair = signals["image"], signals["series"]
            stacked = torch.stack([_rates(spikes) if self.gated else spikes for spikes in pair])
            terms = self.joint_learning(stacked)
            signals["joint"] = terms.detach().sum(0)
            fused, signals["weights"] = self.allocation(stacked, terms)
            signals["fusion"] = self.fusion_lif(self.fusion_mix(fused))
        return signals

    def _draw(self, series: Tensor) -> Tensor:
        assert self.scalogram is not None
        if self.planes is not None:
            series = self.planes(series.transpose(0, 1)).transpose(0, 1)
        return self.scalogram(series)

    def _read_out(
        self, signals: dict[str, Tensor], context: Tensor | None, generator: torch.Generator | None
    ) -> Tensor:
        stages = ["fusion"] if self.gated and "fusion" in signals else ["image", "series", "fusion"]
        first, *others = (_rates(signals[stage]) for stage in stages if stage in signals)
        rates = sum(others, first).flatten(0, 2)
        if self.context_encoder is not None and context is not None:
            rates = torch.cat([rates, self.context_encoder(context.T[:, None]).mean(1)])
        if self.training and self.dropout:
            kept = torch.empty_like(rates).uniform_(generator=generator).ge_(self.dropout)
            rates = rates * kept.div_(1 - self.dropout)
        return self.head(rates)

    def _check_shapes(self, **inputs: Tensor | None) -> None:
        for name, tensor in inputs.items():
            shape = None if tensor is None else tuple(tensor.shape[1:])
            if shape != self.shapes[name]:
                raise ValueError(
                    f"The network was built for {name} of shape {self.shapes[name]} "
                    f"for each case, but got {shape}."
                )
