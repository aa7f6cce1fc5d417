"""Kernels for attention over all pairs of nodes in each graph, with one head per vector lane.

A row of `projected` is (V, Q, K, Q_2, K_2), each laid out as (head width, heads). The pair
(i, j) of a graph has the entry `first pair + i n + j` in `kinds` and `weights`. Its kind is its row
of `table`, whose last row is for pairs with no edge. A pair of weight 0 is skipped.
"""

from numba import prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops.simd import LANES, add_to, exp, full, if_equal, load, maximum, minimum, store, total

LOGIT_LIMIT = 5.0
SOFTMAX_EPS = 1e-6
Pairs = tuple[Array, Array, Array, Array]  # Node offsets, pair offsets, kinds, weights.


@kernel
def _attend(
    out: Array, inverse_total: Array, projected: Array, table: Array, balance: Array, pairs: Pairs, graphs: Array
) -> None:
    nodes, first_pairs, kinds, weights = pairs
    width, heads, zero = out.shape[1], inverse_total.shape[1], full(out, 0.0)
    for g in range(graphs[0], graphs[1]):
        top, size = nodes[g], nodes[g + 1] - nodes[g]
        for head in range(0, heads, LANES):
            for i in range(top, top + size):
                row, summed = first_pairs[g] + (i - top) * size - top, zero
                for c in range(head, width, heads):
                    store(out, i, c, zero)
                for j in range(top, top + size):
                    if weights[row + j] == 0:
                        continue
                    kind = kinds[row + j]
                    apart = int(kind == len(table) - 1)
                    query, key, logit = (1 + 2 * apart) * width, (2 + 2 * apart) * width, zero
                    for c in range(head, width, heads):
                        logit += load(projected, i, query + c) * load(table, kind, c) * load(projected, j, key + c)
                    score = exp(minimum(maximum(logit, -LOGIT_LIMIT), LOGIT_LIMIT)) * (
                        weights[row + j] * balance[apart]
                    )
                    summed += score
                    for c in range(head, width, heads):
                        add_to(out, i, c, score * load(projected, j, c))
                inverse = 1.0 / (summed + SOFTMAX_EPS)
                store(inverse_total, i, head, inverse)
                for c in range(head, width, heads):
                    store(out, i, c, load(out, i, c) * inverse)


@parallel_kernel
def attend(
    out: Array, inverse_total: Array, projected: Array, table: Array, balance: Array, pairs: Pairs, runs: Array
) -> None:
    for w in prange(len(runs) - 1):
        _attend(out, inverse_total, projected, table, balance, pairs, runs[w : w + 2])


@kernel
def _backward(
    d_projected: Array, d_table: Array, d_balance: Array, grad: Array, out: Array, inverse_total: Array,
    projected: Array, table: Array, balance: Array, pairs: Pairs, graphs: Array,
) -> None:  # fmt: skip
    nodes, first_pairs, kinds, weights = pairs
    width, heads, zero = out.shape[1], inverse_total.shape[1], full(out, 0.0)
    for g in range(graphs[0], graphs[1]):
        top, size = nodes[g], nodes[g + 1] - nodes[g]
        d_joined = d_apart = zero
        for head in range(0, heads, LANES):
            for i in range(top, top + size):
                row, inverse, baseline = first_pairs[g] + (i - top) * size - top, load(inverse_total, i, head), zero
                for c in range(head, width, heads):
                    baseline += load(grad, i, c) * load(out, i, c)
                for j in range(top, top + size):
                    if weights[row + j] == 0:
                        continue
                    kind = kinds[row + j]
                    apart = int(kind == len(table) - 1)
                    query, key, logit, agreement = (1 + 2 * apart) * width, (2 + 2 * apart) * width, zero, zero
                    for c in range(head, width, heads):
                        logit += load(projected, i, query + c) * load(table, kind, c) * load(projected, j, key + c)
                        agreement += load(grad, i, c) * load(projected, j, c)
                    clamped = minimum(maximum(logit, -LOGIT_LIMIT), LOGIT_LIMIT)
                    unbalanced = exp(clamped) * inverse * weights[row + j]
                    d_factor = unbalanced * (agreement - baseline)
                    if apart:
                        d_apart += d_factor
                    else:
                        d_joined += d_factor
                    share, d_logit = unbalanced * balance[apart], if_equal(clamped, logit, d_factor * balance[apart])
                    for c in range(head, width, heads):
                        q, k = load(projected, i, query + c), load(projected, j, key + c)
                        d_product = d_logit * load(table, kind, c)
                        add_to(d_projected, j, c, share * load(grad, i, c))
                        add_to(d_projected, i, query + c, d_product * k)
                        add_to(d_projected, j, key + c, d_product * q)
                        add_to(d_table, kind, c, d_logit * q * k)
        d_balance[0] += total(d_joined)
        d_balance[1] += total(d_apart)


@parallel_kernel
def backward(
    d_projected: Array, d_tables: Array, d_balances: Array, grad: Array, out: Array, inverse_total: Array,
    projected: Array, table: Array, balance: Array, pairs: Pairs, runs: Array,
) -> None:  # fmt: skip
    """Add to `d_projected`, and to each worker's entry of `d_tables` and `d_balances`."""
    for w in prange(len(runs) - 1):
        _backward(
            d_projected, d_tables[w], d_balances[w], grad, out, inverse_total, projected, table, balance, pairs,
            runs[w : w + 2],
        )  # fmt: skip
