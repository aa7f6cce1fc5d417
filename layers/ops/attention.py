"""Attention over all pairs of nodes as one operation. `layers/attention.py` holds its equations.

Batches are small, so a step is bound by the number of calls. The reordering of heads into vector
lanes is therefore done in kernels too, not in a dozen tensor operations.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.adjacency import even_runs
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel, workers
from gnn_lspe.layers.ops import attention_kernels
from gnn_lspe.layers.ops.fused import pad_columns, require_dtype, round_up, view
from gnn_lspe.layers.ops.pairs import PairRule, dense_pairs
from gnn_lspe.layers.ops.simd import LANES

NODES_PER_RUN = 64
PAIRS_PER_PROJECTION = 32  # The cost of one node's projection.
PROJECTIONS = 5
_Plan = tuple[attention_kernels.Pairs, Array, int]


def _plan(g: Batch, rule: PairRule, index: Tensor, rows: int, shares: int) -> _Plan:
    dense, nodes = dense_pairs(g, rule), g.graphs.node_offsets
    kinds = np.append(view(index), rows)[dense.edges]  # Edge -1 takes the row after the others.
    count = shares * max(1, g.num_nodes // (shares * NODES_PER_RUN))
    bounds = even_runs(dense.offsets + PAIRS_PER_PROJECTION * nodes, count)
    runs = np.stack([bounds[:-1], bounds[1:]], axis=1).reshape(shares, -1, 2)
    return (nodes, dense.offsets, kinds, dense.weights, g.bf16), runs, np.diff(nodes[bounds]).max()


@cache
def _lane_order(heads: int, head_width: int) -> tuple[Array, Array]:
    """The kernels' column for each output of one projection, and for each output of all five."""
    lanes = round_up(heads, LANES)
    places = (np.arange(heads)[:, None] + lanes * np.arange(head_width)).ravel()
    return places, (lanes * head_width * np.arange(PROJECTIONS)[:, None] + places).ravel()


@kernel
def _spread(x: Array, places: Array, width: int) -> Array:
    """Column c of `x` in column `places[c]` of zeros."""
    out = np.zeros((len(x), width), x.dtype)
    for row in range(len(x)):
        for c in range(len(places)):
            out[row, places[c]] = x[row, c]
    return out


@kernel
def _spread_rows(x: Array, places: Array, height: int, width: int) -> Array:
    out = np.zeros((height, width), x.dtype)
    for row in range(len(x)):
        for c in range(x.shape[1]):
            out[places[row], c] = x[row, c]
    return out


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, plan: _Plan, heads: int, x: Tensor, weight: Tensor, edge_terms: Tensor, gamma: Tensor | None
    ) -> Tensor:
        (pairs, runs, _), inputs, terms = plan, view(pad_columns(x)), view(edge_terms)
        head_width, lanes = len(weight) // PROJECTIONS // heads, round_up(heads, LANES)
        (places, all_places), width = _lane_order(heads, head_width), lanes * head_width
        table = np.concatenate([terms[:, : len(places)], terms[:1, len(places) :]]) * head_width**-0.5
        ratio = None if gamma is None else min(max(gamma.item(), 0), 1)
        balance = np.array([1, 1] if ratio is None else [1 / (1 + ratio), ratio / (1 + ratio)], inputs.dtype)
        columns = round_up(PROJECTIONS * width)
        shapes = ((len(x), width), (len(x), lanes), (len(pairs[2]), lanes), (len(x), columns))
        results = [torch.empty(shape, dtype=x.dtype) for shape in shapes]
        ctx.arrays = inputs, _spread(table, places, width), balance
        ctx.plan, ctx.places, ctx.scale = plan, (places, all_places), head_width**-0.5
        ctx.zeros = np.zeros((1, columns + inputs.shape[1]), inputs.dtype)
        arrays = [result.numpy() for result in results]
        attention_kernels.forward(
            *arrays, *ctx.arrays, _spread(view(weight).T, all_places, columns), ctx.zeros, pairs, runs
        )
        ctx.save_for_backward(x, weight, gamma, *results)
        return torch.from_numpy(arrays[0].take(places, axis=1))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        (x, weight, gamma, *results), (pairs, runs, most_nodes) = ctx.saved_tensors, ctx.plan
        (inputs, table, balance), (places, all_places), columns = ctx.arrays, ctx.places, results[-1].shape[1]
        shared = [
            np.zeros((len(runs), *shape), inputs.dtype) for shape in ((columns, inputs.shape[1]), table.shape, (2,))
        ]
        dx, scratch = x.new_empty(inputs.shape), x.new_empty(len(runs), most_nodes, columns)
        attention_kernels.backward(
            dx.numpy(), *shared, scratch.numpy(), _spread(view(grad), places, table.shape[1]),
            *(result.numpy() for result in results), *ctx.arrays,
            _spread_rows(view(weight), all_places, columns, inputs.shape[1]), ctx.zeros, pairs, runs,
        )  # fmt: skip
        d_weight, d_table, (d_joined, d_apart) = (each.sum(0) for each in shared)
        d_terms = np.zeros((len(table) - 1, 2, len(places)), inputs.dtype)
        d_table = d_table.take(places, axis=1) * ctx.scale
        d_terms[:, 0], d_terms[0, 1] = d_table[:-1], d_table[-1]
        d_gamma = None
        if gamma is not None:
            d_gamma = gamma.new_full((1,), (d_apart - d_joined) * balance[0] ** 2 if 0 <= gamma.item() <= 1 else 0)
        d_weight, d_terms = d_weight[all_places, : x.shape[1]], d_terms.reshape(len(d_terms), -1)
        return None, None, dx[:, : x.shape[1]], torch.from_numpy(d_weight), torch.from_numpy(d_terms), d_gamma


def full_attention(
    g: Batch, rule: PairRule, heads: int, x: Tensor, weight: Tensor, edge_terms: Tensor, index: Tensor,
    gamma: Tensor | None,
) -> Tensor:  # fmt: skip
    """(nodes, heads x head width).

    `weight` is those of V, Q, K, Q_2 and K_2, one below the other. `edge_terms` is [E e, E_2 e] for
    each row of the edge table that `index` picks from.
    """
    require_dtype(g, x, weight)
    plan = g.derived(_plan, rule, index, len(edge_terms), workers())
    out: Tensor = _Attention.apply(plan, heads, x, weight, edge_terms, gamma)
    return out
