"""PNA and PNA-LSPE on OGB, without towers."""

from typing import Any

from torch import nn

from gnn_lspe.layers.pna_layer import PNANoTowersLayer, PNASettings
from gnn_lspe.layers.pna_lspe_layer import PNANoTowersLSPELayer
from gnn_lspe.nets.backbones import PNA
from gnn_lspe.nets.params import NetParams, PNANoTowersParams


class PNANet(PNA[PNANoTowersParams]):
    params_type = PNANoTowersParams

    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        return super().code_options(params) | {
            "own_p_update": False,
            "normalise_p": params.use_lapeig_loss,
            "normalise_eps": 1e-6,
        }

    def make_layer(self, out_dim: int, settings: PNASettings, last: bool) -> nn.Module:
        if self.params.lspe:
            return PNANoTowersLSPELayer(self.params.hidden_dim, out_dim, settings, self.params.own_p_update)
        return PNANoTowersLayer(self.params.hidden_dim, out_dim, settings)
