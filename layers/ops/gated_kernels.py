"""Kernels for GatedGCN layers, with or without the positional stream.

A thread takes a chunk of a few graphs through the end of one layer and all of the next one's linear
maps, gates and sums while they are in its cache. Threads meet once a layer, for BatchNorm.

A state matrix has the rows of h, then those of e, then those of p. `updates` is laid out alike and
holds what enters the norm. `values` has the rows that neighbours read: h's, then p's.
"""

from numba import prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops.finish_kernels import (
    RELU,
    TANH,
    Dropout,
    Span,
    add_column_sums,
    add_moments,
    clear,
    finish,
    finish_backward,
    start_backward,
)
from gnn_lspe.layers.ops.product import TILE_ROWS, product
from gnn_lspe.layers.ops.simd import LANES, add_to, full, load, sigmoid, store

GATE_EPS = 1e-6
H, E, P = range(3)
ACTIVATIONS = (RELU, RELU, TANH)
# Each square block of weights maps one stream to one of these. The first seven blocks carry the biases.
GATE, SENDER, RECEIVER, OWN_H, VALUE_H, OWN_P, VALUE_P = range(7)
SOURCES = (E, H, H, H, H, P, P, P, P)
TARGETS = (GATE, SENDER, RECEIVER, OWN_H, VALUE_H, OWN_P, VALUE_P, OWN_H, VALUE_H)
# A worker's scratch matrices on nodes are the targets above, and these.
TOTAL, MEAN_H, MEAN_P = GATE, 7, 8
NODE_SCRATCH = 9

# src, dst, the factor on each node's update of h, and whether the batch's products are in bfloat16.
Graph = tuple[Array, Array, Array, bool]


@kernel
def _spans(chunk: Array, graph: Graph) -> tuple[Span, Span, Span]:
    """The rows of a chunk's h, e and p in a state matrix."""
    nodes, edges = len(graph[2]), len(graph[0])
    top, bottom, first, last = chunk[0], chunk[1], chunk[2], chunk[3]
    return (top, bottom), (nodes + first, nodes + last), (nodes + edges + top, nodes + edges + bottom)


@kernel
def _gated_means(scratch: Array, gates: Array, updates: Array, values: Array, graph: Graph, chunk: Array) -> None:
    """From the logits: the gates, one over their sum at each node, and the gate-weighted means of the values."""
    (src, dst, scale, _), width = graph, updates.shape[1]
    top, bottom, first, last, nodes = chunk[0], chunk[1], chunk[2], chunk[3], len(scale)
    total, mean_h, mean_p, lspe = scratch[TOTAL], scratch[MEAN_H], scratch[MEAN_P], len(values) > nodes
    for edge in range(first, last):
        for c in range(0, width, LANES):
            store(gates, edge - first, c, sigmoid(load(updates, nodes + edge, c)))
    clear(total, bottom - top)
    clear(mean_h, bottom - top)
    clear(mean_p, (bottom - top) * lspe)
    for edge in range(first, last):
        i, j = dst[edge] - top, src[edge]
        for c in range(0, width, LANES):
            gate = load(gates, edge - first, c)
            add_to(total, i, c, gate)
            add_to(mean_h, i, c, gate * load(values, j, c))
            if lspe:
                add_to(mean_p, i, c, gate * load(values, nodes + j, c))
    for i in range(bottom - top):
        for c in range(0, width, LANES):
            inverse = 1.0 / (load(total, i, c) + GATE_EPS)
            store(total, i, c, inverse)
            store(mean_h, i, c, load(mean_h, i, c) * inverse)
            if lspe:
                store(mean_p, i, c, load(mean_p, i, c) * inverse)


