"""Gradient-boosted regression trees, as arrays."""

from typing import NamedTuple

import numpy as np

from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import saved_as

N_BINS = 32
#: Each tree sees these fractions of the rows and of the columns.
ROW_FRACTION, COLUMN_FRACTION = 0.5, 0.3
#: A node's value is its sum of weighted gradients over this plus its sum of weights.
PRIOR_WEIGHT = 30.0


@saved_as("boosted-trees")
class Trees(NamedTuple):
    """Complete binary trees. Node n leads to 2n + 1, or to 2n + 2 if its column is over its bin."""

    edges: np.ndarray  # (columns, bins - 1)
    column: np.ndarray  # (trees, inner nodes)
    bin: np.ndarray  # the same shape
    value: np.ndarray  # (trees, nodes)

    def predict(self, x: np.ndarray, group: np.ndarray, n_groups: int) -> np.ndarray:
        """Return (rows, groups) that sum to the prediction.

        Each split credits the change in value to its column's group; the roots go to the last.
        """
        out = np.zeros((len(x), n_groups))
        out[:, -1] = self.value[:, 0].sum()
        _descend(_binned(x, self.edges), self.column, self.bin, self.value, group, out)
        return out


def boost(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    is_held_out: np.ndarray,
    shape: tuple[int, int],
    rate: float,
    clip: float,
    rng: np.random.Generator,
) -> tuple[Trees, np.ndarray]:
    """Return up to `shape` = (trees, depth), and their predictions.

    The loss is Huber's, whose gradient stops at `clip`. The number of trees is the one with the
    least absolute error on the held-out rows.
    """
    (n_trees, depth), n_columns = shape, x.shape[1]
    sample = np.sort(x[:: len(x) // 2048 + 1], axis=0)
    edges = sample[np.arange(1, N_BINS) * len(sample) // N_BINS].T.copy()
    bins, train, test = _binned(x, edges), np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    column, threshold = np.zeros((2, n_trees, 2**depth - 1), np.int16)
    value = np.zeros((n_trees, 2 ** (depth + 1) - 1))
    fitted, group = np.zeros((len(y), 1)), np.zeros(n_columns, np.int64)
    best, n_best, kept = weights[test] @ np.abs(y[test]), 0, fitted[:, 0].copy()
    for i in range(n_trees):
        rows = train[rng.random(len(train), np.float32) < ROW_FRACTION]
        columns = rng.permutation(n_columns)[: int(COLUMN_FRACTION * n_columns) + 1]
        gradient = (y[rows] - fitted[rows, 0]).clip(-clip, clip)
        _grow(bins, rows, columns, gradient, weights[rows], column[i], threshold[i], value[i])
        value[i] *= rate
        fitted += value[i, 0]
        _descend(bins, column[i : i + 1], threshold[i : i + 1], value[i : i + 1], group, fitted)
        if (loss := weights[test] @ np.abs(y[test] - fitted[test, 0])) < best:
            best, n_best, kept = loss, i + 1, fitted[:, 0].copy()
        elif i > n_best + 20:
            break
    return Trees(edges, column[:n_best], threshold[:n_best], value[:n_best]), kept


@kernel
def _binned(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the number of its column's edges that each value is over."""
    bins = np.empty(x.shape, np.uint8)
    for t in range(len(x)):
        for j in range(len(edges)):
            count = 0
            for b in range(edges.shape[1]):
                count += x[t, j] > edges[j, b]
            bins[t, j] = count
    return bins


@kernel
def _grow(
    bins: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
) -> None:
    """Fill in one tree, level by level. A split maximises the sum over its sides of G^2 / W."""
    node = np.zeros(len(rows), np.int64)
    sums = np.zeros((len(column), len(columns), N_BINS, 2), np.float32)
    for n in range(len(column)):
        if n & (n + 1) == 0:  # a level begins
            for i, t in enumerate(rows):
                if n:
                    node[i] = 2 * node[i] + 1 + (bins[t, column[node[i]]] > threshold[node[i]])
                # A right child's histogram is its parent's less its sibling's.
                if n == 0 or node[i] % 2:
                    g, w, own = (
                        np.float32(weights[i] * gradient[i]),
                        np.float32(weights[i]),
                        node[i],
                    )
                    for j in range(len(columns)):
                        b = bins[t, columns[j]]
                        sums[own, j, b, 0] += g
                        sums[own, j, b, 1] += w
        best = -1.0
        for j in range(len(columns)):
            total_g = total_w = left_g = left_w = 0.0
            for b in range(N_BINS):
                if n and n % 2 == 0:
                    for k in range(2):
                        sums[n, j, b, k] = sums[n // 2 - 1, j, b, k] - sums[n - 1, j, b, k]
                total_g += sums[n, j, b, 0]
                total_w += sums[n, j, b, 1]
            value[n] = total_g / (total_w + PRIOR_WEIGHT)
            for b in range(N_BINS):
                left_g += sums[n, j, b, 0]
                left_w += sums[n, j, b, 1]
                left = left_g / (left_w + PRIOR_WEIGHT)
                right = (total_g - left_g) / (total_w - left_w + PRIOR_WEIGHT)
                gain = left * left_g + right * (total_g - left_g)
                if gain > best:
                    best, column[n], threshold[n] = gain, columns[j], b
                    value[2 * n + 1], value[2 * n + 2] = left, right


@kernel
def _descend(
    bins: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
    group: np.ndarray,
    out: np.ndarray,
) -> None:
    node = np.empty(len(bins), np.uint32)
    for i in range(len(column)):
        node[:] = 0
        for _ in range(int(np.log2(column.shape[1] + 1.5))):
            for t in range(len(bins)):
                n = node[t]
                node[t] = 2 * n + 1 + (bins[t, column[i, n]] > threshold[i, n])
                out[t, group[column[i, n]]] += value[i, node[t]] - value[i, n]
