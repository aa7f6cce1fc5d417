"""The end of a layer, dropout(skip + activation(BatchNorm(x))), in kernels over blocks of rows.

`table` has one column per feature and the rows named below. Without BatchNorm it holds the identity.
"""

import numpy as np

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel
from gnn_lspe.layers.ops.simd import LANES, add_to, if_greater, load, maximum, sigmoid, store, uniform

MEAN, INVERSE_STD, WEIGHT, BIAS, MEAN_GRAD, MEAN_SLOPE = range(6)
TABLE_ROWS = 6


@kernel
def add_moments(moments: Array, x: Array, scratch: Array) -> None:
    """Add the column sums of x and x² to `moments`, (2, width) float64."""
    for c in range(0, x.shape[1] if len(x) else 0, LANES):
        # Summing about the first row keeps float32 accurate when the mean dwarfs the spread.
        origin = load(x, 0, c)
        linear = square = origin * 0.0
        for row in range(1, len(x)):
            shifted = load(x, row, c) - origin
            linear += shifted
            square += shifted * shifted
        store(scratch, 0, c, linear)
        store(scratch, 1, c, square)
    for c in range(x.shape[1] if len(x) else 0):
        first = np.float64(x[0, c])
        moments[0, c] += scratch[0, c] + len(x) * first
        moments[1, c] += scratch[1, c] + 2 * first * scratch[0, c] + len(x) * first * first


@kernel
def fill_table(table: Array, norm: tuple[Array, ...], moments: Array, rows: int, momentum: float, eps: float) -> None:
    """Fill `table` from a BatchNorm's (weight, bias, running mean, running variance).

    With `rows` above 0, use the batch's `moments`, (workers, 2, width), and update the running ones.
    """
    weight, bias, running_mean, running_var = norm
    for c in range(len(weight)):
        mean, variance = np.float64(running_mean[c]), np.float64(running_var[c])
        if rows:
            mean = variance = 0.0
            for worker in range(len(moments)):
                mean += moments[worker, 0, c] / rows
                variance += moments[worker, 1, c] / rows
            variance = max(variance - mean * mean, 0.0)
            running_mean[c] += momentum * (mean - running_mean[c])
            running_var[c] += momentum * (variance * rows / (rows - 1) - running_var[c])
        table[MEAN, c], table[INVERSE_STD, c] = mean, 1 / np.sqrt(variance + eps)
        table[WEIGHT, c], table[BIAS, c] = weight[c], bias[c]


@kernel
def finish(
    out: Array, x: Array, skip: Array, table: Array, span: tuple[int, int], tanh: bool, residual: bool,
    rate: float, seed: int,
) -> None:  # fmt: skip
    """Write rows `span` of the result. The activation is ReLU after the norm, or a bare tanh."""
    width, keep = x.shape[1], 1 / (1 - rate)
    for row in range(span[0], span[1]):
        for c in range(0, width, LANES):
            y = load(x, row, c)
            if tanh:
                y = sigmoid(y + y) * 2.0 - 1.0
            else:
                standard = (y - load(table, MEAN, c)) * load(table, INVERSE_STD, c)
                y = maximum(standard * load(table, WEIGHT, c) + load(table, BIAS, c), 0.0)
            if residual:
                y += load(skip, row, c)
            if rate:
                y *= if_greater(uniform(x, seed, row * width + c), rate, keep)
            store(out, row, c, y)


@kernel
def add_norm_gradients(
    sums: Array, grad: Array, x: Array, table: Array, span: tuple[int, int], rate: float, seed: int
) -> None:
    """Add the gradients of BatchNorm's bias and weight over rows `span` to `sums`, (2, width)."""
    width, keep = x.shape[1], 1 / (1 - rate)
    for row in range(span[0], span[1]):
        for c in range(0, width, LANES):
            dy = load(grad, row, c)
            if rate:
                dy *= if_greater(uniform(x, seed, row * width + c), rate, keep)
            standard = (load(x, row, c) - load(table, MEAN, c)) * load(table, INVERSE_STD, c)
            dy = if_greater(standard * load(table, WEIGHT, c) + load(table, BIAS, c), 0.0, dy)
            add_to(sums, 0, c, dy)
            add_to(sums, 1, c, dy * standard)


@kernel
def finish_backward(
    dx: Array, d_skip: Array, grad: Array, x: Array, table: Array, span: tuple[int, int], tanh: bool,
    residual: bool, rate: float, seed: int,
) -> None:  # fmt: skip
    """Write the gradient of rows `span` of x to the top of `dx`, and that of the skip to `d_skip[span]`."""
    width, keep = x.shape[1], 1 / (1 - rate)
    for row in range(span[0], span[1]):
        for c in range(0, width, LANES):
            dy, value = load(grad, row, c), load(x, row, c)
            if rate:
                dy *= if_greater(uniform(x, seed, row * width + c), rate, keep)
            if residual:
                store(d_skip, row, c, dy)
            if tanh:
                half = sigmoid(value + value)
                dy *= half * (1.0 - half) * 4.0
            else:
                inverse_std, weight = load(table, INVERSE_STD, c), load(table, WEIGHT, c)
                standard = (value - load(table, MEAN, c)) * inverse_std
                dy = if_greater(standard * weight + load(table, BIAS, c), 0.0, dy)
                dy = (dy - load(table, MEAN_GRAD, c) - standard * load(table, MEAN_SLOPE, c)) * (weight * inverse_std)
            store(dx, row - span[0], c, dy)
