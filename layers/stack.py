"""Layers in sequence, and the wrapping that GraphGym (You et al. 2020) puts round each convolution."""

from collections.abc import Iterable

from torch import nn

from gnn_lspe.layers.batch_norm import BatchNorm
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.node_layer import Linear, NodeLayer
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes


class LinearConv(NodeLayer):
    """h' = h W, which reads no neighbours."""

    def __init__(self, in_dim: int, out_dim: int) -> None:
        super().__init__()
        self.lin = Linear(in_dim, out_dim, bias=False)

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        return self.lin.on(ops, h)


class StackLayer(NodeLayer):
    """h' = h + unit(dropout(ReLU(BN(conv(h))))), where `unit` scales each row to length 1 (G20)."""

    def __init__(
        self, conv: NodeLayer, dim: int, batch_norm: bool, dropout: float, unit: bool, residual: bool, in_dim: int = 0
    ) -> None:
        super().__init__()
        self.conv, self.norm = conv, BatchNorm(dim) if batch_norm else None
        self.dim, self.dropout, self.unit, self.residual = dim, dropout, unit, residual
        self.spreads = residual and in_dim == 1  # A single input column is added to every output.

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        update, skip = self.conv.equations(ops, h, e), h if self.residual else None
        if self.spreads:
            skip = ops.linear(h, next(self.parameters()).new_ones(self.dim, 1), None)
        return ops.finish(update, self.norm, True, self.rate(self.dropout), self.unit, skip)


class Residual(NodeLayer):
    """h' = h + dropout(conv(h))."""

    def __init__(self, conv: NodeLayer, dropout: float) -> None:
        super().__init__()
        self.conv, self.dropout = conv, dropout

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        return ops.finish(self.conv.equations(ops, h, e), dropout=self.rate(self.dropout), skip=h)


class Stack(NodeLayer):
    """An optional input layer, then `layers`, then with `unit` a last scaling of each row to length 1."""

    def __init__(self, layers: Iterable[NodeLayer], input_layer: NodeLayer | None = None, unit: bool = False) -> None:
        super().__init__()
        self.input_layer, self.layers, self.unit = input_layer, nn.ModuleList(layers), unit

    def start(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        return self.input_layer.equations(ops, h, e) if self.input_layer else h

    def end(self, ops: NodeOps[Nodes], h: Nodes) -> Nodes:
        return ops.finish(h, unit=True) if self.unit else h

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        h = self.start(ops, h, e)
        for layer in self.layers:
            h = layer.equations(ops, h, e)  # type: ignore[operator]
        return self.end(ops, h)
