import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, strategies

from gnn_lspe import UserError
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.graphs import Graphs
from tests.helpers import from_networkx, networks


@given(strategies.lists(networks(directed=True), min_size=1, max_size=5), strategies.data())
def test_a_selection_equals_dgl_batching_and_converts_back(batch, data):
    graphs = from_networkx(*batch, seed=0)
    chosen = data.draw(strategies.lists(strategies.integers(0, len(batch) - 1), min_size=1, max_size=6))
    selection, expected = graphs.select(chosen), import_dgl().batch([graphs[index][0] for index in chosen])
    for index in chosen:
        assert set(zip(*(ends.tolist() for ends in graphs[index][0].edges()), strict=True)) == set(batch[index].edges)
    assert torch.equal(torch.stack(selection.to_dgl().edges()), torch.stack(expected.edges()))
    for name, array in Graphs.from_dgl(expected).arrays().items():
        assert name == "labels" or np.array_equal(array, getattr(selection, name))


def test_edges_that_cross_between_graphs_are_refused():
    graph = from_networkx(nx.path_graph(3), nx.path_graph(3)).to_dgl()
    graph.set_batch_num_nodes(torch.tensor([2, 4]))
    with pytest.raises(UserError, match="do not match its batch sizes"):
        Graphs.from_dgl(graph)
