"""Reading, encoding and training in Python, and the same in other libraries."""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import openpyxl
import pandas as pd
import torch
from rdkit import Chem
from torch_geometric import transforms
from torch_geometric.io import read_tu_data
from torch_geometric.loader import DataLoader

import gnn_lspe
from benchmarks.against_pyg import optimizer_for, to_pyg
from benchmarks.pyg_nets import PyGNet
from benchmarks.wide.inputs import USUAL, Input, to_networkx
from benchmarks.wide.measuring import Work
from gnn_lspe.data.batch import Batch
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.inputs.blocks import Converter, read_all
from gnn_lspe.data.inputs.opening import open_source
from gnn_lspe.encoding import choose_encoding
from gnn_lspe.nets.load_net import gnn_model
from gnn_lspe.train.machine import keep_freed_memory
from gnn_lspe.train.optimiser import Optimiser

Side = Callable[[Any], Work]  # Takes a file or `Graphs`. What it does before it returns is not timed.
ONE, TENFOLD = Input(1), Input(100_000)
DENSE, LARGE = Input(1_000, "IMDB graphs"), Input(100, "graphs of 500 nodes")
GRIDS = Input(10_000, "nodes in one grid"), Input(100_000, "nodes in one grid")


@dataclass(frozen=True)
class Job:
    """`file` is the kind of file that the sides take, if they do not take graphs."""

    name: str
    inputs: tuple[Input, ...]
    ours: Side
    peers: dict[str, Side]
    file: str | None = None


def _parsed(smiles: Any) -> None:
    deque(map(Chem.MolFromSmiles, smiles), maxlen=0)


def _workbook_smiles(path: Path) -> Iterator[Any]:
    return (row[0] for row in openpyxl.load_workbook(path, read_only=True).worksheets[0].iter_rows(2, values_only=True))


def reading() -> Iterator[Job]:
    """We go on to arrays of edges. The peers only parse."""
    many_dense = Input(10_000, DENSE.kind)
    parsers: dict[str, tuple[tuple[Input, ...], str, Callable[[Path], object]]] = {
        "csv": ((ONE, USUAL, TENFOLD), "pandas and RDKit", lambda path: _parsed(pd.read_csv(path).smiles)),
        "xlsx": ((USUAL,), "openpyxl and RDKit", lambda path: _parsed(_workbook_smiles(path))),
        "sdf": ((Input(1_000), USUAL), "RDKit", lambda path: deque(Chem.ForwardSDMolSupplier(str(path)), maxlen=0)),
        "g6": ((DENSE, many_dense, LARGE), "networkx", nx.read_graph6),
        "tu": ((USUAL, DENSE, many_dense, GRIDS[1]), "PyG", lambda path: read_tu_data(str(path), "set")),
        "bin": ((USUAL, DENSE, GRIDS[1]), "DGL", lambda path: import_dgl().load_graphs(str(path))),
    }

    def ours(path: Path) -> Work:
        return lambda: read_all(open_source(path), Converter("none"))

    for kind, (inputs, peer, parse) in parsers.items():
        yield Job(f"read {kind}", inputs, ours, {peer: partial(partial, parse)}, kind)


def _on_each(convert: Callable[[Graphs], list[Any]], function: Callable[[Any], object]) -> Side:
    def side(graphs: Graphs) -> Work:
        listed = convert(graphs)
        return lambda: list(map(function, listed))

    return side


def _to_dgl(graphs: Graphs) -> list[Any]:
    return [graph for graph, _ in graphs]


def _pyg_eigenvectors(data: Any) -> Any:
    return transforms.AddLaplacianEigenvectorPE(min(8, data.num_nodes - 2), is_undirected=True)(data)


def _our_encoding(name: str, settings: dict[str, Any], graphs: Graphs) -> Work:
    key, options = choose_encoding(name, settings)
    return partial(ENCODINGS[key].compute, graphs, options)


