"""Gradient-boosted regression trees, as arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates.regression import pinball
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import saved_as

N_BINS = 32
#: Each tree sees these fractions of the rows and of the columns.
ROW_FRACTION, COLUMN_FRACTION = 0.5, 0.2


@saved_as("boosted-trees")
class Trees(NamedTuple):
    """Complete binary trees. Node n leads to 2n + 1, or to 2n + 2 if its column is over its bin."""

    edges: np.ndarray  # (columns, bins - 1)
    column: np.ndarray  # (trees, inner nodes)
    bin: np.ndarray  # the same shape
    value: np.ndarray  # (trees, nodes)
    intercept: float = 0.0

    def predict(self, x: np.ndarray) -> np.ndarray:
        total = np.full(len(x), self.intercept)
        for i, leaves in enumerate(self._leaves(x)):
            total += self.value[i].take(leaves)
        return total

    def credit(self, x: np.ndarray, group: np.ndarray, n_groups: int) -> np.ndarray:
        """Return (rows, groups): the changes in value at the splits on each group's columns."""
        out, nodes = np.zeros((len(x), n_groups)), np.arange(1, self.value.shape[1])
        for i, leaves in enumerate(self._leaves(x)):
            paths = np.zeros((self.value.shape[1], n_groups))
            for node, parent in zip(nodes, (nodes - 1) // 2, strict=True):
                paths[node] = paths[parent]
                paths[node, group[self.column[i, parent]]] += np.diff(
                    self.value[i, [parent, node]]
                )[0]
            out += paths[leaves]
        return out

    def emptied(self) -> "Trees":
        return Trees(self.edges, self.column[:0], self.bin[:0], self.value[:0])

    def _leaves(self, x: np.ndarray) -> Iterator[np.ndarray]:
        bins, node = _binned(x, self.edges), np.zeros(len(x), np.uint8)
        for column, threshold in zip(self.column, self.bin, strict=True):
            _find_leaves(bins, column, threshold, node)
            yield node


class Boosting(NamedTuple):
    """How trees are grown. The loss is Huber's, whose gradient stops at `knee` typical errors."""

    n_trees: int
    depth: int
    rate: float
    knee: float
    prior: float  # a node's value is its weighted sum of gradients, over this plus its weight
    n_fixed: int  # every tree sees so many of the first columns

    def fit(
        self,
        y: np.ndarray,
        typical_error: float,
        x: np.ndarray,
        weights: np.ndarray,
        is_held_out: np.ndarray,
        rng: np.random.Generator,
        level: float = 0.5,
    ) -> tuple[Trees, np.ndarray]:
        """Return as many trees as give the least held-out quantile loss, and their predictions."""
        sample = np.sort(x[:: len(x) // 2048 + 1], axis=0)
        edges = sample[np.arange(1, N_BINS) * len(sample) // N_BINS].T.copy()
        bins, knee = _binned(x, edges), self.knee * typical_error
        train, test = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        column, threshold = np.zeros((2, self.n_trees, 2**self.depth - 1), np.uint16)
        value = np.zeros((self.n_trees, 2 ** (self.depth + 1) - 1))
        fitted, node = np.zeros(len(y)), np.zeros(len(y), np.uint8)

        def loss(fitted: np.ndarray) -> float:
            return weights[test] @ pinball((y[test] - fitted[test])[:, None], level)

        best, n_best, kept = loss(fitted), 0, fitted
        for i in range(self.n_trees):
            rows = train[rng.random(len(train), np.float32) < ROW_FRACTION]
            columns = rng.permutation(len(edges))[: int(COLUMN_FRACTION * len(edges)) + 1]
            columns = np.union1d(columns, np.arange(self.n_fixed))
            gradient = (y[rows] - fitted[rows]).clip(-2 * (1 - level) * knee, 2 * level * knee)
            _grow(
                bins,
                rows,
                columns,
                gradient,
                weights[rows],
                column[i],
                threshold[i],
                value[i],
                self.prior,
            )
            value[i] *= self.rate
            _find_leaves(bins, column[i], threshold[i], node)
            fitted = fitted + value[i].take(node)
            if (now := loss(fitted)) < best:
                best, n_best, kept = now, i + 1, fitted
        return Trees(edges, column[:n_best], threshold[:n_best], value[:n_best]), kept


@kernel
def _binned(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the number of its column's edges that each value is over, as (columns, rows)."""
    bins = np.empty((x.shape[1], len(x)), np.uint8)
    for t in range(len(x)):
        for j in range(len(edges)):
            count = 0
            for b in range(edges.shape[1]):
                count += x[t, j] > edges[j, b]
            bins[j, t] = count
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
    prior: float,
) -> None:
    """Fill in one tree, level by level. A split maximises the sum over its sides of G^2 / W."""
    sums = np.zeros((len(column), len(columns), N_BINS, 2), np.float32)
    own = np.empty((len(rows), len(columns)), np.uint8)
    for j in range(len(columns)):
        for i, t in enumerate(rows):
            own[i, j] = bins[columns[j], t]
    node, place = np.zeros(len(rows), np.uint32), np.zeros(len(column), np.uint32)
    left_rows = np.empty(len(rows), np.uint32)
    for n in range(len(column)):
        if n & (n + 1) == 0:  # a level begins
            count = 0
            for i in range(len(rows)):
                if n:
                    node[i] = 2 * node[i] + 1 + (own[i, place[node[i]]] > threshold[node[i]])
                # A right child's histogram is its parent's less its sibling's.
                left_rows[count] = i
                count += (n == 0) | (node[i] & 1)
            for i in left_rows[:count]:
                g, w = np.float32(weights[i] * gradient[i]), np.float32(weights[i])
                histogram, row = sums[node[i]], own[i]
                for j in range(len(columns)):
                    histogram[j, row[j], 0] += g
                    histogram[j, row[j], 1] += w
        best = -1.0
        for j in range(len(columns)):
            total_g = total_w = left_g = left_w = 0.0
            for b in range(N_BINS):
                if n and n % 2 == 0:
                    for k in range(2):
                        sums[n, j, b, k] = sums[n // 2 - 1, j, b, k] - sums[n - 1, j, b, k]
                total_g += sums[n, j, b, 0]
                total_w += sums[n, j, b, 1]
            value[n] = total_g / (total_w + prior)
            for b in range(N_BINS):
                left_g += sums[n, j, b, 0]
                left_w += sums[n, j, b, 1]
                left = left_g / (left_w + prior)
                right = (total_g - left_g) / (total_w - left_w + prior)
                gain = left * left_g + right * (total_g - left_g)
                if gain > best:
                    best, place[n], column[n], threshold[n] = gain, j, columns[j], b
                    value[2 * n + 1], value[2 * n + 2] = left, right


@kernel
def _find_leaves(
    bins: np.ndarray, column: np.ndarray, threshold: np.ndarray, node: np.ndarray
) -> None:
    """Send each row down one tree. A whole column at a time is faster than a row at a time."""
    for t in range(len(node)):
        node[t] = 0
    for n in range(len(column)):
        values, own, cut = bins[column[n]], np.uint8(n), np.uint8(threshold[n])
        for t in range(len(node)):
            child = np.uint8(2 * n + 1) + np.uint8(values[t] > cut)
            node[t] = np.uint8(child) if node[t] == own else node[t]
