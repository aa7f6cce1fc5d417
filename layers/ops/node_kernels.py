"""Each of the `NodeOps` on one chunk of whole graphs, forwards and backwards.

Matrices hold the chunk's rows, padded with zeros to whole strips. Gradients are added to what is there.
"""

import numpy as np

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel
from gnn_lspe.layers.ops.finish_kernels import Dropout
from gnn_lspe.layers.ops.node_ops import UNIT_FLOOR
from gnn_lspe.layers.ops.product import STRIP, product
from gnn_lspe.layers.ops.simd import LANES, add_to, exp, full, if_greater, load, maximum, sigmoid, store, total, uniform


@kernel
def copy_columns(out: Array, x: Array) -> None:
    """Copy as many columns as both have."""
    for i in range(len(out)):
        for c in range(min(out.shape[1], x.shape[1])):
            out[i, c] = x[i, c]


@kernel
def add(out: Array, x: Array, y: Array) -> None:
    for i in range(len(out)):
        for c in range(0, out.shape[1], LANES):
            store(out, i, c, load(x, i, c) + load(y, i, c))


@kernel
def keep_positive(x: Array, gate: Array) -> None:
    """Zero `x` where `gate` is not above 0: ReLU's backward pass."""
    for i in range(len(x)):
        for c in range(0, x.shape[1], LANES):
            store(x, i, c, if_greater(load(gate, i, c), 0.0, load(x, i, c)))


@kernel
def relu(x: Array) -> None:
    for i in range(len(x)):
        for c in range(0, x.shape[1], LANES):
            store(x, i, c, maximum(load(x, i, c), 0.0))


@kernel
def add_neighbours(out: Array, x: Array, src: Array, dst: Array, scale: Array, normalised: bool) -> None:
    """With `src` and `dst` exchanged, this is its own backward pass."""
    for i in range(len(out)):
        weight = full(x, scale[i] * scale[i] if normalised else 1.0)
        for c in range(0, out.shape[1], LANES):
            add_to(out, i, c, load(x, i, c) * weight)
    for edge in range(len(src)):
        i, j = dst[edge], src[edge]
        weight = full(x, scale[i] * scale[j] if normalised else 1.0)
        for c in range(0, out.shape[1], LANES):
            add_to(out, i, c, load(x, j, c) * weight)


@kernel
def add_edge_messages(out: Array, x: Array, table: Array, src: Array, dst: Array, kinds: Array) -> None:
    add(out, out, x)
    for edge in range(len(src)):
        i, j, kind = dst[edge], src[edge], kinds[edge]
        for c in range(0, out.shape[1], LANES):
            add_to(out, i, c, maximum(load(x, j, c) + load(table, kind, c), 0.0))


@kernel
def edge_messages_backward(
    dx: Array, d_table: Array, grad: Array, x: Array, table: Array, src: Array, dst: Array, kinds: Array
) -> None:
    add(dx, dx, grad)
    for edge in range(len(src)):
        i, j, kind = dst[edge], src[edge], kinds[edge]
        for c in range(0, dx.shape[1], LANES):
            passed = if_greater(load(x, j, c) + load(table, kind, c), 0.0, load(grad, i, c))
            add_to(dx, j, c, passed)
            add_to(d_table, kind, c, passed)


@kernel
def add_gated(out: Array, key: Array, query: Array, value: Array, src: Array, dst: Array) -> None:
    for edge in range(len(src)):
        i, j = dst[edge], src[edge]
        for c in range(0, out.shape[1], LANES):
            add_to(out, i, c, sigmoid(load(key, i, c) + load(query, j, c)) * load(value, j, c))


@kernel
def gated_backward(
    d_key: Array, d_query: Array, d_value: Array, grad: Array, key: Array, query: Array, value: Array, src: Array,
    dst: Array,
) -> None:  # fmt: skip
    for edge in range(len(src)):
        i, j = dst[edge], src[edge]
        for c in range(0, grad.shape[1], LANES):
            gate = sigmoid(load(key, i, c) + load(query, j, c))
            share = gate * load(grad, i, c)
            d_logit = share * load(value, j, c) * (1.0 - gate)
            add_to(d_value, j, c, share)
            add_to(d_key, i, c, d_logit)
            add_to(d_query, j, c, d_logit)


@kernel
def _dot(x: Array, y: Array, i: int) -> float:
    sums = full(x, 0.0)
    for c in range(0, x.shape[1], 2 * LANES):
        sums += load(x, i, c) * load(y, i, c) + load(x, i, c + LANES) * load(y, i, c + LANES)
    return total(sums)  # type: ignore[no-any-return]


@kernel
def unit(x: Array) -> None:
    for i in range(len(x)):
        inverse = full(x, 1 / max(np.sqrt(_dot(x, x, i)), UNIT_FLOOR))
        for c in range(0, x.shape[1], LANES):
            store(x, i, c, load(x, i, c) * inverse)


