"""ZINC's atom and bond types, and molecules in those terms."""

import numpy as np
from rdkit import Chem

from gnn_lspe.data.graphs import Graphs

# The element, the hydrogens written in brackets in the Kekulé SMILES, and the sign of the charge.
ATOM_TYPES = (
    "C", "O", "N", "F", "C H1", "S", "Cl", "O -", "N H1 +", "Br", "N H3 +", "N H2 +", "N +", "N -", "S -", "I", "P",
    "O H1 +", "N H1 -", "O +", "S +", "P H1", "P H2", "C H2 -", "P +", "S H1 +", "C H1 -", "P H1 +",
)  # fmt: skip


def _atom_type(atom: Chem.Atom) -> str:
    hydrogens, charge = atom.GetNumExplicitHs(), atom.GetFormalCharge()
    return " ".join(
        [atom.GetSymbol()] + [f"H{hydrogens}"] * (hydrogens > 0) + ["+"] * (charge > 0) + ["-"] * (charge < 0)
    )


def zinc_graph(molecule: Chem.Mol, label: float) -> Graphs | None:
    """One graph whose bond types are Kekulé bond orders, or None if ZINC lacks one of its atom types."""
    kekule = Chem.Mol(molecule)
    Chem.Kekulize(kekule, clearAromaticFlags=True)
    kekule = Chem.MolFromSmiles(Chem.MolToSmiles(kekule, kekuleSmiles=True), sanitize=False)
    types = [_atom_type(kekule.GetAtomWithIdx(index)) for index in range(kekule.GetNumAtoms())]
    if not set(types) <= set(ATOM_TYPES):
        return None
    orders = Chem.GetAdjacencyMatrix(kekule, useBO=True)
    src, dst = np.nonzero(orders)
    return Graphs(
        np.array([len(types)]),
        np.array([len(src)]),
        src.astype(np.int32),
        dst.astype(np.int32),
        np.array([[ATOM_TYPES.index(name)] for name in types], np.uint8),
        orders[src, dst].astype(np.uint8)[:, None],
        np.array([[label]], np.float32),
    )
