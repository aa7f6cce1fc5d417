"""The construction in the proof of the study's Theorem 1 (Franks et al., appendix C)."""

import networkx as nx
import torch
from torch import Tensor

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.layers.gin_layer import GINConv
from gnn_lspe.layers.res_gated_layer import ResGatedGCNConv

WIDTH = 8


def _gated(g: Batch, h: Tensor, own: Tensor, value: Tensor, alpha: float) -> Tensor:
    """Equation 3 on features whose first column is 1, with every gate at 1 - alpha. That column is kept."""
    layer = ResGatedGCNConv(h.shape[1], 1 + len(own), bias=False).double()
    layer.lin_skip.weight.copy_(torch.block_diag(torch.ones(1, 1), own))
    layer.lin_value.weight.copy_(torch.block_diag(torch.zeros(1, 1), value))
    layer.lin_query.weight.zero_()
    layer.lin_key.weight.zero_()[:, 0] = torch.tensor(1 - alpha, dtype=torch.float64).logit()
    return layer(g, h).relu()  # type: ignore[no-any-return]


@torch.no_grad()
def gated_imitation_error(alpha: float, layers: int) -> float:
    """The relative error with which three gated layers for each imitate `layers` random GIN layers."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        g = Batch(Graphs.from_networkx([nx.gnp_random_graph(12, 0.3, seed=0)]), "torch", dtype=torch.float64)
        exact, identity = torch.randn(12, WIDTH, dtype=torch.float64), torch.eye(WIDTH, dtype=torch.float64)
        h, both_signs = torch.cat([torch.ones(12, 1), exact], dim=1), torch.cat([identity, -identity])
        for gin in (GINConv(WIDTH, WIDTH).double() for _ in range(layers)):
            gin.first.bias.zero_()
            gin.second.bias.zero_()
            exact = gin(g, exact).relu()
            h = _gated(g, h, (1 - alpha) * both_signs, both_signs, alpha)  # The sum, in two parts that survive ReLU.
            for weight in (gin.first.weight @ both_signs.T, gin.second.weight):
                h = _gated(g, h, weight, torch.zeros_like(weight), alpha)
    return float((h[:, 1:] - exact).norm() / exact.norm())
