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

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.graphs import Array, offsets
from gnn_lspe.data.jit import workers
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops import pna_kernels
from gnn_lspe.layers.ops.fused import chunks, pad_columns, padded, require_dtype, require_shape, round_up, view
from gnn_lspe.layers.ops.pna_kernels import STATISTICS
from gnn_lspe.layers.ops.product import STRIP

FUSED_AGGREGATORS = {"mean", *STATISTICS}
NODES_PER_FEATURE = 8  # Wider weights need longer chunks to be worth fetching.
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


def _folding(degree: int, aggregators: Sequence[str]) -> dict[str, Array]:
    """Each aggregator as a sum of the statistics that this degree needs, and of the receiver's part of the messages."""
    terms: dict[str, dict[str, float]] = {
        "sum": {"sum": 1, "receiver": degree},
        "mean": {"sum": 1 / max(degree, 1), "receiver": 1},
        "std": {"std": 1},
        "max": {"sum" if degree == 1 else "max": 1, "receiver": 1},
        "min": {"sum" if degree == 1 else "min": 1, "receiver": 1},
    }
    if degree == 2 and "max" in aggregators:
        terms["min"] = {"sum": 1, "max": -1, "receiver": 1}
    return {part: np.array([terms[name].get(part, 0) for name in aggregators]) for part in (*STATISTICS, "receiver")}


@dataclass(frozen=True, eq=False)
class _Plan:
    """One batch in the kernels' order, and how to fold the weights for each degree in it."""

    chunks: Array
    graph: pna_kernels.Graph
    places: Array  # (degrees, statistics): the place of each among those that any degree needs, from 1, or 0.
    folding: Tensor  # (degrees x (needed statistics + the receiver's part), scalers x aggregators)


def _plan(g: Batch, aggregation: Aggregation, kinds: Tensor, shares: int, nodes_per_chunk: int) -> _Plan:
    (src, dst), degree = g.endpoints, g.graphs.in_degrees()
    degrees, group = np.unique(degree, return_inverse=True)
    spans = chunks(g, shares, nodes_per_chunk).reshape(-1, 4)
    key = np.repeat(np.arange(len(spans)), spans[:, 1] - spans[:, 0]) * len(degrees) + group
    nodes = np.argsort(key, kind="stable")
    row = np.empty_like(nodes)
    row[nodes] = np.arange(len(nodes))
    edges = np.argsort(row[dst], kind="stable")
    bounds = np.searchsorted(key[nodes], np.arange(len(spans))[:, None] * len(degrees) + np.arange(len(degrees) + 1))

    mixing = np.array([list(_folding(each, aggregation.aggregators).values()) for each in degrees])
    used = mixing.any(axis=2) & (degrees > 0)[:, None]
    used[:, 0] = degrees > 0  # The kernels always take the sum.
    needed = used.any(axis=0) | np.isin(np.arange(used.shape[1]), [0, len(STATISTICS)])
    folding = np.einsum("dba,ds->dbsa", mixing[:, needed], aggregation.scales(degrees))
    return _Plan(
        bounds.reshape(shares, -1, len(degrees) + 1),
        (nodes, offsets(degree[nodes]), row[src[edges]], view(kinds)[edges]),
        (used * needed.cumsum())[:, :-1],
        g.tensor(folding.reshape(len(degrees) * needed.sum(), -1)),
    )


def _layouts(_: Batch, plan: _Plan, in_width: int, width: int) -> Array:
    places = plan.places
    columns = (in_width + 1 + (places - 1) * width) * (places > 0)
    return np.column_stack([in_width + 1 + places.max(axis=1) * width, columns])


