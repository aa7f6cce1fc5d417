"""GraphiT and GraphiT-LSPE on OGB."""

from gnn_lspe.nets.backbones import GraphiT


class GraphiTNet(GraphiT):
    """The original always normalises the final p here, as the paper does."""
