"""The single-modal pulse encoders (section III-A).

Each returns spikes of shape (features, steps, tokens, batch).
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sktime_snp.snn.layers import Dense, random_weights
from sktime_snp.snn.lif import NormLIF
from sktime_snp.snn.wavelets import SUBBANDS, WaveletSplit

Neurons = Callable[[int], NormLIF]


class SeriesEncoder(nn.Module):
    """Cuts a series into patches, then alternates linear maps and LIF neurons (eq. 5).

    A patch is ``overlap`` times as long as the distance between patches. The last one
    ends where the series does, and zeros pad the first.
    """

    def __init__(
        self,
        channels: int,
        length: int,
        tokens: int,
        overlap: int,
        features: int,
        neurons: Neurons,
        generator: torch.Generator | None,
    ) -> None:
        super().__init__()
        self.hop = math.ceil(length / tokens)
        self.patch = self.hop * overlap
        self.padding = (tokens - 1) * self.hop + self.patch - length
        self.embed = Dense(channels * self.patch, features, generator)
        self.embed_lif = neurons(features)
        self.mix = Dense(features, features, generator)
        self.mix_lif = neurons(features)

    def forward(self, series: Tensor) -> Tensor:
        """Encode (batch, channels, length)."""
        patches = F.pad(series, (self.padding, 0)).unfold(-1, self.patch, self.hop)
        currents = self.embed(patches.permute(1, 3, 2, 0).flatten(0, 1))
        return self.mix_lif(self.mix(self.embed_lif(currents[:, None])))


class ImageEncoder(nn.Module):
    """Wavelet split, convolution, LIF, pooling, linear map and LIF in turn (eq. 4).

    The image's width is pooled into the tokens. Without a wavelet the convolution's
    kernel and stride double, so that it has as many weights and sees as much.
    """

    pooling: Tensor

    def __init__(
        self,
        shape: tuple[int, int, int],
        wavelet: str | None,
        tokens: int,
        features: int,
        neurons: Neurons,
        generator: torch.Generator | None,
        n_maps: int = 16,
    ) -> None:
        super().__init__()
        planes, height, width = shape
        if wavelet is None:
            self.split, self.stride, self.padding = None, (4, 2), (2, 3, 2, 3)
            self.kernel = random_weights(n_maps, planes, 6, 6, generator=generator)
            height, width = math.ceil(height / 2), math.ceil(width / 2)
        else:
            self.split = WaveletSplit(height, width, wavelet)
            self.stride, self.padding = (2, 1), (1, 1, 1, 1)
            self.kernel = random_weights(n_maps, len(SUBBANDS) * planes, 3, 3, generator=generator)
            height, width = self.split.shape
        maps = n_maps * math.ceil(height / 2)
        self.conv_lif = neurons(maps)
        pooling = F.adaptive_avg_pool1d(torch.eye(width), tokens).T.contiguous()
        self.register_buffer("pooling", pooling, persistent=False)
        self.mix = Dense(maps, features, generator)
        self.mix_lif = neurons(features)

    def forward(self, images: Tensor) -> Tensor:
        """Encode (batch, planes, height, width)."""
        if self.split is not None:
            images = self.split(images).flatten(1, 2)
        maps = F.conv2d(F.pad(images, self.padding), self.kernel, stride=self.stride)
        currents = maps.flatten(1).T.contiguous().view(-1, 1, maps.shape[-1], len(maps))
        return self.mix_lif(self.mix(self._pool(self.conv_lif(currents))))

    def _pool(self, spikes: Tensor) -> Tensor:
        tokens, width = self.pooling.shape
        if width % tokens:
            return self.pooling.expand(*spikes.shape[:2], -1, -1) @ spikes
        return spikes.unflatten(2, (tokens, -1)).sum(3) / (width // tokens)  # the same, but quicker
