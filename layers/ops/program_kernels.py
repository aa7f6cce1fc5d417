"""Runs a recorded program of `NodeOps`.

A thread takes a chunk of a few graphs through every step up to the next BatchNorm while they are in its
cache. Threads meet only there, to pool their statistics.
"""

import numpy as np
from numba import carray, prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops import node_kernels as nk
from gnn_lspe.layers.ops.finish_kernels import (
    IDENTITY,
    MEAN_GRAD,
    RELU,
    SCALE,
    TABLE_ROWS,
    TANH,
    add_column_sums,
    add_moments,
    clear,
    fill_gradient_means,
    fill_table,
    finish,
    finish_backward,
    start_backward,
)
from gnn_lspe.layers.ops.product import TILE_ROWS, WIDE_STRIP, pack, packed_product, product
from gnn_lspe.layers.ops.simd import pointer

# What a step does. `finish` takes two, MEASURE and FINISH, between which the threads meet.
READ, WRITE, LINEAR, ADD, NEIGHBOURS, EDGES, GATED, ATTEND, MEASURE, FINISH = range(10)
# The columns of a step. The first four name matrices, and -1 is none. TENSOR is its first parameter's place
# among their addresses. FLAT and PACKED are where they start among the gradients, and as laid out for the kernels.
# COUNT is its heads or its table's rows. Bit k of FRESH is set
# if it is the first to add to the gradient of its input k.
OUT, A, B, C, CODE, FLAGS, COUNT, TENSOR, FLAT, PACKED, FRESH = range(11)
WITH_RELU, WITH_BIAS, NORMALISED, WITH_NORM, BATCH_STATISTICS, WITH_UNIT, WITH_TANH, BF16 = (1 << k for k in range(8))
# The columns of a matrix. PLACE counts columns, into the chunk's own memory if LOCAL and else into the batch's.
DIM, WIDTH, STRIDE, PLACE, LOCAL = range(5)
RATE, MOMENTUM, EPS = range(3)  # The columns of a step's numbers.

Plan = tuple[Array, Array, Array, Array]  # The steps, their numbers, the matrices then their gradients, the stages.
Graph = tuple[Array, Array, Array, Array, Array]  # src and dst within the chunk, edge kinds, GCN's scale, node offsets.
Memory = tuple[Array, Array, int, int, int, int]  # The batch's and the chunk's, their heights, the chunk's rows.


@kernel
def _at(memory: Array, start: int, rows: int, columns: int) -> Array:
    return memory[start : start + rows * columns].reshape(rows, columns)


@kernel
def _tensor(addresses: Array, index: int, rows: int, columns: int, like: Array) -> Array:
    return carray(pointer(like, addresses[index]), (rows, columns))  # type: ignore[no-any-return]


@kernel
def _matrix(matrices: Array, index: int, memory: Memory) -> Array:
    shared, own, nodes, height, top, bottom = memory
    width, stride, place = matrices[index, WIDTH], matrices[index, STRIDE], matrices[index, PLACE]
    if matrices[index, LOCAL]:
        return _at(own, place * height, bottom - top, stride)[:, :width]
    return _at(shared, place * nodes + top * stride, bottom - top, stride)[:, :width]


@kernel
def _activation(flags: int) -> int:
    return RELU if flags & WITH_RELU else TANH if flags & WITH_TANH else IDENTITY


