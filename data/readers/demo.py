"""The demo set: drug-like molecules that ship with RDKit, with a ZINC-style target. It is not ZINC."""

import csv
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from gnn_lspe.data.graphs import Graphs, Split, random_split

if TYPE_CHECKING:
    from rdkit.Chem import Mol

MOLECULES = 5_000


def demo_file() -> Path:
    from rdkit import RDConfig

    return Path(RDConfig.RDDataDir) / "Pains" / "test_data" / "wehi_mols.csv"


def penalised_logp(molecule: "Mol") -> float:
    """logP less synthetic accessibility and a penalty for rings over six atoms, each on ZINC's scale."""
    from rdkit.Chem import rdMolDescriptors
    from rdkit.Contrib.SA_Score import sascorer

    logp, accessibility = rdMolDescriptors.CalcCrippenDescriptors(molecule)[0], sascorer.calculateScore(molecule)
    excess = max([6, *map(len, molecule.GetRingInfo().AtomRings())]) - 6
    return float(
        (logp - 2.4577769) / 1.4334209 - (accessibility - 3.0535196) / 0.8346078 - (excess - 0.0482930) / 0.2877583
    )


def read_demo() -> tuple[Graphs, Split]:
    """The file's first molecules, split 80/10/10 at random."""
    from rdkit import Chem

    from gnn_lspe.data.zinc_vocabulary import zinc_graph

    with demo_file().open(encoding="utf-8", newline="") as file:
        molecules = (Chem.MolFromSmiles(row[0]) for row in csv.reader(file))
        candidates = (zinc_graph(molecule, penalised_logp(molecule)) for molecule in molecules if molecule)
        graphs = Graphs.concatenate(list(islice((x for x in candidates if isinstance(x, Graphs)), MOLECULES)))
    return graphs, random_split(len(graphs), 0.8, 0.9)
