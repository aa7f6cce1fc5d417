"""Turning rows into graphs, a block at a time, and in several processes once there are many."""

import gc
import logging
import multiprocessing
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
import torch
from rdkit import Chem
from torch.utils.data import DataLoader

from gnn_lspe.data.catalogue import Vocabulary
from gnn_lspe.data.encodings.canonical import in_canonical_order
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.inputs.graph_objects import from_object, parse_graph6
from gnn_lspe.data.inputs.rows import Graph6, Molblock, Reason, Row, Source
from gnn_lspe.data.molecules import checked_copy, molecule_graphs, parse_molblock, parse_smiles
from gnn_lspe.data.progress import progress
from gnn_lspe.data.zinc_vocabulary import canonical_zinc_graph

ROWS_PER_BLOCK, CHARACTERS_PER_BLOCK = 1_000, 2_000_000
ROWS_AT_ONCE = 50  # RDKit's molecules are large, and this many stay in the processor's cache.
BLOCKS_WITHOUT_WORKERS, MAX_WORKERS = 2, 16
WORKERS_PER_THREAD = 3  # While workers read, torch gets fewer threads, which would only wait for each other.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Block:
    """The graphs of a run of rows, each one's place in the run, and the reason for each row that has none."""

    graphs: Graphs
    read: Array
    unread: dict[int, str]
    described: list[Any]


@contextmanager
def _no_collection() -> Iterator[None]:
    """RDKit makes a weak reference for each atom. Searching those for cycles would take a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def join(parts: list[Graphs], features: bool = True) -> Graphs:
    """A graph with no edges fits any edge features."""
    parts = [part for part in parts if len(part)] or [Graphs.of_edges([], [], [], [])]
    if not features:
        columns = zip(*((part.num_nodes, part.num_edges, part.src, part.dst) for part in parts), strict=True)
        return Graphs.of_edges(*map(np.concatenate, columns))
    no_edges = next((part.edge_feat[:0] for part in parts if len(part.src)), parts[0].edge_feat)
    parts = [part if len(part.src) else replace(part, edge_feat=no_edges) for part in parts]
    if len({(part.node_feat.shape[1], part.edge_feat.shape[1]) for part in parts}) > 1:
        raise UserError("The graphs have different numbers of feature columns. Give all of them the same features.")
    return Graphs.concatenate(parts)


@dataclass(frozen=True)
class Converter:
    """How structures become graphs.

    Attributes:
        vocabulary: `ogb` or `zinc` for those features on molecules. `none` drops all features.
        for_net: gives each structure one form: no hydrogen atoms, and nodes in canonical order.
        describe: is called on each molecule.
    """

    vocabulary: Vocabulary
    for_net: bool = False
    describe: Callable[[Any], Any] | None = None

    def _parse(self, structure: Any) -> Any:
        if isinstance(structure, Reason):
            return structure
        if isinstance(structure, Graphs):
            return replace(structure, labels=structure.labels[:, :0], pos_enc=None, node_labels=None)
        if isinstance(structure, str):
            return {Molblock: parse_molblock, Graph6: parse_graph6}.get(type(structure), parse_smiles)(structure)
        return checked_copy(structure, self.for_net) if isinstance(structure, Chem.Mol) else from_object(structure)

    @_no_collection()
    def __getitem__(self, structures: list[Any]) -> Block:
        """Named so that a `DataLoader` can call it."""
        parts, unread, described = list[Graphs](), {}, []
        for start in range(0, len(structures), ROWS_AT_ONCE):
            usable = []
            for place, parsed in enumerate(map(self._parse, structures[start : start + ROWS_AT_ONCE]), start):
                molecule = parsed if isinstance(parsed, Chem.Mol) else None
                parsed = canonical_zinc_graph(molecule) if molecule and self.vocabulary == "zinc" else parsed
                if isinstance(parsed, Reason):
                    unread[place] = str(parsed)
                    continue
                usable.append(parsed)
                described += [self.describe(molecule)] if molecule and self.describe else []
            for is_graph, run in groupby(usable, lambda parsed: isinstance(parsed, Graphs)):
                alike = list(run)
                parts += alike if is_graph else [molecule_graphs(alike, self.vocabulary != "none")]
        graphs = join(parts, self.vocabulary != "none")
        read = np.delete(np.arange(len(structures)), list(unread))
        return Block(in_canonical_order(graphs) if self.for_net else graphs, read, unread, described)


def _runs(rows: Iterator[Row]) -> Iterator[list[Row]]:
    run, size = [], 0
    for row in rows:
        run.append(row)
        size += len(row.structure) if isinstance(row.structure, str) else 0
        if len(run) == ROWS_PER_BLOCK or size > CHARACTERS_PER_BLOCK:
            yield run
            run, size = [], 0
    yield from filter(None, [run])


def _as_it_is(block: Any) -> Any:
    return block


def read_blocks(source: Source, converter: Converter, workers: int | None = None) -> Iterator[tuple[list[Row], Block]]:
    """In order, with only a few blocks in memory. By default there is a worker for each of torch's threads."""
    runs, waiting = _runs(source.rows()), deque[list[Row]]()
    workers = min(torch.get_num_threads() if workers is None else workers, MAX_WORKERS)
    # Elsewhere a worker would start by running the user's script again.
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    for run in islice(runs, BLOCKS_WITHOUT_WORKERS if workers > 1 and can_fork and source.molecules else None):
        yield run, converter[[row.structure for row in run]]

    def structures(first: list[Row]) -> Iterator[list[Any]]:
        for run in chain([first], runs):
            waiting.append(run)
            yield [row.structure for row in run]

    if first := next(runs, None):
        dataset: Any = converter
        loader = DataLoader(
            dataset, None, sampler=structures(first), num_workers=workers, collate_fn=_as_it_is,
            multiprocessing_context="fork", generator=torch.Generator(),
        )  # fmt: skip
        threads = torch.get_num_threads()
        torch.set_num_threads(max(threads // WORKERS_PER_THREAD, 1))
        try:
            for block in loader:
                yield waiting.popleft(), block
        finally:
            torch.set_num_threads(threads)


def read_all(source: Source, converter: Converter) -> Block:
    """Every row, as one block."""
    parts, read, unread, described, done = [], [np.empty(0, np.int64)], dict[int, str](), [], 0
    with progress("Reading", "row", log) as bar:
        for rows, block in read_blocks(source, converter):
            parts.append(block.graphs)
            read.append(block.read + done)
            unread |= {place + done: reason for place, reason in block.unread.items()}
            described += block.described
            done += len(rows)
            bar.update(len(rows))
    return Block(join(parts), np.concatenate(read), unread, described)
