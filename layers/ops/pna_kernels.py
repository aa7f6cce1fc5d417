"""Kernels for PNA's convolution, a chunk of graphs and a tower at a time.

Within a chunk, rows are the nodes in order of degree, and edges are sorted by their receiver's row.
A message is `sent[sender] + table[kind of edge]`. A row of `features` is the node's input, a 1 for
the bias, and then the statistics of its messages, packed without padding. A degree's row of
`layouts` gives the number of features in use, then the column of each statistic, or 0 if unused.
"""

from numba import prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops.product import STRIP, TILE_ROWS, product
from gnn_lspe.layers.ops.simd import LANES, add_to, full, if_equal, load, maximum, minimum, sqrt, store

STD_EPS = 1e-5
STATISTICS = ("sum", "std", "max", "min")
Graph = tuple[Array, Array, Array, Array]  # Each row's node and first edge; each edge's sender row and kind.


@kernel
def _copy(target: Array, source: Array, count: int) -> None:
    for c in range(count):
        target[c] = source[c]


@kernel
def _read_inputs(features: Array, x: Array, nodes: Array) -> None:
    for row in range(len(nodes)):
        _copy(features[row], x[nodes[row]], x.shape[1])
        features[row, x.shape[1]] = 1


@kernel
def _aggregate(
    features: Array, sent: Array, table: Array, graph: Graph, layout: Array, width: int, top: int, start: int, stop: int
) -> None:
    (_, starts, senders, kinds), sum_at, std_at, max_at, min_at = graph, layout[1], layout[2], layout[3], layout[4]
    for row in range(start, stop if sum_at else start):
        first, last = starts[row], starts[row + 1]
        count = full(sent, last - first)
        share = 1.0 / count
        # The last vector of a statistic spills into the next one, so it is written first.
        for c in range((width - 1) // LANES * LANES, -1, -LANES):
            origin = largest = smallest = load(sent, senders[first], c) + load(table, kinds[first], c)
            linear = square = full(sent, 0.0)  # Summing about the first message keeps the variance accurate.
            for edge in range(first + 1, last):
                message = load(sent, senders[edge], c) + load(table, kinds[edge], c)
                largest, smallest = maximum(largest, message), minimum(smallest, message)
                linear += message - origin
                square += (message - origin) * (message - origin)
            store(features, row - top, sum_at + c, origin * count + linear)
            if std_at:
                variance = (square - linear * linear * share) * share
                store(features, row - top, std_at + c, sqrt(maximum(variance, 0.0) + STD_EPS))
            if max_at:
                store(features, row - top, max_at + c, largest)
            if min_at:
                store(features, row - top, min_at + c, smallest)


@kernel
def _forward_share(
    chunks: Array, graph: Graph, layouts: Array, width: int, x: Array, from_sender: Array, table: Array, weights: Array,
    out: Array, sent: Array, zeros: Array, features: Array, result: Array,
) -> None:  # fmt: skip
    for index in range(len(chunks)):
        bounds = chunks[index]
        top, bottom = bounds[0], bounds[-1]
        nodes = graph[0][top:bottom]
        for t in range(x.shape[1]):
            _read_inputs(features, x[:, t], nodes)
            product(sent[t][top:bottom], zeros, features, from_sender[t], sent[t][top + TILE_ROWS :])
            for degree in range(len(layouts)):
                start, stop = bounds[degree], bounds[degree + 1]
                _aggregate(features, sent[t], table[t], graph, layouts[degree], width, top, start, stop)
                rows, weight = result[start - top : stop - top], weights[t, degree][: layouts[degree, 0]]
                product(rows, zeros, features[start - top :], weight, rows[TILE_ROWS:])
            for row in range(len(nodes)):
                _copy(out[nodes[row], t], result[row], out.shape[2])


@parallel_kernel
def forward(
    chunks: Array, graph: Graph, layouts: Array, width: int, x: Array, from_sender: Array, table: Array, weights: Array,
    out: Array, sent: Array, zeros: Array, features: Array, results: Array,
) -> None:  # fmt: skip
    """Fill `out` and `sent`. `chunks` has the bounds of each degree's rows. `weights` is (tower, degree, in, out)."""
    for w in prange(len(chunks)):
        _forward_share(
            chunks[w], graph, layouts, width, x, from_sender, table, weights, out, sent, zeros, features[w], results[w]
        )


@kernel
def _aggregate_backward(
    d_sent: Array, d_table: Array, d_features: Array, features: Array, sent: Array, table: Array, graph: Graph,
    layout: Array, width: int, top: int, start: int, stop: int,
) -> None:  # fmt: skip
    (_, starts, senders, kinds), sum_at, std_at, max_at, min_at = graph, layout[1], layout[2], layout[3], layout[4]
    for row in range(start - top, stop - top if sum_at else 0):
        first, last = starts[top + row], starts[top + row + 1]
        share = 1.0 / full(sent, last - first)
        for c in range(0, width, LANES):
            d_sum, mean = load(d_features, row, sum_at + c), load(features, row, sum_at + c) * share
            d_max = d_min = slope = largest = smallest = full(sent, 0.0)
            if std_at:
                slope = load(d_features, row, std_at + c) * share / load(features, row, std_at + c)
            if max_at:
                d_max, largest = load(d_features, row, max_at + c), load(features, row, max_at + c)
            if min_at:
                d_min, smallest = load(d_features, row, min_at + c), load(features, row, min_at + c)
            for edge in range(first, last):
                message = load(sent, senders[edge], c) + load(table, kinds[edge], c)
                as_max, as_min = if_equal(message, largest, d_max), if_equal(message, smallest, d_min)
                d_max, d_min = d_max - as_max, d_min - as_min  # The first of equal messages takes it all.
                d_message = d_sum + as_max + as_min + slope * (message - mean)
                add_to(d_sent, senders[edge] - top, c, d_message)
                add_to(d_table, kinds[edge], c, d_message)


@kernel
def _backward_share(
    chunks: Array, graph: Graph, layouts: Array, width: int, x: Array, from_sender: Array, table: Array, weights: Array,
    grad: Array, sent: Array, zeros: Array, dx: Array, d_from_sender: Array, d_table: Array, d_weights: Array,
    features: Array, d_features: Array, d_result: Array, d_sent: Array,
) -> None:  # fmt: skip
    for index in range(len(chunks)):
        bounds = chunks[index]
        top, bottom = bounds[0], bounds[-1]
        nodes = graph[0][top:bottom]
        for t in range(x.shape[1]):
            _read_inputs(features, x[:, t], nodes)
            for row in range(len(nodes)):
                _copy(d_result[row], grad[nodes[row], t], grad.shape[2])
                for c in range(0, width, LANES):
                    store(d_sent, row, c, full(sent, 0.0))
            for degree in range(len(layouts)):
                start, stop, layout = bounds[degree], bounds[degree + 1], layouts[degree]
                _aggregate(features, sent[t], table[t], graph, layout, width, top, start, stop)
                rows, used = slice(start - top, stop - top), -(-layout[0] // STRIP) * STRIP
                d_rows, d_weight = d_features[rows, :used], d_weights[t, :, degree, :used]
                product(d_rows, zeros, d_result[rows], weights[t, :, degree], d_rows[TILE_ROWS:])
                product(d_weight, d_weight, d_result[rows].T, features[rows], d_weight[TILE_ROWS:])
                _aggregate_backward(
                    d_sent, d_table[t], d_features, features, sent[t], table[t], graph, layout, width, top, start, stop
                )
            d_inputs, d_weight = d_features[: len(nodes), : from_sender.shape[2]], d_from_sender[t]
            product(d_inputs, d_inputs, d_sent, from_sender[t], d_inputs[TILE_ROWS:])
            product(d_weight, d_weight, d_sent[: len(nodes)].T, features[: len(nodes)], d_weight[TILE_ROWS:])
            for row in range(len(nodes)):
                _copy(dx[nodes[row], t], d_features[row], x.shape[2])


@parallel_kernel
def backward(
    chunks: Array, graph: Graph, layouts: Array, width: int, x: Array, from_sender: Array, table: Array, weights: Array,
    grad: Array, sent: Array, zeros: Array, dx: Array, d_from_sender: Array, d_table: Array, d_weights: Array,
    features: Array, d_features: Array, d_results: Array, d_sent: Array,
) -> None:  # fmt: skip
    """Fill `dx`, and add to each worker's entry of the other gradients. `weights` is (tower, out, degree, in).

    The features are computed again, which is quicker than reading them back from memory.
    """
    for w in prange(len(chunks)):
        _backward_share(
            chunks[w], graph, layouts, width, x, from_sender, table, weights, grad, sent, zeros, dx, d_from_sender[w],
            d_table[w], d_weights[w], features[w], d_features[w], d_results[w], d_sent[w],
        )  # fmt: skip
