"""GCN (Kipf and Welling 2017)."""

from torch import nn

from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.node_layer import Linear, NodeLayer
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes


class GCNConv(NodeLayer):
    """h' = D^-½ (A + I) D^-½ h W, where D counts the added loops."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.lin = Linear(dim, dim, bias=False)
        nn.init.xavier_uniform_(self.lin.weight)

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        return ops.neighbour_sum(self.lin.on(ops, h), normalised=True)
