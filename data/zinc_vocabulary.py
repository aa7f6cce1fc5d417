"""ZINC's atom and bond types, and molecules in those terms."""

import numpy as np
from rdkit import Chem

from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.inputs.rows import Reason
from gnn_lspe.data.molecules import parse_smiles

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


def zinc_graph(molecule: Chem.Mol, label: float | None = None) -> Graphs | Reason:
    """One graph whose bond types are Kekulé bond orders."""
    kekule = Chem.Mol(molecule)
    Chem.Kekulize(kekule, clearAromaticFlags=True)
    kekule = Chem.MolFromSmiles(Chem.MolToSmiles(kekule, kekuleSmiles=True), sanitize=False)
    types = [_atom_type(kekule.GetAtomWithIdx(index)) for index in range(kekule.GetNumAtoms())]
    if lacking := sorted(set(types) - set(ATOM_TYPES)):
        return Reason(f"ZINC has no atom type {', '.join(map(repr, lacking))}")
    orders = Chem.GetAdjacencyMatrix(kekule, useBO=True)
    src, dst = np.nonzero(orders)
    if len(src) != 2 * kekule.GetNumBonds() or orders.max() > 3:
        return Reason("ZINC has only single, double and triple bonds")
    return Graphs(
        np.array([len(types)]),
        np.array([len(src)]),
        src.astype(np.int32),
        dst.astype(np.int32),
        np.array([[ATOM_TYPES.index(name)] for name in types], np.uint8),
        orders[src, dst].astype(np.uint8)[:, None],
        np.array([[] if label is None else [label]], np.float32),
    )


def canonical_zinc_graph(molecule: Chem.Mol) -> Graphs | Reason:
    """With one Kekulé form for a molecule, however it was written."""
    canonical = parse_smiles(Chem.MolToSmiles(molecule))
    return canonical if isinstance(canonical, Reason) else zinc_graph(canonical)
