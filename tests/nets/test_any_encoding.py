"""Every encoding goes with every backbone, as an input or as the start of a learned stream."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.nn import GINConv

import gnn_lspe
from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.errors import UserError
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.nets.encoding_nets import EdgeEncodingMap, PairNet, SignNet
from gnn_lspe.nets.load_net import NETS
from tests.helpers import from_networkx, make_net, run, write_smiles
from tests.nets.test_backends import assert_backends_agree

NETWORKS = [nx.lollipop_graph(3, 2), nx.cycle_graph(5), nx.empty_graph(1), nx.path_graph(2), nx.house_graph()]
GRAPHS = from_networkx(*NETWORKS, seed=0)
BACKBONES = list(NETS["ZINC"])
WITH_EDGES = ("GatedGCN", "PNA", "SAN", "GraphiT", "GINE", "GPS", "GatedGINE")
# GraphLog has no bundled weights.
NAMES = [name for name, x in ENCODINGS.items() if x.on != "edges" and name not in ("no_pe", "GraphLog")]


@pytest.mark.parametrize("use", ["input", "lspe", "output"])
@pytest.mark.parametrize("model", BACKBONES)
def test_the_prediction_depends_on_the_encoding(model, use):
    g = Batch(GRAPHS, "torch", dtype=torch.float64)
    for name in [*NAMES, "RWSE+Rings+GPSE"]:
        net = make_net(model, pe_init=name, pe_use=use, pe_weights="small").eval()
        pos_enc = net.encoding(g).requires_grad_()
        assert torch.autograd.grad(net(g, pos_enc).scores.sum(), pos_enc)[0].abs().max() > 1e-9, name


@pytest.mark.parametrize("model", BACKBONES)
def test_backends_agree_on_a_learned_stream_with_edge_encodings(model):
    options = {"pe_use": "lspe", "use_lapeig_loss": True, "attention": True, "input_layer": True, "l2_norm": True}
    for pe_init, edge_pe in (("SignNet", "EdgeRings"), ("RRWP", "RRWP")):
        assert_backends_agree(make_net(model, pe_init=pe_init, edge_pe=edge_pe, **options), GRAPHS, "ZINC")


@pytest.mark.parametrize("model", WITH_EDGES)
def test_edge_rings_tell_decalin_from_bicyclopentyl(model):
    rings = [nx.cycle_graph(10), nx.disjoint_union(nx.cycle_graph(5), nx.cycle_graph(5))]
    pair = from_networkx(*(nx.compose(one, nx.Graph([(0, 5)])) for one in rings))
    pair = replace(pair, node_feat=pair.in_degrees()[:, None])
    for edge_pe, apart in (("none", False), ("EdgeRings", True)):
        one, other = make_net(model, pe_init="none", edge_pe=edge_pe, full_graph=False).eval()(pair).scores
        assert (abs(one - other) > 1e-7) == apart


def test_the_stream_beside_gin_follows_its_equations():
    net, g = make_net("GIN", pe_use="lspe", batch_norm=False), Batch(GRAPHS, dtype=torch.float64)
    body, edges = net.body, torch.stack([g.src, g.dst])

    def gin(conv, x):
        theirs = GINConv(torch.nn.Identity())
        return conv.second(conv.first(theirs(x, edges)).relu())

    start = net.inputs(g, net.encoding(g))
    h, p = start.split([24, 12], dim=1)
    for layer, join, conv in zip(body.stack.layers, body.joins, body.convs, strict=True):
        h = h + join(p)
        h, p = h + gin(layer.conv, h).relu(), p + gin(conv, p).tanh()
    torch.testing.assert_close(body(g, start), torch.cat([h, p], dim=1))


def test_signnet_equals_pygs_gin_on_each_vector_and_ignores_signs():
    torch.manual_seed(0)
    net, g = SignNet(4), Batch(GRAPHS)
    pairs, edges = g.tensor(np.concatenate(gnn_lspe.encode(NETWORKS, "eigenpairs", 4))), torch.stack([g.src, g.dst])

    def phi(x):
        for depth, mlp in enumerate(net.phi):
            x = mlp(GINConv(torch.nn.Identity())(x.relu() if depth else x, edges))
        return x

    exists = torch.arange(4) < g.sizes[g.graph_index]
    each = [(phi(pairs[:, [k]]) + phi(-pairs[:, [k]])) * exists[:, [k]] for k in range(4)]
    torch.testing.assert_close(net(g, pairs), net.rho(torch.cat(each, dim=1)))
    torch.testing.assert_close(net(g, pairs * torch.tensor([-1, 1, -1, -1, 1, 1, 1, 1])), net(g, pairs))


def test_nodes_and_edges_take_their_own_entries_of_rrwp():
    g, net = Batch(GRAPHS), PairNet(3)
    matrices = [
        torch.from_numpy(x).view(len(one), -1, 3)
        for x, one in zip(gnn_lspe.encode(NETWORKS, "RRWP", 3), NETWORKS, strict=True)
    ]
    expected = [torch.cat([x.diagonal().T, net.pair_map(x).relu().mean(dim=1)], dim=1) for x in matrices]
    torch.testing.assert_close(net(g, torch.cat([x.flatten(0, 1) for x in matrices])), torch.cat(expected))

    edge_map = EdgeEncodingMap("RRWP", 2, 1)
    edge_map.weight.data = torch.tensor([[0.0, 1.0]])
    one_step = edge_map.added_to(g, EdgeTable(torch.zeros(1, 1), torch.zeros_like(g.src))).per_edge(g)
    torch.testing.assert_close(one_step, 1 / g.degree[g.dst])


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        ("zinc-GIN+RWSE", {"edge_pe": "EdgeRings"}, "GIN reads no edge features"),
        ("PNA_ZINC_NoPE", {"edge_pe": "RRWP", "edge_feat": False}, "edge features are off"),
        ("zinc-GPS+RWSE", {"edge_pe": "RWSE"}, "is on nodes"),
        ("zinc-GPS+RWSE", {"pe_init": "EdgeRings"}, "Give it as edge_pe"),
        ("zinc-Transformer+RWSE", {"pe_use": "lspe", "pe_dim": 6}, "must divide pe_dim"),
    ],
)
def test_an_encoding_that_could_not_act_is_refused(config, settings, message):
    with pytest.raises(UserError, match=message):
        gnn_lspe.load_config(config, {f"net_params.{key}": value for key, value in settings.items()})


def test_a_run_with_encodings_on_pairs_trains_and_predicts_alike_in_any_batch(tmp_path):
    smiles = write_smiles(tmp_path / "in.smi", 40).read_text().split()
    (tmp_path / "in.csv").write_text("smiles,y\n" + "".join(f"{x},{len(x) / 7}\n" for x in smiles))
    (tmp_path / "c.yaml").write_text(
        "model: GINE\nnet_params: {L: 2, hidden_dim: 16, pe_init: RRWP, pe_use: lspe, edge_pe: EdgeRings}"
    )
    flags = ["--config", tmp_path / "c.yaml", "--data", tmp_path / "in.csv", "--epochs", 2]
    assert run("train", *flags, "--out_dir", tmp_path / "out") == 0
    model = gnn_lspe.load_model(next((tmp_path / "out").iterdir()))
    together = model.predict(smiles)["y_pred"]
    assert together.std() > 0
    np.testing.assert_allclose(model.predict(smiles[5:7])["y_pred"], together[5:7], rtol=1e-5)
