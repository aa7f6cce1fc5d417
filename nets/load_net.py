"""Choosing and building the net for a data set."""

from typing import Any

from torch import nn

from gnn_lspe.data.catalogue import DatasetInfo
from gnn_lspe.nets.gated_gine_net import GatedGINENet
from gnn_lspe.nets.OGBMOL_graph_classification.load_net import NETS as OGBMOL_NETS
from gnn_lspe.nets.predictor import DataShape, Predictor
from gnn_lspe.nets.study_nets import NETS as STUDY_NETS
from gnn_lspe.nets.ZINC_graph_regression.load_net import NETS as ZINC_NETS

Net = Predictor[Any]
_FOR_ANY_DATA = {**STUDY_NETS, "GatedGINE": GatedGINENet}
NETS: dict[str, dict[str, type[Net]]] = {
    "ZINC": {**ZINC_NETS, **_FOR_ANY_DATA},
    "OGBMOL": {**OGBMOL_NETS, **_FOR_ANY_DATA},
}


def gnn_model(
    model: str, params: Any, info: DatasetInfo, mean_log_degree: float = 1.0, encoding_width: int | None = None
) -> Net:
    nodes = info.node_features
    if info.vocabulary == "ogb" and isinstance(nodes, tuple):
        nodes = (nodes[0], params.chirality_rows, *nodes[2:])
    shape = DataShape(
        nodes, info.edge_features, info.outputs, mean_log_degree, info.on_nodes, encoding_width, info.scales_targets
    )
    return NETS[info.family][model](params, shape)


def count_parameters(net: nn.Module) -> int:
    return sum(parameter.numel() for parameter in net.parameters())
