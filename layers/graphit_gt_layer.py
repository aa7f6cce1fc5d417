"""GraphiT (Mialon et al. 2021, arXiv 2106.05667)."""

from gnn_lspe.data.encodings.diffusion import Steps
from gnn_lspe.layers.graph_transformer import GraphTransformerLayer, TransformerSettings
from gnn_lspe.layers.ops.pairs import PairRule


class GraphiT_GT_Layer(GraphTransformerLayer):
    """Attention weighted by the kernel (I - βΔ)^steps. `diffusion` is (β, steps), or None for no kernel."""

    def __init__(
        self, diffusion: tuple[float, Steps] | None, in_dim: int, out_dim: int, settings: TransformerSettings
    ) -> None:
        rule = PairRule(settings.full_graph, settings.self_attention, diffusion)
        super().__init__(in_dim, out_dim, settings, rule, gamma=None)
