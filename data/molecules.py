"""Molecules as graphs, with their atoms in RDKit's order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from gnn_lspe.data.encodings.adjacency import MAX_DENSE_NODES
from gnn_lspe.data.graphs import Array, Graphs

MAX_SMILES_LENGTH = 10_000
ROWS_PER_BLOCK = 2_000
# OGB's categories. Any other value takes the last.
CHIRALITIES = 4
BOND_ORDERS = (1.0, 2.0, 3.0, 1.5)


def parse_smiles(smiles: str) -> Any:
    """The molecule, or else the reason that there is none, as text."""
    if len(smiles) > MAX_SMILES_LENGTH:
        return f"the SMILES is over {MAX_SMILES_LENGTH:,} characters"
    if len(smiles.partition("|")[0].split()) > 1:  # RDKit would take what follows as a name.
        return "the SMILES has a space in it"
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles) if smiles.isascii() else None
    if molecule is None:
        return "RDKit cannot read the SMILES"
    if molecule.GetNumAtoms() > MAX_DENSE_NODES:
        return f"the molecule has over {MAX_DENSE_NODES:,} atoms"
    return molecule if molecule.GetNumAtoms() else "the SMILES is empty"


def _atom_features(molecule: Any) -> list[tuple[int, int]]:
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    return [((atom.GetAtomicNum() - 1) % 119, min(int(atom.GetChiralTag()), CHIRALITIES)) for atom in atoms]


def molecule_graphs(molecules: list[Any], features: bool) -> Graphs:
    """With `features`, they have OGB's first columns: element and chirality, and the bond type."""
    matrices = [Chem.GetAdjacencyMatrix(molecule) for molecule in molecules]
    edges = [matrix.nonzero() for matrix in matrices]
    ends = (np.concatenate([np.empty(0, int), *(pair[side] for pair in edges)]) for side in (0, 1))
    graphs = Graphs.of_edges(list(map(len, matrices)), [len(pair[0]) for pair in edges], *ends)
    if not (features and molecules):
        return graphs
    orders = np.concatenate(
        [Chem.GetAdjacencyMatrix(molecule, useBO=True)[pair] for molecule, pair in zip(molecules, edges, strict=True)]
    )
    bond_types = np.select([orders == order for order in BOND_ORDERS], list(range(4)), len(BOND_ORDERS))
    atoms = np.array([row for molecule in molecules for row in _atom_features(molecule)], np.uint8)
    return replace(graphs, node_feat=atoms, edge_feat=bond_types.astype(np.uint8)[:, None])


@dataclass(frozen=True)
class Block:
    """The graphs of a run of rows, each one's row, and the reason for each row that has none. Rows count from 0."""

    graphs: Graphs
    rows: Array
    unread: dict[int, str]


def smiles_blocks(smiles: Iterable[str], features: bool) -> Iterator[Block]:
    numbered = enumerate(smiles)
    while parsed := {row: parse_smiles(text) for row, text in islice(numbered, ROWS_PER_BLOCK)}:
        unread = {row: reason for row, reason in parsed.items() if isinstance(reason, str)}
        rows = [row for row in parsed if row not in unread]
        yield Block(molecule_graphs([parsed[row] for row in rows], features), np.array(rows, np.int64), unread)