@kernel
def _wide(size: int) -> int:
    return -(-size // WIDE_STRIP) * WIDE_STRIP


@kernel
def _linear_parts(step: Array, matrices: Array, memory: Array) -> tuple[Array, Array]:
    """A linear step's bias row and its strips, in the packed parameters or in their gradients."""
    inputs, outputs = _wide(matrices[step[A], DIM]), _wide(matrices[step[OUT], DIM])
    strips = _at(memory, step[PACKED] + outputs, inputs * outputs // WIDE_STRIP, WIDE_STRIP)
    return _at(memory, step[PACKED], 1, outputs), strips


@kernel
def _lay_out(step: Array, matrices: Array, addresses: Array, packed: Array, backward: bool) -> None:
    dim, width = matrices[step[OUT], DIM], matrices[step[OUT], WIDTH]
    if step[CODE] == LINEAR:
        weight = _tensor(addresses, step[TENSOR], dim, matrices[step[A], DIM], packed)
        bias, strips = _linear_parts(step, matrices, packed)
        pack(strips, weight, not backward, step[FLAGS] & BF16 > 0)
        clear(bias, 1)
        if step[FLAGS] & WITH_BIAS:
            nk.copy_columns(bias, _tensor(addresses, step[TENSOR] + 1, 1, dim, packed))
    elif step[CODE] == EDGES:
        table = _at(packed, step[PACKED], step[COUNT], width)
        clear(table, len(table))
        nk.copy_columns(table, _tensor(addresses, step[TENSOR], step[COUNT], dim, packed))
    elif step[CODE] == FINISH:
        table = _at(packed, step[PACKED], TABLE_ROWS, width)
        for row in range(MEAN_GRAD if backward else 0, TABLE_ROWS):
            for c in range(width):
                table[row, c] = row == SCALE


@kernel
def _forward_step(
    step: Array, dropout: tuple[float, int], matrices: Array, graph: Graph, memory: Memory, packed: Array, ends: Array,
    moments: Array, spare: Array,
) -> None:  # fmt: skip
    (src, dst, kinds, scale, starts), code, flags = graph, step[CODE], step[FLAGS]
    out, a = _matrix(matrices, step[OUT], memory), _matrix(matrices, step[A], memory)
    b, c = _matrix(matrices, step[B], memory), _matrix(matrices, step[C], memory)
    if code == READ or NEIGHBOURS <= code <= ATTEND:
        clear(out, len(out))
    if code == READ:
        nk.copy_columns(out, ends[memory[4] : memory[5]])
    elif code == WRITE:
        nk.copy_columns(ends[memory[4] : memory[5]], a)
    elif code == LINEAR:
        bias, strips = _linear_parts(step, matrices, packed)
        packed_product(out, bias, a, strips, matrices[step[A], DIM], out[2 * TILE_ROWS :], flags & BF16 > 0)
        if flags & WITH_RELU:
            nk.relu(out)
    elif code == ADD:
        nk.add(out, a, b)
    elif code == NEIGHBOURS:
        nk.add_neighbours(out, a, src, dst, scale, flags & NORMALISED > 0)
    elif code == EDGES:
        nk.add_edge_messages(out, a, _at(packed, step[PACKED], step[COUNT], out.shape[1]), src, dst, kinds)
    elif code == GATED:
        nk.add_gated(out, a, b, c, src, dst)
    elif code == ATTEND:
        nk.attend(out, a, b, c, (a, b, c), code != ATTEND, starts, step[COUNT], matrices[step[OUT], DIM], dropout)
    elif code == MEASURE:
        if flags & BATCH_STATISTICS:
            add_moments(moments, a, spare)
    else:
        table, unit, skips = _at(packed, step[PACKED], TABLE_ROWS, a.shape[1]), flags & WITH_UNIT > 0, step[B] >= 0
        finish(out, a, b, table, (0, len(a)), _activation(flags), skips and not unit, dropout)
        if unit:
            nk.unit(out)
            if skips:
                nk.add(out, out, b)


@kernel
def _backward_step(
    step: Array, dropout: tuple[float, int], matrices: Array, graph: Graph, memory: Memory, packed: Array, ends: Array,
    d_packed: Array, zero: Array,
) -> None:  # fmt: skip
    (src, dst, kinds, scale, starts), code, flags = graph, step[CODE], step[FLAGS]
    a, b, c = _matrix(matrices, step[A], memory), _matrix(matrices, step[B], memory), _matrix(matrices, step[C], memory)
    gradients = matrices[len(matrices) // 2 :]
    grad, da = _matrix(gradients, step[OUT], memory), _matrix(gradients, step[A], memory)
    db, dc = _matrix(gradients, step[B], memory), _matrix(gradients, step[C], memory)
    for k, d in enumerate((da, db, dc)):
        if step[FRESH] >> k & 1 and code != LINEAR:
            clear(d, len(d))
    span, activation = (0, len(a)), _activation(flags)
    if code == READ:
        nk.copy_columns(ends[memory[4] : memory[5]], grad)
    elif code == WRITE:
        nk.copy_columns(da, ends[memory[4] : memory[5]])
    elif code == LINEAR:
        if flags & WITH_RELU:
            nk.keep_positive(grad, _matrix(matrices, step[OUT], memory))
        outputs, d_bias, bf16 = matrices[step[OUT], DIM], _linear_parts(step, matrices, d_packed)[0], flags & BF16 > 0
        strips = _linear_parts(step, matrices, packed)[1]
        packed_product(da, zero if step[FRESH] else da, grad, strips, outputs, a, bf16)
        d_weight = _at(d_packed, step[PACKED] + d_bias.size, outputs, a.shape[1])
        product(d_weight, d_weight, grad.T, a, d_weight[TILE_ROWS:], bf16)
        if flags & WITH_BIAS:
            add_column_sums(d_bias, 0, grad)
    elif code == ADD:
        nk.add(da, da, grad)
        nk.add(db, db, grad)
    elif code == NEIGHBOURS:
        nk.add_neighbours(da, grad, dst, src, scale, flags & NORMALISED > 0)
    elif code == EDGES:
        shape = (step[PACKED], step[COUNT], a.shape[1])
        nk.edge_messages_backward(da, _at(d_packed, *shape), grad, a, _at(packed, *shape), src, dst, kinds)
    elif code == GATED:
        nk.gated_backward(da, db, dc, grad, a, b, c, src, dst)
    elif code == ATTEND:
        nk.attend(grad, a, b, c, (da, db, dc), code == ATTEND, starts, step[COUNT], matrices[step[OUT], DIM], dropout)
    elif code == MEASURE:
        finish_backward(da, da, a, _at(packed, step[PACKED], TABLE_ROWS, a.shape[1]), span, activation)
    else:
        table = _at(packed, step[PACKED], TABLE_ROWS, a.shape[1])
        if step[B] >= 0:
            nk.add(db, db, grad)
        if flags & WITH_UNIT:
            finish(da, a, a, table, span, activation, code != FINISH, dropout)
            nk.unit_backward(da, grad)
        else:
            nk.add(da, da, grad)
        start_backward(_at(d_packed, step[PACKED], 2, a.shape[1]), da, a, table, span, activation, dropout)


@kernel
def _run_stage(
    plan: Plan, stage: int, backward: bool, chunks: Array, graph: Graph, shared: Array, own: Array, height: int,
    seed: int, packed: Array, ends: tuple[Array, Array], moments: Array, d_packed: Array,
) -> None:  # fmt: skip
    (steps, numbers, matrices, stages), (src, dst, kinds, scale, starts) = plan, graph
    spare = np.zeros((2, moments.shape[1]), shared.dtype)
    for position in range(len(chunks)):
        chunk = chunks[position if stage % 2 else len(chunks) - 1 - position]  # Start with what is still in the cache.
        top, bottom, first, last = chunk[0], chunk[1], chunk[2], chunk[3]
        part = src[first:last], dst[first:last], kinds[first:last], scale[top:bottom], starts[chunk[4] : chunk[5] + 1]
        memory = (shared, own, len(scale), height, top, bottom)
        for count in range(stages[stage + 1] - stages[stage]):
            index = stages[stage + 1] - 1 - count if backward else stages[stage] + count
            step, dropout = steps[index], (numbers[index, RATE], seed + (index << 44) + (top << 13))
            end = ends[1] if step[CODE] == WRITE else ends[0]
            if backward:
                _backward_step(step, dropout, matrices, part, memory, packed, end, d_packed, spare[:1])
            else:
                _forward_step(step, dropout, matrices, part, memory, packed, end, moments, spare)


@kernel
def _meet(
    plan: Plan, stage: int, backward: bool, nodes: int, addresses: Array, packed: Array, moments: Array, d: Array
) -> None:
    """Pool the threads' sums for the BatchNorm whose FINISH step opens `stage`."""
    steps, numbers, matrices, stages = plan
    index = stages[stage]
    step = steps[index]
    dim, width, rows = matrices[step[A], DIM], matrices[step[A], WIDTH], nodes if step[FLAGS] & BATCH_STATISTICS else 0
    table = _at(packed, step[PACKED], TABLE_ROWS, width)
    if not backward:
        norm = np.empty((4, dim), packed.dtype)  # The weight, the bias, and the running mean and variance.
        for k in range(4):
            nk.copy_columns(norm[k : k + 1], _tensor(addresses, step[TENSOR] + k, 1, dim, packed))
        fill_table(table, norm, moments, rows, numbers[index, MOMENTUM], numbers[index, EPS])
        for k in range(2, 4 if rows else 0):
            nk.copy_columns(_tensor(addresses, step[TENSOR] + k, 1, dim, packed), norm[k : k + 1])
        moments.fill(0)
    for worker in range(len(d) if backward and rows else 0):
        fill_gradient_means(table, d[worker][step[PACKED] : step[PACKED] + 2 * width].reshape(1, 2, width), rows)


@kernel
def _collect(d_flat: Array, place: int, d_packed: Array, start: int, rows: int, dim: int, width: int) -> None:
    """Sum the threads' padded gradients of one parameter."""
    out = _at(d_flat, place, rows, dim)
    for worker in range(len(d_packed)):
        part = _at(d_packed[worker], start, rows, width)
        for row in range(rows):
            for c in range(dim):
                out[row, c] = part[row, c] + (out[row, c] if worker else 0.0)


@kernel
def _collect_step(step: Array, matrices: Array, d_flat: Array, d_packed: Array) -> None:
    dim, width = matrices[step[OUT], DIM], matrices[step[OUT], WIDTH]
    if step[CODE] == LINEAR:
        inputs = matrices[step[A], DIM]
        _collect(d_flat, step[FLAT], d_packed, step[PACKED] + _wide(dim), dim, inputs, matrices[step[A], WIDTH])
        _collect(d_flat, step[FLAT] + dim * inputs, d_packed, step[PACKED], min(step[FLAGS] & WITH_BIAS, 1), dim, width)
    elif step[CODE] == EDGES or (step[CODE] == FINISH and step[FLAGS] & WITH_NORM):
        _collect(d_flat, step[FLAT], d_packed, step[PACKED], step[COUNT] if step[CODE] == EDGES else 2, dim, width)


@kernel
def _prepare_share(
    plan: Plan, worker: np.int64, workers: int, backward: bool, addresses: Array, packed: Array, d: Array
) -> None:
    for index in range(worker * len(plan[0]) // workers, (worker + 1) * len(plan[0]) // workers):
        _lay_out(plan[0][index], plan[2], addresses, packed, backward)
    d.fill(0)


@kernel
def _collect_share(plan: Plan, worker: np.int64, d_flat: Array, d_packed: Array) -> None:
    for index in range(worker * len(plan[0]) // len(d_packed), (worker + 1) * len(plan[0]) // len(d_packed)):
        _collect_step(plan[0][index], plan[2], d_flat, d_packed)


@parallel_kernel
def run(
    plan: Plan, backward: bool, chunks: Array, graph: Graph, shared: Array, own: Array, height: int, seed: int,
    addresses: Array, packed: Array, ends: tuple[Array, Array], moments: Array, d_flat: Array, d_packed: Array,
) -> None:  # fmt: skip
    """One pass. `ends` are the input and the output or, if `backward`, their gradients."""
    workers, stages = len(chunks), len(plan[3]) - 1
    for w in prange(workers):
        _prepare_share(plan, np.int64(w), workers, backward, addresses, packed, d_packed[w])
    for count in range(stages):
        stage = stages - 1 - count if backward else count
        if count:
            _meet(plan, stage + backward, backward, len(graph[3]), addresses, packed, moments, d_packed)
        for w in prange(workers):
            _run_stage(
                plan, stage, backward, chunks[w], graph, shared, own[w], height, seed, packed, ends, moments[w],
                d_packed[w],
            )  # fmt: skip
    if backward:
        for w in prange(workers):
            _collect_share(plan, np.int64(w), d_flat, d_packed)
