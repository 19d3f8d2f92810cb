"""The image of a series, and an image's split into wavelet subbands (section III-C)."""

import numpy as np
import pywt
import torch
from torch import Tensor, nn

SUBBANDS = ("LL", "LH", "HL", "HH")


class Scalogram(nn.Module):
    """Signed continuous wavelet transform with the Ricker wavelet.

    Maps (..., length) to (..., scales, positions). Scales grow geometrically, from half
    the distance between positions to an eighth of the length.
    """

    bank: Tensor

    def __init__(self, length: int, scales: int, positions: int) -> None:
        super().__init__()
        spacing = length / positions
        finest = max(spacing / 2, 0.7)
        widths = np.geomspace(finest, max(length / 8, 2 * finest), scales)[:, None]
        centres = (np.arange(positions) + 0.5) * spacing - 0.5
        squared = ((np.arange(length)[:, None, None] - centres) / widths) ** 2
        # The tails are cut, since denormal numbers make products slow.
        ricker = (1 - squared) * np.exp(-squared / 2) * (squared < 36) / np.sqrt(widths)
        self.register_buffer("bank", torch.tensor(ricker, dtype=torch.float32), persistent=False)

    def forward(self, series: Tensor) -> Tensor:
        """Return the image of each series."""
        return (series @ self.bank.flatten(1)).unflatten(-1, self.bank.shape[1:])


class WaveletSplit(nn.Module):
    """One level of the 2D discrete wavelet transform, equal to ``pywt.dwt2``.

    Maps (..., height, width) to (..., 4, rows, columns). The subbands LL, LH, HL and HH
    are PyWavelets' cA, cH, cV and cD.
    """

    down: Tensor
    across: Tensor

    def __init__(self, height: int, width: int, wavelet: str = "haar") -> None:
        super().__init__()
        if wavelet not in pywt.wavelist(kind="discrete"):
            raise ValueError(
                "wavelet must be None or a name from pywt.wavelist(kind='discrete'), "
                f"such as 'haar' or 'db2', got {wavelet!r}."
            )
        for name, size in (("down", height), ("across", width)):
            # The transform is linear, so that of the identity is its matrix.
            filters = np.hstack(pywt.dwt(np.eye(size), wavelet))
            self.register_buffer(name, torch.tensor(filters, dtype=torch.float32), persistent=False)
        self.shape = (self.down.shape[1] // 2, self.across.shape[1] // 2)

    def forward(self, images: Tensor) -> Tensor:
        """Return the four subbands of each image."""
        bands = (images @ self.across).mT @ self.down
        bands = bands.unflatten(-1, (2, -1)).unflatten(-3, (2, -1))
        return bands.movedim(-3, -1).flatten(-4, -3)
