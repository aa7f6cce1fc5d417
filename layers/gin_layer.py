"""GIN (Xu et al. 2019) and GINE (Hu et al. 2020), with ε fixed at 0."""

from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.node_layer import Linear, NodeLayer
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes


class GINConv(NodeLayer):
    """h'_i = MLP(h_i + Σ_j h_j)."""

    def __init__(self, dim: int, inner_dim: int, in_dim: int | None = None) -> None:
        super().__init__()
        self.first, self.second = Linear(in_dim or dim, inner_dim), Linear(inner_dim, dim)

    def gather(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        return ops.neighbour_sum(h)

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        return self.second.on(ops, self.first.on(ops, self.gather(ops, h, e), relu=True))


class GINEConv(GINConv):
    """h'_i = MLP(h_i + Σ_j ReLU(h_j + e_ji))."""

    def gather(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        if e is None:
            raise ValueError("GINE needs edge features. Pass e, or use GINConv.")
        return ops.edge_sum(h, e)
