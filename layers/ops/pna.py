"""PNA's convolution for all towers at once, when its two MLPs are single linear maps.

Given a node's degree, everything but the maximum, minimum and standard deviation is linear: the
scalers, the mean, and the receiver's part of each message. All of that is folded into one weight
matrix per degree, and the nodes are multiplied in groups of equal degree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.adjacency import even_runs
from gnn_lspe.data.graphs import Array, offsets
from gnn_lspe.data.jit import workers
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops import pna_kernels
from gnn_lspe.layers.ops.fused import pad_columns, round_up, view
from gnn_lspe.layers.ops.pna_kernels import BASIS
from gnn_lspe.layers.ops.simd import LANES

FUSED_AGGREGATORS = {"mean", *BASIS}
SCALER_POWERS = {"identity": 0, "amplification": 1, "attenuation": -1}


@dataclass(frozen=True)
class Aggregation:
    """PNA's aggregators and scalers, and the training set's mean of log(degree + 1)."""

    aggregators: tuple[str, ...]
    scalers: tuple[str, ...]
    mean_log_degree: float

    def scales(self, degrees: Array) -> Array:
        """(degrees, scalers). Zero for a node without neighbours."""
        ratio = np.log1p(degrees.clip(min=1)) / self.mean_log_degree
        scales: Array = ratio[:, None] ** [SCALER_POWERS[name] for name in self.scalers] * (degrees > 0)[:, None]
        return scales


@dataclass(frozen=True)
class _Plan:
    """One batch's nodes grouped by degree, and its edges by receiver."""

    graph: pna_kernels.Incoming
    order: Tensor
    group_sizes: list[int]
    runs: Array
    slots: Array  # Each statistic's place among those that are needed, or -1.
    folding: Tensor  # (degrees x (needed statistics + the receiver's part), scalers x aggregators)


def _plan(g: Batch, aggregation: Aggregation, kinds: Tensor, shares: int) -> _Plan:
    (src, dst), degree = g.endpoints, g.graphs.in_degrees()
    by_receiver, order = np.argsort(dst, kind="stable"), np.argsort(degree, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    degrees, sizes = np.unique(degree, return_counts=True)

    basis = [name for name in BASIS if name == "sum" or name in aggregation.aggregators]
    mixing = np.zeros((len(degrees), len(basis) + 1, len(aggregation.aggregators)))
    for column, name in enumerate(aggregation.aggregators):
        statistic, factor = ("sum", 1 / degrees.clip(min=1)) if name == "mean" else (name, 1)
        mixing[:, basis.index(statistic), column] = factor
        mixing[:, -1, column] = {"sum": degrees, "std": 0}.get(name, 1)
    folding = np.einsum("dba,ds->dbsa", mixing, aggregation.scales(degrees))
    return _Plan(
        (offsets(degree), src[by_receiver], view(kinds)[by_receiver], rank),
        torch.from_numpy(order),
        sizes.tolist(),
        g.graphs.node_offsets[even_runs(g.graphs.node_offsets, shares)],
        np.array([basis.index(name) if name in basis else -1 for name in BASIS]),
        g.tensor(folding.reshape(len(degrees) * (len(basis) + 1), -1)),
    )


class _AggregateAndMultiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: _Plan, x: Tensor, sent: Tensor, table: Tensor, weights: Tensor) -> Tensor:
        towers, nodes, _ = x.shape
        features = x.new_empty(towers, nodes, weights.shape[-2])
        ctx.plan, ctx.own, ctx.slots = plan, x.shape[-1], plan.slots * sent.shape[-1]
        pna_kernels.aggregate(view(features), view(x), view(sent), view(table), plan.graph, ctx.slots, plan.runs)
        groups = zip(features.split(plan.group_sizes, dim=1), weights, strict=True)
        ordered = torch.cat([torch.bmm(group, weight).transpose(0, 1) for group, weight in groups])
        ctx.save_for_backward(features, sent, table, weights)
        return ordered.flatten(1).index_select(0, torch.from_numpy(plan.graph[3]))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        features, sent, table, weights = ctx.saved_tensors
        plan, (towers, nodes, _) = ctx.plan, features.shape
        ordered = grad.index_select(0, plan.order).view(nodes, towers, -1).transpose(0, 1)
        d_features, d_weights = torch.empty_like(features), weights.new_empty(weights.shape)
        groups = zip(
            *(tensor.split(plan.group_sizes, dim=1) for tensor in (ordered, features, d_features)), strict=True
        )
        for (d_out, group, d_group), weight, d_weight in zip(groups, weights, d_weights, strict=True):
            torch.bmm(d_out, weight.mT, out=d_group)
            torch.bmm(group.mT, d_out, out=d_weight)
        dx, d_sent = sent.new_empty(towers, nodes, ctx.own), sent.new_empty(sent.shape)
        d_tables = table.new_zeros(len(plan.runs) - 1, *table.shape)
        arrays = map(view, (dx, d_sent, d_tables, d_features, features, sent, table))
        pna_kernels.backward(*arrays, plan.graph, ctx.slots, plan.runs)  # type: ignore[call-arg]
        return None, dx, d_sent, d_tables.sum(0), d_weights


def pna_convolution(
    g: Batch, x: Tensor, e: EdgeTable, pre: Sequence[nn.Linear], post: Sequence[nn.Linear], aggregation: Aggregation
) -> Tensor:
    """post([x_i, scaled aggregates of pre([x_j, x_i, e_ij])]) for each tower, side by side.

    `x` is (nodes, towers, width). The result is (nodes, towers x output width).
    """
    plan = g.derived(_plan, aggregation, e.index, workers())
    towers, width, message_width = len(pre), x.shape[-1], pre[0].out_features
    spare_x, spare_message = round_up(width, LANES) - width, round_up(message_width, LANES) - message_width

    pre_weight = torch.stack([linear.weight for linear in pre]).mT
    from_sender, from_receiver, from_edge = pre_weight.split([width, width, e.rows.shape[1]], dim=1)
    x = pad_columns(x.transpose(0, 1), LANES).contiguous()
    sent = x @ functional.pad(from_sender, (0, spare_message, 0, spare_x))
    table = pad_columns(e.rows @ from_edge + torch.stack([linear.bias for linear in pre])[:, None], LANES)

    post_weight = torch.stack([linear.weight for linear in post]).mT
    from_self, from_aggregates = post_weight.split([width, post_weight.shape[1] - width], dim=1)
    by_aggregate = functional.pad(from_aggregates.unflatten(1, (-1, message_width)), (0, 0, 0, spare_message))
    folded = plan.folding @ by_aggregate.flatten(2)
    folded = folded.view(towers, len(plan.group_sizes), -1, post_weight.shape[-1]).transpose(0, 1)
    statistics, receiver, _ = folded.tensor_split(
        [-message_width - spare_message, folded.shape[2] - spare_message], dim=2
    )
    own = functional.pad(from_self + from_receiver @ receiver, (0, 0, 0, spare_x))
    out: Tensor = _AggregateAndMultiply.apply(plan, x, sent, table, torch.cat([statistics, own], dim=2))
    return out + torch.cat([linear.bias for linear in post])
