"""A matrix product for use inside kernels, on blocks that stay in one core's cache.

A BLAS call per linear map sends every intermediate through main memory, and at these widths
that costs as much as the arithmetic.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel
from gnn_lspe.layers.ops.simd import LANES, broadcast, call_llvm

STRIP = 2 * LANES  # Widths are padded to a multiple of this.
WIDE_STRIP = 2 * STRIP if llvmlite.binding.get_host_cpu_features().get("avx512f") else STRIP
TILE_ROWS = 6  # 6 x 2 sums, 2 loads and a broadcast fill AVX2's 16 registers.
BLOCK = 32 * TILE_ROWS


def _tile(columns: int) -> Callable[..., None]:
    """An intrinsic that computes `TILE_ROWS` x `columns` entries of `start + a @ b` in registers."""
    lanes = columns // 2

    def tile(_: Any, out: Any, start: Any, a: Any, b: Any, row: Any, column: Any, first: Any, last: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            arrays = [context.make_array(signature.args[i])(context, builder, values[i]) for i in range(4)]
            out_array, start_array, a_array, b_array = arrays
            top, left, first_term, last_term = values[4:]
            scalar, index = context.get_value_type(out.dtype), top.type
            vector = ir.VectorType(scalar, lanes)

            def address(array: Any, i: Any, j: Any, kind: Any) -> Any:
                base = builder.bitcast(array.data, ir.IntType(8).as_pointer())
                for position, stride in zip((i, j), cgutils.unpack_tuple(builder, array.strides), strict=True):
                    base = builder.gep(base, [builder.mul(position, stride)])
                return builder.bitcast(base, kind.as_pointer())

            def clamped(array: Any, offset: int) -> Any:
                # Rows past the end repeat the last one, which also broadcasts a bias.
                wanted = builder.add(top, index(offset))
                final = builder.sub(builder.extract_value(array.shape, 0), index(1))
                return builder.select(builder.icmp_signed("<", wanted, final), wanted, final)

            halves = [left, builder.add(left, index(lanes))]
            rows = [clamped(out_array, offset) for offset in range(TILE_ROWS)]
            sums = [
                [
                    cgutils.alloca_once_value(
                        builder, builder.load(address(start_array, clamped(start_array, offset), j, vector), align=4)
                    )
                    for j in halves
                ]
                for offset in range(TILE_ROWS)
            ]
            with cgutils.for_range(builder, last_term, start=first_term) as loop:
                right = [builder.load(address(b_array, loop.index, j, vector), align=4) for j in halves]
                for i, pair in zip(rows, sums, strict=True):
                    factor = broadcast(builder, builder.load(address(a_array, i, loop.index, scalar)), lanes)
                    for cell, other in zip(pair, right, strict=True):
                        builder.store(call_llvm(builder, "fmuladd", factor, other, builder.load(cell)), cell)
            for i, pair in zip(rows, sums, strict=True):
                for cell, j in zip(pair, halves, strict=True):
                    builder.store(builder.load(cell), address(out_array, i, j, vector), align=4)

        return types.void(out, start, a, b, types.intp, types.intp, types.intp, types.intp), emit

    return intrinsic(tile)  # type: ignore[no-any-return]


_narrow_tile = _tile(STRIP)
_wide_tile = _tile(WIDE_STRIP)


@kernel
def product(out: Array, start: Array, a: Array, b: Array) -> None:
    """out = start + a[:, :len(b)] @ b, where `start` may be `out` itself or a single row.

    `a` has any strides. The others have contiguous rows, a multiple of `STRIP` wide.
    """
    rows, columns = out.shape
    wide_columns = columns - columns % WIDE_STRIP
    for first in range(0, len(b), BLOCK):
        last = min(first + BLOCK, len(b))
        begin = out if first else start
        for top in range(0, rows, BLOCK):
            bottom = min(top + BLOCK, rows)
            for column in range(0, wide_columns, WIDE_STRIP):
                for row in range(top, bottom, TILE_ROWS):
                    _wide_tile(out, begin, a, b, row, column, first, last)
            if WIDE_STRIP > STRIP and wide_columns < columns:
                for row in range(top, bottom, TILE_ROWS):
                    _narrow_tile(out, begin, a, b, row, wide_columns, first, last)
