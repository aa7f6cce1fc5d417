"""Files of plain graphs with their labels: the TU layout, and what `dgl.save_graphs` writes."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.inputs.graph_objects import from_object, size_problem
from gnn_lspe.data.inputs.rows import Row, Source
from gnn_lspe.data.readers.dgl_file import read_dgl_file
from gnn_lspe.data.readers.source import read_table, require_rows
from gnn_lspe.data.readers.tu import read_structure

INDICATOR = "_graph_indicator.txt"


def _columns(tables: dict[str, Array], count: int) -> tuple[list[str], Array]:
    """A first column that numbers the graphs, then those of the tables, as text."""
    names, cells = ["graph"], [np.arange(1, count + 1).astype(str)[:, None]]
    for name, table in tables.items():
        cells.append(table.reshape(count, -1).astype(str))
        width = cells[-1].shape[1]
        names += [f"{name}_{number}" for number in range(1, width + 1)] if width > 1 else [name] * width
    return names, np.concatenate(cells, axis=1)


def _members(path: Path) -> list[str]:
    if path.is_dir():
        return [file.name for file in path.iterdir()]
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is not a whole zip file. Restore it.")
    with zipfile.ZipFile(path) as archive:
        return [Path(name).name for name in archive.namelist()]


def open_tu(path: Path) -> Source:
    """Nodes and edges have their labels as features or, failing those, their attributes, as in PyG."""
    members = _members(path)
    stems = {name.removesuffix(INDICATOR) for name in members if name.endswith(INDICATOR) and name[0] != "."}
    if len(stems) != 1:
        raise UserError(f"{path} must hold one NAME{INDICATOR}, as a TU data set does. Or give a single file.")
    (stem,) = stems

    def tables(kind: str, rows: int) -> Iterator[tuple[str, Array]]:
        for name, dtype in (("label", np.float64 if kind == "graph" else np.int64), ("attribute", np.float32)):
            if (file := f"{stem}_{kind}_{name}s.txt") in members:
                require_rows(path, file, table := read_table(path, file, None, dtype), rows, f"{kind}s")
                yield name, table

    def features(kind: str, rows: int) -> Array:
        return next((table for _, table in tables(kind, rows)), np.empty((rows, 0), np.uint8))

    graphs, edge_rows, listed = read_structure(path, stem)
    graphs = replace(
        graphs, node_feat=features("node", graphs.node_offsets[-1]), edge_feat=features("edge", listed)[edge_rows]
    )
    names, cells = _columns(dict(tables("graph", len(graphs))), len(graphs))

    def read() -> Iterator[Row]:
        for index, row in enumerate(cells):
            problem = size_problem(graphs.num_nodes[index], graphs.num_edges[index])
            yield Row(index + 1, row.tolist(), problem or graphs.select([index]))

    return Source(str(path), names, read, molecules=False)


def open_dgl(path: Path) -> Source:
    """The columns are the file's labels."""
    graphs, labels = read_dgl_file(path, UserError(f"{path} is not a whole file from dgl.save_graphs. Save it again."))
    if not graphs:
        raise UserError(f"{path} holds no graphs. Save it again.")
    for frame, side in ((graphs[0].ndata, "ndata"), (graphs[0].edata, "edata")):
        fields = [name for name in frame if name[0] != "_"] if graphs[0].is_homogeneous else []
        if fields and "feat" not in fields:
            raise UserError(f"{path} has {side} {fields}. Name the features 'feat', or save the graphs without these.")
    for name, table in labels.items():
        if table.shape[:1] != (len(graphs),):
            raise UserError(f"The label '{name}' in {path} must have a row for each of its {len(graphs):,} graphs.")
    names, cells = _columns({name: labels[name].numpy() for name in sorted(labels)}, len(graphs))

    def read() -> Iterator[Row]:
        return (Row(index + 1, cells[index].tolist(), from_object(graph)) for index, graph in enumerate(graphs))

    return Source(str(path), names, read, molecules=False)
