"""The effects of covariates on one column: functions of `X` and the phase, but not of y."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.terms import Terms, add_terms
from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._utils.saving import saved_as

#: An effect is the same in every series' own units, or grows with its spread, or multiplies it.
ABSOLUTE, RELATIVE, MULTIPLICATIVE = "absolute", "relative", "multiplicative"


class Removal(NamedTuple):
    """The rows of some windows, as ``y = factor * adjusted + shift``."""

    windows: Windows
    adjusted: np.ndarray
    factor: np.ndarray
    shift: np.ndarray
    effect: np.ndarray
    parts: np.ndarray  # (rows, channels), which sum to the effect
    features: np.ndarray  # of each channel
    units: np.ndarray
    multiplies: bool

    def slope(self, rows: np.ndarray, adjusted: np.ndarray) -> np.ndarray:
        """Return what a small effect adds to these `adjusted` values, for each unit of it."""
        return self.units[rows] + (adjusted.clip(0) if self.multiplies else 0)

    def contributions(
        self, rows: np.ndarray, adjusted: np.ndarray, extra: np.ndarray, n_features: int
    ) -> np.ndarray:
        """Return (rows, features) in the units of y, with `extra` shared by the parts' sizes.

        A factor exp(g) adds ``g * (exp(g) - 1) / g``, and each part of g has the same ratio.
        """
        parts, slope = self.parts[rows], self.slope(rows, adjusted)
        if self.multiplies:
            slope *= exprel(np.log(self.factor[rows]))
        sizes = np.abs(parts)
        extra = extra / np.maximum(sizes.sum(1), 1e-300) * (sizes.sum(1) > 0)
        parts = parts * slope[:, None] + sizes * extra[:, None]
        return parts @ (self.features[:, None] == np.arange(n_features))


@saved_as("covariate-effects")
@dataclass(frozen=True, eq=False)
class Effects:
    """In series i the effect is ``g = sum over c of slopes[i, c] * channel c``.

    A channel is a weighted sum of one feature's terms. With a the adjusted series, y is
    ``a + units[i] * g``, or ``(a + units[i]) * exp(g) - units[i]`` if effects multiply.
    """

    encoder: Encoder
    terms: Terms
    weights: np.ndarray  # of each term
    channel: np.ndarray  # of each term
    link: str
    prior: np.ndarray  # (2, channels): the slopes' mean and variance over series
    units: np.ndarray  # (series,)
    slopes: np.ndarray  # (series, channels)
    #: No factor is further from 1 than exp of this.
    largest_log: float = 8.0

    @property
    def features(self) -> np.ndarray:
        """The feature of each channel."""
        features = np.zeros(self.prior.shape[1], int)
        features[self.channel] = self.encoder.feature[self.terms.input]
        return features

    @property
    def reach(self) -> int:
        """How many earlier rows of X an effect can depend on."""
        return self.encoder.memory + int((self.terms.lag + self.terms.width).max(initial=0))

    def channels(self, windows: Windows) -> np.ndarray:
        """Return (rows, channels)."""
        out = np.zeros((windows.starts[-1], self.prior.shape[1]))
        inputs = windows.inputs(self.encoder)
        add_terms(
            self.terms, self.weights, self.channel, inputs, windows.first, windows.phase(), out
        )
        return out

    def remove(self, windows: Windows) -> Removal:
        series = windows.index[windows.window]
        parts, units = self.channels(windows) * self.slopes[series], self.units[series]
        effect, multiplies = parts.sum(1), self.link == MULTIPLICATIVE
        factor, shift = np.ones(len(effect)), units * effect
        if multiplies:
            factor = np.exp(effect.clip(-self.largest_log, self.largest_log))
            shift = units * (factor - 1)
        adjusted = (windows.y - shift) / factor
        return Removal(
            windows, adjusted, factor, shift, effect, parts, self.features, units, multiplies
        )