@kernel
def _convolve(
    chunk: Array, graph: Graph, state: Array, weights: Array, biases: Array, updates: Array, values: Array,
    moments: Array, scratch: Array, gates: Array,
) -> None:  # fmt: skip
    (src, dst, scale, bf16), spans, width = graph, _spans(chunk, graph), updates.shape[1]
    (top, bottom), nodes, lspe = spans[H], len(scale), len(values) > len(scale)
    logits, own_h, own_p = updates[spans[E][0] : spans[E][1]], updates[top:bottom], updates[spans[P][0] : spans[P][1]]
    sender, receiver = scratch[SENDER][: bottom - top], scratch[RECEIVER][: bottom - top]
    targets = (logits, sender, receiver, own_h, values[top:bottom], own_p, values[nodes + top : nodes + bottom])
    for block in range(len(weights)):
        out, (start, stop) = targets[TARGETS[block]], spans[SOURCES[block]]
        bias = biases[block : block + 1] if block < len(biases) else out
        product(out, bias, state[start:stop], weights[block], out[2 * TILE_ROWS :], bf16)
    for edge in range(len(logits)):
        i, j = dst[chunk[2] + edge] - top, src[chunk[2] + edge] - top
        for c in range(0, width, LANES):
            add_to(logits, edge, c, load(sender, j, c) + load(receiver, i, c))
    _gated_means(scratch, gates, updates, values, graph, chunk)
    mean_h, mean_p = scratch[MEAN_H], scratch[MEAN_P]
    for i in range(bottom - top):
        factor = full(scale, scale[top + i])
        for c in range(0, width, LANES):
            store(own_h, i, c, (load(own_h, i, c) + load(mean_h, i, c)) * factor)
            if lspe:
                add_to(own_p, i, c, load(mean_p, i, c))
    add_moments(moments[H], own_h, scratch[TOTAL])
    add_moments(moments[E], logits, scratch[TOTAL])


@kernel
def _forward_share(
    chunks: Array, graph: Graph, layer: int, states: Array, updates: Array, values: Array, weights: Array,
    biases: Array, tables: Array, moments: Array, residual: bool, dropout: Dropout, scratch: Array, gates: Array,
) -> None:  # fmt: skip
    # Without a backward pass the arrays hold a layer or two, which are used in turn.
    state, before = states[layer % len(states)], states[(layer - 1) % len(states)]
    for index in range(len(chunks)):
        chunk = chunks[index if layer % 2 else len(chunks) - 1 - index]  # Start with what is still in the cache.
        spans = _spans(chunk, graph)
        for s in range(2 + (values.shape[1] > len(graph[2])) if layer else 0):
            previous, mask = updates[(layer - 1) % len(updates)], (dropout[0], dropout[1] + layer - 1)
            finish(state, previous, before, tables[layer - 1, s], spans[s], ACTIVATIONS[s], residual, mask)
        if layer < len(weights):
            slot = layer % len(updates)
            _convolve(
                chunk, graph, state, weights[layer], biases[layer], updates[slot], values[slot], moments, scratch, gates
            )


@parallel_kernel
def forward(
    chunks: Array, graph: Graph, layer: int, states: Array, updates: Array, values: Array, weights: Array,
    biases: Array, tables: Array, moments: Array, residual: bool, dropout: Dropout, on_nodes: Array, on_edges: Array,
) -> None:  # fmt: skip
    """Finish the layer before `layer`, and convolve `layer`, where they exist. `weights` is (layer, block, in, out)."""
    for w in prange(len(chunks)):
        _forward_share(
            chunks[w], graph, layer, states, updates, values, weights, biases, tables, moments[w], residual, dropout,
            on_nodes[w], on_edges[w, 0],
        )  # fmt: skip


@kernel
def _gate_backward(d: Array, d_logits: Array, gates: Array, values: Array, graph: Graph, chunk: Array) -> None:
    """From the gradients of OWN_H and OWN_P in `d`, fill those of the other targets there, and add to the logits'."""
    (src, dst, scale, _), width = graph, gates.shape[1]
    top, bottom, first, last, nodes = chunk[0], chunk[1], chunk[2], chunk[3], len(scale)
    inverse_total, mean_h, mean_p, lspe = d[TOTAL], d[MEAN_H], d[MEAN_P], len(values) > nodes
    d_sender, d_receiver, d_h, d_value_h, d_p, d_value_p = (
        d[SENDER],
        d[RECEIVER],
        d[OWN_H],
        d[VALUE_H],
        d[OWN_P],
        d[VALUE_P],
    )
    for i in range(bottom - top):
        factor, zero = full(scale, scale[top + i]), full(scale, 0.0)
        for c in range(0, width, LANES):
            store(d_h, i, c, load(d_h, i, c) * factor)
            store(d_sender, i, c, zero)
            store(d_receiver, i, c, zero)
            store(d_value_h, i, c, zero)
            store(d_value_p, i, c, zero)
    for edge in range(last - first):
        i, j = dst[first + edge] - top, src[first + edge] - top
        for c in range(0, width, LANES):
            gate = load(gates, edge, c)
            eta = gate * load(inverse_total, i, c)
            share = eta * load(d_h, i, c)
            add_to(d_value_h, j, c, share)
            pull = share * (load(values, top + j, c) - load(mean_h, i, c))
            if lspe:
                share = eta * load(d_p, i, c)
                add_to(d_value_p, j, c, share)
                pull += share * (load(values, nodes + top + j, c) - load(mean_p, i, c))
            d_logit = load(d_logits, edge, c) + pull * (1.0 - gate)
            store(d_logits, edge, c, d_logit)
            add_to(d_sender, j, c, d_logit)
            add_to(d_receiver, i, c, d_logit)


