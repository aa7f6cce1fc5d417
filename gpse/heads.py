"""The heads that decode GPSE's states into its 62 targets, and the whole net that is pre-trained."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.data.encodings.combined import GRAPH_COLUMNS, NODE_COLUMNS
from gnn_lspe.layers.ops.node_ops import UNIT_FLOOR
from gnn_lspe.layers.ops.primitives import pool
from gnn_lspe.nets.study_params import GPSEParams
from gpse.encoder import Encoder


class Heads(nn.Module):
    """`count` separate two-layer MLPs, each with `outputs` columns, computed together.

    Each is Linear, ReLU, with `l2_norm` a scaling to length 1, and Linear. Their weights are stacked by rows.
    """

    def __init__(self, count: int, inner_dim: int, outputs: int, params: GPSEParams) -> None:
        super().__init__()
        self.shape, self.l2_norm = (count, inner_dim), params.l2_norm
        self.first = nn.Linear(params.hidden_dim, count * inner_dim, params.bias)
        self.second = nn.Linear(inner_dim, count * outputs, params.bias)

    def forward(self, h: Tensor) -> Tensor:
        # With a column for each row of h, every reduction runs along whole vectors.
        first, second = self.first, self.second
        inner = first.weight @ h.T if first.bias is None else torch.addmm(first.bias[:, None], first.weight, h.T)
        inner = inner.relu_().unflatten(0, self.shape)
        out: Tensor = second.weight.unflatten(0, (self.shape[0], -1)) @ inner
        if self.l2_norm:
            out = out * inner.square().sum(dim=1, keepdim=True).clamp(min=UNIT_FLOOR**2).rsqrt()
        out = out.flatten(0, 1).T.contiguous()
        return out if second.bias is None else out + second.bias


class Targets(NamedTuple):
    """(nodes, 51) and (graphs, 11)."""

    nodes: Tensor
    graphs: Tensor


class GPSENet(Encoder):
    def __init__(self, params: GPSEParams) -> None:
        super().__init__(params)
        self.node_heads = Heads(NODE_COLUMNS, params.head_dim, 1, params)
        count = 1 if params.shared_graph_head else GRAPH_COLUMNS
        self.graph_heads = Heads(count, params.hidden_dim, GRAPH_COLUMNS // count, params)

    def forward(self, graph: Any, x: Tensor | None = None) -> Targets:
        g = as_batch(graph, next(self.parameters()))
        return self.decode(g, *self.encode(g, x))

    def decode(self, g: Batch, h: Tensor, virtual: Tensor) -> Targets:
        pooled = pool(g, h) + virtual if self.params.pool_virtual_node else pool(g, h)
        return Targets(self.node_heads(h), self.graph_heads(pooled))
