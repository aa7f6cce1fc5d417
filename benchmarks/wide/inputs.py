"""The inputs, as graphs and as files. Each is made once, in a folder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import openpyxl
import torch
from rdkit import Chem

from gnn_lspe import load_dataset
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.inputs.blocks import Converter, read_all
from gnn_lspe.data.inputs.opening import open_source

GENERATED: dict[str, Callable[[int], Any]] = {
    "graphs of 500 nodes": lambda count: [nx.watts_strogatz_graph(500, 6, 0.1, seed) for seed in range(count)],
    "nodes in one grid": lambda count: [nx.convert_node_labels_to_integers(nx.grid_2d_graph(100, count // 100))],
}


@dataclass(frozen=True)
class Input:
    """`kind` is molecules, IMDB graphs, or one of `GENERATED`."""

    count: int
    kind: str = "molecules"

    def __str__(self) -> str:
        return "one molecule" if self == Input(1) else f"{self.count:,} {self.kind}"


USUAL = Input(10_000)


def shuffled_smiles(files: list[Path], count: int) -> list[str]:
    """Repeated as need be."""
    pool = [row.structure for path in files for row in open_source(path).rows()]
    return list(islice(cycle(np.random.default_rng(0).permutation(np.array(pool, object))), count))


@dataclass(frozen=True)
class Inputs:
    folder: Path
    data_dir: Path
    smiles: list[Path]

    def _structure(self, wanted: Input) -> Graphs:
        if wanted.kind in GENERATED:
            return Graphs.from_networkx(GENERATED[wanted.kind](wanted.count))
        if wanted.kind == "molecules":
            return read_all(open_source(self.file(wanted, "csv")), Converter("none")).graphs
        graphs = load_dataset("IMDB-BINARY", self.data_dir).graphs
        return graphs.select(np.arange(wanted.count) % len(graphs)).bare()

    def graphs(self, wanted: Input) -> Graphs:
        """With one category of node and of edge, and a label."""
        with np.load(self.file(wanted, "npz")) as arrays:
            return Graphs(**arrays)

    def file(self, wanted: Input, kind: str) -> Path:
        """Every row has a random label."""
        path = self.folder / f"{wanted.count}_{wanted.kind.replace(' ', '_')}.{kind}"
        if not path.exists():
            draft = path.with_stem("draft")
            labels = np.random.default_rng(0).standard_normal(wanted.count, np.float32)
            if kind in MOLECULE_WRITERS:
                smiles = shuffled_smiles(self.smiles, wanted.count)
                MOLECULE_WRITERS[kind](draft, list(zip(smiles, labels.tolist(), strict=True)))
            else:
                graphs = self._structure(wanted) if kind == "npz" else self.graphs(wanted)
                GRAPH_WRITERS[kind](draft, replace(graphs, labels=labels[: len(graphs), None]))
            draft.rename(path)
        return path


def _write_csv(path: Path, rows: list[Any]) -> None:
    path.write_text("smiles,y\n" + "".join(f"{smiles},{label:.3f}\n" for smiles, label in rows))


def _write_sdf(path: Path, rows: list[Any]) -> None:
    with path.open("w") as file:
        for smiles, label in rows:
            file.write(f"{Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))}> <y>\n{label:.3f}\n\n$$$$\n")


def _write_workbook(path: Path, rows: list[Any]) -> None:
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in [("smiles", "y"), *rows]:
        sheet.append(row)
    book.save(path)


def to_networkx(graphs: Graphs) -> list[Any]:
    listed = [nx.empty_graph(size) for size in graphs.num_nodes.tolist()]
    edges = np.split(np.stack([graphs.src, graphs.dst], axis=1), graphs.edge_offsets[1:-1])
    for graph, own in zip(listed, edges, strict=True):
        graph.add_edges_from(own.tolist())
    return listed


def _write_tu(path: Path, graphs: Graphs) -> None:
    path.mkdir()
    np.savetxt(path / "set_A.txt", np.stack(graphs.endpoints(), axis=1) + 1, "%d", ", ")
    np.savetxt(path / "set_graph_indicator.txt", np.arange(1, len(graphs) + 1).repeat(graphs.num_nodes), "%d")
    np.savetxt(path / "set_graph_labels.txt", graphs.labels > 0, "%d")


def _write_dgl(path: Path, graphs: Graphs) -> None:
    import_dgl().save_graphs(str(path), [graph for graph, _ in graphs], {"y": torch.from_numpy(graphs.labels)})


MOLECULE_WRITERS = {"csv": _write_csv, "sdf": _write_sdf, "xlsx": _write_workbook}
GRAPH_WRITERS: dict[str, Callable[[Path, Graphs], object]] = {
    "npz": lambda path, graphs: np.savez(path, allow_pickle=False, **graphs.arrays()),
    "g6": lambda path, graphs: path.write_bytes(
        b"".join(nx.to_graph6_bytes(x, header=False) for x in to_networkx(graphs))
    ),
    "tu": _write_tu,
    "bin": _write_dgl,
}
