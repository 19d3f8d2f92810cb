"""The bank of models saved in format 1, whose neurons have other statistics."""

# simd.py: 8ed3ab3a4ab4

from itertools import pairwise

import numpy as np

from sktime_snp._core.collection.cases import Packed
from sktime_snp._core.multisnp.bank import Bank
from sktime_snp._core.multisnp.kernel import THRESHOLDS, UNITS, W
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import State, saved_as
from sktime_snp._utils.simd import LANES


@saved_as("bank")
class Format1Bank(Bank):
    """It runs every step, and holds a second threshold where today's bank holds places."""

    statistics = ("lead", "trail", "rate", "second_rate", "excess", "timing", "burst", "peak")

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        state["filter_bounds"], state["filters"] = state.pop("view_bounds"), state.pop("recipes")
        return state | {"strides": np.ones_like(state["delays"])}

    def __call__(self, series: Packed, training: bool = False) -> np.ndarray:
        shape = len(series), len(self.delays), len(self.statistics), UNITS, LANES
        out = np.empty(shape, np.float32)
        for group, parameters in enumerate(self.recurrent):
            inputs = self.inputs(series, group)
            thresholds = parameters[THRESHOLDS:W].reshape(2, UNITS, LANES).copy()
            for case, (start, stop) in enumerate(pairwise(series.bounds)):
                states = self.states(inputs[:, start:stop].copy(), group)
                out[case, group] = _statistics(states, states.max(1), states.min(1), *thresholds)
        return out.reshape(len(series), -1)


@kernel
def _statistics(
    states: np.ndarray, highs: np.ndarray, lows: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """(statistic, neuron, reservoir), from `states` and each reservoir's extremes at each step."""
    out, run = np.zeros((8, UNITS, LANES)), np.zeros((UNITS, LANES))
    out[7] = -np.inf
    for t in range(len(states)):
        for i in range(UNITS):
            for lane in range(LANES):
                u = states[t, i, lane]
                fires = u >= first[i, lane]
                run[i, lane] = (run[i, lane] + 1) * fires
                out[0, i, lane] += max(u, 0) * (u >= highs[t, lane])
                out[1, i, lane] += u <= lows[t, lane]
                out[2, i, lane] += fires
                out[3, i, lane] += u >= second[i, lane]
                out[4, i, lane] += fires * (u - first[i, lane])
                out[5, i, lane] += fires * t
                out[6, i, lane] = max(out[6, i, lane], run[i, lane])
                out[7, i, lane] = max(out[7, i, lane], u)
    out[4:6] /= np.maximum(out[2], 1)
    out[:4] /= len(states)
    out[5:7] /= len(states)
    out[:2] = np.sqrt(out[:2])
    return out
