"""GatedGCN and GatedGCN-LSPE on ZINC."""

from typing import Any

from gnn_lspe.nets.backbones import GatedGCN
from gnn_lspe.nets.params import NetParams


class GatedGCNNet(GatedGCN):
    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        return super().code_options(params) | {"graph_norm": params.lspe}
