"""MultiSNP's bank of tiny delayed reservoirs: how it is drawn, calibrated and run."""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.multisnp.input_filters import CHANNEL, FLOOR, GAIN, group_inputs
from sktime_snp._core.multisnp.kernel import (
    ALPHA,
    BETA,
    BIAS,
    BLOCK,
    GROUP_FEATURES,
    N_STATISTICS,
    PLACES,
    STATISTICS,
    THRESHOLDS,
    TOTALS,
    UNITS,
    WIN,
    W,
    encode,
    sweep,
)
from sktime_snp._utils import rules
from sktime_snp._utils.saving import saved_as
from sktime_snp._utils.simd import LANES, aligned_zeros

FEATURE_COUNT = rules.whole(1, 2**20)
#: Levels and thresholds come from about this many steps of the training cases.
SAMPLE_STEPS = 2**12
#: A group takes at most this many channels, unless some would then be left out.
MAX_CHANNELS = 6
#: The longest delay is the typical length over this.
DELAYS_IN_LENGTH = 4
#: With a delay d, steps t, t + d, t + 2d, ... form a chain that meets no other. A slow group runs
#: at least this many of its chains, by its kind of filters, and skips the rest.
CHAINS = 8, 8, 4
#: More chains average out more noise. Beyond so many cases they cost little beside the readout.
MANY_CASES, CHAINS_FOR_MANY = 5000, (32, 32, 16)
#: Thresholds are states reached in this many stretches of the sample, of this many steps each.
STRETCHES, STRETCH_STEPS = 8, 64
#: Gain control amplifies by at most the inverse of this fraction of an input's root mean square.
GAIN_FLOOR = 0.1
#: Steps of one group in one compiled call, which Ctrl-C cannot interrupt.
CALL_STEPS = 2**22
#: Steps of one group in a chunk: a few milliseconds of work.
CHUNK_STEPS = 2**17
STD_FLOOR = 0.3


