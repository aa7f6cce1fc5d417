"""Kernels for a whole GatedGCN layer, with or without the positional stream.

A thread takes a few graphs at a time through every linear map, the gate and the sums while they
are in its cache. BatchNorm needs the whole batch, so it takes a second pass.

Tuples named `inputs`, `updates`, `outputs` and `grads` hold the streams (h, e, p); `updates` is
what enters BatchNorm. Without p, its place holds h and is not used.
"""

from typing import Any

import numpy as np
from numba import prange

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, parallel_kernel
from gnn_lspe.layers.ops.finish_kernels import add_moments, add_norm_gradients, finish, finish_backward
from gnn_lspe.layers.ops.product import product
from gnn_lspe.layers.ops.simd import LANES, add_to, load, sigmoid, store

GATE_EPS = 1e-6
H, E, P = range(3)
# Each square weight block maps one stream to one of these. The first seven blocks carry the biases.
GATE, SENDER, RECEIVER, OWN_H, VALUE_H, OWN_P, VALUE_P = range(7)
SOURCES = np.array([E, H, H, H, H, P, P, P, P])
TARGETS = np.array([GATE, SENDER, RECEIVER, OWN_H, VALUE_H, OWN_P, VALUE_P, OWN_H, VALUE_H])

Streams = tuple[Array, Array, Array]
Span = tuple[int, int]


@kernel
def _spans(chunk: Array) -> tuple[Span, Span, Span]:
    nodes = (chunk[0], chunk[1])
    return nodes, (chunk[2], chunk[3]), nodes


@kernel
def _clear(x: Array, rows: int) -> None:
    flat = x.reshape(x.size)
    for i in range(rows * x.shape[1]):
        flat[i] = 0


@kernel
def _gated_means(
    means: Array, inverse_total: Array, gates: Array, logits: Array, values: Array, src: Array, dst: Array, chunk: Array
) -> None:
    """For one chunk: gates = σ(logits), and each node's gate-weighted mean of its neighbours' values."""
    top, bottom, first, last = chunk[0], chunk[1], chunk[2], chunk[3]
    width = logits.shape[1]
    _clear(inverse_total, bottom - top)
    for edge in range(first, last):
        i = dst[edge] - top
        for c in range(0, width, LANES):
            gate = sigmoid(load(logits, edge, c))
            store(gates, edge - first, c, gate)
            add_to(inverse_total, i, c, gate)
    for i in range(bottom - top):
        for c in range(0, width, LANES):
            store(inverse_total, i, c, 1.0 / (load(inverse_total, i, c) + GATE_EPS))
    for stream in range(len(values)):
        mean, value = means[stream], values[stream]
        _clear(mean, bottom - top)
        for edge in range(first, last):
            i, j = dst[edge] - top, src[edge]
            for c in range(0, width, LANES):
                add_to(mean, i, c, load(gates, edge - first, c) * load(inverse_total, i, c) * load(value, j, c))


@kernel
def _convolve_share(
    chunks: Array, src: Array, dst: Array, scale: Array, inputs: Streams, weights: Array, biases: Array,
    updates: Streams, values: Array, moments: Array, on_nodes: Array, gates: Array,
) -> None:  # fmt: skip
    sender, receiver, inverse_total, means = on_nodes[0], on_nodes[1], on_nodes[2], on_nodes[3:]
    logits, width = updates[E], gates.shape[1]
    for index in range(len(chunks)):
        chunk = chunks[index]
        spans = _spans(chunk)
        (top, bottom), (first, last) = spans[H], spans[E]
        targets = (
            logits[first:last], sender[: bottom - top], receiver[: bottom - top],
            updates[H][top:bottom], values[0][top:bottom], updates[P][top:bottom], values[-1][top:bottom],
        )  # fmt: skip
        for block in range(len(weights)):
            out, span = targets[TARGETS[block]], spans[SOURCES[block]]
            start = biases[block : block + 1] if block < len(biases) else out
            product(out, start, inputs[SOURCES[block]][span[0] : span[1]], weights[block])
        for edge in range(first, last):
            i, j = dst[edge] - top, src[edge] - top
            for c in range(0, width, LANES):
                add_to(logits, edge, c, load(sender, j, c) + load(receiver, i, c))
        _gated_means(means, inverse_total, gates, logits, values, src, dst, chunk)
        for stream in range(len(values)):
            update, mean = updates[P if stream else H], means[stream]
            for node in range(top, bottom):
                factor = 1.0 if stream else scale[node]
                for c in range(0, width, LANES):
                    store(update, node, c, (load(update, node, c) + load(mean, node - top, c)) * factor)
        add_moments(moments[H], targets[OWN_H], on_nodes[0])
        add_moments(moments[E], targets[GATE], on_nodes[0])


