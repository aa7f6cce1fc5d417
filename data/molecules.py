"""Molecules as graphs, with their atoms in RDKit's order."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdqueries

from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.inputs.rows import Reason

MAX_SMILES_LENGTH, MAX_ATOMS = 10_000, 2_000
ATOM_MAP = re.compile(r":\d+\]")  # It says nothing of the structure, but RDKit lets it make stereocentres.
# OGB's categories, as RDKit's values. Any other value takes the last.
HYBRIDISATIONS = [Chem.HybridizationType.names[name] for name in ("SP", "SP2", "SP3", "SP3D", "SP3D2")]
BOND_TYPES = [Chem.BondType.names[name] for name in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")]
OTHER_CHIRALITY = int(Chem.ChiralType.CHI_OTHER)
# OGB's index for each of RDKit's values. A drawing marks as "any" what a SMILES leaves unmarked.
BOND_STEREO = np.array([0, 0, 1, 2, 3, 4, 0, 0])


def _checked(molecule: Any, notation: str) -> Any:
    if molecule is None:
        return Reason(f"RDKit cannot read the {notation}")
    if molecule.GetNumAtoms() > MAX_ATOMS:
        return Reason(f"the molecule has over {MAX_ATOMS:,} atoms")
    return molecule if molecule.GetNumAtoms() else Reason(f"the {notation} is empty")


def parse_smiles(smiles: str) -> Any:
    """The molecule, or else the `Reason` that there is none."""
    if len(smiles) > MAX_SMILES_LENGTH:
        return Reason(f"the SMILES is over {MAX_SMILES_LENGTH:,} characters")
    if len(smiles.partition("|")[0].split()) > 1:  # RDKit would take what follows as a name.
        return Reason("the SMILES has a space in it")
    plain = smiles.isascii() and "\0" not in smiles
    with rdBase.BlockLogs():
        return _checked(Chem.MolFromSmiles(ATOM_MAP.sub("]", smiles)) if plain else None, "SMILES")


def _unmapped(molecule: Any) -> Any:
    if molecule is not None and molecule.GetAtomsMatchingQuery(rdqueries.HasPropQueryAtom("molAtomMapNumber")):
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
        Chem.SanitizeMol(molecule)  # Forgets what was perceived with the maps.
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return molecule


def parse_molblock(text: str) -> Any:
    with rdBase.BlockLogs():
        return _checked(_unmapped(Chem.MolFromMolBlock(text.encode("ascii", "replace"))), "record")


def checked_copy(molecule: Any, without_hydrogens: bool) -> Any:
    copy = Chem.Mol(molecule)
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(copy, catchErrors=True):
            return Reason("RDKit cannot sanitise the molecule")
        return _checked(_unmapped(Chem.RemoveHs(copy) if without_hydrogens else copy), "molecule")


def _column(getter: Callable[[Any], Any], items: list[Any]) -> Array:
    return np.fromiter(map(getter, items), np.int64, len(items))


def _index_in(values: Array, known: list[Any]) -> Array:
    return np.select([values == int(value) for value in known], list(range(len(known))), len(known))


def _chiralities(molecules: list[Any], atoms: list[Any], starts: Array) -> Array:
    """A tag is a sense of rotation in the order that the bonds were written, so take the canonical SMILES's."""
    tags = _column(Chem.Atom.GetChiralTag, atoms)
    for index in np.flatnonzero(np.add.reduceat(tags, starts[:-1])):
        molecule = molecules[index]
        written = Chem.MolFromSmiles(Chem.MolToSmiles(molecule), sanitize=False)
        rows = starts[index] + np.array(molecule.GetProp("_smilesAtomOutputOrder").strip("[,]").split(","), int)
        for place in np.flatnonzero(tags[rows]).tolist():
            tags[rows[place]] = int(written.GetAtomWithIdx(place).GetChiralTag())
    return np.minimum(tags, OTHER_CHIRALITY)


def _with_features(graphs: Graphs, molecules: list[Any], bonds: list[Any]) -> Graphs:
    atoms = [atom for molecule in molecules for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))]
    hydrogens, charges = _column(Chem.Atom.GetTotalNumHs, atoms), _column(Chem.Atom.GetFormalCharge, atoms)
    on_atoms = (
        (_column(Chem.Atom.GetAtomicNum, atoms) - 1) % 119,
        _chiralities(molecules, atoms, graphs.node_offsets),
        np.minimum(graphs.in_degrees() + hydrogens, 11),
        np.where(abs(charges) > 5, 11, charges + 5),
        np.minimum(hydrogens, 9),
        np.minimum(_column(Chem.Atom.GetNumRadicalElectrons, atoms), 5),
        _index_in(_column(Chem.Atom.GetHybridization, atoms), HYBRIDISATIONS),
        _column(Chem.Atom.GetIsAromatic, atoms),
        _column(Chem.Atom.IsInRing, atoms),
    )
    on_bonds = (
        _index_in(_column(Chem.Bond.GetBondType, bonds), BOND_TYPES),
        BOND_STEREO.take(_column(Chem.Bond.GetStereo, bonds), mode="clip"),
        _column(Chem.Bond.GetIsConjugated, bonds),
    )
    node_feat, edge_feat = (np.stack(columns, axis=1).astype(np.uint8) for columns in (on_atoms, on_bonds))
    return replace(graphs, node_feat=node_feat, edge_feat=edge_feat.repeat(2, axis=0))


def molecule_graphs(molecules: list[Any], features: bool) -> Graphs:
    """Each bond is followed by its reverse. With `features`, atoms and bonds have OGB's."""
    counts = _column(Chem.Mol.GetNumBonds, molecules)
    bonds = [bond for molecule in molecules for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))]
    ends = np.stack([_column(Chem.Bond.GetBeginAtomIdx, bonds), _column(Chem.Bond.GetEndAtomIdx, bonds)], axis=1)
    graphs = Graphs.of_edges(_column(Chem.Mol.GetNumAtoms, molecules), 2 * counts, ends.ravel(), ends[:, ::-1].ravel())
    return _with_features(graphs, molecules, bonds) if features and molecules else graphs
