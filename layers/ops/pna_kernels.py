"""Kernels for PNA's aggregation.

A message is `sent[tower, sender] + table[tower, kind of edge]`. Row `rank[i]` of `features[tower]`
gets node i's sum, maximum, minimum and standard deviation of its messages, each at its column in
`slots` (-1 when not wanted), and ends with its own input `x`. Edges come sorted by receiver.
"""

from numba import prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops.simd import LANES, add_to, full, if_equal, load, maximum, minimum, sqrt, store

STD_EPS = 1e-5
BASIS = ("sum", "max", "min", "std")
Incoming = tuple[Array, Array, Array, Array]  # Each node's first edge, senders, kinds, rank.


@kernel
def _aggregate(
    features: Array, x: Array, sent: Array, table: Array, graph: Incoming, slots: Array, nodes: Array
) -> None:
    starts, senders, kinds, rank = graph
    own = features.shape[1] - x.shape[1]
    sum_at, max_at, min_at, std_at = slots[0], slots[1], slots[2], slots[3]
    for i in range(nodes[0], nodes[1]):
        row, first, last = rank[i], starts[i], starts[i + 1]
        for c in range(0, x.shape[1], LANES):
            store(features, row, own + c, load(x, i, c))
        if first == last:
            for c in range(0, own, LANES):
                store(features, row, c, full(x, 0.0))
            continue
        share = 1 / (last - first)
        for c in range(0, sent.shape[1], LANES):
            origin = largest = smallest = load(sent, senders[first], c) + load(table, kinds[first], c)
            linear = square = full(x, 0.0)  # About the first message, for accuracy.
            for edge in range(first + 1, last):
                message = load(sent, senders[edge], c) + load(table, kinds[edge], c)
                largest, smallest = maximum(largest, message), minimum(smallest, message)
                linear += message - origin
                square += (message - origin) * (message - origin)
            store(features, row, sum_at + c, origin * (last - first) + linear)
            if max_at >= 0:
                store(features, row, max_at + c, largest)
            if min_at >= 0:
                store(features, row, min_at + c, smallest)
            if std_at >= 0:
                variance = (square - linear * linear * share) * share
                store(features, row, std_at + c, sqrt(maximum(variance, 0.0) + STD_EPS))


@parallel_kernel
def aggregate(features: Array, x: Array, sent: Array, table: Array, graph: Incoming, slots: Array, runs: Array) -> None:
    for w in prange(len(runs) - 1):
        for tower in range(len(x)):
            _aggregate(features[tower], x[tower], sent[tower], table[tower], graph, slots, runs[w : w + 2])


@kernel
def _backward(
    dx: Array, d_sent: Array, d_table: Array, grad: Array, features: Array, sent: Array, table: Array,
    graph: Incoming, slots: Array, nodes: Array,
) -> None:  # fmt: skip
    starts, senders, kinds, rank = graph
    own, zero = features.shape[1] - dx.shape[1], full(dx, 0.0)
    sum_at, max_at, min_at, std_at = slots[0], slots[1], slots[2], slots[3]
    for i in range(nodes[0], nodes[1]):
        for c in range(0, dx.shape[1], LANES):
            store(dx, i, c, load(grad, rank[i], own + c))
        for c in range(0, sent.shape[1], LANES):
            store(d_sent, i, c, zero)
    for i in range(nodes[0], nodes[1]):
        row, first, last = rank[i], starts[i], starts[i + 1]
        share = 1 / max(last - first, 1)
        for c in range(0, sent.shape[1] if last > first else 0, LANES):
            d_sum, mean = load(grad, row, sum_at + c), load(features, row, sum_at + c) * share
            d_max = d_min = slope = largest = smallest = zero
            if max_at >= 0:
                d_max, largest = load(grad, row, max_at + c), load(features, row, max_at + c)
            if min_at >= 0:
                d_min, smallest = load(grad, row, min_at + c), load(features, row, min_at + c)
            if std_at >= 0:
                slope = load(grad, row, std_at + c) * share / load(features, row, std_at + c)
            for edge in range(first, last):
                message = load(sent, senders[edge], c) + load(table, kinds[edge], c)
                as_max, as_min = if_equal(message, largest, d_max), if_equal(message, smallest, d_min)
                d_max, d_min = d_max - as_max, d_min - as_min  # The first of equal messages takes it all.
                d_message = d_sum + as_max + as_min + slope * (message - mean)
                add_to(d_sent, senders[edge], c, d_message)
                add_to(d_table, kinds[edge], c, d_message)


@parallel_kernel
def backward(
    dx: Array, d_sent: Array, d_tables: Array, grad: Array, features: Array, sent: Array, table: Array,
    graph: Incoming, slots: Array, runs: Array,
) -> None:  # fmt: skip
    """Fill `dx` and `d_sent`, and add to each worker's table in `d_tables`. `runs` are of whole graphs."""
    for w in prange(len(runs) - 1):
        for t in range(len(dx)):
            _backward(
                dx[t], d_sent[t], d_tables[w, t], grad[t], features[t], sent[t], table[t], graph, slots, runs[w : w + 2]
            )
