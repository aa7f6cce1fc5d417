"""The base of the study's layers, which state their equations once for every backend."""

from typing import Any

from torch import Tensor, nn

from gnn_lspe.data.batch import as_batch
from gnn_lspe.layers.edge_table import EdgeTable, as_table
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes
from gnn_lspe.layers.ops.program import run_equations


class NodeLayer(nn.Module):
    """Maps node features, (nodes, in), to (nodes, out). Edge features are read by some, and never updated."""

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        raise NotImplementedError

    def forward(self, graph: Any, h: Tensor, e: Tensor | EdgeTable | None = None) -> Tensor:
        """`graph` is a `DGLGraph`, batched or not, or a `Batch`."""
        g = as_batch(graph, h)
        table = None if e is None else as_table(g, e)
        return run_equations(g, lambda ops, x: self.equations(ops, x, table), h)

    def rate(self, dropout: float) -> float:
        return dropout if self.training else 0.0


class Linear(nn.Linear):
    def on(self, ops: NodeOps[Nodes], h: Nodes, relu: bool = False) -> Nodes:
        return ops.linear(h, self.weight, self.bias, relu)
