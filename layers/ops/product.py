"""A matrix product for use inside kernels, on blocks that stay in one core's cache.

A BLAS call per linear map sends every intermediate through main memory, and at these widths
that costs as much as the arithmetic.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import HAS_AVX512, kernel
from gnn_lspe.layers.ops.bfloat import add_paired_products, can_pair, pair_rows, paired_columns, paired_rows
from gnn_lspe.layers.ops.simd import I32, LANES, Emit, broadcast, call_llvm, load, store

STRIP = 2 * LANES  # Widths are padded to a multiple of this.
WIDE_STRIP = 2 * STRIP if HAS_AVX512 else STRIP
TILE_ROWS = 6  # 6 x 2 sums, 2 loads and a broadcast fill AVX2's 16 registers.
ROW_BLOCK = 24 * TILE_ROWS  # The rows of a that meet each packed strip.
BLOCK, PANEL = 160, 256  # The rows and columns of b that are used together.


def _add_products(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    return call_llvm(builder, "fmuladd", a, b, sums)


def _emit_tiles(builder: Any, scalar: Any, arrays: list[Any], bounds: list[Any], strip: int, add: Emit) -> None:
    """Emit the loops over tiles of `TILE_ROWS` x `strip` entries, each summed in registers."""
    top, left, right, first, last, b_top, b_left = bounds
    index, lanes = top.type, strip // 2
    vector, itemsize = ir.VectorType(scalar, lanes), 4 if isinstance(scalar, ir.FloatType) else 8

    def within(array: Any, row: Any) -> Any:
        # Rows past the end repeat the last one, which also broadcasts a bias.
        final = builder.sub(builder.extract_value(array.shape, 0), index(1))
        return builder.select(builder.icmp_signed("<", row, final), row, final)

    def row_address(array: Any, row: Any) -> Any:
        base = builder.bitcast(array.data, ir.IntType(8).as_pointer())
        return builder.gep(base, [builder.mul(row, builder.extract_value(array.strides, 0))])

    def at(address: Any, offset: Any, kind: Any) -> Any:
        return builder.bitcast(builder.gep(address, [offset]), kind.as_pointer())

    def halves(address: Any, offset: Any) -> list[Any]:
        return [at(builder.gep(address, [offset]), index(half * lanes * itemsize), vector) for half in (0, 1)]

    out, start, a, b, soon = arrays
    rows = [within(out, builder.add(top, index(row))) for row in range(TILE_ROWS)]
    out_rows, a_rows, soon_rows = ([row_address(array, row) for row in rows] for array in (out, a, soon))
    start_rows = [row_address(start, within(start, row)) for row in rows]
    a_step, b_step = builder.extract_value(a.strides, 1), builder.extract_value(b.strides, 0)
    b_first = builder.gep(row_address(b, builder.add(first, b_top)), [builder.mul(b_left, index(-itemsize))])
    with cgutils.for_range_slice(builder, left, right, index(strip)) as (column, _):
        offset = builder.mul(column, index(itemsize))
        sums = [
            [cgutils.alloca_once_value(builder, builder.load(half, align=4)) for half in halves(row, offset)]
            for row in start_rows
        ]
        for row in soon_rows:
            _prefetch(builder, builder.gep(row, [offset]))
        a_offset = cgutils.alloca_once_value(builder, builder.mul(first, a_step))
        b_row = cgutils.alloca_once_value(builder, builder.gep(b_first, [offset]))
        with cgutils.for_range(builder, last, start=first):
            # Left to itself, LLVM keeps an address per row and runs out of registers.
            position, b_address = _opaque(builder, builder.load(a_offset)), builder.load(b_row)
            others = [builder.load(half, align=4) for half in halves(b_address, index(0))]
            for row, pair in zip(a_rows, sums, strict=True):
                factor = broadcast(builder, builder.load(at(row, position, scalar)), lanes)
                for cell, other in zip(pair, others, strict=True):
                    builder.store(add(builder, factor, other, builder.load(cell)), cell)
            builder.store(builder.add(position, a_step), a_offset)
            builder.store(builder.gep(b_address, [b_step]), b_row)
        for row, pair in zip(out_rows, sums, strict=True):
            for half, cell in zip(halves(row, offset), pair, strict=True):
                builder.store(builder.load(cell), half, align=4)


def _prefetch(builder: Any, address: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    read, second_level, data = I32(0), I32(2), I32(1)
    builder.call(
        cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"),
        [address, read, second_level, data],
    )


def _opaque(builder: Any, value: Any) -> Any:
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)


def _tiles(strip: int) -> Callable[..., None]:
    def tiles(_: Any, out: Any, start: Any, a: Any, b: Any, soon: Any, bounds: Any, paired: Any) -> Any:
        """Rows `top` to `top + TILE_ROWS` and columns `left` to `right`, over the terms `first` to `last`.

        Term 0 is row `b_top` of `b`, and column `b_left` is its first.
        """

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            arrays = [context.make_array(signature.args[i])(context, builder, values[i]) for i in range(5)]
            limits, scalar = cgutils.unpack_tuple(builder, values[5]), context.get_value_type(out.dtype)
            with builder.if_else(values[6]) as (in_pairs, singly):
                with in_pairs:
                    if can_pair(scalar):
                        _emit_tiles(builder, scalar, arrays, limits, strip, add_paired_products)
                with singly:
                    _emit_tiles(builder, scalar, arrays, limits, strip, _add_products)

        return types.void(out, start, a, b, soon, types.UniTuple(types.intp, 7), types.boolean), emit

    return intrinsic(tiles)  # type: ignore[no-any-return]


_narrow_tiles = _tiles(STRIP)
_wide_tiles = _tiles(WIDE_STRIP)


@kernel
def product(out: Array, start: Array, a: Array, b: Array, soon: Array, bf16: bool = False) -> None:
    """out = start + a[:len(out), :len(b)] @ b, where `start` may be `out` itself or a single row.

    `a` has any strides. The others have contiguous rows, a multiple of `STRIP` wide.
    As much of `soon` as `out` covers is fetched into the cache meanwhile; that is safe past its end.
    With `bf16`, the factors are rounded to bfloat16, and the sums are not.
    """
    rows, columns = out.shape
    if bf16:
        a, b = paired_columns(a[:rows, : len(b)]), paired_rows(b[:, :columns])
    wide_columns = columns - columns % WIDE_STRIP
    terms = -(-len(b) // (1 + len(b) // BLOCK))
    for first in range(0, len(b), max(terms, 1)):
        last = min(first + terms, len(b))
        begin = out if first else start
        for left in range(0, wide_columns, PANEL):
            for top in range(0, rows, TILE_ROWS):
                right = min(left + PANEL, wide_columns)
                _wide_tiles(out, begin, a, b, soon, (top, left, right, first, last, 0, 0), bf16)
        if WIDE_STRIP > STRIP and wide_columns < columns:
            for top in range(0, rows, TILE_ROWS):
                _narrow_tiles(out, begin, a, b, soon, (top, wide_columns, columns, first, last, 0, 0), bf16)


@kernel
def pack(packed: Array, b: Array, transposed: bool, bf16: bool) -> None:
    """Copy `b`, or its transpose, into `packed`, (strips * terms, WIDE_STRIP): strip after strip, filled with zeros."""
    terms, columns = (b.shape[1], len(b)) if transposed else b.shape
    for left in range(0, columns, WIDE_STRIP):
        strip, count = packed[left // WIDE_STRIP * terms :], min(WIDE_STRIP, columns - left)
        for k in range(terms):
            if count < WIDE_STRIP:
                for c in range(WIDE_STRIP):
                    strip[k, c] = 0.0 if c >= count else b[left + c, k] if transposed else b[k, left + c]
            elif transposed:
                for c in range(WIDE_STRIP):
                    strip[k, c] = b[np.uint64(left + c), k]
            else:
                for c in range(0, WIDE_STRIP, LANES):
                    store(strip, k, c, load(b, k, left + c))
        if bf16:
            pair_rows(strip, strip[:terms])


@kernel
def packed_product(out: Array, start: Array, a: Array, packed: Array, terms: int, soon: Array, bf16: bool) -> None:
    """`product` with a `b` of `terms` rows that `pack` has laid out. A strip then stays in the first-level cache."""
    (rows, columns), strip_rows = out.shape, terms
    if bf16:
        a, terms = paired_columns(a[:rows, :terms]), (terms + 1) // 2
    step = -(-terms // -(-terms // PANEL))
    for block in range(0, rows, ROW_BLOCK):
        for first in range(0, terms, step):
            begin, last = out if first else start, min(first + step, terms)
            for left in range(0, columns, WIDE_STRIP):
                right, b_top = min(left + WIDE_STRIP, columns), left // WIDE_STRIP * strip_rows
                for top in range(block, min(block + ROW_BLOCK, rows), TILE_ROWS):
                    if right - left == WIDE_STRIP:
                        _wide_tiles(out, begin, a, packed, soon, (top, left, right, first, last, b_top, left), bf16)
                    elif WIDE_STRIP > STRIP:
                        _narrow_tiles(out, begin, a, packed, soon, (top, left, right, first, last, b_top, left), bf16)
