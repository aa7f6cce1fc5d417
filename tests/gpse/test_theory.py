"""The study's theory (Franks et al., section 4 and appendix C)."""

from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given

from gnn_lspe import load_dataset
from gnn_lspe.audit.theory import gated_imitation_error
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.cycles import cycle_counts
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.graphs import Graphs
from tests.helpers import from_networkx, make_net, networks

HEXAGON, TRIANGLES = nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
DECALIN = nx.Graph([*nx.cycle_graph(10).edges, (0, 5)])
BICYCLOPENTYL = nx.Graph([*nx.disjoint_union(nx.cycle_graph(5), nx.cycle_graph(5)).edges, (0, 5)])


def refinement_separates(pair: Graphs):
    """Colour refinement on two graphs at once, from their node features."""
    (src, dst), colours, classes = pair.endpoints(), [tuple(row) for row in pair.node_feat], 0
    while len(set(colours)) > classes:
        classes, names = len(set(colours)), {colour: name for name, colour in enumerate(set(colours))}
        heard = [[] for _ in colours]
        for j, i in zip(src, dst, strict=True):
            heard[i].append(names[colours[j]])
        colours = [(names[colour], *sorted(others)) for colour, others in zip(colours, heard, strict=True)]
    return Counter(colours[: pair.num_nodes[0]]) != Counter(colours[pair.num_nodes[0] :])


def net_separates(pair, model="GIN", **settings):
    net = make_net(model, dtype=torch.float32, **{"pe_init": "none", "L": 8, "readout": "sum"} | settings).eval()
    return not torch.allclose(*net(pair).scores, rtol=1e-5, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The hashes produced")
@given(networks(max_nodes=6), networks(max_nodes=6))
def test_colour_refinement_agrees_with_networkx_and_with_gin(one, other):
    hashes = {nx.weisfeiler_lehman_graph_hash(network, iterations=12) for network in (one, other)}
    pair = from_networkx(one, other)
    assert refinement_separates(pair) == (len(hashes) == 2) == net_separates(pair)


def test_refinement_fails_on_all_of_exp_and_half_of_cexp(shared):
    for name, separated in (("EXP", []), ("CEXP", list(range(0, 40, 2)))):
        graphs = load_dataset(name, shared / "data/benchmarks").graphs
        assert [i for i in range(40) if refinement_separates(graphs.select([2 * i, 2 * i + 1]))] == separated


@pytest.mark.parametrize("layers", [1, 3])
def test_theorem_1_gated_layers_imitate_gin_with_an_error_that_shrinks_in_alpha(layers):
    for alpha in (0.3, 0.1, 1e-2, 1e-4):
        # The proof says alpha, which holds for one layer (G32).
        assert gated_imitation_error(alpha, layers) == pytest.approx(1 - (1 - alpha) ** layers, rel=1e-6)


def test_theorem_2_no_encoding_of_orbits_separates_two_colourings_of_a_circulant():
    ring = nx.circulant_graph(12, (1, 2))
    assert all(ring.has_edge((i + 1) % 12, (j + 1) % 12) for i, j in ring.edges)  # So all nodes are in one orbit.
    reds = ([0, 1, 2, 6, 7, 8], [0, 2, 4, 6, 8, 10])
    assert nx.is_isomorphic(ring.subgraph(reds[0]), TRIANGLES) and nx.is_isomorphic(ring.subgraph(reds[1]), HEXAGON)
    colours = np.concatenate([np.isin(np.arange(12), red) for red in reds]).astype(np.uint8)[:, None]
    pair = replace(from_networkx(ring, ring), node_feat=colours)
    assert not refinement_separates(pair)
    assert not net_separates(pair, pe_init="AllPSE") and not net_separates(
        pair, pe_init="GPSE", pe_weights="small-minus"
    )
    assert net_separates(pair, pe_init="rand")


@pytest.mark.parametrize("networks", [(HEXAGON, TRIANGLES), (DECALIN, BICYCLOPENTYL)])
def test_gpse_minus_cannot_tell_what_refinement_cannot(networks):
    pair = from_networkx(*networks)
    assert not refinement_separates(pair) and not np.array_equal(*cycle_counts(pair, 7))

    def gap(weights):
        one, other = np.split(ENCODINGS["GPSE"].compute(pair, Options(pe_weights=weights)), 2)
        return np.abs(np.sort(one, axis=0) - np.sort(other, axis=0)).max()

    assert gap("small-minus") < 1e-5 and gap("small") > 1e-3
