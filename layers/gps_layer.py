"""The GPS layer (Rampášek et al. 2022), with GINE as its local branch."""

from torch import nn

from gnn_lspe.layers.batch_norm import BatchNorm
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.gin_layer import GINEConv
from gnn_lspe.layers.node_layer import Linear, NodeLayer
from gnn_lspe.layers.ops.node_ops import NodeOps, Nodes


class GPSLayer(NodeLayer):
    """t = BN(h + GINE(h, e)) + BN(h + attention(h)), and h' = BN(t + MLP(t)).

    Without `local` it is a Transformer layer. With no `heads` it has no attention.
    """

    def __init__(
        self, dim: int, local: bool = True, heads: int = 0, dropout: float = 0.0, attention_dropout: float = 0.0
    ) -> None:
        super().__init__()
        if not (local or heads):
            raise ValueError("A GPS layer needs its local branch, attention or both.")
        self.local, self.heads, self.dropout, self.attention_dropout = local, heads, dropout, attention_dropout
        if local:
            self.local_model = GINEConv(dim, dim)
        if heads:
            self.self_attn = nn.MultiheadAttention(dim, heads)  # Holds the parameters, as torch starts them.
        # The original has both norms whichever branches it has, and its parameter counts include them.
        self.norm1_local, self.norm1_attn, self.norm2 = (BatchNorm(dim) for _ in range(3))
        self.ff_linear1, self.ff_linear2 = Linear(dim, 2 * dim), Linear(2 * dim, dim)

    def _dropped(self, ops: NodeOps[Nodes], x: Nodes) -> Nodes:
        return ops.finish(x, dropout=self.dropout) if self.rate(self.dropout) else x

    def _attention(self, ops: NodeOps[Nodes], h: Nodes) -> Nodes:
        maps = self.self_attn
        query, key, value = (
            ops.linear(h, *pair) for pair in zip(maps.in_proj_weight.chunk(3), maps.in_proj_bias.chunk(3), strict=True)
        )
        attended = ops.attend(query, key, value, self.heads, self.rate(self.attention_dropout))
        return ops.linear(attended, maps.out_proj.weight, maps.out_proj.bias)

    def equations(self, ops: NodeOps[Nodes], h: Nodes, e: EdgeTable | None) -> Nodes:
        def joined(x: Nodes, update: Nodes, norm: BatchNorm, other_branch: Nodes | None = None) -> Nodes:
            return ops.finish(ops.add(x, self._dropped(ops, update)), norm, skip=other_branch)

        t = joined(h, self.local_model.equations(ops, h, e), self.norm1_local) if self.local else None
        if self.heads or t is None:
            t = joined(h, self._attention(ops, h), self.norm1_attn, t)
        inner = self._dropped(ops, self.ff_linear1.on(ops, t, relu=True))
        return joined(t, self.ff_linear2.on(ops, inner), self.norm2)
