"""A run of GatedGCN layers as one operation. The layer files hold the equations that it equals."""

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
from gnn_lspe.layers.ops import gated_kernels
from gnn_lspe.layers.ops.finish_kernels import MEAN_GRAD, SCALE, TABLE_ROWS, fill_gradient_means, fill_table
from gnn_lspe.layers.ops.fused import (
    chunks,
    dropout_seed,
    padded,
    require_dtype,
    require_shape,
    round_up,
    view,
    workspace,
)
from gnn_lspe.layers.ops.gated_kernels import NODE_SCRATCH, OWN_H, RECEIVER, VALUE_H

NODES_PER_CHUNK = 112


@dataclass(frozen=True)
class GatedSettings:
    """What layers must share to run together. `norm` is BatchNorm's (training, momentum, eps), if it is on."""

    in_dim: int
    out_dim: int
    graph_norm: bool
    norm: tuple[bool, float, float] | None
    residual: bool
    dropout: float


@dataclass(frozen=True)
class GatedWeights:
    """One layer's modules.

    `maps` are the gate's maps of the edge, the sender and the receiver, then h's own and value maps,
    then p's. With p, h's two maps read [h, p]. `norms` are those of h and e.
    """

    maps: Sequence[nn.Linear]
    norms: Sequence[nn.BatchNorm1d]


def _scratch(like: Tensor, spans: Array, width: int) -> tuple[Array, Array]:
    most_nodes, most_edges = (spans[..., 1::2] - spans[..., ::2]).max(axis=(0, 1)).tolist()
    # An odd height keeps the matrices from sharing cache sets.
    on_nodes = workspace(like, len(spans), NODE_SCRATCH, (most_nodes + 2) | 1, width)
    return on_nodes, workspace(like, len(spans), 2, most_edges | 1, width)


def _fill_rows(matrix: Array, parts: Sequence[Tensor | None], heights: list[int]) -> None:
    for rows, part in zip(torch.from_numpy(matrix).split(heights), parts, strict=True):
        columns = 0 if part is None else part.shape[1]
        rows[:, columns:] = 0
        if part is not None:
            rows[:, :columns] = part


class _GatedLayers(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, g: Batch, settings: GatedSettings, keep: bool, weights: Tensor, biases: Tensor, norms: Tensor,
        *streams: Tensor,
    ) -> Any:  # fmt: skip
        depth, width = len(weights), round_up(max(settings.in_dim, settings.out_dim))
        spans, heights = chunks(g, workers(), NODES_PER_CHUNK), [len(x) for x in streams]
        scale = g.size_norm[:, 0] if settings.graph_norm else weights.new_ones(g.num_nodes)
        graph, dropout = (*g.endpoints, view(scale), g.bf16), (settings.dropout, dropout_seed(settings.dropout))
        kept = depth if keep else 1
        states, updates = (workspace(weights, count, sum(heights), width) for count in (kept + 1, kept))
        values = workspace(weights, kept, sum(heights) - heights[1], width)
        _fill_rows(states[0], streams, heights)
        tables = np.zeros((depth, 3, TABLE_ROWS, width), states.dtype)
        tables[:, :, SCALE] = 1
        # One row has no variance, so it is normalised as in evaluation.
        ctx.rows = [rows if settings.norm and settings.norm[0] and rows > 1 else 0 for rows in heights[:2]]

        arrays = (states, updates, values, padded(weights.mT, width), padded(biases, width), tables)
        scratch, norm_values = _scratch(weights, spans, width), view(norms)
        for layer in range(depth + 1):
            moments = np.zeros((len(spans), 2, 2, width))
            gated_kernels.forward(spans, graph, layer, *arrays, moments, settings.residual, dropout, *scratch)
            for s in range(2) if settings.norm and layer < depth else ():
                fill_table(tables[layer, s], norm_values[layer, s], moments[:, s], ctx.rows[s], *settings.norm[1:])  # type: ignore[index]

        ctx.spans, ctx.graph, ctx.settings, ctx.dropout, ctx.heights = spans, graph, settings, dropout, heights
        ctx.save_for_backward(weights, biases, *map(torch.from_numpy, (states, updates, values, tables)))
        ctx.set_materialize_grads(False)
        last = torch.from_numpy(states[depth % len(states)])[:, : settings.out_dim]
        return tuple(x.clone(memory_format=torch.contiguous_format) for x in last.split(heights))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        weights, biases, *saved = ctx.saved_tensors
        states, updates, values, tables = map(view, saved)
        (depth, blocks, out_dim, in_dim), width, shares = weights.shape, states.shape[-1], len(ctx.spans)
        grad = workspace(weights, *states.shape[1:])
        _fill_rows(grad, grads, ctx.heights)
        tables[:, :, MEAN_GRAD:] = 0
        d_weights = workspace(weights, shares, depth, blocks, out_dim, width)
        d_biases = np.zeros((shares, *biases.shape[:2], width), grad.dtype)
        sums = np.zeros((depth + 1, shares, 3, 2, width), grad.dtype)

        arrays = (grad, states, updates, values, padded(weights, width), tables, d_weights, d_biases)
        scratch = _scratch(weights, ctx.spans, width)
        for layer in range(depth, -1, -1):
            gated_kernels.backward(
                ctx.spans, ctx.graph, layer, *arrays, sums[layer], ctx.settings.residual, ctx.dropout, *scratch
            )
            for s in range(2):
                if layer and ctx.rows[s]:
                    fill_gradient_means(tables[layer - 1, s], sums[layer, :, s], ctx.rows[s])

        d_biases[:, :, :RECEIVER] = d_biases[:, :, RECEIVER, None]
        d_norms = weights.new_zeros(depth, 2, 4, out_dim)
        d_norms[:, :, :2] = torch.from_numpy(sums[1:, :, :2, :, :out_dim].sum(1))
        return (
            None, None, None,
            torch.from_numpy(d_weights).sum(0)[..., :in_dim], torch.from_numpy(d_biases.sum(0)[..., :out_dim]), d_norms,
            *torch.from_numpy(grad)[:, :in_dim].split(ctx.heights),
        )  # fmt: skip


