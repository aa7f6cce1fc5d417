"""The Transformer block that SAN and GraphiT share, with or without LSPE."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.layers.attention import MultiHeadAttentionLayer
from gnn_lspe.layers.batch_norm import BatchNorm
from gnn_lspe.layers.edge_table import EdgeTable, as_table
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.layers.ops.pairs import PairRule


@dataclass(frozen=True)
class TransformerSettings:
    """What all Transformer layers take. Without `full_graph`, only neighbours attend."""

    num_heads: int = 8
    full_graph: bool = True
    self_attention: bool = True
    dropout: float = 0.0
    layer_norm: bool = False
    batch_norm: bool = True
    residual: bool = True


class GraphTransformerLayer(nn.Module):
    """h = norm(h + O_h attention_h(h)), then h = norm(h + FFN(h)).

    With LSPE, attention_h reads [h, p], and p = p + tanh(O_p attention_p(p)).
    `h` and `p` are (nodes, in_dim) and `e` is (edges, in_dim). `e` passes through untouched.
    """

    lspe = False

    def __init__(
        self, in_dim: int, out_dim: int, settings: TransformerSettings, rule: PairRule, gamma: nn.Parameter | None
    ) -> None:
        super().__init__()
        self.settings = settings
        self.skip_attention = settings.residual and in_dim == out_dim

        def attention(width: int) -> MultiHeadAttentionLayer:
            return MultiHeadAttentionLayer(width, in_dim, out_dim, settings.num_heads, rule, gamma)

        self.attention_h = attention(2 * in_dim if self.lspe else in_dim)
        if self.lspe:
            self.attention_p = attention(in_dim)
        self.O_h = nn.Linear(out_dim, out_dim)
        if self.lspe:
            self.O_p = nn.Linear(out_dim, out_dim)
        self.FFN_h_layer1 = nn.Linear(out_dim, 2 * out_dim)
        self.FFN_h_layer2 = nn.Linear(2 * out_dim, out_dim)
        self.layer_norm1_h, self.layer_norm2_h = (
            nn.LayerNorm(out_dim) if settings.layer_norm else nn.Identity() for _ in range(2)
        )
        self.batch_norm1_h, self.batch_norm2_h = (
            BatchNorm(out_dim) if settings.batch_norm else nn.Identity() for _ in range(2)
        )

    def drop(self, g: Batch, x: Tensor) -> Tensor:
        return dropout(g, x, self.settings.dropout, self.training)

    def forward(
        self, graph: Any, h: Tensor, p: Tensor | None, e: Tensor | EdgeTable
    ) -> tuple[Tensor, Tensor | None, Tensor | EdgeTable]:
        g = as_batch(graph, h)
        table = as_table(g, e)
        attended = h
        if self.lspe and p is not None:
            attended = torch.cat([h, p], dim=1)
            p_new = torch.tanh(self.O_p(self.drop(g, self.attention_p(g, p, table))))
            p = p + p_new if self.skip_attention else p_new
        h_new = self.O_h(self.drop(g, self.attention_h(g, attended, table)))
        h = self.batch_norm1_h(self.layer_norm1_h(h + h_new if self.skip_attention else h_new))
        h_new = self.FFN_h_layer2(self.drop(g, self.FFN_h_layer1(h).relu()))
        h = self.batch_norm2_h(self.layer_norm2_h(h + h_new if self.settings.residual else h_new))
        return h, p, e
