"""Vectors of 16 float32 values for Numba kernels; LLVM lowers them to AVX-512, AVX2, SSE or NEON.

Numba's cache does not notice edits to this file, so each module that imports it records this
file's digest in a comment. A test keeps those current, and that edit refreshes the cache.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from sktime_snp._utils.compiled import kernel

# Numba's annotations count the typing context as an argument of each call.
intrinsic: Any = extending.intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    """Numba's cache files name this class, and fail to open if it moves."""

    def __init__(self) -> None:
        super().__init__("sktime_snp.Lanes")


_vector = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _row_pointer(context: Any, builder: Any, array_type: Any, value: Any, row: Any) -> Any:
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError(f"Vectors need a contiguous float32 array, got {array_type}.")
    array = context.make_array(array_type)(context, builder, value)
    if context.enable_boundscheck:
        rows = builder.sdiv(array.nitems, array.nitems.type(LANES))
        cgutils.do_boundscheck(context, builder, row, rows)
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of `array`, read as rows of `LANES` values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, array, *args), align=4)

    return _vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(types.float32), emit


@intrinsic
def where_at_least(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where ``a >= b``, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">=", *args[:2]), *args[2:])

    return _vector(_vector, _vector, _vector, _vector), emit


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, sig, args: build(builder, *args)

    return apply


def _define(symbol: Any, instruction: str) -> None:
    # Ignoring the sign of zero lets AVX-512 add under a mask.
    flags = ["contract", "nsz"]
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=flags))
    for form in (symbol, getattr(operator, f"i{symbol.__name__}")):
        overload(form)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

if config.DISABLE_JIT:  # type: ignore[attr-defined]
    # Intrinsics exist only in compiled code, so a debugger gets NumPy's equals.
    globals().update(
        load=lambda array, row: array.reshape(-1, LANES)[row].copy(),
        store=lambda array, row, value: np.copyto(array.reshape(-1, LANES)[row], value),
        broadcast=lambda value: np.full(LANES, value, np.float32),
        where_at_least=lambda a, b, then, otherwise: np.where(a >= b, then, otherwise),
        maximum=np.maximum,
        minimum=np.minimum,
    )


@kernel
def tanh(z: Any) -> Any:
    """A rational function within 3e-6 of tanh, fitted by minimax on [-6.9, 6.9]."""
    z = minimum(maximum(z, broadcast(-6.9)), broadcast(6.9))
    square = z * z
    odd = ((square + broadcast(569.097199)) * square + broadcast(30467.144)) * square + broadcast(
        247017.793
    )
    even = (
        (broadcast(35.8599388) * square + broadcast(5237.13335)) * square + broadcast(112804.904)
    ) * square + broadcast(247017.793)
    return z * odd / even


@kernel
def aligned_zeros(rows: int) -> np.ndarray:
    """`rows` vectors that start on a cache line; a load across two lines costs double."""
    spare = np.zeros((rows + 1) * LANES, np.float32)
    skip = -np.intp(spare.ctypes.data) % (4 * LANES) // 4
    return spare[skip : skip + rows * LANES].reshape(rows, LANES)