def gated_layers(
    g: Batch, streams: Sequence[Tensor], layers: Sequence[GatedWeights], settings: GatedSettings, e_is_used: bool = True
) -> Sequence[Tensor]:
    """Take `streams`, (h, e) or (h, e, p), through `layers`.

    Without `e_is_used`, the last BatchNorm of e gets no gradient, as on the plain path, so Adam skips it.
    """
    for name, x, rows in zip("hep", streams, (g.num_nodes, len(g.graphs.src), g.num_nodes), strict=False):
        require_shape(name, x, rows, settings.in_dim)
    blocks = [
        torch.stack([linear.weight for linear in same]) for same in zip(*(layer.maps for layer in layers), strict=True)
    ]
    for joint in (OWN_H, VALUE_H) if len(streams) == 3 else ():
        blocks[joint], from_p = blocks[joint].chunk(2, dim=2)
        blocks.append(from_p)
    weights = torch.stack(blocks, dim=1)
    require_dtype(g, weights, *streams)
    biases = torch.stack([linear.bias for layer in layers for linear in layer.maps]).unflatten(0, (len(layers), -1))

    modules = [norm for layer in layers for norm in layer.norms]
    state: list[Any] = [x for norm in modules for x in (norm.weight, norm.bias, norm.running_mean, norm.running_var)]
    if not e_is_used:
        state[-4:-2] = [parameter.detach() for parameter in state[-4:-2]]
    norms = torch.stack(state).view(len(layers), 2, 4, -1)
    norms = norms if settings.norm else norms.detach()

    keep = torch.is_grad_enabled() and any(x.requires_grad for x in (weights, biases, norms, *streams))
    outputs: Sequence[Tensor] = _GatedLayers.apply(g, settings, keep, weights, biases, norms, *streams)
    if settings.norm and settings.norm[0]:  # The kernel has updated its copy of the running statistics.
        torch._foreach_copy_(
            [*state[2::4], *state[3::4]], norms.detach()[:, :, 2:].movedim(2, 0).flatten(0, 2).unbind()
        )
        counters: list[Any] = [norm.num_batches_tracked for norm in modules]
        torch._foreach_add_(counters, [int(len(x) > 1) for x in streams[:2]] * len(layers))
    return outputs
