"""GraphLoG's pre-trained GIN (Xu et al. 2021), which the study uses as a frozen encoding of molecules."""

import numpy as np
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.checks import invalid_features
from gnn_lspe.data.errors import UserError
from gnn_lspe.layers.ops.primitives import aggregate, from_senders, gather

URL = "https://github.com/DeepGraphLearning/GraphLoG/raw/main/models/graphlog.pth"
DEPTH, WIDTH = 5, 300
ELEMENTS, CHIRALITIES, BOND_TYPES, DIRECTIONS = 120, 3, 6, 3


class GraphLogConv(nn.Module):
    """h'_i = MLP(Σ (h_j + e_ji)), over the neighbours and a self-loop. OGB's bonds have no direction."""

    def __init__(self) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.edge_embedding1, self.edge_embedding2 = nn.Embedding(BOND_TYPES, WIDTH), nn.Embedding(DIRECTIONS, WIDTH)

    def forward(self, g: Batch, h: Tensor, bonds: Tensor, loop_row: int) -> Tensor:
        table = self.edge_embedding1.weight + self.edge_embedding2.weight[0]
        summed = h + table[loop_row] + aggregate(g, from_senders(g, h) + gather(g, table, bonds))
        return self.mlp(summed)  # type: ignore[no-any-return]


class GraphLog(nn.Module):
    """Its modules have the names of the published file."""

    def __init__(self) -> None:
        super().__init__()
        self.x_embedding1, self.x_embedding2 = nn.Embedding(ELEMENTS, WIDTH), nn.Embedding(CHIRALITIES, WIDTH)
        self.gnns = nn.ModuleList(GraphLogConv() for _ in range(DEPTH))
        self.batch_norms = nn.ModuleList(nn.BatchNorm1d(WIDTH) for _ in range(DEPTH))

    def forward(self, g: Batch, as_ported: bool = False) -> Tensor:
        """The study's port has a ReLU after the last layer alone, not after the others, and another loop row (G5)."""
        atoms, bonds = g.graphs.node_feat[:, :2], g.graphs.edge_feat[:, :1]
        if invalid_features(atoms, (ELEMENTS, 5)).any() or invalid_features(bonds, (BOND_TYPES,)).any():
            raise UserError(
                "GraphLog needs OGB's atom and bond features. Use an OGB set or SMILES, or another encoding."
            )
        elements, chiralities = atoms.astype(np.int64).T
        # OGB has two kinds of chirality that it never saw.
        h = self.x_embedding1(g.tensor(elements)) + self.x_embedding2(
            g.tensor(chiralities * (chiralities < CHIRALITIES))
        )
        for depth, (conv, norm) in enumerate(zip(self.gnns, self.batch_norms, strict=True), 1):
            h = norm(conv(g, h, g.tensor(bonds[:, 0].astype(np.int64)), 5 if as_ported else 4))
            h = h.relu() if (depth == DEPTH) == as_ported else h
        return h  # type: ignore[no-any-return]
