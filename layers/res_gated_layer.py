"""The gated layer of GPSE and the study (Bresson and Laurent 2017; Franks et al., equation 5)."""

from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.node_layer import Linear, NodeLayer
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes


class ResGatedGCNConv(NodeLayer):
    """h'_i = skip(h_i) + Σ_j σ(key(h_i) + query(h_j)) ⊙ value(h_j).

    Unlike GNN-LSPE's GatedGCN, it has no edge features and does not normalise its gates.
    """

    def __init__(self, in_dim: int, out_dim: int, bias: bool = True) -> None:
        super().__init__()
        self.lin_key, self.lin_query, self.lin_value = (Linear(in_dim, out_dim, bias) for _ in range(3))
        self.lin_skip = Linear(in_dim, out_dim, bias=False)

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        gated = ops.gated_sum(self.lin_key.on(ops, h), self.lin_query.on(ops, h), self.lin_value.on(ops, h))
        return ops.add(self.lin_skip.on(ops, h), gated)
