"""Our own layer, for the best ZINC recipe: GINE's message and a gated one, then a feed-forward block."""

from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.gin_layer import GINEConv
from gnn_lspe.layers.node_layer import Linear
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes


class GatedGINEConv(GINEConv):
    """h'_i = MLP(U h_i + Σ_j ReLU(U h_j + e_ji) + Σ_j σ(K h_i + Q h_j) ⊙ V h_j)."""

    def __init__(self, dim: int) -> None:
        super().__init__(dim, 2 * dim)
        self.U, self.K, self.Q, self.V = (Linear(dim, dim) for _ in range(4))

    def gather(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        gated = ops.gated_sum(self.K.on(ops, h), self.Q.on(ops, h), self.V.on(ops, h))
        return ops.add(super().gather(ops, self.U.on(ops, h), e), gated)
