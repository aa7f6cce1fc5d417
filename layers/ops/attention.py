"""Attention over all pairs of nodes as one operation. `layers/attention.py` holds its equations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.adjacency import even_runs
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import workers
from gnn_lspe.layers.ops import attention_kernels
from gnn_lspe.layers.ops.fused import pad_columns, view
from gnn_lspe.layers.ops.pairs import PairRule, dense_pairs
from gnn_lspe.layers.ops.simd import LANES

_Plan = tuple[attention_kernels.Pairs, Array]


def _plan(g: Batch, rule: PairRule, index: Tensor, rows: int, shares: int) -> _Plan:
    dense = dense_pairs(g, rule)
    kinds = np.append(view(index), rows - 1)[dense.edges]  # Edge -1 takes the last row.
    return (g.graphs.node_offsets, dense.offsets, kinds, dense.weights), even_runs(dense.offsets, shares)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: _Plan, heads: int, projected: Tensor, table: Tensor, balance: Tensor) -> Tensor:
        out, inverse_total = (projected.new_empty(len(projected), width) for width in (table.shape[1], heads))
        saved = (out, inverse_total, projected, table, balance)
        attention_kernels.attend(*map(view, saved), *plan)  # type: ignore[call-arg]
        ctx.plan = plan
        ctx.save_for_backward(*saved)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        saved, shares = ctx.saved_tensors, len(ctx.plan[1]) - 1
        projected, table, _ = saved[2:]
        grads = (
            projected.new_zeros(projected.shape),
            table.new_zeros(shares, *table.shape),
            table.new_zeros(shares, 2),
        )
        attention_kernels.backward(*map(view, (*grads, grad, *saved)), *ctx.plan)
        return None, None, grads[0], grads[1].sum(0), grads[2].sum(0)


def full_attention(
    g: Batch, rule: PairRule, x: Tensor, weights: Sequence[Tensor], table: Tensor, index: Tensor, balance: Tensor
) -> Tensor:
    """(nodes, heads x head width).

    `weights` are those of V, Q, K, Q_2 and K_2. `table` is (rows, heads, head width): the scaled edge
    terms that `index` picks from, then that of pairs with no edge. `balance` weights the two sorts of pair.
    """
    rows, heads, head_width = table.shape
    table = pad_columns(table.mT, LANES)
    lanes = table.shape[-1]
    weight = torch.cat(list(weights)).view(len(weights), heads, head_width, -1).transpose(1, 2)
    if lanes > heads:
        weight = functional.pad(weight, (0, 0, 0, lanes - heads))
    projected = functional.linear(x, weight.flatten(0, 2))
    plan = g.derived(_plan, rule, index, rows, workers())
    out: Tensor = _Attention.apply(plan, lanes, projected, table.flatten(1), balance)
    out = out.view(len(x), head_width, lanes)
    return (out[:, :, :heads] if lanes > heads else out).mT.flatten(1)
