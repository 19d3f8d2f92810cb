"""A node's sparse matrices and initialisers as plain values."""

from typing import Any

from reservoirpy import mat_gen
from scipy import sparse

from sktime_snp._utils.saving import add_codec


def _sparse_arguments(matrix: Any) -> tuple:
    rows = matrix.tocsr()
    return type(matrix).__name__, (rows.data, rows.indices, rows.indptr), rows.shape


def _sparse(kind: str, arrays: tuple, shape: tuple[int, int]) -> Any:
    return getattr(sparse, kind)(sparse.csr_array(arrays, shape))


def _initialiser_arguments(initialiser: Any) -> tuple | None:
    """Its public name and options. One with a user's own function is left to pickle."""
    for name, known in vars(mat_gen).items():
        if isinstance(known, mat_gen.Initializer) and known._func is initialiser._func:
            return name, initialiser._kwargs
    return None


def _initialiser(name: str, options: dict[str, Any]) -> Any:
    return getattr(mat_gen, name)(**options) if options else getattr(mat_gen, name)


add_codec("scipy.sparray", _sparse_arguments, _sparse)
add_codec("scipy.spmatrix", _sparse_arguments, _sparse)
add_codec("reservoirpy.Initializer", _initialiser_arguments, _initialiser)