def encoding() -> Iterator[Job]:
    dgl, small = import_dgl(), (ONE, USUAL, TENFOLD, DENSE, LARGE)
    cycles = {"networkx": _on_each(to_networkx, lambda graph: deque(nx.simple_cycles(graph, 8), maxlen=0))}
    walks = {
        "DGL": _on_each(_to_dgl, partial(dgl.random_walk_pe, k=16)),
        "PyG": _on_each(to_pyg, transforms.AddRandomWalkPE(16)),
    }
    eigenvectors = {
        "DGL": _on_each(_to_dgl, partial(dgl.lap_pe, k=8, padding=True)),
        "PyG": _on_each(to_pyg, _pyg_eigenvectors),
    }
    growing = Input(1_000), USUAL
    settings: dict[str, dict[str, Any]] = {"LapPE": {"pos_enc_dim": 8}, "GPSE": {"pe_weights": "small"}}
    for name, inputs, peers in (
        ("RWSE", (*small, *GRIDS), walks),
        ("LapPE", small, eigenvectors),
        ("CycleSE", (ONE, USUAL), cycles),
        ("Rings", (ONE, USUAL), cycles),
        ("Rings", (TENFOLD, *GRIDS), {}),  # networkx runs out of time on a grid.
        *((name, (*growing, DENSE, LARGE), {}) for name in ("eigenpairs", "ElstaticPE", "HKdiagSE", "RRWP")),
        *((name, growing, {}) for name in ("AllPSE", "MoSE")),
        *((name, (*growing, DENSE, LARGE, *GRIDS), {}) for name in ("rand", "GPSE")),
    ):
        yield Job(f"encode {name}", inputs, partial(_our_encoding, name, settings.get(name, {})), peers)


def _net(name: str, graphs: Graphs) -> tuple[Any, Any, Graphs]:
    """A published ZINC net, and the graphs with its encoding."""
    keep_freed_memory()
    config: Any = gnn_lspe.load_config(name, {"dataset": "ZINC"})
    net = gnn_model(config.model, config.net_params, config.info)
    return config, net, replace(graphs, pos_enc=ENCODINGS[net.params.pe_init].compute(graphs, net.options))


def _batch_size(config: Any, graphs: Graphs) -> int:
    """With as many nodes as its batches of molecules."""
    return max(1, round(config.params.batch_size * 23 / graphs.num_nodes.mean()))


def _our_pass(name: str, graphs: Graphs, bf16: bool = False) -> Work:
    config, net, graphs = _net(name, graphs)
    optimiser, size = Optimiser(net, config.params), _batch_size(config, graphs)

    def run() -> None:
        for indices in torch.randperm(len(graphs)).split(size):
            batch = Batch(graphs.select(indices.numpy()), bf16=bf16)
            optimiser.zero_grad()
            (net(batch).scores - batch.labels).abs().mean().backward()
            optimiser.step()

    return run


def _pyg_pass(name: str, graphs: Graphs) -> Work:
    config, ours, graphs = _net(name, graphs)
    net, loader = PyGNet(config.model, copy.deepcopy(ours)), DataLoader(to_pyg(graphs), _batch_size(config, graphs))
    step = optimizer_for(net, config)
    return lambda: [step((net(batch) - batch.y).abs().mean()) for batch in loader]


def training() -> Iterator[Job]:
    """One pass. `benchmarks.side_by_side` has the peer of GNN-LSPE's nets, which is their original."""
    small = Input(640), Input(320, DENSE.kind), Input(12, LARGE.kind)
    for names, large in (
        ("GatedGCN_ZINC_LSPE PNA_ZINC_LSPE zinc-GIN+RWSE", GRIDS),
        ("zinc-GCN+RWSE zinc-GatedGCN+RWSE zinc-GPS+RWSE", GRIDS[:1]),
        ("SAN_ZINC_LSPE GraphiT_ZINC_LSPE zinc-Transformer+RWSE", ()),  # Attention refuses graphs of that size.
    ):
        for name in names.split():
            peers: dict[str, Side] = {"PyG": partial(_pyg_pass, name)} if name.startswith("zinc") else {}
            yield Job(f"train {name}", small + large, partial(_our_pass, name), peers)
    for name in ("GatedGCN_ZINC_LSPE", "SAN_ZINC_LSPE", "best_ZINC", "zinc-GIN+RWSE"):
        in_float32: dict[str, Side] = {"ours in float32": partial(_our_pass, name)}
        yield Job(f"bf16 {name}", small[:1], partial(_our_pass, name, bf16=True), in_float32)
