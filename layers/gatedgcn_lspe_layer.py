"""GatedGCN-LSPE (Dwivedi et al. 2022, arXiv 2110.07875, equations 13-16)."""

from typing import Any

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import as_batch
from gnn_lspe.layers.gatedgcn_layer import GatedLayer, normalised_gates, run_fused
from gnn_lspe.layers.ops.primitives import aggregate, from_receivers, from_senders


class GatedGCNLSPELayer(GatedLayer):
    """For each edge j -> i:

        ê_ij = B1 h_j + B2 h_i + B3 e_ij
        h_i  = h_i + ReLU(BN(A1 [h_i, p_i] + Σ_j η_ij A2 [h_j, p_j]))
        e_ij = e_ij + ReLU(BN(ê_ij))
        p_i  = p_i + tanh(C1 p_i + Σ_j η_ij C2 p_j)

    `h` and `p` are (nodes, input_dim) and `e` is (edges, input_dim). B1 acts on the sender, as in
    the original's weights. `graph_norm` divides h's update by the root of the graph's size.
    """

    def add_maps(self, input_dim: int, output_dim: int) -> None:
        self.A1, self.A2 = (nn.Linear(2 * input_dim, output_dim) for _ in range(2))
        self.B1, self.B2, self.B3, self.C1, self.C2 = (nn.Linear(input_dim, output_dim) for _ in range(5))

    def maps(self) -> tuple[nn.Linear, ...]:
        return self.B3, self.B1, self.B2, self.A1, self.A2, self.C1, self.C2

    def forward(self, graph: Any, h: Tensor, p: Tensor, e: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        g = as_batch(graph, h)
        if g.fast:
            h, e, p = run_fused(g, [self], (h, e, p))
            return h, p, e
        logits = from_senders(g, self.B1(h)) + from_receivers(g, self.B2(h)) + self.B3(e)
        eta = normalised_gates(g, logits)
        hp = torch.cat([h, p], dim=1)
        h_new = self.A1(hp) + aggregate(g, eta * from_senders(g, self.A2(hp)))
        p_new = self.C1(p) + aggregate(g, eta * from_senders(g, self.C2(p)))
        h_new, e_new = self.activate(g, h_new, logits)
        return self.add(h, h_new), self.add(p, p_new.tanh()), self.add(e, e_new)
