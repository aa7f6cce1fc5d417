"""The one attention behind SAN (arXiv 2106.03893) and GraphiT (arXiv 2106.05667)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gnn_lspe.data.batch import Batch
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops.attention import full_attention
from gnn_lspe.layers.ops.attention_kernels import LOGIT_LIMIT, SOFTMAX_EPS
from gnn_lspe.layers.ops.fused import require_shape
from gnn_lspe.layers.ops.pairs import PairRule, pair_list
from gnn_lspe.layers.ops.primitives import gather, scatter


def _balance(g: Batch, gamma: Tensor | None) -> Tensor:
    """The weights of pairs with an edge and without."""
    if gamma is None:
        return torch.ones(2, dtype=g.dtype, device=g.device)
    gamma = gamma.clamp(0, 1)
    return torch.cat([torch.ones_like(gamma), gamma]) / (1 + gamma)


class MultiHeadAttentionLayer(nn.Module):
    """For each head, of width d, and each pair j -> i:

        s_ij  = b_ij k_ij exp(clamp(Σ_c (Q x_i ⊙ K x_j ⊙ E e_ij)_c / √d, ±5))
        out_i = Σ_j s_ij V x_j / (Σ_j s_ij + ε)

    Pairs with no edge use Q_2, K_2 and E_2. With SAN's `gamma`, b_ij is 1 / (1 + γ) on edges and
    γ / (1 + γ) elsewhere. k_ij is GraphiT's kernel, if `rule` has one. Otherwise each is 1.
    """

    def __init__(
        self, in_dim: int, edge_dim: int, out_dim: int, num_heads: int, rule: PairRule, gamma: nn.Parameter | None
    ) -> None:
        super().__init__()
        self.num_heads, self.rule, self.gamma = num_heads, rule, gamma
        widths = (in_dim, in_dim, edge_dim)
        self.Q, self.K, self.E = (nn.Linear(width, out_dim, bias=False) for width in widths)
        if rule.full_graph:
            self.Q_2, self.K_2, self.E_2 = (nn.Linear(width, out_dim, bias=False) for width in widths)
        self.V = nn.Linear(in_dim, out_dim, bias=False)

    def forward(self, g: Batch, x: Tensor, e: EdgeTable) -> Tensor:
        require_shape("The node input", x, g.num_nodes, self.V.in_features)
        full = self.rule.full_graph
        if g.fast and full:
            weight = torch.cat([linear.weight for linear in (self.V, self.Q, self.K, self.Q_2, self.K_2)])
            edge_terms = functional.linear(e.rows, torch.cat([self.E.weight, self.E_2.weight]))
            return full_attention(g, self.rule, self.num_heads, x, weight, edge_terms, e.index, self.gamma)

        table = torch.cat([self.E(e.rows), self.E_2(e.rows[:1])]) if full else self.E(e.rows)
        table = table.unflatten(1, (self.num_heads, -1))
        table = table * table.shape[-1] ** -0.5
        balance = _balance(g, self.gamma if full else None)
        pairs = g.derived(pair_list, self.rule)
        apart = (pairs.edges < 0).long()
        kinds = torch.cat([e.index, e.index.new_full((1,), len(table) - 1)])[pairs.edges]
        queries = torch.cat([self.Q(x), self.Q_2(x)]) if full else self.Q(x)
        keys = torch.cat([self.K(x), self.K_2(x)]) if full else self.K(x)
        products = gather(g, queries, pairs.receivers + apart * len(x)) * gather(
            g, keys, pairs.senders + apart * len(x)
        )
        logits = (products.unflatten(1, table.shape[1:]) * gather(g, table, kinds)).sum(2, keepdim=True)
        scores = (
            logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT).exp()
            * (gather(g, balance[:, None], apart) * pairs.weights[:, None])[:, None]
        )
        values = gather(g, self.V(x), pairs.senders).unflatten(1, table.shape[1:])
        weighted, summed = (scatter(g, terms, pairs.receivers, len(x)) for terms in (scores * values, scores))
        return (weighted / (summed + SOFTMAX_EPS)).flatten(1)