def _scratch(g: Batch, shares: int, rows: int, *widths: int) -> list[Array]:
    """A row of zeros, then matrices for each worker. They start finite, as stray columns get multiplied by 0."""
    # An odd number of strips keeps rows from sharing cache sets.
    shapes = [(1, max(widths)), *((shares, rows, (width // STRIP + 2 | 1) * STRIP) for width in widths)]
    return [view(torch.zeros(shape, dtype=g.dtype)) for shape in shapes]


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, g: Batch, plan: _Plan, x: Tensor, from_sender: Tensor, table: Tensor, weights: Tensor
    ) -> Tensor:
        (towers, out_width, _, features), width = weights.shape, table.shape[-1]
        rows = int((plan.chunks[..., -1] - plan.chunks[..., 0]).max())
        widths = (round_up(features), round_up(features), round_up(out_width), round_up(width))
        ctx.scratch = zeros, inputs, _, results, _ = g.derived(_scratch, len(plan.chunks), rows, *widths)
        ctx.graph = plan.chunks, plan.graph, g.derived(_layouts, plan, x.shape[-1], width), width
        out, sent = x.new_empty(len(x), towers, out_width), x.new_empty(towers, len(x), round_up(width))
        x, table = x.contiguous(), pad_columns(table)
        pna_kernels.forward(
            *ctx.graph, view(x), padded(from_sender.mT), view(table), padded(weights.movedim(1, 3), widths[2] + STRIP),
            view(out), view(sent), zeros, inputs, results[..., : widths[2]],
        )  # fmt: skip
        ctx.save_for_backward(x, from_sender, table, weights, sent)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, from_sender, table, weights, sent = ctx.saved_tensors
        (zeros, *scratch), shares = ctx.scratch, len(ctx.graph[0])
        arrays = (padded(from_sender), view(table), padded(weights))
        dx, shared = torch.empty_like(x), [x.new_zeros(shares, *array.shape) for array in arrays]
        pna_kernels.backward(
            *ctx.graph, view(x), *arrays, view(grad), view(sent), zeros, view(dx), *map(view, shared), *scratch
        )
        widths = (x.shape[-1], from_sender.shape[1], weights.shape[-1])
        return None, None, dx, *(each.sum(0)[..., :width] for each, width in zip(shared, widths, strict=True))


def pna_convolution(
    g: Batch, x: Tensor, e: EdgeTable, pre: Sequence[nn.Linear], post: Sequence[nn.Linear], aggregation: Aggregation
) -> Tensor:
    """post([x_i, scaled aggregates of pre([x_j, x_i, e_ij])]) for each tower, side by side.

    `x` is (nodes, towers, width). The result is (nodes, towers x output width).
    """
    pre_weight, post_weight = (torch.stack([linear.weight for linear in maps]) for maps in (pre, post))
    pre_bias, post_bias = (torch.stack([linear.bias for linear in maps]) for maps in (pre, post))
    (towers, width, _), in_width, out_width = pre_weight.shape, x.shape[-1], post_weight.shape[1]
    require_shape("The towers' input", x, g.num_nodes, towers, (pre_weight.shape[2] - e.rows.shape[1]) // 2)
    require_dtype(g, x, pre_weight, e.rows)
    plan = g.derived(_plan, aggregation, e.index, workers(), NODES_PER_FEATURE * max(width, STRIP))
    degrees = len(plan.places)

    from_sender, from_receiver, from_edge = pre_weight.split([in_width, in_width, e.rows.shape[1]], dim=2)
    table = torch.baddbmm(pre_bias[:, None], e.rows.expand(towers, -1, -1), from_edge.mT)
    from_self, from_aggregates = post_weight.split([in_width, post_weight.shape[2] - in_width], dim=2)
    folded = (plan.folding @ from_aggregates.unflatten(2, (-1, width))).view(towers, out_width * degrees, -1)
    statistics, receiver = folded.split([folded.shape[2] - width, width], dim=2)
    own = torch.bmm(receiver, from_receiver).view(towers, out_width, degrees, -1) + from_self[:, :, None]
    bias = post_bias[:, :, None, None].expand(-1, -1, degrees, 1)
    weights = torch.cat([own, bias, statistics.unflatten(1, (out_width, degrees))], dim=3)
    out: Tensor = _Convolution.apply(g, plan, x, from_sender, table, weights)
    return out.flatten(1)
