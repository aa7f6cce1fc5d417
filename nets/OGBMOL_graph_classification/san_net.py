"""SAN and SAN-LSPE on OGB."""

from gnn_lspe.nets.backbones import SAN


class SANNet(SAN):
    """The original always normalises the final p here, as the paper does."""