@parallel_kernel
def convolve(
    chunks: Array, src: Array, dst: Array, scale: Array, inputs: Streams, weights: Array, biases: Array,
    updates: Streams, values: Array, moments: Array, on_nodes: Array, on_edges: Array,
) -> None:  # fmt: skip
    """Fill `updates`, the neighbours' `values` and each worker's `moments`. `weights` is (block, in, out)."""
    for w in prange(len(chunks)):
        _convolve_share(
            chunks[w],
            src,
            dst,
            scale,
            inputs,
            weights,
            biases,
            updates,
            values,
            moments[w],
            on_nodes[w],
            on_edges[w, 0],
        )


@kernel
def _finish_share(
    chunks: Array, outputs: Streams, updates: Streams, inputs: Streams, tables: Array, settings: Any
) -> None:
    streams, residual, rate, seed = settings
    for index in range(len(chunks) - 1, -1, -1):  # The last chunks are still in the cache.
        spans = _spans(chunks[index])
        for s in range(streams):
            finish(outputs[s], updates[s], inputs[s], tables[s], spans[s], s == P, residual, rate, seed + s)


@parallel_kernel
def finish_streams(
    chunks: Array, outputs: Streams, updates: Streams, inputs: Streams, tables: Array, settings: Any
) -> None:
    """Fill `outputs`. `settings` is (streams, residual, dropout rate, seed)."""
    for w in prange(len(chunks)):
        _finish_share(chunks[w], outputs, updates, inputs, tables, settings)


@kernel
def _norm_gradients_share(
    chunks: Array, sums: Array, grads: Streams, updates: Streams, tables: Array, settings: Any
) -> None:
    _, _, rate, seed = settings
    for index in range(len(chunks) - 1, -1, -1):
        spans = _spans(chunks[index])
        for s in range(P):
            add_norm_gradients(sums[s], grads[s], updates[s], tables[s], spans[s], rate, seed + s)


@parallel_kernel
def norm_gradients(chunks: Array, sums: Array, grads: Streams, updates: Streams, tables: Array, settings: Any) -> None:
    """Add each worker's share of the BatchNorm gradients to `sums`, (workers, 2, 2, width)."""
    for w in prange(len(chunks)):
        _norm_gradients_share(chunks[w], sums[w], grads, updates, tables, settings)


