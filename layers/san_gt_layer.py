"""SAN (Kreuzer et al. 2021, arXiv 2106.03893)."""

from torch import nn

from gnn_lspe.layers.graph_transformer import GraphTransformerLayer, TransformerSettings
from gnn_lspe.layers.ops.pairs import PairRule


class SAN_GT_Layer(GraphTransformerLayer):
    """Attention in which `gamma`, of shape (1,) and shared by all layers, balances edges against other pairs."""

    def __init__(self, gamma: nn.Parameter, in_dim: int, out_dim: int, settings: TransformerSettings) -> None:
        super().__init__(in_dim, out_dim, settings, PairRule(settings.full_graph, settings.self_attention), gamma)
