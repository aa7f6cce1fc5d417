"""This task's nets, by the names that `model` takes in a config."""

from typing import Any

from gnn_lspe.nets.trunk import Trunk
from gnn_lspe.nets.ZINC_graph_regression.gatedgcn_net import GatedGCNNet
from gnn_lspe.nets.ZINC_graph_regression.graphit_net import GraphiTNet
from gnn_lspe.nets.ZINC_graph_regression.pna_net import PNANet
from gnn_lspe.nets.ZINC_graph_regression.san_net import SANNet

NETS: dict[str, type[Trunk[Any]]] = {"GatedGCN": GatedGCNNet, "PNA": PNANet, "SAN": SANNet, "GraphiT": GraphiTNet}
