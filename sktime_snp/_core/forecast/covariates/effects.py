"""The effects of covariates on one column: functions of `X` and the phase, but not of y."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.terms import Terms, add_terms
from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._utils.saving import saved_as

#: An effect is the same in every series' own units, or grows with its spread, or multiplies it.
ABSOLUTE, RELATIVE, MULTIPLICATIVE = "absolute", "relative", "multiplicative"


@saved_as("covariate-link")
class Link(NamedTuple):
    name: str
    unit: float = 1.0  # of an absolute effect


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

    def contributions(
        self, rows: np.ndarray, adjusted: np.ndarray, extra: np.ndarray, n_features: int
    ) -> np.ndarray:
        """Return (rows, features) in the units of y, with `extra` shared by the parts' sizes.

        A factor exp(g) adds ``adjusted * (exp(g) - 1) / g`` for each unit of g.
        """
        parts, slope = self.parts[rows], self.units[rows]
        if self.multiplies:
            slope = adjusted * exprel(np.log(self.factor[rows]))
        shares = np.abs(parts) / (np.abs(parts).sum(1, keepdims=True) + 1e-9)
        parts = parts * slope[:, None] + shares * extra[:, None]
        return parts @ (self.features[:, None] == np.arange(n_features))


@saved_as("covariate-effects")
@dataclass(frozen=True, eq=False)
class Effects:
    """In series i the effect is ``g = sum over c of slopes[i, c] * channel c``.

    A channel is a weighted sum of one feature's terms. With a the adjusted series, y is
    ``a + units[i] * g``, or ``a * exp(g)`` if effects multiply.
    """

    encoder: Encoder
    terms: Terms
    weights: np.ndarray  # of each term
    channel: np.ndarray  # of each term
    link: Link
    prior: np.ndarray  # (2, channels): the slopes' mean and variance over series
    units: np.ndarray  # (series,)
    slopes: np.ndarray  # (series, channels)
    #: For each input, the most rows in a run that the base skips for want of its value.
    patience: np.ndarray
    #: No factor is further from 1 than exp of this.
    largest_log: float = 8.0

    @classmethod
    def of(cls, encoder: Encoder, terms: Terms, weights: np.ndarray, link: Link) -> "Effects":
        """Return shared effects: a channel for each feature, with half of each of its pairs."""
        terms, weights = terms.take(weights != 0), weights[weights != 0]
        is_pair = terms.partner >= 0
        weights = np.r_[weights / (1 + is_pair), weights[is_pair] / 2]
        terms = terms.joined(terms.take(is_pair).mirrored())
        features, channel = np.unique(encoder.feature[terms.input], return_inverse=True)
        prior = np.outer([1.0, 0.0], np.ones(len(features)))
        return cls(
            encoder,
            terms,
            weights,
            channel,
            link,
            prior,
            np.zeros(0),
            prior[:0],
            0 * encoder.feature,
        )

    @classmethod
    def none(cls, encoder: Encoder) -> "Effects":
        return cls.of(encoder, Terms.of([]), np.zeros(0), Link(RELATIVE)).pruned()

    def pruned(self) -> "Effects":
        """Drop the inputs that no term reads."""
        used, source = np.unique(self.terms.input, return_inverse=True)
        partner = np.where(self.terms.partner < 0, -1, np.searchsorted(used, self.terms.partner))
        terms = self.terms._replace(input=source, partner=partner)
        link = self.link if len(used) else Link(RELATIVE)
        return replace(
            self,
            encoder=self.encoder.take(used),
            terms=terms,
            link=link,
            patience=self.patience[used],
        )

    @property
    def features(self) -> np.ndarray:
        """The feature of each channel."""
        features = np.zeros(self.prior.shape[1], int)
        features[self.channel] = self.encoder.feature[self.terms.input]
        return features

    @property
    def reach(self) -> int:
        """How many earlier rows an adjusted value can depend on."""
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
        effect, multiplies = parts.sum(1), self.link.name == MULTIPLICATIVE
        factor, shift = np.ones(len(effect)), units * effect
        if multiplies:
            factor = np.exp(effect.clip(-self.largest_log, self.largest_log))
            shift = 0 * factor
        adjusted = np.where(self._is_obscured(windows), np.nan, (windows.y - shift) / factor)
        return Removal(
            windows, adjusted, factor, shift, effect, parts, self.features, units, multiplies
        )

    def _is_obscured(self, windows: Windows) -> np.ndarray | bool:
        """Mark rows whose unknown effect is so large that the last clear row says more."""
        if not len(k := np.flatnonzero(self.patience)):
            return False
        encoder, rows = self.encoder.take(k), np.arange(len(windows.y))
        patience = (
            np.isnan(encoder.standardise(windows.x(encoder.feature))) * self.patience[k]
        ).max(1)
        last = np.maximum.accumulate(np.where((patience == 0) & ~np.isnan(windows.y), rows, -1))
        return (last >= windows.first) & (last < rows) & (rows - last <= patience)
