"""GraphiT and GraphiT-LSPE on ZINC."""

from typing import Any

from gnn_lspe.nets.backbones import GraphiT
from gnn_lspe.nets.params import NetParams


class GraphiTNet(GraphiT):
    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        return super().code_options(params) | {"normalise_p": params.use_lapeig_loss}
