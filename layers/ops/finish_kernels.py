"""The end of a layer, dropout(skip + activation(BatchNorm(x))), in kernels over a span of rows.

`table` has one column per feature and the rows named below. Without BatchNorm it holds the identity.
The activation is `RELU` or `IDENTITY` after the norm, or `TANH` with no norm.
"""

from typing import Any

import numpy as np

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel
from gnn_lspe.layers.ops.simd import LANES, add_to, full, if_greater, load, maximum, sigmoid, store, uniform

MEAN, INVERSE_STD, SCALE, BIAS, MEAN_GRAD, MEAN_SLOPE = range(6)
TABLE_ROWS = 6
RELU, TANH, IDENTITY = range(3)
Span = tuple[int, int]
Dropout = tuple[float, int]  # The rate and the seed.


@kernel
def _form(activation: int, like: Array) -> tuple[bool, Any]:
    """Whether the activation is tanh, and else the vector at which it cuts off."""
    return activation == TANH, full(like, -np.inf if activation == IDENTITY else 0.0)


@kernel
def clear(x: Array, rows: int) -> None:
    for row in range(rows):
        for c in range(0, x.shape[1], LANES):
            store(x, row, c, full(x, 0.0))


@kernel
def add_column_sums(sums: Array, row: int, x: Array) -> None:
    for i in range(len(x)):
        for c in range(0, x.shape[1], LANES):
            add_to(sums, row, c, load(x, i, c))


@kernel
def add_moments(moments: Array, x: Array, scratch: Array) -> None:
    """Add the column sums of x and x² to `moments`, (2, width) float64."""
    if not len(x):
        return
    for c in range(0, x.shape[1], 2 * LANES):
        # Summing about the first row keeps float32 accurate when the mean dwarfs the spread.
        left_origin, right_origin = load(x, 0, c), load(x, 0, c + LANES)
        left_sum = right_sum = left_squares = right_squares = left_origin * 0.0
        for row in range(1, len(x)):
            left, right = load(x, row, c) - left_origin, load(x, row, c + LANES) - right_origin
            left_sum, left_squares = left_sum + left, left_squares + left * left
            right_sum, right_squares = right_sum + right, right_squares + right * right
        store(scratch, 0, c, left_sum)
        store(scratch, 0, c + LANES, right_sum)
        store(scratch, 1, c, left_squares)
        store(scratch, 1, c + LANES, right_squares)
    for c in range(x.shape[1]):
        origin = np.float64(x[0, c])
        moments[0, c] += scratch[0, c] + len(x) * origin
        moments[1, c] += scratch[1, c] + 2 * origin * scratch[0, c] + len(x) * origin * origin


@kernel
def fill_table(table: Array, norm: Array, moments: Array, rows: int, momentum: float, eps: float) -> None:
    """Fill `table` from `norm`, whose rows are a BatchNorm's weight, bias, running mean and running variance.

    With `rows` above 0, use the batch's `moments`, (workers, 2, width), and update the running ones.
    """
    for c in range(norm.shape[1]):
        mean, variance = np.float64(norm[2, c]), np.float64(norm[3, c])
        if rows:
            mean = variance = np.float64(0)
            for worker in range(len(moments)):
                mean += moments[worker, 0, c] / rows
                variance += moments[worker, 1, c] / rows
            variance = max(variance - mean * mean, np.float64(0))
            norm[2, c] += momentum * (mean - norm[2, c])
            norm[3, c] += momentum * (variance * rows / (rows - 1) - norm[3, c])
        inverse_std = 1 / np.sqrt(variance + eps)
        table[MEAN, c], table[INVERSE_STD, c] = mean, inverse_std
        table[SCALE, c], table[BIAS, c] = norm[0, c] * inverse_std, norm[1, c]


@kernel
def finish(
    out: Array, x: Array, skip: Array, table: Array, span: Span, activation: int, residual: bool, dropout: Dropout
) -> None:
    (rate, seed), width = dropout, x.shape[1]
    keep, (tanh, floor) = 1 / (1 - rate), _form(activation, x)
    for row in range(span[0], span[1]):
        for c in range(0, width, LANES):
            y = load(x, row, c)
            if tanh:
                y = sigmoid(y + y) * 2.0 - 1.0
            else:
                y = maximum((y - load(table, MEAN, c)) * load(table, SCALE, c) + load(table, BIAS, c), floor)
            if residual:
                y += load(skip, row, c)
            if rate:
                y *= if_greater(uniform(x, seed, row * width + c), rate, keep)
            store(out, row, c, y)


@kernel
def start_backward(
    sums: Array, grad: Array, x: Array, table: Array, span: Span, activation: int, dropout: Dropout
) -> None:
    """Take `grad` back through dropout, in place, and add the norm's weight and bias gradients to `sums`."""
    (rate, seed), width = dropout, x.shape[1]
    keep, (tanh, floor) = 1 / (1 - rate), _form(activation, x)
    for row in range(span[0], span[1] if rate or not tanh else 0):
        for c in range(0, width, LANES):
            dy = load(grad, row, c)
            if rate:
                dy *= if_greater(uniform(x, seed, row * width + c), rate, keep)
                store(grad, row, c, dy)
            if not tanh:
                centred = load(x, row, c) - load(table, MEAN, c)
                dy = if_greater(centred * load(table, SCALE, c) + load(table, BIAS, c), floor, dy)
                add_to(sums, 0, c, dy * centred * load(table, INVERSE_STD, c))
                add_to(sums, 1, c, dy)


@kernel
def fill_gradient_means(table: Array, sums: Array, rows: int) -> None:
    """After `start_backward` on all `rows`: what the batch's statistics take from each row's gradient."""
    for worker in range(len(sums)):
        for c in range(table.shape[1]):
            table[MEAN_SLOPE, c] += sums[worker, 0, c] / rows * table[INVERSE_STD, c]
            table[MEAN_GRAD, c] += sums[worker, 1, c] / rows


@kernel
def finish_backward(dx: Array, grad: Array, x: Array, table: Array, span: Span, activation: int) -> None:
    """Write the gradient of the span of x to the top of `dx`."""
    tanh, floor = _form(activation, x)
    for row in range(span[0], span[1]):
        for c in range(0, x.shape[1], LANES):
            dy, value = load(grad, row, c), load(x, row, c)
            if tanh:
                half = sigmoid(value + value)
                dy *= half * (1.0 - half) * 4.0
            else:
                centred, scale = value - load(table, MEAN, c), load(table, SCALE, c)
                dy = if_greater(centred * scale + load(table, BIAS, c), floor, dy)
                dy = (dy - load(table, MEAN_GRAD, c) - centred * load(table, MEAN_SLOPE, c)) * scale
            store(dx, row - span[0], c, dy)
