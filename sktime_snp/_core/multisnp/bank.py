"""MultiSNP's bank of tiny delayed reservoirs: how it is drawn, calibrated and run."""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.multisnp import kernel as bank_kernel
from sktime_snp._core.multisnp.kernel import (
    ALPHA,
    BETA,
    BIAS,
    GROUP_FEATURES,
    N_STATISTICS,
    THRESHOLDS,
    UNITS,
    WIN,
    W,
    group_inputs,
    group_states,
    set_levels,
)
from sktime_snp._utils import rules
from sktime_snp._utils.saving import State, saved_as
from sktime_snp._utils.simd import LANES

FEATURE_COUNT = rules.whole(1, 2**20)
#: Levels come from about this many steps of the training cases.
SAMPLE_STEPS = 2**13
#: A group takes at most this many channels.
MAX_CHANNELS = 6
#: The longest delay is the typical length over this.
DELAYS_IN_LENGTH = 6
#: Thresholds are states reached in this many cases.
THRESHOLD_CASES = 4
#: Steps of one group in one compiled call, which Ctrl-C cannot interrupt.
CALL_STEPS = 2**22
#: Steps of one group in a chunk: about 2 ms of work.
CHUNK_STEPS = 2**16
STD_FLOOR = 0.3


@saved_as("bank")
@dataclass(frozen=True, eq=False)
class Bank:
    """Groups of 16 reservoirs. Those of a group share a delay, a direction and input filters."""

    delays: np.ndarray
    backwards: np.ndarray
    #: Group g has the rows filter_bounds[g]:filter_bounds[g + 1] of `filters`, `levels` and `Win`.
    filter_bounds: np.ndarray
    filters: np.ndarray
    levels: np.ndarray
    #: (group, parameter, reservoir), laid out as `bank_kernel` says.
    recurrent: np.ndarray
    #: (filter, neuron, reservoir)
    Win: np.ndarray

    size_parameter: ClassVar[str] = "n_features"
    uses_fisher_weights: ClassVar[bool] = True

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        state["filter_bounds"], state["filters"] = state.pop("view_bounds"), state.pop("recipes")
        return state

    @classmethod
    def fit(cls, cases: Cases, scaler: Scaler, n_features: int, rng: np.random.Generator) -> "Bank":
        """Draw a bank whose delays, levels and thresholds suit the training `cases`."""
        n_groups, length = count_groups(n_features), cases.lengths.mean()
        count = min(len(cases), int(np.clip(SAMPLE_STEPS / length, THRESHOLD_CASES, 64)))
        sample = scaler(cases.pack(rng.choice(len(cases), count, replace=False)))
        delays = np.geomspace(1, max(length / DELAYS_IN_LENGTH, 1), n_groups).astype(np.int64)
        filters = [
            _filters(group, delay, _choose_channels(len(sample.values), rng))
            for group, delay in enumerate(delays.tolist())
        ]
        counts = np.array([len(rows) for rows in filters])
        scaling = np.exp(rng.uniform(np.log(0.2), np.log(2), (n_groups, 1, LANES)))
        scaling = np.repeat(scaling / np.sqrt(counts)[:, None, None], counts, axis=0)
        bank = cls(
            delays,
            np.arange(n_groups) % 2 == 1,
            np.concatenate([[0], np.cumsum(counts)]),
            np.concatenate(filters, dtype=np.int64),
            np.tile(np.array([0, 1], np.float32), (counts.sum(), 1)),
            _draw_recurrent(n_groups, rng),
            (scaling * rng.standard_normal((counts.sum(), UNITS, LANES))).astype(np.float32),
        )
        for group in range(n_groups):
            bank._calibrate(group, sample, rng)
        return bank

    def _filters_of(self, group: int) -> slice:
        return slice(self.filter_bounds[group], self.filter_bounds[group + 1])

    def _calibrate(self, group: int, sample: Packed, rng: np.random.Generator) -> None:
        """Scale the group's inputs, and put its thresholds where its states really go."""
        rows, backwards = self._filters_of(group), self.backwards[group]
        set_levels(sample.values, sample.bounds, backwards, self.filters[rows], self.levels[rows])
        cases = rng.integers(len(sample), size=THRESHOLD_CASES)
        states = np.concatenate([self.states(sample[case], group) for case in cases])
        shape = (2, UNITS, LANES)
        picked = np.take_along_axis(states, rng.integers(len(states), size=shape), axis=0)
        # Never exactly on a state that a flat stretch repeats, where rounding would decide.
        picked += 1e-4 * rng.standard_normal(shape, np.float32)
        self.recurrent[group, THRESHOLDS:W] = picked.reshape(-1, LANES)

    def inputs(self, series: np.ndarray, group: int) -> np.ndarray:
        """The inputs (filter, time) of `group` from one scaled series, in its direction of time."""
        rows = self._filters_of(group)
        return group_inputs(series, self.backwards[group], self.filters[rows], self.levels[rows])

    def states(self, series: np.ndarray, group: int) -> np.ndarray:
        """The states (time, neuron, reservoir) of `group`, in its own direction of time."""
        Win = self.Win[self._filters_of(group)].reshape(-1, LANES)
        weights = np.concatenate([self.recurrent[group], Win])
        return group_states(self.inputs(series, group), self.delays[group], weights)

    @property
    def n_features(self) -> int:
        return len(self.delays) * GROUP_FEATURES

    def chunk_size(self, length: float) -> int:
        return max(1, int(CHUNK_STEPS / ((length + 20) * len(self.delays))))

    def feature_gain(self, std: np.ndarray) -> np.ndarray:
        """``1 / (std + STD_FLOOR * its statistic's mean std)``: a flat feature stays small."""
        by_statistic = std.reshape(len(self.delays), N_STATISTICS, -1)
        floor = STD_FLOOR * by_statistic.mean(axis=(0, 2), keepdims=True) + 1e-6
        return 1 / (by_statistic + floor).ravel()

    def __call__(self, series: Packed, training: bool = False) -> np.ndarray:
        """Spike statistics, ordered by group, statistic, neuron and reservoir."""
        n_groups = len(self.delays)
        out = np.empty((len(series), n_groups, GROUP_FEATURES), np.float32)
        # A loaded array may be read-only, which Numba would compile for separately.
        arrays = [np.require(getattr(self, f.name), requirements=["C", "W"]) for f in fields(self)]
        step = max(1, CALL_STEPS // series.values.shape[1])
        for first in range(0, n_groups, step):
            groups = (first, min(first + step, n_groups))
            bank_kernel.encode(series.values, series.bounds, groups, *arrays, out)
        return out.reshape(len(series), -1)


def count_groups(n_features: int) -> int:
    return max(1, int(n_features) // GROUP_FEATURES)


def _choose_channels(n_channels: int, rng: np.random.Generator) -> list[int]:
    if n_channels == 1:
        return [0]
    count = rng.integers(1, min(MAX_CHANNELS, n_channels) + 1)
    return rng.choice(n_channels, count, replace=False).tolist()


def _filters(group: int, delay: int, channels: list[int]) -> list[tuple[int, ...]]:
    """A third of the groups take the series or a difference; the rest add gain control."""
    width, smoothing = 8 * delay, delay // 2 + 1
    # smoothing, trend width, lag, second lag, gain width
    if group % 3 == 0:
        lags = [(0, 0), (delay, 0), (1, 0), (1, delay)][group // 6 % 4]
        stages = [(0, 0, *lags, 0)]
    elif group % 3 == 1:
        stages = [(0, width, 0, 0, width), (0, 0, 1, 0, width), (0, 0, delay, 0, width)]
    else:
        stages = [
            (smoothing, width, 0, 0, width),
            (smoothing, 0, max(delay // 2, 1), 0, width),
            (smoothing, 0, delay, delay, width),
        ]
    return [(channel, *each) for channel in channels for each in stages]


def _draw_recurrent(n_groups: int, rng: np.random.Generator) -> np.ndarray:
    """Orthogonal `W`, and ``alpha + beta <= 1``, so that states fade."""
    recurrent = np.zeros((n_groups, WIN, LANES), np.float32)
    orthogonal = np.linalg.qr(rng.standard_normal((n_groups, LANES, UNITS, UNITS)))[0]
    orthogonal *= rng.choice([-1, 1], (n_groups, LANES, 1, UNITS))
    recurrent[:, W:] = orthogonal.transpose(0, 3, 2, 1).reshape(n_groups, -1, LANES)
    recurrent[:, BIAS:THRESHOLDS] = rng.normal(0, 0.3, (n_groups, UNITS, LANES))
    recurrent[:, ALPHA] = rng.uniform(0, 0.5, (n_groups, LANES))
    recurrent[:, BETA] = rng.uniform(0.7, 1, (n_groups, LANES)) * (1 - recurrent[:, ALPHA])
    return recurrent
