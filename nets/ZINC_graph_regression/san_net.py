"""SAN and SAN-LSPE on ZINC."""

from typing import Any

from gnn_lspe.nets.backbones import SAN
from gnn_lspe.nets.params import NetParams


class SANNet(SAN):
    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        return super().code_options(params) | {"normalise_p": params.use_lapeig_loss}
