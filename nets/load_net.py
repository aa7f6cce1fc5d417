"""Choosing and building the net for a data set."""

from typing import Any

from gnn_lspe.data.catalogue import DatasetInfo
from gnn_lspe.nets.OGBMOL_graph_classification.load_net import NETS as OGBMOL_NETS
from gnn_lspe.nets.params import NetParams
from gnn_lspe.nets.trunk import DataShape, Trunk
from gnn_lspe.nets.ZINC_graph_regression.load_net import NETS as ZINC_NETS

Net = Trunk[Any]
NETS = {"ZINC": ZINC_NETS, "OGBMOL": OGBMOL_NETS}


def gnn_model(model: str, params: NetParams, info: DatasetInfo, mean_log_degree: float = 1.0) -> Net:
    nodes = info.node_features
    if info.family == "OGBMOL" and isinstance(nodes, tuple):
        nodes = (nodes[0], params.chirality_rows, *nodes[2:])
    return NETS[info.family][model](params, DataShape(nodes, info.edge_features, info.outputs, mean_log_degree))


def count_parameters(net: Net) -> int:
    return sum(parameter.numel() for parameter in net.parameters())
