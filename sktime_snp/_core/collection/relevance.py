"""How much of a model each channel deserves, from what its statistics say about the targets."""

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.collection.statistics import ChannelStatistics, compress

#: A channel is scored by this many of its best statistics.
BEST = 14
PERMUTATIONS = 20
#: The least fraction that is dealt evenly, since the statistics miss some kinds of signal.
EVEN_FRACTION = 0.05


def channel_relevance(
    cases: Cases,
    scaler: Scaler,
    rows: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fractions that sum to 1, from the cases at `rows`, their `targets` and `groups`.

    A channel's score is the mean correlation of its best statistics with the targets. It counts
    only beyond what the luckiest of as many channels gets from shuffled targets, which is about
    ``mean + sqrt(2 log channels) * std``. So noise gets an even deal, and cannot flatter the
    held-out scores of the readout.
    """
    n_channels = cases.n_channels
    values = compress(ChannelStatistics.fit(cases, scaler, rows)[1]).reshape(len(rows), -1)
    values -= values.mean(axis=0)
    values /= np.sqrt(np.square(values).sum(axis=0) + np.float32(0.01 * len(rows)))
    targets = targets[:, targets.any(axis=0)].astype(np.float32)
    units = targets / np.linalg.norm(targets, axis=0)

    def score(units: np.ndarray) -> np.ndarray:
        correlations = np.linalg.norm(units.T @ values, axis=0).reshape(n_channels, -1)
        return np.sort(correlations)[:, -BEST:].mean(axis=1, dtype=float)

    shuffled = np.array([score(_shuffled(units, groups, rng)) for _ in range(PERMUTATIONS)])
    std = np.maximum(shuffled.std(axis=0), shuffled.std(axis=0).mean()) + 1e-9
    luck = shuffled.mean(axis=0) + (np.sqrt(2 * np.log(n_channels)) + 1) * std
    excess = np.sqrt(np.maximum(score(units) - luck, 0) / std.mean()) + 0.2 / n_channels
    # An even deal costs little among few channels.
    even = max(EVEN_FRACTION, 1 / n_channels)
    return (1 - even) * excess / excess.sum() + even / n_channels


def _shuffled(targets: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each group takes another's targets, so that chance includes what a group's cases share."""
    order = np.lexsort((rng.random(len(groups)), rng.random(groups.max() + 1)[groups]))
    return targets[order[np.argsort(np.argsort(groups))]]
