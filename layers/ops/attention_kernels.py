"""Kernels for attention over all pairs of nodes in each graph, with one head per vector lane.

A row of `projected` is (V, Q, K, Q_2, K_2), each laid out as (head width, heads). The pair
(i, j) of a graph has the entry `first pair + i n + j` in `kinds` and `weights`. Its kind is its row
of `table`, whose last row is for pairs with no edge.
A thread projects a few graphs at a time, and attends while they are in its cache.
"""

from numba import prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops.product import TILE_ROWS, product
from gnn_lspe.layers.ops.simd import LANES, add_to, exp, full, if_equal, load, maximum, minimum, store, total

LOGIT_LIMIT = 5.0
SOFTMAX_EPS = 1e-6
# Each graph's first node and first pair; each pair's kind and weight; whether the batch's products are in bfloat16.
Pairs = tuple[Array, Array, Array, Array, bool]


@kernel
def _attend(
    out: Array,
    inverse_total: Array,
    logits: Array,
    projected: Array,
    table: Array,
    balance: Array,
    pairs: Pairs,
    g: int,
) -> None:
    nodes, first_pairs, kinds, weights, _ = pairs
    width, heads, zero = out.shape[1], inverse_total.shape[1], full(out, 0.0)
    top, size = nodes[g], nodes[g + 1] - nodes[g]
    for head in range(0, heads, LANES):
        for i in range(top, top + size):
            row, summed = first_pairs[g] + (i - top) * size - top, zero
            for j in range(top, top + size):
                kind, logit = kinds[row + j], zero
                query = 3 * width if kind == len(table) - 1 else width
                for c in range(head, width, heads):
                    logit += (
                        load(projected, i, query + c) * load(table, kind, c) * load(projected, j, query + width + c)
                    )
                store(logits, row + j, head, logit)
            for c in range(head, width, heads):
                store(out, i, c, zero)
            for j in range(top, top + size):
                score = exp(minimum(maximum(load(logits, row + j, head), -LOGIT_LIMIT), LOGIT_LIMIT))
                score *= weights[row + j] * balance[int(kinds[row + j] == len(table) - 1)]
                summed += score
                for c in range(head, width, heads):
                    add_to(out, i, c, score * load(projected, j, c))
            inverse = 1.0 / (summed + SOFTMAX_EPS)
            store(inverse_total, i, head, inverse)
            for c in range(head, width, heads):
                store(out, i, c, load(out, i, c) * inverse)


@kernel
def _forward_share(
    out: Array, inverse_total: Array, logits: Array, projected: Array, x: Array, table: Array, balance: Array,
    weight: Array, zeros: Array, pairs: Pairs, runs: Array,
) -> None:  # fmt: skip
    for run in range(len(runs)):
        first, last = runs[run, 0], runs[run, 1]
        top, bottom = pairs[0][first], pairs[0][last]
        product(projected[top:bottom], zeros, x[top:bottom], weight, projected[top + TILE_ROWS :], pairs[4])
        for g in range(first, last):
            _attend(out, inverse_total, logits, projected, table, balance, pairs, g)


@parallel_kernel
def forward(
    out: Array, inverse_total: Array, logits: Array, projected: Array, x: Array, table: Array, balance: Array,
    weight: Array, zeros: Array, pairs: Pairs, runs: Array,
) -> None:  # fmt: skip
    """Fill the first four. `weight` is (in, projected), and `runs` is (workers, runs, first and end graph)."""
    for w in prange(len(runs)):
        _forward_share(out, inverse_total, logits, projected, x, table, balance, weight, zeros, pairs, runs[w])


@kernel
def _attend_backward(
    d_projected: Array, origin: int, d_table: Array, d_balance: Array, grad: Array, out: Array, inverse_total: Array,
    logits: Array, projected: Array, table: Array, balance: Array, pairs: Pairs, g: int,
) -> None:  # fmt: skip
    """Row 0 of `d_projected` is node `origin`."""
    nodes, first_pairs, kinds, weights, _ = pairs
    width, heads, zero = out.shape[1], inverse_total.shape[1], full(out, 0.0)
    top, size = nodes[g], nodes[g + 1] - nodes[g]
    d_joined = d_apart = zero
    for head in range(0, heads, LANES):
        for i in range(top, top + size):
            row, inverse, baseline = first_pairs[g] + (i - top) * size - top, load(inverse_total, i, head), zero
            for c in range(head, width, heads):
                baseline += load(grad, i, c) * load(out, i, c)
            for j in range(top, top + size):
                kind, logit, agreement = kinds[row + j], load(logits, row + j, head), zero
                apart = int(kind == len(table) - 1)
                query, key = (1 + 2 * apart) * width, (2 + 2 * apart) * width
                for c in range(head, width, heads):
                    agreement += load(grad, i, c) * load(projected, j, c)
                clamped = minimum(maximum(logit, -LOGIT_LIMIT), LOGIT_LIMIT)
                unbalanced = exp(clamped) * (inverse * weights[row + j])
                d_factor = unbalanced * (agreement - baseline)
                if apart:
                    d_apart += d_factor
                else:
                    d_joined += d_factor
                share, d_logit = unbalanced * balance[apart], if_equal(clamped, logit, d_factor * balance[apart])
                for c in range(head, width, heads):
                    q, k = load(projected, i, query + c), load(projected, j, key + c)
                    d_product = d_logit * load(table, kind, c)
                    add_to(d_projected, j - origin, c, share * load(grad, i, c))
                    add_to(d_projected, i - origin, query + c, d_product * k)
                    add_to(d_projected, j - origin, key + c, d_product * q)
                    add_to(d_table, kind, c, d_logit * q * k)
    d_balance[0] += total(d_joined)
    d_balance[1] += total(d_apart)


@kernel
def _backward_share(
    dx: Array, d_weight: Array, d_table: Array, d_balance: Array, d_projected: Array, grad: Array, out: Array,
    inverse_total: Array, logits: Array, projected: Array, x: Array, table: Array, balance: Array, weight: Array,
    zeros: Array, pairs: Pairs, runs: Array,
) -> None:  # fmt: skip
    for run in range(len(runs)):
        first, last = runs[run, 0], runs[run, 1]
        top, bottom = pairs[0][first], pairs[0][last]
        for row in range(bottom - top):
            for c in range(0, d_projected.shape[1], LANES):
                store(d_projected, row, c, full(out, 0.0))
        for g in range(first, last):
            _attend_backward(
                d_projected,
                top,
                d_table,
                d_balance,
                grad,
                out,
                inverse_total,
                logits,
                projected,
                table,
                balance,
                pairs,
                g,
            )
        product(dx[top:bottom], zeros, d_projected, weight, x[top:], pairs[4])
        product(d_weight, d_weight, d_projected[: bottom - top].T, x[top:bottom], projected[bottom:], pairs[4])


@parallel_kernel
def backward(
    dx: Array, d_weights: Array, d_tables: Array, d_balances: Array, scratch: Array, grad: Array, out: Array,
    inverse_total: Array, logits: Array, projected: Array, x: Array, table: Array, balance: Array, weight: Array,
    zeros: Array, pairs: Pairs, runs: Array,
) -> None:  # fmt: skip
    """Fill `dx`, and add to each worker's entry of the other gradients. `weight` is (projected, in)."""
    for w in prange(len(runs)):
        _backward_share(
            dx, d_weights[w], d_tables[w], d_balances[w], scratch[w], grad, out, inverse_total, logits, projected, x,
            table, balance, weight, zeros, pairs, runs[w],
        )  # fmt: skip
