"""The recorded program against the plain operations, and the layers against PyG's."""

import copy
from dataclasses import replace

import networkx as nx
import pytest
import torch
from hypothesis import given, strategies
from torch_geometric import nn as pyg

from gnn_lspe.data.batch import Batch
from gnn_lspe.layers.gated_gine_layer import GatedGINEConv
from gnn_lspe.layers.gcn_layer import GCNConv
from gnn_lspe.layers.gin_layer import GINConv, GINEConv
from gnn_lspe.layers.gps_layer import GPSLayer
from gnn_lspe.layers.res_gated_layer import ResGatedGCNConv
from gnn_lspe.layers.stack import LinearConv, Stack, StackLayer
from gnn_lspe.nets.graphgym_names import our_name
from tests.helpers import from_networkx, networks

GRAPHS = from_networkx(nx.empty_graph(1), *(nx.gnp_random_graph(n, 0.2, seed=n) for n in (9, 33, 17) * 6))


def every_layer(dim, dropout=0.0, unit=True, batch_norm=True):
    def wrap(conv, residual=True):
        return StackLayer(conv, dim, batch_norm, dropout, unit, residual)

    convs = (GCNConv(dim), GINConv(dim, dim), GINEConv(dim, 2 * dim), ResGatedGCNConv(dim, dim))
    attending = (GPSLayer(dim, local, 2, dropout, dropout) for local in (True, False))
    return Stack([*map(wrap, convs), *attending], wrap(LinearConv(5, dim), False), unit)


def inputs(graphs, dim):
    torch.manual_seed(0)
    return torch.randn(graphs.node_offsets[-1], 5), torch.randn(len(graphs.src), dim)


def outcome(net, graphs, backend, dim, dtype=torch.float32):
    net, (h, e) = copy.deepcopy(net).to(dtype), (x.to(dtype).requires_grad_() for x in inputs(graphs, dim))
    out = net(Batch(graphs, backend, dtype=dtype), h, e)
    (out * torch.randn(out.shape).to(dtype)).sum().backward()
    grads = {name: x.grad for name, x in net.named_parameters() if x.grad is not None}
    return {"out": out, "dh": h.grad, "de": e.grad, **grads, **dict(net.named_buffers())}


def assert_alike(ours, exact):
    assert ours.keys() == exact.keys()
    scale = max(x.abs().max() for x in exact.values() if x.numel())
    for name, x in exact.items():
        largest = float(x.detach().abs().max()) if x.numel() else 0
        # The gradient of a bias before a BatchNorm is what rounding leaves of large terms.
        torch.testing.assert_close(ours[name].double(), x.double(), rtol=0, atol=1e-3 * largest + 1e-5 * scale.item())


@given(
    strategies.lists(networks(max_nodes=20, directed=True), min_size=1, max_size=6),
    strategies.sampled_from([6, 16, 38]),
    strategies.booleans(),
    strategies.booleans(),
)
def test_the_program_equals_the_plain_operations_in_evaluation(drawn, dim, unit, batch_norm):
    torch.manual_seed(0)
    graphs, net = from_networkx(*drawn, seed=0), every_layer(dim, 0.5, unit, batch_norm).eval()
    assert_alike(outcome(net, graphs, "fast", dim), outcome(net, graphs, "torch", dim, torch.float64))


@pytest.mark.parametrize(("dim", "threads", "graphs"), [(20, 1, GRAPHS), (128, 3, GRAPHS), (20, 2, GRAPHS.select([0]))])
def test_and_in_training(dim, threads, graphs, request):
    request.addfinalizer(lambda before=torch.get_num_threads(): torch.set_num_threads(before))  # noqa: B008
    torch.set_num_threads(threads)
    torch.manual_seed(1)
    net = every_layer(dim)
    exact = outcome(net, graphs, "torch", dim, torch.float64)
    assert_alike(outcome(net, graphs, "fast", dim), exact)
    assert_alike(outcome(net, graphs, "dgl", dim), exact)


def test_the_backward_pass_draws_the_forward_passs_dropout_masks():
    torch.manual_seed(0)
    net, (h, e) = every_layer(16, dropout=0.3), inputs(GRAPHS, 16)
    weights = torch.randn(len(h), 16)

    def loss(x):
        torch.manual_seed(1)
        return (net(GRAPHS, x, e).double() * weights).sum()

    (grad,) = torch.autograd.grad(loss(h.requires_grad_()), h)
    step = 1e-3 * grad / grad.norm()
    assert (loss(h + step) - loss(h - step)).item() / 2e-3 == pytest.approx(grad.norm().item(), rel=0.03)


def test_attention_dropout_keeps_the_mean_and_differs_between_graphs():
    from gnn_lspe.layers.ops.program import run_equations

    torch.manual_seed(0)
    g = Batch(from_networkx(*[nx.empty_graph(25)] * 40))
    out = run_equations(g, lambda ops, x: ops.attend(x, x, x, 4, 0.2), torch.ones(1000, 4))
    # Each is the share of 25 equal weights that is kept, over 0.8.
    assert (out.mean().item(), out.std().item()) == pytest.approx((1, 0.1), abs=0.01)
    assert len(out.view(40, -1).unique(dim=0)) == 40 and len(out.T.unique(dim=0)) == 4


def mlp(inner):
    return torch.nn.Sequential(torch.nn.Linear(8, inner), torch.nn.ReLU(), torch.nn.Linear(inner, 8))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (GCNConv(8), pyg.GCNConv(8, 8, bias=False)),
        (ResGatedGCNConv(8, 8), pyg.ResGatedGraphConv(8, 8, bias=False)),
        (GINConv(8, 8), pyg.GINConv(mlp(8))),
        (GINEConv(8, 16), pyg.GINEConv(mlp(16))),
    ],
)
def test_a_convolution_on_a_dgl_graph_equals_pygs(ours, theirs):
    graph = from_networkx(nx.gnp_random_graph(12, 0.2, seed=0, directed=True)).to_dgl()
    h, e = torch.randn(12, 8), torch.randn(graph.num_edges(), 8)
    ours.load_state_dict({our_name(f".{name}")[1:]: x for name, x in theirs.state_dict().items() if name != "eps"})
    expected = theirs(h, torch.stack(graph.edges()), *([e] if isinstance(ours, GINEConv) else []))
    torch.testing.assert_close(ours(graph, h, e), expected)


def test_gated_gine_is_the_sum_of_pygs_two_messages():
    graph = from_networkx(nx.gnp_random_graph(12, 0.2, seed=0, directed=True)).to_dgl()
    h, e, edges = torch.randn(12, 8), torch.randn(graph.num_edges(), 8), torch.stack(graph.edges())
    ours, gated = GatedGINEConv(8), pyg.ResGatedGraphConv(8, 8, root_weight=False, bias=False)
    gated.lin_key, gated.lin_query, gated.lin_value = ours.K, ours.Q, ours.V
    messages = pyg.GINEConv(torch.nn.Identity())(ours.U(h), edges, e) + gated(h, edges)
    torch.testing.assert_close(ours(graph, h, e), ours.second(ours.first(messages).relu()))


def test_inputs_that_the_kernel_would_misread_are_refused():
    layer, (h, e) = GINEConv(5, 5), inputs(GRAPHS, 5)
    for wrong in ((h[1:], e), (h[:, 1:], e), (h, e[1:]), (h, e[:, 1:]), (h, None)):
        with pytest.raises(ValueError):
            layer(GRAPHS, *wrong)
    with pytest.raises(TypeError):
        layer(replace(Batch(GRAPHS)), h, e.double())
