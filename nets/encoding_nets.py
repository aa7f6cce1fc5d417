"""Small nets, trained with the rest, that turn an encoding into features of nodes or of edges."""

import numpy as np
import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.adjacency import pair_offsets
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.graphs import Array
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops.primitives import aggregate, from_senders, gather, scatter

INNER_DIM, SIGN_LAYERS = 32, 3


def _mlp(in_dim: int, inner_dim: int, out_dim: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_dim, inner_dim), nn.ReLU(), nn.Linear(inner_dim, out_dim))


class SignNet(nn.Module):
    """ρ([φ(v) + φ(-v) for each eigenvector v]), with a GIN as φ (Lim et al. 2023, arXiv 2202.13013).

    It takes `eigenpairs`, (nodes, 2k), and gives (nodes, k). A pair that a small graph lacks adds nothing.
    """

    def __init__(self, k: int) -> None:
        super().__init__()
        self.width, half = k, INNER_DIM // 2
        self.phi = nn.ModuleList(_mlp(half if depth else 1, half, half) for depth in range(SIGN_LAYERS))
        self.rho = _mlp(k * half, INNER_DIM, k)

    def forward(self, g: Batch, pairs: Tensor) -> Tensor:
        vectors, values = pairs.chunk(2, dim=1)
        x = torch.cat([vectors, -vectors], dim=1)[:, :, None]
        for depth, mlp in enumerate(self.phi):
            flat = (x.relu() if depth else x).flatten(1)
            x = mlp((flat + aggregate(g, from_senders(g, flat))).view(x.shape))
        positive, negative = x.chunk(2, dim=1)
        return self.rho(((positive + negative) * (values >= 0)[:, :, None]).flatten(1))  # type: ignore[no-any-return]


class PairNet(nn.Module):
    """From an encoding P on pairs, (pairs, k), to [P_ii, mean over j of ReLU(W P_ij + b)], (nodes, 2k)."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.width, self.pair_map = 2 * k, nn.Linear(k, k)

    def forward(self, g: Batch, pairs: Tensor) -> Tensor:
        graphs, nodes = g.graphs, np.arange(g.num_nodes)
        sizes = graphs.num_nodes.repeat(graphs.num_nodes)
        own = gather(
            g, pairs, g.tensor(sizes.cumsum() - sizes + nodes - graphs.node_offsets[:-1].repeat(graphs.num_nodes))
        )
        total = scatter(g, self.pair_map(pairs).relu(), g.tensor(nodes.repeat(sizes)), g.num_nodes)
        return torch.cat([own, total / g.tensor(sizes[:, None])], dim=1)


def _distinct_rows(table: Array) -> tuple[Array, Array]:
    """A row of each kind, and each row's kind. By a 64-bit hash, which sorts faster than whole rows."""
    factors = np.random.default_rng(0).integers(2**64, size=table.shape[1], dtype=np.uint64) | np.uint64(1)
    return np.unique(table.view(np.uint32) @ factors, return_index=True, return_inverse=True)[1:]


class EdgeEncodingMap(nn.Linear):
    """Adds a linear map of an encoding to the edges' features. An edge j -> i takes P_ij from one on pairs."""

    def __init__(self, name: str, dim: int, width: int) -> None:
        self.name, self.options = name, Options(dim)
        super().__init__(ENCODINGS[name].width(self.options), width, bias=False)

    def added_to(self, g: Batch, e: EdgeTable) -> EdgeTable:
        graphs, encoding = g.graphs, ENCODINGS[self.name]
        values = encoding.compute(graphs, self.options)
        if encoding.on == "pairs":
            first, size = (x.repeat(graphs.num_edges) for x in (pair_offsets(graphs)[:-1], graphs.num_nodes))
            values = values[first + graphs.dst * size + graphs.src]
        # Molecules have few different edges, and each layer pays for every row of the table.
        first, index = _distinct_rows(np.hstack([graphs.edge_feat, values], dtype=np.float32))
        first = np.resize(first, min(1 << len(first).bit_length(), len(index)))  # Few sizes need few plans.
        rows = gather(g, e.rows, e.index[g.tensor(first)]) + self(g.tensor(values[first]))
        return EdgeTable(torch.cat([e.rows[:1], rows]), g.tensor(index + 1))
