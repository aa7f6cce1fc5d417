"""Substructure counting (Chen et al. 2020; Huang et al. 2023): how many of a pattern each node lies in."""

import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import SPLITS, Array, Graphs, Split
from gnn_lspe.data.readers.expressivity import with_constant_feature

URL = "https://raw.githubusercontent.com/GraphPKU/I2GNN/f514487625b4/data/count_{}/raw/data.mat"
PATTERNS = {
    "cycle": ("CYCLE3", "CYCLE4", "CYCLE5", "CYCLE6"),
    "graphlet": ("TAILED-TRIANGLE", "CHORDAL-CYCLE", "CLIQUE4", "PATH4", "TRIANGLE-RECTANGLE"),
}


def _read_mat(source: Path) -> tuple[Graphs, Array]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(source)
    except (MatReadError, OSError) as error:
        raise ValueError(error) from error
    edges = [np.argwhere(matrix == 1) for matrix in content["A"][0]]
    sizes = [len(matrix) for matrix in content["A"][0]]
    return Graphs.of_edges(sizes, list(map(len, edges)), *np.concatenate(edges).T.copy()), np.vstack(content["F"][0])


def _read_arrays(source: Path, kind: str) -> tuple[Graphs, Array]:
    with source.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        graphs = Graphs.of_edges(*(arrays[name] for name in ("num_nodes", "num_edges", "src", "dst")))
        return graphs, arrays[f"node_{kind}s"]


def read_counting(source: Path, kind: str, column: int) -> tuple[Graphs, Split]:
    """Counts are standardised by the training nodes (G7). The split is the published 30/20/50."""
    try:
        graphs, counts = _read_arrays(source, kind) if source.suffix == ".npz" else _read_mat(source)
        labels = counts[:, column : column + 1].astype(np.float64).reshape(graphs.node_offsets[-1], 1)
        if not len(graphs.src) == len(graphs.dst) == graphs.edge_offsets[-1] or len(graphs) < 10:
            raise ValueError("its sizes do not add up")
    except (KeyError, IndexError, ValueError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise UserError(
            f"{source} is not a whole counting set ({error}). Replace it with {URL.format(kind)}."
        ) from error
    order = np.random.RandomState(0).permutation(len(graphs))
    split = dict(zip(SPLITS, np.split(order, [len(order) * 3 // 10, len(order) // 2]), strict=True))
    known = replace(graphs, node_labels=labels).select(split["train"]).targets
    standardised = ((labels - known.mean()) / (known.std(ddof=1) or 1)).astype(np.float32)
    return replace(with_constant_feature(graphs), node_labels=standardised), split
