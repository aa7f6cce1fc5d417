"""A whole GatedGCN layer as one operation. The layer files hold the equations that it equals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import workers
from gnn_lspe.layers.ops import finish_kernels, gated_kernels
from gnn_lspe.layers.ops.finish_kernels import INVERSE_STD, MEAN_GRAD, MEAN_SLOPE, TABLE_ROWS, WEIGHT
from gnn_lspe.layers.ops.fused import chunks, dropout_seed, pad_columns, require_shape, round_up, view

NODES_PER_CHUNK = 64  # With its edges and gradients, about what a 512 KB cache holds.


@dataclass(frozen=True)
class Finish:
    """What follows the convolution. `norms` are the BatchNorms of h and e, or empty."""

    graph_norm: bool
    norms: Sequence[nn.BatchNorm1d]
    residual: bool
    dropout: float


@dataclass(frozen=True)
class _Plan:
    """The arguments that every layer passes for one batch."""

    graph: tuple[Array, Array, Array, Array]
    on_nodes: Array
    on_edges: Array


def _plan(g: Batch, shares: int, width: int, graph_norm: bool) -> _Plan:
    spans = chunks(g, shares, NODES_PER_CHUNK)
    most_nodes, most_edges = (spans[..., 1::2] - spans[..., ::2]).max(axis=(0, 1))
    scale = g.size_norm[:, 0] if graph_norm else torch.ones(g.num_nodes, dtype=g.dtype)
    return _Plan(
        (spans, *g.endpoints, view(scale)),
        view(torch.empty(shares, 9, max(most_nodes, 2), width, dtype=g.dtype)),
        view(torch.empty(shares, 2, most_edges, width, dtype=g.dtype)),
    )


def _streams(tensors: Sequence[Tensor]) -> gated_kernels.Streams:
    h, e, *p = map(view, tensors)
    return h, e, p[0] if p else h


class _GatedLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, g: Batch, finish: Finish, weights: Tensor, biases: Tensor, *tensors: Tensor) -> Any:
        inputs = tensors[2 * len(finish.norms) :]
        shares, width = workers(), round_up(weights.shape[1])
        plan = g.derived(_plan, shares, width, finish.graph_norm)
        updates = [x.new_empty(len(x), width) for x in inputs]
        values = weights.new_empty(len(inputs) - 1, g.num_nodes, width)
        moments = np.zeros((shares, 2, 2, width))
        input_views, update_views = _streams(inputs), _streams(updates)
        gated_kernels.convolve(
            *plan.graph, input_views, view(pad_columns(weights.mT)), view(pad_columns(biases)), update_views,
            view(values), moments, plan.on_nodes, plan.on_edges,
        )  # fmt: skip

        tables = np.zeros((3, TABLE_ROWS, width), plan.on_nodes.dtype)
        tables[:, INVERSE_STD : WEIGHT + 1] = 1
        ctx.rows = []
        for stream, norm in enumerate(finish.norms):
            # One row has no variance, so it is normalised as in evaluation.
            rows = len(inputs[stream]) if norm.training and len(inputs[stream]) > 1 else 0
            state = tuple(map(view, (norm.weight, norm.bias, norm.running_mean, norm.running_var)))  # type: ignore[arg-type]
            share = np.ascontiguousarray(moments[:, stream])
            finish_kernels.fill_table(tables[stream], state, share, rows, norm.momentum or 0.0, norm.eps)
            view(norm.num_batches_tracked)[...] += rows > 0  # type: ignore[arg-type]
            ctx.rows.append(rows)

        outputs = tuple(torch.empty_like(update) for update in updates)
        settings = (len(inputs), finish.residual, float(finish.dropout), dropout_seed(finish.dropout))
        gated_kernels.finish_streams(plan.graph[0], _streams(outputs), update_views, input_views, tables, settings)
        ctx.plan, ctx.tables, ctx.settings, ctx.num_biases = plan, tables, settings, len(biases)
        ctx.save_for_backward(weights, values, *inputs, *updates)
        ctx.set_materialize_grads(False)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        weights, values, *saved = ctx.saved_tensors
        inputs, updates = saved[: len(grads)], saved[len(grads) :]
        plan, tables, shares = ctx.plan, ctx.tables, len(ctx.plan.on_nodes)
        blocks, out_dim, in_dim = weights.shape
        update_views = _streams(updates)
        grad_views = _streams([torch.zeros_like(x) if dx is None else dx for dx, x in zip(grads, updates, strict=True)])

        d_norms: list[Tensor | None] = []
        if ctx.rows:
            shared = np.zeros((shares, 2, 2, tables.shape[-1]), tables.dtype)
            gated_kernels.norm_gradients(plan.graph[0], shared, grad_views, update_views, tables, ctx.settings)
            for stream, (rows, sums) in enumerate(zip(ctx.rows, shared.sum(0), strict=True)):
                if rows:
                    tables[stream, MEAN_GRAD : MEAN_SLOPE + 1] = sums / rows
                # An unused output leaves its BatchNorm without a gradient, so Adam skips it.
                d_norms += [None if grads[stream] is None else torch.from_numpy(sums[i, :out_dim]) for i in (1, 0)]

        d_inputs = [x.new_empty(x.shape) for x in inputs]
        d_weights = weights.new_zeros(shares, blocks, out_dim, round_up(in_dim))
        d_biases = weights.new_zeros(shares, ctx.num_biases, tables.shape[-1])
        gated_kernels.backward(
            *plan.graph, _streams(inputs), view(pad_columns(weights)), update_views, view(values), tables,
            ctx.settings, grad_views, _streams(d_inputs), view(d_weights), view(d_biases), plan.on_nodes, plan.on_edges,
        )  # fmt: skip
        return None, None, d_weights[..., :in_dim].sum(0), d_biases[..., :out_dim].sum(0), *d_norms, *d_inputs


def gated_layer(g: Batch, streams: Sequence[Tensor], maps: Sequence[nn.Linear], finish: Finish) -> Sequence[Tensor]:
    """Update `streams`, (h, e) or (h, e, p).

    `maps` are the edge, sender and receiver maps of the gate, h's own and value maps, then p's.
    With p, h's two maps read [h, p]. Streams that arrive padded by `pad_columns` leave padded,
    which saves a stack of layers two copies each.
    """
    out_dim, in_dim = maps[0].weight.shape
    width = round_up(in_dim) if streams[0].shape[-1] > in_dim else in_dim
    for name, x, rows in zip("hep", streams, (g.num_nodes, len(g.graphs.src), g.num_nodes), strict=False):
        require_shape(name, x, rows, width)
    blocks = [linear.weight for linear in maps]
    if len(streams) == 3:
        for joint in (gated_kernels.OWN_H, gated_kernels.VALUE_H):
            blocks[joint], from_p = blocks[joint].chunk(2, dim=1)
            blocks.append(from_p)
    biases = torch.stack([linear.bias for linear in maps])
    affine = [parameter for norm in finish.norms for parameter in (norm.weight, norm.bias)]
    outputs = _GatedLayer.apply(g, finish, torch.stack(blocks), biases, *affine, *map(pad_columns, streams))
    if width > in_dim or out_dim == round_up(out_dim):
        return list(outputs)
    return [x[:, :out_dim] for x in outputs]
