"""Checks on graphs as they are read. Kernels trust their input, so nothing unchecked may reach them."""

from pathlib import Path

import numpy as np

from gnn_lspe.data.catalogue import DatasetInfo, Features
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, Graphs


def invalid_features(array: Array, features: Features) -> Array:
    """For each row, whether it does not fit `features`."""
    if array.shape[1:] != (features if isinstance(features, int) else len(features),):
        return np.ones(len(array), bool)
    valid = np.isfinite(array) if isinstance(features, int) else (array >= 0) & (array < features) & (array % 1 == 0)
    return np.logical_not(valid.all(axis=1))


def check_graphs(graphs: Graphs, info: DatasetInfo, source: Path | str, rows: Array | None = None) -> None:
    """`rows` are the numbers by which to name the graphs."""

    def refuse(bad: Array, starts: Array | None, problem: str) -> None:
        if bad.any():
            index = bad.argmax() if starts is None else np.searchsorted(starts, bad.argmax(), side="right") - 1
            name = f"Graph {index} (counting from 0)" if rows is None else f"Graph {rows[index]} (counting from 1)"
            raise UserError(f"{name} in {source} {problem}. Correct or restore that file.")

    refuse(graphs.num_nodes < 1, None, "has no nodes")
    sizes = np.repeat(graphs.num_nodes.astype(np.int32), graphs.num_edges)
    for ends in (graphs.src, graphs.dst):
        refuse((ends < 0) | (ends >= sizes), graphs.edge_offsets, "has an edge to a node that it lacks")
    refuse(
        invalid_features(graphs.node_feat, info.node_features), graphs.node_offsets, "has a node feature out of range"
    )
    refuse(
        invalid_features(graphs.edge_feat, info.edge_features), graphs.edge_offsets, "has an edge feature out of range"
    )
    if info.metric in ("rocauc", "ap"):
        labels = graphs.labels
        refuse(((labels != 0) & (labels != 1) & ~np.isnan(labels)).any(axis=1), None, "has a label other than 0 or 1")
    if info.metric == "accuracy":
        classes, starts = max(info.outputs, 2), graphs.node_offsets if info.on_nodes else None
        refuse(invalid_features(graphs.targets, (classes,)), starts, f"is not in one of {classes} classes")
