"""Graphs without features in the TU layout (Morris et al. 2020), such as IMDB (Yanardag and Vishwanathan 2015)."""

from pathlib import Path

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Graphs, Split, offsets
from gnn_lspe.data.readers.source import read_table

URL = "https://www.chrsmrrs.com/graphkerneldatasets/{}.zip"


def read_tu(source: Path, name: str) -> tuple[Graphs, Split]:
    """Edges are kept once in each direction, and classes are numbered from 0. There is no fixed split."""
    labels = read_table(source, f"{name}_graph_labels.txt", 1, np.int64)[:, 0]
    graph_of = read_table(source, f"{name}_graph_indicator.txt", 1, np.int64)[:, 0] - 1
    ends = read_table(source, f"{name}_A.txt", 2, np.int64) - 1
    if not np.array_equal(np.unique(graph_of), np.arange(len(labels))) or (np.diff(graph_of) < 0).any():
        raise UserError(
            f"{name}_graph_indicator.txt in {source} must count up through the {len(labels):,} graphs "
            f"of {name}_graph_labels.txt. Restore both."
        )
    if not len(ends):
        raise UserError(f"{name}_A.txt in {source} lists no edges. Restore it.")
    owners = graph_of.take(ends, mode="clip")
    bad = ((ends < 0) | (ends >= len(graph_of))).any(axis=1) | (owners[:, 0] != owners[:, 1])
    if bad.any():
        raise UserError(f"{name}_A.txt in {source}, row {bad.argmax() + 1}: these are not two nodes of one graph.")

    pairs = np.concatenate([ends, ends[:, ::-1]])
    src, dst = np.divmod(np.unique(pairs[:, 0] * len(graph_of) + pairs[:, 1]), len(graph_of))
    num_nodes = np.bincount(graph_of)
    first_node = offsets(num_nodes)[graph_of[src]]
    graphs = Graphs(
        num_nodes,
        np.bincount(graph_of[src], minlength=len(labels)),
        (src - first_node).astype(np.int32),
        (dst - first_node).astype(np.int32),
        np.zeros((len(graph_of), 1), np.uint8),
        np.zeros((len(src), 1), np.uint8),
        np.unique(labels, return_inverse=True)[1].astype(np.float32)[:, None],
    )
    return graphs, {}
