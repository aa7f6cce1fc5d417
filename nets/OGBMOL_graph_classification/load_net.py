"""This task's nets, by the names that `model` takes in a config."""

from typing import Any

from gnn_lspe.nets.OGBMOL_graph_classification.gatedgcn_net import GatedGCNNet
from gnn_lspe.nets.OGBMOL_graph_classification.graphit_net import GraphiTNet
from gnn_lspe.nets.OGBMOL_graph_classification.pna_net import PNANet
from gnn_lspe.nets.OGBMOL_graph_classification.san_net import SANNet
from gnn_lspe.nets.trunk import Trunk

NETS: dict[str, type[Trunk[Any]]] = {"GatedGCN": GatedGCNNet, "PNA": PNANet, "SAN": SANNet, "GraphiT": GraphiTNet}
