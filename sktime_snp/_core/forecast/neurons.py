"""The settings of the bank's neurons: six groups of 16, one neuron in each SIMD lane.

A neuron's forecast is ``level + trend + season``. Its level, its slope and its seasonal profiles
are each smoothed by eq. 15; `bank.py` runs them. A few have a curve in place of a slope.
"""

from typing import NamedTuple

import numpy as np

from sktime_snp._utils.saving import saved_as

#: How soon a neuron saturates: the width of its tanh, in typical errors.
HARD, SOFT, LINEAR = 2.0, 10.0, 1e6
#: A level's rate is for one step, one short cycle or one long cycle.
STEP, SHORT, LONG = 0, 1, 2
#: What a profile is measured from: zero, the mean of its cycle, or the mean of the last few steps.
ZERO, CYCLE, LOCAL = 0, 1, 2

#: The rate at which each kind of slope follows the series, and its damping at each step ahead.
SLOPE_RATES = 0.0, 0.3, 0.06, 1e-4
DAMPING = 0.0, 0.85, 0.98, 0.9999
#: The kind of slope in each lane, in the first group and in all others.
PLAIN_SLOPES = 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 3, 2, 3
SEASONAL_SLOPES = 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 2, 2, 3
#: The neurons whose trend is a curve, each in a lane of its own: (group, lane, the window in steps
#: or in that group's cycles, whether the limit is free and not zero).
CURVES = (
    (0, 6, 4, False),
    (0, 7, 32, False),
    (0, 8, 5, True),
    (0, 9, 24, True),
    (1, 3, 2, True),
    (2, 4, 1, False),
    (2, 10, 4, False),
)
#: The rows of the curves' table. From one window to the next, a curve shrinks or grows by the
#: factor STEEPEST at most. Past exp(LARGEST_LOG) it grows in a line, so that nothing explodes.
WINDOW, IS_SEASONAL, IS_FREE, STEEPEST, LARGEST_LOG, HAS_CURVE = range(6)


@saved_as("forecast-neurons")
class Neurons(NamedTuple):
    """Float32 tables with a column for each lane."""

    level_rate: np.ndarray  # (groups, lanes); 0 leaves the profile alone to forecast
    level_rate_unit: np.ndarray  # STEP, SHORT or LONG
    level_width: np.ndarray
    multiplicative: np.ndarray  # 1 where the profiles scale with the level
    profile_rate: np.ndarray  # (profiles, lanes), for one cycle
    profile_width: np.ndarray
    profile_base: np.ndarray  # ZERO, CYCLE or LOCAL
    slope_rate: np.ndarray  # (3, lanes): with no season, the short one and the long one
    damping: np.ndarray
    curves: np.ndarray  # the rows from WINDOW to HAS_CURVE, which is one for each group
    #: How many of the series' ranges an input may leave that range by: for most neurons, in the
    #: first long cycle for those that remember a single peak, and if it did so one period before.
    input_width: np.ndarray


def _seasonal(unit: int, multiplicative: bool) -> list[tuple[float, ...]]:
    """Rows of (level rate, unit, width, multiplicative, profile rate, width, base)."""
    m = float(multiplicative)
    alone: list[tuple[float, ...]] = [
        (0, STEP, LINEAR, 0, 1, LINEAR, ZERO),
        (0, STEP, LINEAR, 0, 0.4, HARD, ZERO),
    ]
    alone += [(0, STEP, LINEAR, 0, 0.12, HARD, ZERO)]
    if multiplicative:
        alone = [(1, unit, SOFT, 1, 1, SOFT, CYCLE), (0.5, STEP, HARD, 1, 0.2, HARD, CYCLE)]
        alone += [(0.15, unit, HARD, 1, 0.03, HARD, CYCLE)]
    rows = alone + [
        (rate, rate_unit, width, m, profile_rate, profile_width, CYCLE)
        for profile_rate, profile_width in ((0.6, SOFT), (0.25, HARD), (0.05, HARD))
        for rate, rate_unit, width in ((1, STEP, SOFT), (0.25, STEP, HARD), (1, unit, SOFT))
    ]
    return [
        *rows,
        (0.6, STEP, SOFT, m, 0.3, SOFT, CYCLE),
        (1.5, unit, HARD, m, 0.1, HARD, CYCLE),
        (1, STEP, SOFT, m, 0.1, SOFT, CYCLE),
        (0.4, unit, HARD, m, 0.08, SOFT, CYCLE),
    ]


def _double(bases: tuple[int, int]) -> list[tuple[float, ...]]:
    """As `_seasonal`, for the long profile of a neuron that also has a short one."""
    levels = (1, STEP, SOFT), (0.25, STEP, HARD), (0.7, SHORT, SOFT), (0.15, SHORT, HARD)
    rows = [(*level, 0, 0.6, SOFT, bases[0]) for level in levels]
    rows += [(*level, 1, 0.15, SOFT, CYCLE) for level in levels]
    rows += [(*level, 0, 0.15, HARD, bases[1]) for level in levels[1:]]
    return [
        *rows,
        (0.7, SHORT, SOFT, 1, 1, LINEAR, bases[0]),
        (0.5, STEP, SOFT, 1, 0.3, SOFT, CYCLE),
        (1, LONG, HARD, 0, 0.3, HARD, CYCLE),
        (0.3, SHORT, HARD, 0, 0.3, SOFT, CYCLE),
        (2, LONG, SOFT, 1, 0.3, SOFT, CYCLE),
    ]


def default_neurons(saturating: bool = True) -> Neurons:
    """Return the bank that the shipped readout reads, or the same with linear neurons only."""
    plain = [(1, LINEAR), (0.5, SOFT), (0.2, SOFT), (0.07, HARD), (0.02, SOFT), (1e-4, SOFT)]
    plain += [(1, SOFT), (0.25, SOFT), (1, SOFT), (0.3, SOFT)]
    plain += [(1, SOFT), (1, SOFT), (1, SOFT), (0.3, HARD), (0.3, SOFT), (0.06, SOFT)]
    groups = np.array(
        [
            [(rate, STEP, width, 0, 0, LINEAR, CYCLE) for rate, width in plain],
            _seasonal(SHORT, False),
            _seasonal(SHORT, True),
            _seasonal(LONG, False),
            _double((LOCAL, LOCAL)),
            _double((CYCLE, CYCLE)),
        ]
    )
    groups[3, [5, 8, 10, 13], 3] = 1
    short = np.array([(0.3 if i % 8 < 4 else 0.08, HARD, CYCLE) for i in range(16)])
    profiles = np.array([*groups[1:4, :, 4:], short, groups[4, :, 4:], short, groups[5, :, 4:]])
    slopes = np.array([PLAIN_SLOPES, SEASONAL_SLOPES, SEASONAL_SLOPES])
    curves = np.zeros((HAS_CURVE + len(groups), 16))
    curves[STEEPEST], curves[LARGEST_LOG] = 8.0, 2.5
    for group, lane, window, is_free in CURVES:
        curves[[WINDOW, IS_SEASONAL, IS_FREE], lane] = window, group > 0, is_free
        curves[HAS_CURVE + group, lane] = 1
    tables = [
        *np.moveaxis(groups[..., :4], 2, 0),
        *np.moveaxis(profiles, 2, 0),
        np.take(SLOPE_RATES, slopes),
        np.take(DAMPING, slopes),
        curves,
        [2.0, 60.0, 1600.0],
    ]
    neurons = Neurons(*(np.array(table, np.float32, order="C") for table in tables))
    if not saturating:
        for widths in (neurons.level_width, neurons.profile_width, neurons.input_width):
            widths[:] = LINEAR
    return neurons
