"""A correction of the base forecast's median and width, learned from its errors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates.comparisons import Queries
from sktime_snp._core.forecast.covariates.effects import Removal
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.trees import Trees
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._utils.saving import saved_as

#: The owners of columns that are no one feature's: the sum of the effects, and y or the calendar.
EFFECT, BASE = -2, -1
DECILES = np.arange(1, 10) / 10


def offsets(forecast: Distribution) -> np.ndarray:
    """Return how far the `DECILES` are from the medians, were there no floor."""
    zeros = np.zeros(forecast.shape)
    return replace(forecast, location=zeros, floor=zeros - np.inf).quantiles(DECILES)


class Situation(NamedTuple):
    """What is known when some forecasts of one column are corrected."""

    queries: Queries
    adjusted: np.ndarray  # for each row of the windows
    effect: np.ndarray  # the same
    median: np.ndarray  # for each query, of the adjusted series
    width: np.ndarray  # the unit of its error
    gain: np.ndarray  # how many widths one unit of effect is
    level: np.ndarray  # the median in the series' units

    @classmethod
    def of(
        cls, queries: Queries, removal: Removal, median: np.ndarray, width: np.ndarray
    ) -> "Situation":
        units = removal.units[queries.target]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            gain = (np.maximum(median, units) if removal.multiplies else units) / width
            level = median / units
        return cls(queries, removal.adjusted, removal.effect, median, width, gain, level)

    @property
    def is_correctable(self) -> np.ndarray:
        return np.isfinite(self.gain) & (self.gain > 0)

    def take(self, index: np.ndarray | slice) -> "Situation":
        rest = (each[index] for each in self[3:])
        return Situation(self.queries.take(index), self.adjusted, self.effect, *rest)


class Columns(NamedTuple):
    """A table with a row for each query, and the feature and the group that each column is of."""

    values: np.ndarray
    owner: np.ndarray
    block: np.ndarray

    @classmethod
    def join(cls, blocks: list[tuple[int, np.ndarray]]) -> "Columns":
        """Join (owner, columns) pairs."""
        sizes = [values.shape[1] for _, values in blocks]
        with np.errstate(over="ignore"):
            values = np.hstack([values for _, values in blocks], dtype=np.float32)
        values[np.isnan(values)] = 0
        np.clip(values, -1e9, 1e9, out=values)
        owner = np.repeat([owner for owner, _ in blocks], sizes)
        return cls(values, owner, np.repeat(np.arange(len(sizes)), sizes))


@saved_as("covariate-design")
@dataclass(frozen=True, eq=False)
class Design:
    """The columns that a correction reads."""

    known: Encoder
    past: Encoder
    key_scales: np.ndarray  # of the effect and each known input, in the distance between analogues
    usual_gain: float
    #: Differences grow only logarithmically beyond so many widths.
    knee: float = 3.0
    #: An input's term is at most this many times as large, or as small, as at the usual gain.
    gain_limit: float = 5.0

    def columns(self, situation: Situation) -> tuple[Columns, Columns]:
        """Return the columns of the ridge, and those of the trees."""
        queries, adjusted, effect, median, width, gain, level = situation
        windows, target = queries.windows, queries.target
        median, width, gain = median[:, None], width[:, None], gain[:, None]
        decay, leverage = queries.step[:, None] ** -0.5, self._leverage(situation)
        context = [queries.step, windows.phase(0)[target], windows.phase(0)[queries.origin]]
        context += [gain / self.usual_gain, windows.phase(1)[target], windows.year[target], level]
        lags = self.soft((queries.references(adjusted) - median) / width)
        linear = [(BASE, lags), (BASE, lags * decay)]
        split = [(BASE, np.column_stack(context)), (BASE, lags)]
        inputs = windows.inputs(self.known)
        signals = np.column_stack([effect, inputs]) if inputs.size else inputs
        for owner, x in zip([EFFECT, *self.known.feature], signals.T, strict=False):
            now, references = x[target, None], queries.references(x)
            moves = np.hstack([now - references, queries.changes(x)], dtype=np.float32)
            # What the latest cycles say that a move from the usual value at this phase does.
            local = self.soft(queries.local_slopes(adjusted, x) / width * moves[:, 4:5])
            linear.append((owner, local))
            split += [(owner, now), (owner, local)]
            if owner == EFFECT:
                scaled = self.soft(moves * gain)
                linear += [(owner, scaled), (owner, scaled * decay)]
                split += [
                    (owner, each)
                    for each in (scaled, references[:, [0, 1, 5, 7]], moves[:, [1, 4, 7]])
                ]
            else:
                linear.append((owner, moves * leverage))
                split.append((owner, moves[:, [0, 1, 3, 7, 9]]))
        keys = signals * self.key_scales[: signals.shape[1]]
        for some in (keys[:, :1], keys[:, 1:]) if inputs.size else ():
            analogues = queries.analogues(adjusted, some)
            gaps = self.soft((analogues[:, ::2] - median) / width)
            linear.append((EFFECT, gaps))
            split += [(EFFECT, gaps), (EFFECT, analogues[:, 1::2])]
        for feature, u in zip(self.past.feature, windows.inputs(self.past).T, strict=True):
            blocks = self.past_blocks(situation, u)
            linear += [(feature, block) for block in blocks]
            split += [(feature, blocks[0][:, [0, 1, 5]]), (feature, blocks[2][:, :4])]
        table = Columns.join(split)
        # Running sums round differently in other windows, and no split may turn on that.
        return Columns.join(linear), table._replace(values=table.values.round(5))

    def past_blocks(self, situation: Situation, u: np.ndarray) -> list[np.ndarray]:
        """Return the columns of an input that is known only up to the origin."""
        queries, leverage = situation.queries, self._leverage(situation)
        references, leads = queries.references(u), queries.leads(u)
        usual = references[:, -1:]
        recent = (references[:, :-1] - usual) * queries.step[:, None] ** -0.5
        return [np.nan_to_num(b * leverage) for b in (references, recent, leads, leads - usual)]

    def soft(self, values: np.ndarray) -> np.ndarray:
        return self.knee * np.arcsinh((values / self.knee).clip(-1e9, 1e9).astype(np.float32))

    def _leverage(self, situation: Situation) -> np.ndarray:
        ratio = (situation.gain / self.usual_gain).clip(1 / self.gain_limit, self.gain_limit)
        return ratio[:, None].astype(np.float32)


@saved_as("covariate-correction")
@dataclass(frozen=True, eq=False)
class Correction:
    """The median moves by a ridge plus trees, in widths."""

    design: Design
    coefficients: np.ndarray
    trees: Trees
    stretch: Trees | None  # the log of a factor on the width

    def predict(self, situation: Situation) -> tuple[np.ndarray, np.ndarray]:
        """Return the move of the median and the stretch."""
        linear, split = self.design.columns(situation)
        moves = linear.values @ self.coefficients + self.trees.predict(split.values)
        stretch = (
            np.exp(self.stretch.predict(split.values)) if self.stretch else np.ones(len(moves))
        )
        return moves * situation.width, stretch

    def credit(self, situation: Situation, n_features: int) -> np.ndarray:
        """Return the parts of the move as (queries, features + 2), to be indexed by owner."""
        linear, split = self.design.columns(situation)
        moves = self.trees.credit(split.values, split.owner, n_features + 2)
        for owner in np.unique(linear.owner):
            own = linear.owner == owner
            moves[:, owner] += linear.values[:, own] @ self.coefficients[own]
        return moves * situation.width[:, None]
