"""GatedGCN (Bresson and Laurent 2017, arXiv 1711.07553)."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.layers.batch_norm import BatchNorm
from gnn_lspe.layers.ops.gated import GatedSettings, GatedWeights, gated_layers
from gnn_lspe.layers.ops.gated_kernels import GATE_EPS
from gnn_lspe.layers.ops.primitives import aggregate, from_receivers, from_senders


def normalised_gates(g: Batch, logits: Tensor) -> Tensor:
    """η_ij = σ(logit_ij) / (Σ_j' σ(logit_ij') + ε)."""
    gates = torch.sigmoid(logits)
    return gates / from_receivers(g, aggregate(g, gates) + GATE_EPS)


class GatedLayer(nn.Module):
    """What follows the gated convolution, with or without LSPE."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dropout: float = 0.0,
        batch_norm: bool = True,
        residual: bool = True,
        graph_norm: bool = False,
    ) -> None:
        super().__init__()
        self.input_dim, self.dropout, self.batch_norm, self.graph_norm = input_dim, dropout, batch_norm, graph_norm
        self.residual = residual and input_dim == output_dim
        self.bn_node_h = BatchNorm(output_dim)
        self.bn_node_e = BatchNorm(output_dim)
        self.add_maps(input_dim, output_dim)

    def add_maps(self, input_dim: int, output_dim: int) -> None:
        raise NotImplementedError

    def activate(self, g: Batch, h: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        if self.graph_norm:
            h = h * g.size_norm
        if self.batch_norm:
            h, e = self.bn_node_h(h), self.bn_node_e(e)
        return h.relu(), e.relu()

    def add(self, old: Tensor, new: Tensor) -> Tensor:
        return functional.dropout(old + new if self.residual else new, self.dropout, self.training)

    def maps(self) -> tuple[nn.Linear, ...]:
        """The linear maps in the order of `GatedWeights`."""
        raise NotImplementedError

    def settings(self) -> GatedSettings:
        bn = self.bn_node_h
        norm = (bn.training, bn.momentum or 0.0, bn.eps) if self.batch_norm else None
        dropout = float(self.dropout) if self.training else 0.0
        return GatedSettings(self.input_dim, bn.num_features, self.graph_norm, norm, self.residual, dropout)


def run_fused(
    g: Batch, layers: Sequence[GatedLayer], streams: Sequence[Tensor], e_is_used: bool = True
) -> Sequence[Tensor]:
    """The fast path: take (h, e) or (h, e, p) through `layers`, each run of like ones as one operation."""
    for settings, group in groupby(layers, GatedLayer.settings):
        alike = list(group)
        weights = [GatedWeights(layer.maps(), (layer.bn_node_h, layer.bn_node_e)) for layer in alike]
        streams = gated_layers(g, streams, weights, settings, e_is_used or alike[-1] is not layers[-1])
    return streams


class GatedGCNLayer(GatedLayer):
    """For each edge j -> i:

        ê_ij = C e_ij + D h_j + E h_i
        h_i  = h_i + ReLU(BN(A h_i + Σ_j η_ij B h_j))
        e_ij = e_ij + ReLU(BN(ê_ij))

    `h` is (nodes, input_dim) and `e` is (edges, input_dim). `p` passes through untouched.
    `graph_norm` divides h's update by the root of the graph's size.
    """

    def add_maps(self, input_dim: int, output_dim: int) -> None:
        self.A, self.B, self.C, self.D, self.E = (nn.Linear(input_dim, output_dim) for _ in range(5))

    def maps(self) -> tuple[nn.Linear, ...]:
        return self.C, self.D, self.E, self.A, self.B

    def forward(self, graph: Any, h: Tensor, p: Tensor | None, e: Tensor) -> tuple[Tensor, Tensor | None, Tensor]:
        g = as_batch(graph, h)
        if g.fast:
            h, e = run_fused(g, [self], (h, e))
            return h, p, e
        logits = self.C(e) + from_senders(g, self.D(h)) + from_receivers(g, self.E(h))
        h_new = self.A(h) + aggregate(g, normalised_gates(g, logits) * from_senders(g, self.B(h)))
        h_new, e_new = self.activate(g, h_new, logits)
        return self.add(h, h_new), p, self.add(e, e_new)
