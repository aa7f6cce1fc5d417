"""ZINC-12k (Irwin et al. 2012; Dwivedi et al. 2020) in DGL's pickle-free archive."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Graphs, Split, join_splits
from gnn_lspe.data.readers.dgl_file import read_dgl_file
from gnn_lspe.data.readers.source import open_member

URL = "https://data.dgl.ai/dataset/ZINC12k.zip"
COUNTS = {"train": (10_000, 231_664, 498_558), "valid": (1_000, 23_083, 49_692), "test": (1_000, 23_117, 49_720)}


def _read_split(source: Path, split: str) -> Graphs:
    dgl, name = import_dgl(), f"ZincDGL_{split}.bin"
    remedy = f"Replace {source} with {URL}, or delete it to download that."
    with TemporaryDirectory() as folder, open_member(source, name) as member:
        with (Path(folder) / name).open("wb") as copy:  # DGL reads only from a path.
            shutil.copyfileobj(member, copy)
        damaged = UserError(f"{name} in {source} is not DGL's ZINC file. {remedy}")
        molecules, labels = read_dgl_file(Path(copy.name), damaged)
        try:
            graphs = Graphs.from_dgl(dgl.batch(molecules))
            graphs = replace(graphs, labels=labels["g_label"].numpy().astype(np.float32).reshape(-1, 1))
        except (dgl.DGLError, KeyError) as error:
            raise damaged from error
    found = (len(graphs), len(graphs.node_feat), len(graphs.src))
    if found != COUNTS[split]:
        raise UserError(f"{name} has {found} graphs, nodes and edges, but ZINC-12k has {COUNTS[split]}. {remedy}")
    return graphs


def read_zinc(source: Path) -> tuple[Graphs, Split]:
    return join_splits([_read_split(source, split) for split in COUNTS])
