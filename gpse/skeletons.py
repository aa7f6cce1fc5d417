"""The graphs that GPSE is pre-trained on: each distinct skeleton of a set of molecules, once."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gnn_lspe.data.cache import cached_arrays
from gnn_lspe.data.catalogue import DATASETS, SKELETONS
from gnn_lspe.data.data import Dataset, content_digest, load_dataset
from gnn_lspe.data.encodings.canonical import structure_hashes
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.graphs import Array, Graphs, random_split
from gnn_lspe.train.config import Params

MAX_DEGREE = 4  # The original writes a skeleton in carbon, and drops what is not a molecule (G16).
REGULAR_DEGREE, REGULAR_NODES = 4, 24
MIN_SKELETONS = 20  # So that a twentieth of them is a graph.
NODES_PER_BLOCK = 200_000
STRUCTURE = ("num_nodes", "num_edges", "src", "dst")
log = logging.getLogger(__name__)


def _smiles_graphs(source: Path, unread: list[str]) -> Iterator[Graphs]:
    from gnn_lspe.data.inputs.blocks import Converter, read_blocks
    from gnn_lspe.data.inputs.opening import open_source

    files = sorted(path for path in source.glob("[!.]*") if path.is_file()) if source.is_dir() else [source]
    for path in files:
        log.info("Reading %s", path)
        for rows, block in read_blocks(open_source(path), Converter("none")):
            unread += [f"row {rows[place].number} of {path.name}" for place in block.unread]
            yield block.graphs


def _distinct(blocks: Iterator[Graphs], unread: list[str]) -> dict[str, Array]:
    """The first graph of each skeleton, sorted by its hash, and how many were read and unfit."""
    parts, hashes, read, unfit = [Graphs.of_edges([], [], [], [])], [np.empty(0, np.uint64)], 0, 0
    for block in filter(len, blocks):
        simple = block.simple()
        highest = np.maximum.reduceat(simple.in_degrees(), simple.node_offsets[:-1])
        parts.append(simple.select(np.flatnonzero((highest > 0) & (highest <= MAX_DEGREE))))
        hashes.append(structure_hashes(parts[-1]))
        read, unfit = read + len(block), unfit + len(block) - len(parts[-1])
    distinct, first = np.unique(np.concatenate(hashes), return_index=True)
    graphs = Graphs.concatenate(parts)
    chosen = Graphs.concatenate([graphs.select(part) for part in np.array_split(first, 1 + len(first) // 10_000)])
    counts = {"hashes": distinct, "counts": np.array([read, unfit, len(unread)]), "unread": np.array(unread[:3], str)}
    return {name: getattr(chosen, name) for name in STRUCTURE} | counts


def _read(name: str, data_dir: Path | None) -> dict[str, Array]:
    if name in DATASETS:
        graphs = load_dataset(name, data_dir).graphs
        return cached_arrays(
            "skeletons", graphs.structure_digest, lambda: _distinct(graphs.blocks(NODES_PER_BLOCK), [])
        )
    source = Path(name).expanduser()
    if not source.exists():
        raise UserError(f"There is no file or folder {source}, and no data set of that name. {suggest(name, DATASETS)}")
    unread: list[str] = []
    return cached_arrays("skeletons", content_digest(source), lambda: _distinct(_smiles_graphs(source, unread), unread))


def _regular_graphs(count: int) -> Graphs:
    import networkx as nx

    return Graphs.from_networkx(nx.random_regular_graph(REGULAR_DEGREE, REGULAR_NODES, seed) for seed in range(count))


def load_skeletons(name: str, params: Params, data_dir: Path | None) -> Dataset:
    """From a data set, a SMILES file or a folder of them, split 90/5/5.

    The regular graphs of GPSE+ join before the split, as in the study (G29).
    """
    arrays = _read(name, data_dir)
    graphs, (read, unfit, unread) = Graphs.of_edges(*(arrays.pop(key) for key in STRUCTURE)), arrays["counts"]
    log.info("%s molecules have %s distinct skeletons.", f"{read:,}", f"{len(graphs):,}")
    if unfit:
        log.info("Left out, with no bond or with an atom of over %d neighbours: %s.", MAX_DEGREE, f"{unfit:,}")
    if unread:
        log.warning("Left out, as unreadable: %s, such as %s.", f"{unread:,}", ", ".join(arrays["unread"]))
    kept = np.arange(len(graphs))
    if params.exclude:
        held = load_dataset(params.exclude, data_dir)
        seen = structure_hashes(Graphs.concatenate([held.valid, held.test]).simple())
        kept = np.flatnonzero(~np.isin(arrays["hashes"], seen))
        log.info("Left out, as validation or test skeletons of %s: %d.", params.exclude, len(graphs) - len(kept))
    if len(kept) < MIN_SKELETONS:
        raise UserError(f"{name} has {len(kept)} usable skeletons. Pre-training needs at least {MIN_SKELETONS}.")
    if params.regular_graphs:
        kept = np.concatenate([kept, len(graphs) + np.arange(params.regular_graphs)])
        graphs = Graphs.concatenate([graphs, _regular_graphs(params.regular_graphs)])
    return Dataset(SKELETONS, graphs, {part: kept[rows] for part, rows in random_split(len(kept), 0.9, 0.95).items()})