@kernel
def unit_backward(x: Array, grad: Array) -> None:
    """Replace `x`, the input, with its gradient."""
    for i in range(len(x)):
        inverse = 1 / max(np.sqrt(_dot(x, x, i)), UNIT_FLOOR)
        scale, along = full(x, inverse), full(x, _dot(x, grad, i) * inverse * inverse)
        for c in range(0, x.shape[1], LANES):
            store(x, i, c, (load(grad, i, c) - load(x, i, c) * along) * scale)


# Attention holds a key in each row and a query in each column, so that a softmax runs down the vector lanes.


@kernel
def _times(out: Array, a: Array, b: Array, zero: Array) -> None:
    product(out[:, : out.shape[1]], zero[:, : zero.shape[1]], a[:, : a.shape[1]], b[:, : b.shape[1]], zero[:0, :0])


@kernel
def _scores(out: Array, keys: Array, queries: Array, scale: float, turned: Array, zero: Array) -> None:
    """out = scale * keys @ queries.T"""
    for i in range(len(queries)):
        for c in range(queries.shape[1]):
            turned[c, i] = queries[i, c] * scale
    _times(out, keys, turned, zero)


@kernel
def _softmax(scores: Array) -> None:
    for c in range(0, len(scores), LANES):
        top, weight = load(scores, 0, c), full(scores, 0.0)
        for j in range(1, len(scores)):
            top = maximum(load(scores, j, c), top)
        for j in range(len(scores)):
            term = exp(load(scores, j, c) - top)
            store(scores, j, c, term)
            weight += term
        inverse = 1.0 / weight
        for j in range(len(scores)):
            store(scores, j, c, load(scores, j, c) * inverse)


@kernel
def _drop(weights: Array, dropout: Dropout) -> None:
    rate, seed = dropout
    for j in range(len(weights) if rate else 0):
        for c in range(0, len(weights), LANES):
            kept = if_greater(uniform(weights, seed, j * (len(weights) + LANES) + c), rate, 1 / (1 - rate))
            store(weights, j, c, load(weights, j, c) * kept)


@kernel
def _softmax_backward(d: Array, weights: Array, scale: float) -> None:
    for c in range(0, len(d), LANES):
        mean = full(d, 0.0)
        for j in range(len(d)):
            mean += load(d, j, c) * load(weights, j, c)
        for j in range(len(d)):
            store(d, j, c, (load(d, j, c) - mean) * load(weights, j, c) * scale)


@kernel
def _add_product(out: Array, weights: Array, x: Array, spare: Array, zero: Array) -> None:
    """out += weights @ x, for one head's columns. The product reads whole strips, and what lies past them is unused."""
    _times(spare, weights, x, zero)
    for i in range(len(out)):
        for c in range(out.shape[1]):
            out[i, c] += spare[i, c]


@kernel
def attend(
    out: Array, query: Array, key: Array, value: Array, grads: tuple[Array, Array, Array], backward: bool,
    starts: Array, heads: int, dim: int, dropout: Dropout,
) -> None:  # fmt: skip
    """Add the result to `out`. Or, if `backward`, take `out` as its gradient and add to `grads`."""
    size, largest = dim // heads, 0
    for g in range(len(starts) - 1):
        largest = max(largest, starts[g + 1] - starts[g])
    # With an odd number of strips in a row, a column does not crowd into a few cache sets.
    lanes, strips, scale = (-(-largest // STRIP) | 1) * STRIP, -(-size // STRIP) * STRIP, size**-0.5
    square, turned = np.empty((1 + backward, largest, lanes), out.dtype), np.zeros((size, lanes), out.dtype)
    narrow, zero = np.empty((largest, strips), out.dtype), np.zeros((1, max(lanes, strips)), out.dtype)
    for g in range(len(starts) - 1):
        top, bottom = starts[g] - starts[0], starts[g + 1] - starts[0]
        n = bottom - top
        weights, d = square[0, :n, : -(-n // STRIP) * STRIP], square[-1, :n, : -(-n // STRIP) * STRIP]
        spare = narrow[:n]
        for head in range(heads if n else 0):
            part, mask = (
                (slice(top, bottom), slice(head * size, (head + 1) * size)),
                (dropout[0], dropout[1] + top * heads + head),
            )
            _scores(weights, key[part], query[part], scale, turned, zero)
            _softmax(weights)
            if backward:
                _scores(d, value[part], out[part], 1.0, turned, zero)
                _drop(d, mask)
                _softmax_backward(d, weights, scale)
                _add_product(grads[0][part], d.T, key[part], spare, zero)
                _add_product(grads[1][part], d, query[part], spare, zero)
            _drop(weights, mask)
            if backward:
                _add_product(grads[2][part], weights, out[part], spare, zero)
            else:
                _add_product(out[part], weights.T, value[part], spare, zero)
