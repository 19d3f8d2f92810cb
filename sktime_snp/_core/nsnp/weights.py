"""The weights of one NSNP reservoir, and how they are drawn."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

#: Up to this size, a full eigendecomposition is as quick as iterating.
DIRECT_UNITS = 128
POWER_STEPS = 200
KRYLOV_STEPS = 40


class Weights(NamedTuple):
    """Eq. 15's parameters as kernels read them, with `W` in compressed sparse rows."""

    alpha: np.ndarray  # one for each neuron
    beta: float
    row_starts: np.ndarray
    columns: np.ndarray
    synapses: np.ndarray
    Win: np.ndarray
    bias: np.ndarray

    @classmethod
    def build(cls, alpha: Any, beta: float, W: Any, Win: Any, bias: Any, dtype: Any) -> "Weights":
        W = sparse.csr_array(W, dtype=dtype)
        if not W.has_canonical_format:
            W = W.copy()
            W.sum_duplicates()
        return cls(
            np.full(W.shape[0], alpha, float),
            float(beta),
            W.indptr.astype(np.uint32),
            W.indices.astype(np.uint16),  # a reservoir has at most 20,000 units
            np.require(W.data, requirements="W"),
            np.array(dense(Win), dtype, order="C"),
            np.broadcast_to(dense(bias).reshape(-1), W.shape[0]).astype(dtype),
        )


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def has_cycle(W: Any) -> bool:
    """Whether any neuron's spikes can return to it. If not, the spectral radius is zero."""
    graph = sparse.csr_array(W != 0)
    return (
        graph.diagonal().any() or connected_components(graph, connection="strong")[0] < W.shape[0]
    )


def random_synapses(
    units: int, _columns: int, *, sr: float | None, connectivity: float, dtype: Any, seed: Any
) -> sparse.csr_array:
    """Draw `W` uniformly in ±0.5, and scale it to the spectral radius `sr`.

    Every neuron gets the same number of synapses, at least one, so the radius is never zero.
    """
    rng = np.random.default_rng(seed)
    degree = max(1, round(connectivity * units))
    # One source from each of `degree` arcs of a randomly turned ring: distinct, in linear time.
    arcs = np.arange(degree + 1) * units // degree
    sources = arcs[:-1] + (rng.random((units, degree)) * np.diff(arcs)).astype(np.intp)
    sources = np.sort((sources + rng.integers(units, size=(units, 1))) % units).astype(np.int32)
    W = sparse.csr_array(
        (
            rng.uniform(-0.5, 0.5, sources.size),
            sources.ravel(),
            np.arange(units + 1, dtype=np.int32) * degree,
        ),
        shape=(units, units),
    )
    if sr is not None:
        W *= sr / spectral_radius(W)
    return W.astype(dtype)


def spectral_radius(W: sparse.csr_array) -> float:
    """The largest modulus of an eigenvalue; within 0.5% for a large random matrix.

    The outer eigenvalues of a random matrix crowd together, which makes ARPACK slow. Power steps
    damp all the others, and Arnoldi's method then separates the few that remain.
    """
    units = W.shape[0]
    if units <= DIRECT_UNITS:
        return float(np.abs(np.linalg.eigvals(W.toarray())).max())
    vector = np.random.default_rng(0).normal(size=units)
    for _ in range(POWER_STEPS):
        vector = W @ vector
        vector /= np.sqrt(vector @ vector)
    basis = np.zeros((KRYLOV_STEPS + 1, units))
    hessenberg = np.zeros((KRYLOV_STEPS + 1, KRYLOV_STEPS))
    basis[0] = vector
    for step in range(KRYLOV_STEPS):
        vector = W @ basis[step]
        for _ in range(2):  # once leaves rounding errors that grow
            overlap = basis @ vector
            hessenberg[:, step] += overlap
            vector -= overlap @ basis
        remainder = hessenberg[step + 1, step] = np.sqrt(vector @ vector)
        if remainder < 1e-9 * np.abs(hessenberg).max():
            break
        basis[step + 1] = vector / remainder
    return float(np.abs(np.linalg.eigvals(hessenberg[: step + 1, : step + 1])).max())
