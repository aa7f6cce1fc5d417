"""Graphs in the TU layout (Morris et al. 2020), such as IMDB (Yanardag and Vishwanathan 2015)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, Graphs, Split, offsets
from gnn_lspe.data.readers.source import read_table, require_rows

URL = "https://www.chrsmrrs.com/graphkerneldatasets/{}.zip"


def read_structure(source: Path, name: str) -> tuple[Graphs, Array, int]:
    """Graphs with each edge once in each direction, each one's row in the list of edges, and that list's length."""
    graph_of = read_table(source, f"{name}_graph_indicator.txt", 1, np.int64)[:, 0] - 1
    ends = read_table(source, f"{name}_A.txt", 2, np.int64) - 1
    if graph_of[:1].tolist() != [0] or not np.isin(np.diff(graph_of), (0, 1)).all():
        raise UserError(f"{name}_graph_indicator.txt in {source} must count up through the graphs from 1. Restore it.")
    if not len(ends):
        raise UserError(f"{name}_A.txt in {source} lists no edges. Restore it.")
    owners = graph_of.take(ends, mode="clip")
    bad = ((ends < 0) | (ends >= len(graph_of))).any(axis=1) | (owners[:, 0] != owners[:, 1])
    if bad.any():
        raise UserError(f"{name}_A.txt in {source}, row {bad.argmax() + 1}: these are not two nodes of one graph.")

    pairs = np.concatenate([ends, ends[:, ::-1]])
    distinct, rows = np.unique(pairs[:, 0] * len(graph_of) + pairs[:, 1], return_index=True)
    src, dst = np.divmod(distinct, len(graph_of))
    num_nodes = np.bincount(graph_of)
    num_edges, first_node = np.bincount(graph_of[src], minlength=len(num_nodes)), offsets(num_nodes)[graph_of[src]]
    return Graphs.of_edges(num_nodes, num_edges, src - first_node, dst - first_node), rows % len(ends), len(ends)


def read_tu(source: Path, name: str) -> tuple[Graphs, Split]:
    """Without features. Classes are numbered from 0, and there is no fixed split."""
    labels = read_table(source, f"{name}_graph_labels.txt", 1, np.int64)[:, 0]
    graphs = read_structure(source, name)[0]
    require_rows(source, f"{name}_graph_labels.txt", labels, len(graphs), "graphs")
    return replace(graphs, labels=np.unique(labels, return_inverse=True)[1].astype(np.float32)[:, None]), {}
