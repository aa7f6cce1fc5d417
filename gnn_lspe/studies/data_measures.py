"""The tables that need no training: what the data sets are like, and what RWPE can tell apart."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from gnn_lspe.data.cache import cached_arrays
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.encodings.random_walk import random_walk
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.studies.lines import Line

PROPERTIES = (
    "nodes",
    "edges",
    "density",
    "connectivity",
    "diameter",
    "clique",
    "centrality",
    "clustering",
    "triangles",
)
EQUAL_WITHIN = 1e-7  # float32's rounding of a probability.


def _networks(graphs: Graphs) -> Iterator[Any]:
    bounds = graphs.edge_offsets
    for size, first, last in zip(graphs.num_nodes.tolist(), bounds[:-1], bounds[1:], strict=True):
        network = nx.empty_graph(size)
        network.add_edges_from(zip(graphs.src[first:last].tolist(), graphs.dst[first:last].tolist(), strict=True))
        yield network


def _properties(network: Any) -> list[float]:
    """`PROPERTIES`, then the diameter as the study takes it. Connectivity and the clique are approximated, as there."""
    connected, least_degree = nx.is_connected(network), min(degree for _, degree in network.degree)
    diameter = max(max(lengths.values()) for _, lengths in nx.all_pairs_shortest_path_length(network))
    return [
        len(network), network.size(), nx.density(network),
        nx.approximation.node_connectivity(network) if connected and least_degree > 1 else connected * least_degree,
        diameter, nx.approximation.large_clique_size(network),
        np.mean(list(nx.degree_centrality(network).values())), nx.average_clustering(network),
        sum(nx.triangles(network).values()) / 3, diameter if connected else 1,
    ]  # fmt: skip


def _count_distinct(rows: Array) -> int:
    equal = (abs(rows[:, None] - rows[None]) <= EQUAL_WITHIN).all(axis=2)
    return int((~np.tril(equal, -1).any(axis=1)).sum())


def _walks(graphs: Graphs, k: int) -> list[Array]:
    return np.split(random_walk(graphs, k), graphs.node_offsets[1:-1])


def data_lines(measure: str, data: Dataset, steps: list[int]) -> list[Line]:
    name = data.info.name
    graphs = (data.test if name == "TRIX" else data.graphs).simple()
    if measure == "sizes":
        tasks = 1 if data.info.metric == "accuracy" else data.info.outputs
        sizes = {"graphs": len(graphs), "nodes": graphs.num_nodes.mean(), "edges": graphs.num_edges.mean() / 2}
        return [Line(row=f"{name} {key}", ours=[value]) for key, value in (sizes | {"tasks": tasks}).items()]
    if measure == "properties":
        *means, coded_diameter = cached_arrays(
            "properties",
            graphs.structure_digest,
            lambda: {"means": np.mean(list(map(_properties, _networks(graphs))), axis=0)},
        )["means"]
        return [
            Line(
                row=f"{name} {key}",
                ours=[mean],
                original=[coded_diameter] * bool(key == "diameter" and mean != coded_diameter),
            )
            for key, mean in zip(PROPERTIES, means, strict=True)
        ]
    if measure == "distinct_rwpe":
        shares = {k: [100 * _count_distinct(rows) / len(rows) for rows in _walks(data.valid, k)] for k in steps}
        return [Line(row=name, x=k, ours=values) for k, values in shares.items()]
    means = {k: np.array([rows.mean(axis=0, dtype=float) for rows in _walks(graphs, k)]) for k in steps}  # type: ignore[assignment]
    return [Line(row=name, x=k, ours=[_count_distinct(means[k])]) for k in steps]