@kernel
def _convolve_backward(
    chunk: Array, graph: Graph, grad: Array, state: Array, updates: Array, values: Array, weights: Array, table: Array,
    d_weights: Array, d_biases: Array, residual: bool, d: Array, on_edges: Array,
) -> None:  # fmt: skip
    spans, gates, d_logits, bf16 = _spans(chunk, graph), on_edges[0], on_edges[1], graph[3]
    for s in range(2 + (len(values) > len(graph[2]))):
        finish_backward((d[OWN_H], d_logits, d[OWN_P])[s], grad, updates, table[s], spans[s], ACTIVATIONS[s])
        if not residual:
            clear(grad[spans[s][0] :], spans[s][1] - spans[s][0])
    _gated_means(d, gates, updates, values, graph, chunk)
    _gate_backward(d, d_logits, gates, values, graph, chunk)
    for block in range(len(weights)):
        target, (start, stop) = TARGETS[block], spans[SOURCES[block]]
        d_target = (d_logits if target == GATE else d[target])[: stop - start]
        d_input, d_weight = grad[start:stop], d_weights[block]
        product(d_input, d_input, d_target, weights[block], state[start:stop], bf16)
        product(d_weight, d_weight, d_target.T, state[start:stop], d_weight[TILE_ROWS:], bf16)
        if RECEIVER <= block < len(d_biases):  # The gate's three biases have one gradient.
            add_column_sums(d_biases, block, d_target)


@kernel
def _backward_share(
    chunks: Array, graph: Graph, layer: int, grad: Array, states: Array, updates: Array, values: Array, weights: Array,
    tables: Array, d_weights: Array, d_biases: Array, sums: Array, residual: bool, dropout: Dropout, scratch: Array,
    on_edges: Array,
) -> None:  # fmt: skip
    for block in range(d_weights.shape[1] if layer < len(weights) else 0):
        clear(d_weights[layer, block], d_weights.shape[2])
    for index in range(len(chunks)):
        chunk = chunks[index if layer % 2 else len(chunks) - 1 - index]
        if layer < len(weights):
            _convolve_backward(
                chunk, graph, grad, states[layer], updates[layer], values[layer], weights[layer], tables[layer],
                d_weights[layer], d_biases[layer], residual, scratch, on_edges,
            )  # fmt: skip
        spans = _spans(chunk, graph)
        for s in range(2 + (values.shape[1] > len(graph[2])) if layer else 0):
            mask = (dropout[0], dropout[1] + layer - 1)
            start_backward(sums[s], grad, updates[layer - 1], tables[layer - 1, s], spans[s], ACTIVATIONS[s], mask)


@parallel_kernel
def backward(
    chunks: Array, graph: Graph, layer: int, grad: Array, states: Array, updates: Array, values: Array, weights: Array,
    tables: Array, d_weights: Array, d_biases: Array, sums: Array, residual: bool, dropout: Dropout, on_nodes: Array,
    on_edges: Array,
) -> None:  # fmt: skip
    """Take `grad` back through `layer` and the dropout before it, in place. `weights` is (layer, block, out, in).

    Each worker has its own entry of `d_weights`, `d_biases` and `sums`.
    """
    for w in prange(len(chunks)):
        _backward_share(
            chunks[w], graph, layer, grad, states, updates, values, weights, tables, d_weights[w], d_biases[w], sums[w],
            residual, dropout, on_nodes[w], on_edges[w],
        )  # fmt: skip
