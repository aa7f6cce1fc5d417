"""PNA and PNA-LSPE on ZINC, with towers."""

from typing import Any

from torch import nn

from gnn_lspe.layers.pna_layer import PNALayer, PNASettings
from gnn_lspe.layers.pna_lspe_layer import PNALSPELayer
from gnn_lspe.nets.backbones import PNA
from gnn_lspe.nets.params import NetParams, PNATowersParams


class PNANet(PNA[PNATowersParams]):
    params_type = PNATowersParams

    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        return super().code_options(params) | {"paired_towers": False}

    def make_layer(self, out_dim: int, settings: PNASettings, last: bool) -> nn.Module:
        params = self.params
        divide = params.divide_input_last if last else params.divide_input_first
        if params.lspe:
            return PNALSPELayer(params.hidden_dim, out_dim, settings, params.towers, divide, params.paired_towers)
        return PNALayer(params.hidden_dim, out_dim, settings, params.towers, divide)
