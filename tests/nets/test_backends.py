"""Every net gives the same numbers on every backend, for any graphs."""

import copy
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.catalogue import DATASETS
from gnn_lspe.train.experiment import objective, task_for
from tests.helpers import MODELS, from_networkx, make_net, networks, with_ogb_features

VARIANTS = [
    ("GatedGCN", "ZINC", {"hidden_dim": 19, "graph_norm": True, "L": 3, "use_lapeig_loss": True}),
    ("GatedGCN", "ZINC", {"pe_init": "lap_pe", "out_dim": 37, "edge_feat": False, "readout": "max"}),
    ("GatedGCN", "ZINC", {"pe_init": "lap_pe", "pe_use": "lspe", "out_dim": 8, "batch_norm": False}),
    ("GatedGCN", "OGBG-MOLTOX21", {"residual": False, "hidden_dim": 170}),
    ("PNA", "ZINC", {"towers": 2, "hidden_dim": 22, "out_dim": 6, "aggregators": "std min max mean sum"}),
    ("PNA", "ZINC", {"towers": 8, "divide_input_first": False, "edge_feat": False, "gru": True}),
    ("PNA", "OGBG-MOLTOX21", {"aggregators": "min", "scalers": "attenuation", "hidden_dim": 17}),
    ("PNA", "OGBG-MOLTOX21", {"aggregators": "std", "pe_init": "no_pe", "hidden_dim": 5}),
    ("PNA", "OGBG-MOLTOX21", {"aggregators": "var moment4", "pretrans_layers": 2, "posttrans_layers": 2}),
    ("PNA", "OGBG-MOLTOX21", {"edge_feat": False}),
    ("SAN", "ZINC", {"n_heads": 12, "out_dim": 12, "layer_norm": True, "self_attention": False}),
    ("SAN", "OGBG-MOLTOX21", {"full_graph": False, "n_heads": 3}),
    ("GraphiT", "ZINC", {"n_heads": 1, "p_steps": "qtr_num_nodes", "use_lapeig_loss": True}),
    ("GraphiT", "OGBG-MOLTOX21", {"adaptive_edge_PE": False, "pe_use": "output"}),
]


def outcome(net, graphs, dataset, backend):
    net, g = copy.deepcopy(net), Batch(graphs, backend, dtype=next(net.parameters()).dtype)
    output = net(g)
    loss = objective(net, task_for(DATASETS[dataset]), g, output)
    loss.backward()
    # A parameter that meets no data, as with no edges, may have no gradient or a zero one.
    grads = {name: torch.zeros_like(x) if x.grad is None else x.grad for name, x in net.named_parameters()}
    with torch.no_grad():
        return {"loss": loss, "output": output, "grads": grads, "state": net.state_dict(), "eval": net.eval()(g)}


def assert_backends_agree(net, graphs, dataset):
    graphs = graphs if dataset == "ZINC" else with_ogb_features(graphs)
    expected = outcome(net, graphs, dataset, "torch")
    for backend in ("fast", "dgl"):
        torch.testing.assert_close(outcome(net, graphs, dataset, backend), expected, atol=1e-8, rtol=1e-7)


@pytest.mark.parametrize(("model", "dataset", "options"), VARIANTS)
@settings(max_examples=8)
@given(strategies.lists(networks(directed=True), min_size=1, max_size=4), strategies.booleans())
def test_small_graphs(model, dataset, options, batch, training):
    assert_backends_agree(make_net(model, dataset, **options).train(training), from_networkx(*batch, seed=0), dataset)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("threads", [1, 3])
def test_batches_of_many_uneven_chunks(model, threads):
    batch = [nx.gnp_random_graph(size, 2.5 / size, seed=size) for size in [*range(3, 36), 300]]
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        assert_backends_agree(make_net(model, hidden_dim=16), from_networkx(*batch, seed=0), "ZINC")
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(("model", "dataset", "options"), VARIANTS)
def test_a_step_on_another_device_never_reads_it_back_or_mixes_in_host_tensors(model, dataset, options):
    """The meta device holds no values, so it stands in for a GPU here."""
    graphs = from_networkx(nx.path_graph(5), nx.cycle_graph(4), seed=0)
    g = Batch(graphs if dataset == "ZINC" else with_ogb_features(graphs), device=torch.device("meta"))
    net = make_net(model, dataset, dtype=torch.float32, **options).to("meta")
    objective(net, task_for(DATASETS[dataset]), g, net(g)).backward()
    assert net.MLP_layer.FC_layers[0].weight.grad.is_meta and "dgl_graph" not in vars(g)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", MODELS)
def test_cuda_equals_the_cpu(model):
    net, graph = make_net(model), from_networkx(nx.lollipop_graph(4, 3), nx.path_graph(5), seed=0).to_dgl()
    torch.testing.assert_close(copy.deepcopy(net).cuda()(graph).scores.cpu(), net(graph).scores)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=10)
@given(networks(), networks())
def test_a_prediction_depends_on_neither_the_batch_nor_the_node_order(model, network, other):
    net, both = make_net(model).eval(), from_networkx(other, network, seed=0)
    alone = both.select([1])
    new_index = np.random.default_rng(0).permutation(len(network)).astype(np.int32)
    relabelled = replace(
        alone, src=new_index[alone.src], dst=new_index[alone.dst], node_feat=alone.node_feat[new_index.argsort()]
    )
    torch.testing.assert_close(net(relabelled.to_dgl()).scores, net(both.to_dgl()).scores[1:], atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("follow", ["code", "paper"])
@pytest.mark.parametrize("backend", ["fast", "dgl"])
def test_benzene_one_atom_and_salt_train_finitely(model, follow, backend):
    graphs = from_networkx(nx.cycle_graph(6), nx.empty_graph(1), nx.empty_graph(2), nx.path_graph(4))
    net = make_net(model, follow=follow, dtype=torch.float32, use_lapeig_loss=True)
    for chosen in ([0], [1], [2], [0, 1, 2, 3]):
        done = outcome(net, graphs.select(chosen), "ZINC", backend)
        assert all(x.isfinite().all() for x in (done["loss"], *done["grads"].values(), *done["state"].values()))
        assert not done["eval"].p[:6].any()  # Equal atoms have no position to tell them apart.
