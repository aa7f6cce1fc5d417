"""bfloat16 operands for the matrix product, on processors with AVX-512 BF16.

Two consecutive terms of a sum share one float32 cell. So the product's loops stay as they are, with half the terms.
Elsewhere, and in float64, these compile to nothing, and `Batch.bf16` keeps them from being called.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import HAS_BFLOAT16, kernel
from gnn_lspe.layers.ops.simd import I32, LANES, full, load, store


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


BFLOAT = _BFloat()


def can_pair(scalar: Any) -> bool:
    return HAS_BFLOAT16 and isinstance(scalar, ir.FloatType)


def add_paired_products(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    """In each lane, `sums` plus the dot product of the pairs in `a` and `b`."""
    lanes = sums.type.count
    pairs = ir.VectorType(BFLOAT, 2 * lanes)
    signature, name = ir.FunctionType(sums.type, [sums.type, pairs, pairs]), f"avx512bf16.dpbf16ps.{32 * lanes}"
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
    return builder.call(function, [sums, builder.bitcast(a, pairs), builder.bitcast(b, pairs)])


def _rounding(order: list[int]) -> Any:
    """A function that rounds two vectors into one, which takes their lanes in this order."""

    def rounded(_: Any, x: Any, y: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            if not can_pair(values[0].type.element):
                return values[0]
            both = builder.shuffle_vector(*values, ir.Constant(ir.VectorType(I32, 2 * LANES), order))
            return builder.bitcast(builder.fptrunc(both, ir.VectorType(BFLOAT, 2 * LANES)), values[0].type)

        return x(x, y), emit

    return intrinsic(rounded)


_in_order = _rounding(list(range(2 * LANES)))
_in_turns = _rounding([lane + side * LANES for lane in range(LANES) for side in (0, 1)])


@kernel
def aligned(rows: int, columns: int, like: Array) -> Array:
    """Uninitialised, with whole vectors in each row, and starting on a cache line."""
    width = -(-columns // (2 * LANES)) * 2 * LANES
    memory = np.empty(rows * width + 2 * LANES, like.dtype)
    first = (64 - np.int64(memory.ctypes.data) % 64) % 64 // memory.itemsize
    return memory[first : first + rows * width].reshape(rows, width)


@kernel
def pair_rows(out: Array, x: Array) -> None:
    """Round rows 2k and 2k + 1 of `x` into row k of `out`, which may be `x`."""
    for row in range(0, len(x), 2):
        for c in range(0, out.shape[1], LANES):
            below = load(x, row + 1, c) if row + 1 < len(x) else full(x, 0.0)
            store(out, row // 2, c, _in_turns(load(x, row, c), below))


@kernel
def paired_rows(x: Array) -> Array:
    out = aligned((len(x) + 1) // 2, x.shape[1], x)
    pair_rows(out, x)
    return out


@kernel
def paired_columns(x: Array) -> Array:
    """`x` or its transpose has contiguous rows, padded with finite values to whole strips."""
    if x.strides[1] != x.itemsize:
        return paired_rows(x.T).T
    out = aligned(len(x), (x.shape[1] + 1) // 2, x)
    for row in range(len(x)):
        for c in range(0, x.shape[1], 2 * LANES):
            store(out, row, c // 2, _in_order(load(x, row, c), load(x, row, c + LANES)))
    return out