@saved_as("delay-bank")
@dataclass(frozen=True, eq=False)
class Bank:
    """Groups of 16 reservoirs. Those of a group share a delay, a direction and input filters."""

    delays: np.ndarray
    #: A group runs at every `stride`-th step. Its delay is a multiple of that.
    strides: np.ndarray
    backwards: np.ndarray
    #: Group g has the rows filter_bounds[g]:filter_bounds[g + 1] of `filters`, `levels` and `Win`.
    filter_bounds: np.ndarray
    filters: np.ndarray
    levels: np.ndarray
    #: (group, parameter, reservoir), laid out as `kernel.py` says.
    recurrent: np.ndarray
    #: (filter, neuron, reservoir)
    Win: np.ndarray

    size_parameter: ClassVar[str] = "n_features"
    uses_fisher_weights: ClassVar[bool] = True
    statistics: ClassVar[tuple[str, ...]] = STATISTICS

    @classmethod
    def fit(cls, cases: Cases, scaler: Scaler, n_features: int, rng: np.random.Generator) -> "Bank":
        """Draw a bank that suits the training `cases`, and deal it their channels."""
        n_groups, length = count_groups(n_features), cases.lengths.mean()
        count = min(len(cases), int(np.clip(SAMPLE_STEPS / length, 4, 64)))
        sample = scaler(cases.pack(rng.choice(len(cases), count, replace=False)))
        delays = np.geomspace(1, max(length / DELAYS_IN_LENGTH, 1), n_groups).astype(np.int64)
        chains = CHAINS if len(cases) <= MANY_CASES else CHAINS_FOR_MANY
        strides = np.maximum(delays // np.resize(chains, n_groups), 1)
        delays -= delays % strides
        filters = [
            _filters(group, int(delays[group]), int(strides[group]), channels)
            for group, channels in enumerate(_deal_channels(scaler.fractions, n_groups, rng))
        ]
        counts = np.array([len(rows) for rows in filters])
        scaling = np.exp(rng.uniform(np.log(0.2), np.log(2), (n_groups, 1, LANES)))
        scaling = np.repeat(scaling / np.sqrt(counts)[:, None, None], counts, axis=0)
        bank = cls(
            delays,
            strides,
            np.arange(n_groups) % 2 == 1,
            np.concatenate([[0], np.cumsum(counts)]),
            np.concatenate(filters, dtype=np.int64),
            np.tile(np.array([0, 1], np.float32), (counts.sum(), 1)),
            _draw_recurrent(n_groups, rng),
            (scaling * rng.standard_normal((counts.sum(), UNITS, LANES))).astype(np.float32),
        )
        bank._calibrate(sample, rng)
        return bank

    def _filters_of(self, group: int) -> slice:
        return slice(self.filter_bounds[group], self.filter_bounds[group + 1])

    def _calibrate(self, sample: Packed, rng: np.random.Generator) -> None:
        """Give each input unit size, and put the thresholds where the states really go."""
        groups, kept = range(len(self.delays)), -(-sample.lengths // self.strides[:, None])
        starts = np.cumsum(kept, axis=1) - kept
        for column in (FLOOR, GAIN):
            powers, stretches = [], []
            for group in groups:
                inputs = self.inputs(sample, group)
                powers.append(np.add.reduceat(inputs * inputs, starts[group], axis=1) / kept[group])
                firsts = rng.integers(inputs.shape[1], size=(STRETCHES, 1))
                stretches.append(inputs.take(firsts + np.arange(STRETCH_STEPS), 1, mode="wrap"))
            size = _typical_size(np.concatenate(powers))
            self.levels[:, column] = GAIN_FLOOR * size if column == FLOOR else 1 / size
        shape = len(groups), UNITS * LANES
        picks = rng.integers(STRETCHES * STRETCH_STEPS, size=shape) * shape[1] + np.arange(shape[1])
        # Never exactly on a state that a flat stretch repeats, where rounding would decide.
        thresholds = 1e-4 * rng.standard_normal(shape, np.float32)
        for group, inputs in enumerate(stretches):
            gains = self.levels[self._filters_of(group), GAIN, None]
            states = self.states(inputs.reshape(len(inputs), -1) * gains, group)
            thresholds[group] += states.take(picks[group])
        self.recurrent[:, THRESHOLDS:PLACES] = thresholds.reshape(len(groups), -1, LANES)

    def inputs(self, series: Packed, group: int) -> np.ndarray:
        """The inputs (filter, step) of `group` from scaled cases, in its direction of time."""
        rows, stride, lengths = self._filters_of(group), self.strides[group], series.lengths
        out = np.empty((rows.stop - rows.start, -(-lengths // stride).sum()), np.float32)
        settings = self.backwards[group], stride, self.filters[rows], self.levels[rows]
        group_inputs(series.values, series.bounds, *settings, *_filter_space(lengths.max()), out)
        return out

    def states(self, inputs: np.ndarray, group: int) -> np.ndarray:
        """The states (step, neuron, reservoir) that `inputs` evoke in `group`."""
        Win, length = self.Win[self._filters_of(group)].reshape(-1, LANES), inputs.shape[1]
        weights = np.concatenate([self.recurrent[group], Win])
        delay = min(self.delays[group] // self.strides[group], length)
        ring = aligned_zeros((length + delay) * UNITS)
        sweep(inputs, 0, 0, length, delay, weights, ring, aligned_zeros(UNITS))
        return ring[: length * UNITS].reshape(length, UNITS, LANES)

    def feature_names(self, channels: list[str]) -> list[str]:
        """Such as "x+y__delay4_backward_group7_peak_neuron35"."""
        names = []
        for group, delay in enumerate(self.delays):
            taken = np.unique(self.filters[self._filters_of(group), CHANNEL])
            direction = "backward" if self.backwards[group] else "forward"
            stem = f"{'+'.join(channels[c] for c in taken)}__delay{delay}_{direction}_group{group}"
            neurons = range(UNITS * LANES)
            names += [f"{stem}_{name}_neuron{i}" for name in self.statistics for i in neurons]
        return names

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
        n_groups, longest = len(self.delays), series.lengths.max()
        out = np.empty((len(series), n_groups, GROUP_FEATURES), np.float32)
        # A loaded array may be read-only, which Numba would compile for separately.
        bank = tuple(np.require(getattr(self, f.name), None, ["C", "W"]) for f in fields(self))
        n_inputs = np.diff(self.filter_bounds).max()
        slots = min((self.delays // self.strides).max(), longest) + 2 * BLOCK
        vectors = slots * UNITS, WIN + n_inputs * UNITS, UNITS, UNITS * TOTALS
        inputs = np.empty((n_inputs, series.bounds[-1]), np.float32)
        work = *_filter_space(longest), inputs, *map(aligned_zeros, vectors)
        step = max(1, CALL_STEPS // series.values.shape[1])
        for first in range(0, n_groups, step):
            groups = (first, min(first + step, n_groups))
            encode(series.values, series.bounds, groups, bank, work, out)
        return out.reshape(len(series), -1)


def count_groups(n_features: int) -> int:
    return max(1, int(n_features) // GROUP_FEATURES)


def _filter_space(longest: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((2, longest), np.float32), np.empty((2, longest + 1))


def _typical_size(powers: np.ndarray) -> np.ndarray:
    """Each input's root mean square, from its mean square in each case (input, case)."""
    # A case with a glitch counts no more than a few times the upper quartile, unless that is flat.
    usual = np.sort(powers)[:, [3 * (powers.shape[1] - 1) // 4]]
    capped = np.minimum(powers, np.where(usual > 1e-8, 8 * usual, np.inf))
    # An input that is flat in the sample has only rounding errors to amplify.
    return np.maximum(np.sqrt(capped.mean(axis=1)), 1e-4)


def _deal_channels(fractions: np.ndarray, n_groups: int, rng: np.random.Generator) -> list[list]:
    """Each group takes the channels that are furthest behind their fraction of the inputs."""
    effective = round(1 / (fractions @ fractions))
    counts = rng.integers(1, min(MAX_CHANNELS, effective) + 1, n_groups)
    counts = np.maximum(counts, -(-effective // n_groups))
    owed, hands = np.zeros(len(fractions)), []
    for count in counts:
        owed += count * fractions
        # A jitter below one turn varies the company that a channel keeps.
        hand = np.argsort(rng.random(len(owed)) - owed)[:count]
        owed[hand] -= 1
        hands.append(hand.tolist())
    return hands


def _filters(group: int, delay: int, stride: int, channels: list[int]) -> list[tuple[int, ...]]:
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
            (smoothing, 0, max(delay // stride // 2, 1) * stride, 0, width),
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
    recurrent[:, PLACES:W] = rng.random((n_groups, UNITS, LANES))
    recurrent[:, ALPHA] = rng.uniform(0, 0.5, (n_groups, LANES))
    recurrent[:, BETA] = rng.uniform(0.7, 1, (n_groups, LANES)) * (1 - recurrent[:, ALPHA])
    return recurrent
