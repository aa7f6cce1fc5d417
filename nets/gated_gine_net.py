"""Our own backbone. It has no norm: with BatchNorm, nets of this kind fitted ZINC less closely."""

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.layers.gated_gine_layer import GatedGINEConv
from gnn_lspe.layers.node_layer import NodeLayer
from gnn_lspe.layers.ops.primitives import Reduction, pool
from gnn_lspe.layers.stack import Residual, Stack
from gnn_lspe.nets.study_nets import StudyNet
from gnn_lspe.nets.study_params import GatedGINEParams

TYPICAL_NODES = 20  # A sum is divided by this, so that the head starts with values of ordinary size.


class GatedGINENet(StudyNet[GatedGINEParams]):
    params_type = GatedGINEParams
    embeds_bonds = reads_bonds = True

    @property
    def reductions(self) -> list[Reduction]:
        return ["sum", "mean"] if self.params.readout == "sum+mean" else [self.params.readout]

    def conv(self, dim: int) -> NodeLayer:
        return GatedGINEConv(dim)

    def make_body(self) -> Stack:
        return Stack(Residual(self.conv(self.params.hidden_dim), self.params.dropout) for _ in range(self.params.L))

    def make_head(self) -> nn.Module:
        dim, parts = self.params.hidden_dim, 1 if self.shape.on_nodes else len(self.reductions)
        hidden = nn.Linear(parts * dim, dim), nn.SiLU(), nn.Linear(dim, dim), nn.SiLU()
        return nn.Sequential(*hidden, nn.Linear(dim, self.shape.outputs))

    def pooled(self, g: Batch, h: Tensor) -> Tensor:
        return torch.cat([pool(g, h, how) / (TYPICAL_NODES if how == "sum" else 1) for how in self.reductions], dim=1)
