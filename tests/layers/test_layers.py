"""Layers as plain modules on DGL graphs."""

import networkx as nx
import pytest
import torch
from torch import nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.layers.gatedgcn_layer import GatedGCNLayer, run_fused
from gnn_lspe.layers.gatedgcn_lspe_layer import GatedGCNLSPELayer
from gnn_lspe.layers.graph_transformer import TransformerSettings
from gnn_lspe.layers.graphit_gt_lspe_layer import GraphiT_GT_LSPE_Layer
from gnn_lspe.layers.ops.pna import Aggregation
from gnn_lspe.layers.pna_layer import PNASettings
from gnn_lspe.layers.pna_lspe_layer import PNALSPELayer, PNANoTowersLSPELayer
from gnn_lspe.layers.pna_utils import AGGREGATORS
from gnn_lspe.layers.san_gt_lspe_layer import SAN_GT_LSPE_Layer
from tests.helpers import from_networkx

GRAPHS = from_networkx(nx.lollipop_graph(4, 2), nx.gnp_random_graph(5, 0.4, seed=1, directed=True), seed=0)
PNA = PNASettings(Aggregation(("mean", "max", "min", "std"), ("identity", "attenuation"), 1.2), edge_dim=6)
LAYERS = {
    "GatedGCN": lambda: GatedGCNLSPELayer(6, 6),
    "PNA": lambda: PNALSPELayer(6, 6, PNA, towers=2),
    "PNA without towers": lambda: PNANoTowersLSPELayer(6, 6, PNA),
    "SAN": lambda: SAN_GT_LSPE_Layer(nn.Parameter(torch.tensor([0.3])), 6, 6, TransformerSettings(num_heads=3)),
    "GraphiT": lambda: GraphiT_GT_LSPE_Layer((0.25, 3), 6, 6, TransformerSettings(num_heads=2)),
}


def streams(dtype=torch.float64):
    torch.manual_seed(0)
    return [torch.randn(rows, 6, dtype=dtype, requires_grad=True) for rows in (11, 11, len(GRAPHS.src))]


@pytest.mark.parametrize("name", LAYERS)
def test_inputs_of_another_float_type_never_reach_a_kernel(name):
    h, p, e = streams()
    with pytest.raises(TypeError, match="must be torch.float32"):
        LAYERS[name]().double()(GRAPHS.to_dgl(), h.float(), p.float(), e)


def test_gatedgcn_by_hand():
    layer = GatedGCNLayer(1, 1, batch_norm=False)
    for name, parameter in layer.named_parameters():
        nn.init.constant_(parameter, name in ("B.weight", "C.weight"))
    graph = import_dgl().graph(([1, 2], [0, 0]))
    logits = torch.tensor([[0.0], [3.0]]).log1p()  # The gates are 1/2 and 4/5.
    h, _, e = layer(graph, torch.tensor([[1.0], [13.0], [26.0]]), None, logits)
    assert h[:, 0].tolist() == pytest.approx([1 + (13 / 2 + 26 * 4 / 5) / 1.3, 13, 26], rel=1e-5)
    assert torch.allclose(e, 2 * logits)


@pytest.mark.parametrize("name", LAYERS)
def test_fused_gradients_equal_finite_differences(name):
    inputs, graph = streams(), GRAPHS.to_dgl()
    layer = LAYERS[name]().double()
    assert torch.autograd.gradcheck(lambda *x: layer(graph, *x), inputs, fast_mode=True)


@pytest.mark.parametrize("residual", [False, True])
def test_fused_dropout_has_the_same_masks_both_ways(residual):
    h, p, e = streams()
    layers = [GatedGCNLSPELayer(6, 6, dropout=0.3, residual=residual).double() for _ in range(3)]

    def forward(*inputs):
        torch.manual_seed(1)
        return tuple(run_fused(Batch(GRAPHS, dtype=torch.float64), layers, inputs))

    assert 0.15 < (forward(h, e, p)[2] == 0).double().mean() < 0.45
    assert torch.autograd.gradcheck(forward, (h, e, p), fast_mode=True)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("wrong", range(3))
@pytest.mark.parametrize("cut", [lambda x: x[:-1], lambda x: x[:, :4]], ids=["rows", "columns"])
def test_inputs_of_the_wrong_shape_never_reach_a_kernel(name, wrong, cut):
    inputs = streams(torch.float32)
    inputs[wrong] = cut(inputs[wrong])
    with pytest.raises((ValueError, RuntimeError), match="shape|[Ss]ize"):
        LAYERS[name]()(GRAPHS.to_dgl(), *inputs)


@pytest.mark.parametrize(
    ("name", "expected"), [("var", 14 / 3), ("moment3", 6 ** (1 / 3)), ("moment4", (98 / 3) ** 0.25)]
)
def test_moments_by_hand(name, expected):
    star = Batch(from_networkx(nx.DiGraph([(0, 1), (2, 1), (3, 1)])))
    moments = AGGREGATORS[name](star, torch.tensor([[1.0], [2.0], [6.0]]))
    assert moments[:, 0].tolist() == pytest.approx([0, expected, 0, 0], abs=1e-5)
