"""GatedGCN and GatedGCN-LSPE on OGB."""

from typing import Any

from gnn_lspe.nets.backbones import GatedGCN
from gnn_lspe.nets.params import NetParams


class GatedGCNNet(GatedGCN):
    encoder_names = ("atom_encoder", "bond_encoder")

    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        return super().code_options(params) | {
            "lspe_residual": False,
            "graph_norm": True,
            "normalise_p": params.use_lapeig_loss,
            "normalise_eps": 1e-6,
        }
