"""PNA (Corso et al. 2020, arXiv 2004.05718): with towers for ZINC, and without for OGB."""

from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.layers.batch_norm import BatchNorm, joint_batch_norm
from gnn_lspe.layers.edge_table import EdgeTable, as_table
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.layers.ops.pna import Aggregation
from gnn_lspe.layers.ops.primitives import from_senders
from gnn_lspe.layers.pna_utils import MLP, FCLayer, convolve, scaled_aggregates

Edges = Tensor | EdgeTable | None


@dataclass(frozen=True)
class PNASettings:
    """What all PNA layers take. An `edge_dim` of 0 means no edge features."""

    aggregation: Aggregation
    edge_dim: int = 0
    dropout: float = 0.0
    graph_norm: bool = True
    batch_norm: bool = True
    residual: bool = True
    pretrans_layers: int = 1
    posttrans_layers: int = 1


class PNATower(nn.Module):
    """The weights of one tower: h's MLPs, which with `lspe` read [h, p], and then p's too.

    Without `pretrans`, neighbours are aggregated as they are and a node does not see itself.
    """

    pretrans_h: MLP
    pretrans_p: MLP
    posttrans_h: MLP
    posttrans_p: MLP

    def __init__(self, in_dim: int, out_dim: int, settings: PNASettings, lspe: bool, pretrans: bool = True) -> None:
        super().__init__()
        self.batchnorm_h = BatchNorm(out_dim)
        streams = [("h", 2 * in_dim, torch.relu), ("p", in_dim, torch.tanh)] if lspe else [("h", in_dim, torch.relu)]
        aggregates = len(settings.aggregation.aggregators) * len(settings.aggregation.scalers)
        for name, width, activation in streams if pretrans else []:
            mlp = MLP(2 * width + settings.edge_dim, in_dim, settings.pretrans_layers, activation)
            self.add_module(f"pretrans_{name}", mlp)
        for name, width, activation in streams:
            size = width + aggregates * in_dim if pretrans else aggregates * width
            self.add_module(f"posttrans_{name}", MLP(size, out_dim, settings.posttrans_layers, activation))


def _convolve_stream(
    g: Batch, x: Tensor, e: Edges, towers: list[PNATower], stream: str, settings: PNASettings
) -> Tensor:
    pre, post = ([getattr(tower, f"{mlp}_{stream}") for tower in towers] for mlp in ("pretrans", "posttrans"))
    table = as_table(g, e) if e is not None and settings.edge_dim else None
    return convolve(g, x, table, pre, post, settings.aggregation)


class PNALayer(nn.Module):
    """Each tower takes a slice of h (or all of it, without `divide_input`), and for edges j -> i:

        t_i = dropout(BN(post([h_i, scalers ⊗ aggregators of pre([h_j, h_i, e_ij])]) / √n))
        h_i = h_i + LeakyReLU(mix([t_i of every tower]))

    `h` is (nodes, in_dim) and `e` is (edges, edge_dim). `p` and `e` pass through untouched.
    """

    lspe = False

    def __init__(
        self, in_dim: int, out_dim: int, settings: PNASettings, towers: int = 1, divide_input: bool = True
    ) -> None:
        super().__init__()
        self.settings, self.divide_input = settings, divide_input
        self.residual = settings.residual and in_dim == out_dim
        tower_in = in_dim // towers if divide_input else in_dim
        self.towers = nn.ModuleList(PNATower(tower_in, out_dim // towers, settings, self.lspe) for _ in range(towers))
        self.mixing_network_h = FCLayer(out_dim, out_dim)

    def split(self, x: Tensor) -> Tensor:
        """(nodes, towers, width): what each tower reads."""
        count = len(self.towers)
        return x.unflatten(1, (count, -1)) if self.divide_input else x[:, None].expand(-1, count, -1)

    def run_towers(self, g: Batch, x: Tensor, e: Edges, stream: str) -> Tensor:
        towers = cast(list[PNATower], list(self.towers))
        x = _convolve_stream(g, x, e, towers, stream, self.settings)
        if stream == "h" and self.settings.graph_norm:
            x = x * g.size_norm
        if stream == "h" and self.settings.batch_norm:
            x = joint_batch_norm([tower.batchnorm_h for tower in towers], x)
        return dropout(g, x, self.settings.dropout, self.training)

    def update_h(self, g: Batch, h: Tensor, tower_inputs: Tensor, e: Edges) -> Tensor:
        new = functional.leaky_relu(self.mixing_network_h(self.run_towers(g, tower_inputs, e, "h")))
        return h + new if self.residual else new

    def forward(self, graph: Any, h: Tensor, p: Tensor | None, e: Edges) -> tuple[Tensor, Tensor | None, Edges]:
        return self.update_h(as_batch(graph, h), h, self.split(h), e), p, e


class PNANoTowersLayer(PNATower):
    """With h = dropout(h), for edges j -> i:

        h_i = h_i + ReLU(BN(post([h_i, scalers ⊗ aggregators of pre([h_j, h_i, e_ij])]) / √n))

    Without edge features it is the simpler h_i + ReLU(BN(post(scalers ⊗ aggregators of h_j))).
    """

    lspe = False

    def __init__(self, in_dim: int, out_dim: int, settings: PNASettings) -> None:
        super().__init__(in_dim, out_dim, settings, self.lspe, pretrans=settings.edge_dim > 0)
        self.settings = settings
        self.residual = settings.residual and in_dim == out_dim

    def convolve(self, g: Batch, x: Tensor, e: Edges, stream: str) -> Tensor:
        if self.settings.edge_dim:
            return _convolve_stream(g, x[:, None], e, [self], stream, self.settings)
        aggregates = scaled_aggregates(g, from_senders(g, x), self.settings.aggregation)
        return cast(Tensor, getattr(self, f"posttrans_{stream}")(aggregates))

    def new_h(self, g: Batch, x: Tensor, e: Edges) -> Tensor:
        h = self.convolve(g, x, e, "h")
        if self.settings.graph_norm and self.settings.edge_dim:
            h = h * g.size_norm
        return torch.relu(self.batchnorm_h(h) if self.settings.batch_norm else h)

    def forward(self, graph: Any, h: Tensor, p: Tensor | None, e: Edges) -> tuple[Tensor, Tensor | None, Edges]:
        g = as_batch(graph, h)
        h = dropout(g, h, self.settings.dropout, self.training)
        new = self.new_h(g, h, e)
        return h + new if self.residual else new, p, e
