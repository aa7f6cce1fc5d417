"""PNA-LSPE (Dwivedi et al. 2022, arXiv 2110.07875, appendix C.1.2)."""

from typing import Any

import torch
from torch import Tensor

from gnn_lspe.data.batch import as_batch
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.layers.pna_layer import Edges, PNALayer, PNANoTowersLayer, PNASettings
from gnn_lspe.layers.pna_utils import FCLayer


class PNALSPELayer(PNALayer):
    """`PNALayer` on [h, p], and a second set of towers for p, without normalisation:

        p_i = p_i + tanh(mix([post([p_i, scalers ⊗ aggregators of pre([p_j, p_i, e_ij])]) of every tower]))

    With `paired_towers` each tower reads its slice of h and its slice of p. Without, [h, p] is
    joined first and then cut, as in the original, so most towers see only one of them.
    """

    lspe = True

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        settings: PNASettings,
        towers: int = 1,
        divide_input: bool = True,
        paired_towers: bool = True,
    ) -> None:
        super().__init__(in_dim, out_dim, settings, towers, divide_input)
        self.paired_towers = paired_towers
        self.mixing_network_p = FCLayer(out_dim, out_dim)

    def forward(self, graph: Any, h: Tensor, p: Tensor, e: Edges) -> tuple[Tensor, Tensor, Edges]:  # type: ignore[override]
        g = as_batch(graph, h)
        if self.paired_towers:
            hp = torch.cat([self.split(h), self.split(p)], dim=2)
        else:
            hp = self.split(torch.cat([h, p], dim=1))
        h = self.update_h(g, h, hp, e)
        p_new = torch.tanh(self.mixing_network_p(self.run_towers(g, self.split(p), e, "p")))
        return h, p + p_new if self.residual else p_new, e


class PNANoTowersLSPELayer(PNANoTowersLayer):
    """`PNANoTowersLayer` on [h, p], and with p = dropout(p):

        p_i = p_i + tanh(post([p_i, scalers ⊗ aggregators of pre([p_j, p_i, e_ij])]))

    Without `own_p_update` the tanh is taken of h's update instead, as in the original, and p's
    MLPs never train.
    """

    lspe = True

    def __init__(self, in_dim: int, out_dim: int, settings: PNASettings, own_p_update: bool = True) -> None:
        super().__init__(in_dim, out_dim, settings)
        self.own_p_update = own_p_update

    def forward(self, graph: Any, h: Tensor, p: Tensor, e: Edges) -> tuple[Tensor, Tensor, Edges]:  # type: ignore[override]
        g = as_batch(graph, h)
        h, p = (dropout(g, x, self.settings.dropout, self.training) for x in (h, p))
        h_new = self.new_h(g, torch.cat([h, p], dim=1), e)
        p_new = torch.tanh(self.convolve(g, p, e, "p") if self.own_p_update else h_new)
        return (h + h_new, p + p_new, e) if self.residual else (h_new, p_new, e)
