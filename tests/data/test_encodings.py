from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, strategies

import gnn_lspe
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.encodings import with_encoding
from gnn_lspe.data.encodings.diffusion import diffusion_kernel
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.encodings.laplacian import laplacian_eigenvectors
from gnn_lspe.data.encodings.random_walk import random_walk
from gnn_lspe.data.errors import UserError
from tests.helpers import from_networkx, networks

batches = strategies.lists(networks(max_nodes=70), min_size=1, max_size=4)


def laplacian(network):
    adjacency = nx.to_numpy_array(network)
    scale = adjacency.sum(axis=0).clip(min=1) ** -0.5
    return np.eye(len(network)) - scale[:, None] * adjacency * scale


@given(batches, strategies.integers(1, 9))
def test_random_walk_is_the_diagonal_of_the_walk_matrix_powers(batch, steps):
    expected = []
    for adjacency in map(nx.to_numpy_array, batch):
        walk = adjacency / adjacency.sum(axis=0).clip(min=1)
        expected.append(np.stack([np.linalg.matrix_power(walk, k + 1).diagonal() for k in range(steps)], axis=1))
    np.testing.assert_allclose(random_walk(from_networkx(*batch, seed=0), steps), np.concatenate(expected), atol=1e-7)


def test_random_walk_equals_dgl():
    graphs = from_networkx(nx.karate_club_graph())
    np.testing.assert_allclose(random_walk(graphs, 20), import_dgl().random_walk_pe(graphs[0][0], 20), atol=1e-6)


@pytest.mark.parametrize("edges", [[(0, 1), (1, 2), (2, 0)], [(0, 1), (0, 1), (1, 0), (1, 2), (0, 2), (2, 0)]])
def test_a_triangle_is_a_triangle_however_its_edges_are_listed(edges):
    assert random_walk(from_networkx(nx.MultiDiGraph(edges)), 6)[:, 5].tolist() == [0.34375] * 3


def test_random_walk_handles_a_very_long_path():
    middle = random_walk(from_networkx(nx.path_graph(50_000)), 4)[25_000]
    assert middle.tolist() == [0, 1 / 2, 0, 3 / 8]


@given(batches, strategies.integers(1, 9))
def test_lap_pe_columns_are_orthonormal_eigenvectors_in_order(batch, dim):
    graphs = from_networkx(*batch)
    for network, vectors in zip(
        batch, np.split(laplacian_eigenvectors(graphs, dim), graphs.node_offsets[1:-1]), strict=True
    ):
        values = np.linalg.eigvalsh(laplacian(network))[1 : dim + 1]
        real, padding = vectors[:, : len(values)], vectors[:, len(values) :]
        np.testing.assert_allclose(laplacian(network) @ real, real * values, atol=1e-6)
        np.testing.assert_allclose(real.T @ real, np.eye(len(values)), atol=1e-6)
        assert not padding.any()


def test_benzene_has_five_eigenvectors_and_three_columns_of_zeros():
    vectors = laplacian_eigenvectors(from_networkx(nx.cycle_graph(6)), 8)
    np.testing.assert_allclose(vectors.T @ vectors, np.diag([1] * 5 + [0] * 3), atol=1e-6)


@pytest.mark.parametrize("encode", [lambda g: laplacian_eigenvectors(g, 8), lambda g: diffusion_kernel(g, 0.25, 16)])
def test_dense_encodings_refuse_a_million_nodes(encode):
    huge = replace(from_networkx(nx.path_graph(2)), num_nodes=np.array([10**6]))
    with pytest.raises(UserError, match="1,000,000 nodes.*limited to 5,000"):
        encode(huge)


@given(batches, strategies.sampled_from([0, 1, 16, "half_num_nodes"]))
def test_diffusion_kernel_is_a_matrix_power(batch, steps):
    expected = []
    for network in batch:
        power = max(len(network) // 2 if isinstance(steps, str) else steps, 1)
        expected.append(np.linalg.matrix_power(np.eye(len(network)) - 0.25 * laplacian(network), power).ravel())
    np.testing.assert_allclose(
        diffusion_kernel(from_networkx(*batch), 0.25, steps), np.concatenate(expected), atol=1e-7
    )


def test_the_cache_tells_graphs_and_settings_apart():
    path, star = from_networkx(nx.path_graph(4)), from_networkx(nx.star_graph(3))
    for _ in range(2):
        for graphs, dim in ((path, 3), (star, 3), (star, 4)):
            assert np.array_equal(with_encoding(graphs, "rand_walk", Options(dim)).pos_enc, random_walk(graphs, dim))
        assert np.array_equal(with_encoding(path, "lap_pe", Options(3)).pos_enc, laplacian_eigenvectors(path, 3))


LARGE = {
    "small world": nx.watts_strogatz_graph(300, 6, 0.1, seed=0),
    "a torus, with fourfold eigenvalues": nx.grid_2d_graph(17, 17, periodic=True),
    "equal components and a lone node": nx.disjoint_union_all([nx.cycle_graph(90)] * 3 + [nx.empty_graph(1)]),
    "more components than vectors": nx.disjoint_union_all([nx.path_graph(7)] * 40),
    "a star": nx.star_graph(280),
    "a long path": nx.path_graph(600),
    "no edges": nx.empty_graph(260),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_sparse_graph_gets_its_lowest_eigenpairs(name):
    graph = nx.convert_node_labels_to_integers(LARGE[name])
    adjacency = nx.to_numpy_array(graph)
    scale = np.maximum(adjacency.sum(0), 1) ** -0.5
    for encoding, matrix, skipped in (
        ("LapPE", np.eye(len(graph)) - scale[:, None] * adjacency * scale, 1),
        ("eigenpairs", np.diag(adjacency.sum(0)) - adjacency, 0),
    ):
        vectors, values = gnn_lspe.encode(graph, encoding, 8)[:, :8], np.linalg.eigvalsh(matrix)[skipped:][:8]
        np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-6)
        np.testing.assert_allclose(vectors.T @ vectors, np.eye(8), atol=1e-5)
