"""Robust scaling of channels, and the bridging of gaps."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._core.collection.cases import CHUNK_VALUES, Cases, Packed, sample_rows
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import State, saved_as

#: Statistics come from about this many steps of the training cases.
SAMPLE_STEPS = 2**16
#: The fractions of the values, and of the cases, in each tail that cannot spoil the statistics.
TAIL, CASE_TAIL = 0.01, 0.1
#: The greatest fraction of the values that a code, such as -999 for "missing", is taken to fill.
CODE_TAIL = 0.2
#: Past this many standard deviations, values grow as a logarithm. A wild value then does little
#: harm, and a real spike still shows its height.
LINEAR_RANGE = 6.0


@saved_as("scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Centres and scales each channel with winsorised training statistics."""

    centre: np.ndarray
    gain: np.ndarray
    #: Scaled values are compressed beyond the first, and stop growing at the second.
    limits: tuple[float, float] = LINEAR_RANGE, 1e300
    #: Only in models from format 1, which read lone scaled values beyond it as gaps.
    fault: np.ndarray | None = None
    #: From `channel_relevance`, if the fit had targets.
    relevance: np.ndarray | None = None

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        return state | {"limits": (6.0, 1e4)}

    @classmethod
    def fit(cls, cases: Cases, rng: np.random.Generator, resist_codes: bool = False) -> "Scaler":
        """With `resist_codes`, one far value does not set the scale by being repeated.

        That value may be real, as a machine's full power is. So it suits only an encoder that
        still reads far values well: one large reservoir is saturated by them.
        """
        steps = min(SAMPLE_STEPS, CHUNK_VALUES // cases.n_channels)
        # Scattered rather than evenly spaced, in case the classes take turns.
        rows = sample_rows(len(cases), max(int(steps / cases.lengths.mean()), 32), rng)
        sample = np.hstack([cases.pack(chunk).values for chunk in cases.chunks(rows)])
        starts = np.cumsum(cases.lengths[rows]) - cases.lengths[rows]
        lows, highs = (extreme.reduceat(sample, starts, axis=1) for extreme in (np.fmin, np.fmax))
        channels = zip(sample, lows, highs, cases.low, cases.high, strict=True)
        pairs = [_centre_and_scale(*channel, resist_codes) for channel in channels]
        centre, scale = np.array(pairs).T.copy()
        return cls(centre, 1 / scale)

    @property
    def fractions(self) -> np.ndarray:
        """Each channel's fraction of an encoder's inputs. One that never varies needs none."""
        weights = (self.gain > 0) * (1.0 if self.relevance is None else self.relevance) + 1e-12
        return weights / weights.sum()

    @classmethod
    def identity(cls, n_channels: int) -> "Scaler":
        """Leaves every value as it is, and only bridges gaps."""
        ones = np.ones(n_channels)
        return cls(0 * ones, ones, (np.inf, np.inf))

    def check(self, cases: Cases) -> None:
        self.check_channels(cases.n_channels)

    def check_channels(self, count: int) -> None:
        if count != len(self.centre):
            raise ValueError(
                f"X has {count} channels, but the model was fitted on {len(self.centre)}."
            )

    def __call__(self, raw: Packed) -> Packed:
        """Scaled float32 values with no NaN: gaps are bridged, and a missing channel is zero."""
        linear, largest = self.limits
        with np.errstate(over="ignore", invalid="ignore"):
            values = (raw.values - self.centre[:, None]) * self.gain[:, None]
        if self.fault is not None:
            _blank_faults(values, raw.bounds, self.fault)
        is_far = np.abs(values) > linear
        beyond = np.minimum(np.abs(values[is_far]), largest) - linear
        values[is_far] = np.copysign(linear + 2 * np.log1p(beyond / 2), values[is_far])
        scaled = values.astype(np.float32)
        if np.isnan(scaled.min()):
            _bridge(scaled, raw.bounds)
        return Packed(scaled, raw.bounds)


def _centre_and_scale(
    values: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    least: float,
    most: float,
    resist_codes: bool,
) -> tuple[float, float]:
    """From one channel's sample, each sampled case's extremes, and the extremes of all cases."""
    values, lows, highs = (np.sort(each[~np.isnan(each)]) for each in (values, lows, highs))
    if not least < most:  # constant, or never observed
        return least if least == most else 0.0, np.inf
    if len(values) == 0:
        return least, most - least
    tail = min(int(np.ceil(TAIL * len(values))), len(values) // 8)
    low, median, high = values[[tail, len(values) // 2, -1 - tail]]
    if resist_codes:
        low = _beside_neighbour(values, low, high)
        high = -_beside_neighbour(-values[::-1], -high, -low)
    # A dead case may be more than `TAIL` of the values, so the ordinary cases bound them too.
    outer = min(int(np.ceil(CASE_TAIL * len(lows))), (len(lows) - 1) // 2)
    bottom, top = lows[outer], highs[-1 - outer]
    low, high = max(low, bottom - (top - bottom)), min(high, top + (top - bottom))
    if high - low > 1e-12 * abs(median):
        kept = (np.clip(values, low, high) - median) / (high - low)  # squares must not overflow
        return median + (high - low) * kept.mean(), (high - low) * kept.std()
    # A channel of rare events is flat once winsorised. Its usual event gets a moderate size.
    events = np.abs(np.r_[lows, highs] - median)
    events = np.sort(events[events > 1e-12 * abs(median)])
    usual = events[(len(events) - 1) // 2] if len(events) else most - least
    return median, usual / LINEAR_RANGE if usual > 1e-12 * abs(median) else np.inf


def _beside_neighbour(ordered: np.ndarray, low: float, high: float) -> float:
    """`low`, but no further below the next of the sorted values than `high` is above that one."""
    following = int(np.searchsorted(ordered, low, side="right"))
    neighbour = ordered[min(following, int(CODE_TAIL * len(ordered)))]
    return max(low, neighbour - (high - neighbour)) if neighbour < high else low


def _blank_faults(values: np.ndarray, bounds: np.ndarray, fault: np.ndarray) -> None:
    """Format 1's rule: a far value is a gap, unless most within 3 steps are about as far."""
    sizes = np.abs(values)
    for channel, t in np.argwhere(sizes > fault[:, None]):
        case = np.searchsorted(bounds, t, side="right") - 1
        nearby = sizes[channel, max(t - 3, bounds[case]) : min(t + 4, bounds[case + 1])]
        if np.mean(nearby > sizes[channel, t] / 10) <= 0.5:
            values[channel, t] = np.nan


@kernel
def _bridge(values: np.ndarray, bounds: np.ndarray) -> None:
    """Interpolate each case's gaps linearly, and hold the nearest value at either end."""
    for channel in range(len(values)):
        for case in range(len(bounds) - 1):
            series, last = values[channel, bounds[case] : bounds[case + 1]], -1
            for t in range(len(series)):
                if not np.isnan(series[t]):
                    start = series[last] if last >= 0 else series[t]
                    for gap in range(last + 1, t):
                        series[gap] = start + (series[t] - start) * (gap - last) / (t - last)
                    last = t
            series[last + 1 :] = series[last] if last >= 0 else 0
