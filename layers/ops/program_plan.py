"""Where a recorded program keeps its matrices and parameters. The plan is the same for every batch."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gnn_lspe.layers.ops import program_kernels as pk
from gnn_lspe.layers.ops.finish_kernels import TABLE_ROWS
from gnn_lspe.layers.ops.fused import round_up
from gnn_lspe.layers.ops.product import STRIP, WIDE_STRIP

NONE = -1


class Step(NamedTuple):
    """A step's result is the matrix with its own index, `dim` wide. `inputs` are earlier ones."""

    code: int
    dim: int
    inputs: tuple[int, ...] = ()
    flags: int = 0
    size: int = 0  # Attention's heads, or an edge table's rows.
    numbers: tuple[float, float, float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Layout:
    """The kernels' tables, and the memory that they need: `columns` per node of the batch and of a chunk."""

    plan: pk.Plan
    columns: tuple[int, int]
    gradient_size: int
    packed_size: int
    widest: int


def _parameter_sizes(step: Step, steps: tuple[Step, ...]) -> tuple[int, int, int]:
    """A step's number of tensors, the size of their gradients, and their size as laid out."""
    if step.code == pk.LINEAR:
        inputs, bias = steps[step.inputs[0]].dim, bool(step.flags & pk.WITH_BIAS)
        return 1 + bias, step.dim * (inputs + bias), round_up(step.dim, WIDE_STRIP) * (round_up(inputs, WIDE_STRIP) + 1)
    if step.code == pk.EDGES:
        return 1, step.size * step.dim, step.size * round_up(step.dim)
    if step.code == pk.FINISH:
        norm = bool(step.flags & pk.WITH_NORM)
        return 4 * norm, 2 * step.dim * norm, TABLE_ROWS * round_up(step.dim)
    return 0, 0, 0


def _read_backwards(index: int, step: Step) -> tuple[int, ...]:
    """The matrices of the forward pass that a step's backward pass reads."""
    if step.code in (pk.READ, pk.WRITE, pk.ADD, pk.NEIGHBOURS):
        return ()
    if step.code == pk.LINEAR and step.flags & pk.WITH_RELU:
        return (*step.inputs, index)
    return step.inputs[:1] if step.code == pk.FINISH else step.inputs


def _place(widths: list[int], visits: list[tuple[int, set[int]]]) -> tuple[list[tuple[int, bool]], tuple[int, int]]:
    """Give each matrix memory from its first visit to its last. One that a single stage sees is the chunk's own."""
    first = {matrix: time for time, (_, seen) in reversed(list(enumerate(visits))) for matrix in seen}
    last = {matrix: time for time, (_, seen) in enumerate(visits) for matrix in seen}
    places, used, free = [(0, True)] * len(widths), [0, 0], defaultdict[tuple[int, bool], list[int]](list)
    for time, (stage, seen) in enumerate(visits):
        for matrix in sorted(matrix for matrix in seen if first[matrix] == time):
            local = visits[last[matrix]][0] == stage
            if not (spare := free[widths[matrix], local]):
                spare.append(used[local])
                used[local] += widths[matrix]
            places[matrix] = spare.pop(), local
        for matrix in sorted(matrix for matrix in seen if last[matrix] == time):
            free[widths[matrix], places[matrix][1]].append(places[matrix][0])
    return places, (used[False], used[True] + max(widths))  # The slack is for matrices that a step names but skips.


@lru_cache(maxsize=16)
def lay_out(steps: tuple[Step, ...], backward: bool) -> Layout:
    count = len(steps)
    opens = [step.code == pk.FINISH and bool(step.flags & pk.WITH_NORM) for step in steps]
    stage_of = np.cumsum(opens).tolist()
    results = [() if step.code in (pk.WRITE, pk.MEASURE) else (index,) for index, step in enumerate(steps)]
    visits = [(stage_of[i], {*step.inputs, *results[i]}) for i, step in enumerate(steps)]

    table, started = np.full((count, pk.FRESH + 1), NONE), set[int]()
    for i, step in reversed(list(enumerate(steps))):
        if results[i] and i not in started:
            raise ValueError("A step's result is never used.")
        if step.code == pk.FINISH and step.inputs[0] in started:
            raise ValueError("Nothing else may read the input of `finish`.")
        table[i, pk.OUT : pk.A + len(step.inputs)] = i, *step.inputs
        table[i, pk.CODE : pk.TENSOR] = step.code, step.flags, step.size
        table[i, pk.FRESH] = sum(1 << k for k, matrix in enumerate(step.inputs) if matrix not in started)
        started.update(step.inputs)
        if backward:
            visits.append((-1 - stage_of[i], {count + matrix for matrix in (*step.inputs, *results[i])}))
    if backward:  # What it reads is never overwritten, so it can run twice.
        visits.append((count, {matrix for i, step in enumerate(steps) for matrix in _read_backwards(i, step)}))

    sizes = np.array([_parameter_sizes(step, steps) for step in steps])
    table[:, pk.TENSOR : pk.FRESH] = sizes.cumsum(axis=0) - sizes  # So a MEASURE shares the table of its FINISH.
    dims = [step.dim for step in steps] * 2
    widths = [round_up(dim) for dim in dims]
    strides = [width + STRIP * (width % 128 == 0) for width in widths]  # Or a column would fill few cache sets.
    places, columns = _place(strides, visits)
    matrices = np.column_stack([dims, widths, strides, np.array(places)])
    stages = np.array([0, *np.flatnonzero(opens), count])
    numbers = np.array([step.numbers for step in steps], np.float64)
    return Layout(
        (table, numbers, matrices, stages), columns, int(sizes[:, 1].sum()), int(sizes[:, 2].sum()), max(widths)
    )
