"""Each option that `follow` sets does what its side says."""

import json

import networkx as nx
import numpy as np
import pytest
import torch

from gnn_lspe import UserError, load_config
from gnn_lspe.data.batch import Batch
from gnn_lspe.nets.load_net import count_parameters, gnn_model
from gnn_lspe.nets.params import NetParams
from gnn_lspe.nets.positional import centre_and_normalise, laplacian_eigenvector_loss
from tests.conftest import ROOT
from tests.helpers import MODELS, from_networkx, make_net, with_ogb_features

NETWORKS = (nx.lollipop_graph(4, 3), nx.path_graph(5))
ZINC = from_networkx(*NETWORKS, seed=0)
OGB, TOX21 = with_ogb_features(ZINC), "OGBG-MOLTOX21"
sides = pytest.mark.parametrize("follow", ["code", "paper"])


def streams(width=24):
    return [torch.randn(rows, width, dtype=torch.float64, requires_grad=True) for rows in (12, 12, len(ZINC.src))]


@sides
def test_l1_gatedgcn_lspe_has_residuals_on_ogb_only_in_the_paper(follow):
    layer, (h, p, e) = make_net("GatedGCN", TOX21, follow).layers[0], streams()
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    assert torch.equal(layer(OGB, h, p, e)[0], h if follow == "paper" else 0 * h)


@sides
def test_l2_the_positional_mlps_of_pna_train_only_in_the_paper(follow):
    net = make_net("PNA", TOX21, follow)
    net(OGB).scores.sum().backward()
    grad = net.layers[0].pretrans_p.fully_connected[0].linear.weight.grad
    assert grad.abs().max() > 1e-4 if follow == "paper" else grad is None


@sides
@pytest.mark.parametrize(
    ("model", "dataset"), [("GatedGCN", "ZINC"), ("PNA", "ZINC"), ("SAN", TOX21), ("GraphiT", TOX21)]
)
def test_l3_the_final_p_reaches_the_prediction_only_in_the_paper(model, dataset, follow):
    net, graphs = make_net(model, dataset, follow).eval(), ZINC if dataset == "ZINC" else OGB
    before = net(graphs).scores
    torch.nn.init.normal_(net.p_out.weight)
    change = (net(graphs).scores - before).abs().max()
    assert change > 1e-4 if follow == "paper" else change < 1e-12


@pytest.mark.parametrize(
    ("name", "in_code"), [("GatedGCN_ZINC_LSPE", True), ("GatedGCN_ZINC_NoPE", False), ("GatedGCN_MOLTOX21_NoPE", True)]
)
def test_l5_graph_size_normalisation(name, in_code):
    assert load_config(name).net_params.graph_norm is in_code
    assert load_config(name, {"follow": "paper"}).net_params.graph_norm is False


def test_l6_l8_the_papers_loss_is_equation_12_with_its_gradient():
    p = torch.randn(12, 3, dtype=torch.float64, requires_grad=True)
    expected = 0
    for network, own in zip(NETWORKS, p.split([7, 5]), strict=True):
        laplacian = torch.from_numpy(nx.normalized_laplacian_matrix(network).toarray())
        expected += (
            (torch.trace(own.T @ laplacian @ own) + 0.7 * torch.linalg.matrix_norm(own.T @ own - torch.eye(3)) ** 2)
            / 3
            / 2
        )
    loss = laplacian_eigenvector_loss(Batch(ZINC, dtype=torch.float64), p, NetParams(lambda_loss=0.7))
    torch.testing.assert_close((loss, torch.autograd.grad(loss, p)), (expected, torch.autograd.grad(expected, p)))


@sides
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("dataset", ["ZINC", TOX21])
def test_l6_l8_l9_the_loss_works_with_every_net(model, dataset, follow):
    graphs = ZINC if dataset == "ZINC" else OGB

    def loss_and_gradient(graphs, lambda_loss):
        net = make_net(model, dataset, follow, use_lapeig_loss=True, lambda_loss=lambda_loss).eval()
        g = Batch(graphs, dtype=torch.float64)
        p = net(g).p
        np.testing.assert_allclose(p[:7].detach().norm(dim=0), 1, atol=1e-2)
        loss = laplacian_eigenvector_loss(g, p, net.params)
        return loss.item(), torch.autograd.grad(loss, net.p_out.weight)[0]

    loss, gradient = loss_and_gradient(graphs, 1)
    assert gradient.any() and torch.allclose(gradient, loss_and_gradient(graphs, 0)[1]) == (follow == "code")
    assert loss_and_gradient(graphs.select([0, 1, 0, 1]), 1)[0] == pytest.approx(loss / 2 if follow == "code" else loss)


@sides
def test_l10_the_first_tower_sees_p_only_in_the_paper(follow):
    layer, (h, p, _) = make_net("PNA", "ZINC", follow, towers=3).layers[0], streams()
    layer.mixing_network_h = torch.nn.Identity()
    first_tower = layer(ZINC, h, p, streams(16)[2])[0][:, :8]
    assert torch.autograd.grad(first_tower.square().sum(), p)[0].any() == (follow == "paper")


@sides
@pytest.mark.parametrize("model", ["SAN", "GraphiT"])
def test_l15_a_node_attends_to_itself_only_in_the_paper(model, follow):
    net = make_net(model, "ZINC", follow).eval()
    net(from_networkx(nx.empty_graph(1))).h.sum().backward()
    assert net.layers[0].attention_h.V.weight.grad.any() == (follow == "paper")


def test_l29_rounding_noise_is_zeroed_but_small_real_variation_is_kept():
    p = torch.tensor([[5.0, 5.0, 0.0], [5.0, 5.01, 1e-7], [5.000001, 5.0, 0.0]])
    normalised = centre_and_normalise(Batch(from_networkx(nx.cycle_graph(3))), p, eps=0)
    assert normalised.norm(dim=0).tolist() == pytest.approx([0, 1, 0])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("pe_init", ["lap_pe", "rand_walk"])
@pytest.mark.parametrize("pe_use", ["input", "lspe", "output"])
def test_l36_no_net_ignores_its_encoding(model, pe_init, pe_use):
    net, pos_enc = make_net(model, follow="code", pe_init=pe_init, pe_use=pe_use), streams(5)[0]
    assert torch.autograd.grad(net(ZINC, pos_enc).scores.sum(), pos_enc)[0].abs().max() > 1e-6


def test_features_that_a_net_has_no_embedding_for_are_named():
    graph = ZINC.to_dgl()
    graph.ndata["feat"] = graph.ndata["feat"] * 0 + 28
    with pytest.raises(UserError, match=r"node features of categories below \(28,\), but got \[28\]"):
        make_net("GatedGCN")(graph)


@pytest.mark.parametrize(("file", "rows"), [("param_counts", 5), ("param_counts_ogb131", 4)])
def test_l31_parameter_counts(file, rows):
    counts = json.loads((ROOT / f"tests/recordings/{file}.json").read_text())
    assert len(counts) == 25
    for name, count in counts.items():
        config = load_config(name, {} if "ZINC" in name else {"net_params.chirality_rows": rows})
        assert count_parameters(gnn_model(config.model, config.net_params, config.info)) == count, name