@kernel
def _gate_backward(
    d_nodes: Array, d_logits: Array, gates: Array, values: Array, src: Array, dst: Array, chunk: Array
) -> None:
    """From the gradients of OWN_H and OWN_P, fill those of the other node targets and add to the logits'."""
    top, bottom, first, last = chunk[0], chunk[1], chunk[2], chunk[3]
    inverse_total, means, width = d_nodes[GATE], d_nodes[VALUE_P + 1 :], gates.shape[1]
    d_sender, d_receiver = d_nodes[SENDER], d_nodes[RECEIVER]
    for stream in range(len(values)):
        d_own, d_value = d_nodes[OWN_H + 2 * stream], d_nodes[VALUE_H + 2 * stream]
        value, mean = values[stream], means[stream]
        _clear(d_value, bottom - top)
        for edge in range(first, last):
            i, j = dst[edge] - top, src[edge]
            for c in range(0, width, LANES):
                gate = load(gates, edge - first, c)
                share = gate * load(inverse_total, i, c) * load(d_own, i, c)
                add_to(d_value, j - top, c, share)
                add_to(d_logits, edge - first, c, share * (1.0 - gate) * (load(value, j, c) - load(mean, i, c)))
    _clear(d_sender, bottom - top)
    _clear(d_receiver, bottom - top)
    for edge in range(first, last):
        i, j = dst[edge] - top, src[edge] - top
        for c in range(0, width, LANES):
            d_logit = load(d_logits, edge - first, c)
            add_to(d_sender, j, c, d_logit)
            add_to(d_receiver, i, c, d_logit)


@kernel
def _add_column_sums(sums: Array, row: int, x: Array) -> None:
    for c in range(0, x.shape[1], 2 * LANES):
        left, right = load(sums, row, c), load(sums, row, c + LANES)
        for i in range(len(x)):
            left += load(x, i, c)
            right += load(x, i, c + LANES)
        store(sums, row, c, left)
        store(sums, row, c + LANES, right)


@kernel
def _backward_share(
    chunks: Array, src: Array, dst: Array, scale: Array, inputs: Streams, weights: Array, updates: Streams,
    values: Array, tables: Array, settings: Any, grads: Streams, d_inputs: Streams, d_weights: Array, d_biases: Array,
    d_nodes: Array, on_edges: Array,
) -> None:  # fmt: skip
    streams, residual, rate, seed = settings
    gates, d_logits = on_edges[0], on_edges[1]
    d_updates = (d_nodes[OWN_H], d_logits, d_nodes[OWN_P])
    for index in range(len(chunks)):
        chunk = chunks[index]
        spans = _spans(chunk)
        for s in range(streams):
            finish_backward(
                d_updates[s], d_inputs[s], grads[s], updates[s], tables[s], spans[s], s == P, residual, rate, seed + s
            )
            if not residual:
                _clear(d_inputs[s][spans[s][0] :], spans[s][1] - spans[s][0])
        top, bottom = spans[H]
        for node in range(top, bottom):
            for c in range(0, gates.shape[1], LANES):
                store(d_updates[H], node - top, c, load(d_updates[H], node - top, c) * scale[node])
        # The logits are on edges, so their place among the nodes' gradients is free for the totals.
        _gated_means(d_nodes[VALUE_P + 1 :], d_nodes[GATE], gates, updates[E], values, src, dst, chunk)
        _gate_backward(d_nodes, d_logits, gates, values, src, dst, chunk)
        for block in range(len(weights)):
            source, target = SOURCES[block], TARGETS[block]
            start, stop = spans[source]
            d_target = (d_logits if target == GATE else d_nodes[target])[: stop - start]
            d_input, d_weight = d_inputs[source][start:stop], d_weights[block]
            product(d_input, d_input, d_target, weights[block])
            product(d_weight, d_weight, d_target.T, inputs[source][start:stop])
            if block < len(d_biases):
                _add_column_sums(d_biases, block, d_target)


@parallel_kernel
def backward(
    chunks: Array, src: Array, dst: Array, scale: Array, inputs: Streams, weights: Array, updates: Streams,
    values: Array, tables: Array, settings: Any, grads: Streams, d_inputs: Streams, d_weights: Array, d_biases: Array,
    on_nodes: Array, on_edges: Array,
) -> None:  # fmt: skip
    """Fill `d_inputs` and add to each worker's `d_weights` and `d_biases`. `weights` is (block, out, in)."""
    for w in prange(len(chunks)):
        _backward_share(
            chunks[w], src, dst, scale, inputs, weights, updates, values, tables, settings, grads, d_inputs,
            d_weights[w], d_biases[w], on_nodes[w], on_edges[w],
        )  # fmt: skip
