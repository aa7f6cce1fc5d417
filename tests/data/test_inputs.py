"""Reading users' files and objects into graphs."""

import gzip
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import openpyxl
import pytest
import torch
from hypothesis import given, strategies
from rdkit import Chem

from gnn_lspe import UserError
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.inputs import blocks
from gnn_lspe.data.inputs.blocks import Converter, read_blocks
from gnn_lspe.data.inputs.graph_objects import from_object, parse_graph6
from gnn_lspe.data.inputs.opening import open_source, source_of
from gnn_lspe.data.molecules import molecule_graphs
from tests.helpers import STEREO_AND_RINGS, networks, write_smiles, write_table, write_tu


def structures(path, column=None):
    return [row.structure for row in open_source(path, column).rows()]


def converted(source, vocabulary="ogb", for_net=False):
    ((_, block),) = read_blocks(source, Converter(vocabulary, for_net))
    return block


def assert_same(one, other):
    np.testing.assert_equal(one.arrays(), other.arrays())


SMILES = ["CCO", "c1ccccc1", "C1CCC", "CC(=O)[O-].[Na+]", "N[C@@H](C)C(=O)O"]
TABLE = "id,smiles,y\n" + "".join(f"mol {i},{smiles},{i}.5\n" for i, smiles in enumerate(SMILES))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", TABLE),
        ("a.tsv", TABLE.replace(",", "\t")),
        ("a.csv", TABLE.replace(",", ";").replace(".5", ",5")),
        ("a.CSV", "\ufeff" + TABLE.replace("smiles", " SMILES ").replace("\n", "\r\n\r\n")),
        ("a.csv", "My SMILES from May,,\n,,\n" + TABLE + ",,\n"),
        ("a.csv", "Table of smiles\n" + TABLE.replace("smiles", "mol")),
        ("a.csv", TABLE.partition("\n")[2]),
        ("a.csv", "Smiles\n" + "\n".join(SMILES)),
        ("a.csv", "structure\n" + "\n".join(SMILES)),
        ("a.csv.gz", TABLE),
        ("a.csv", "sep=;\n" + TABLE.replace(",", ";")),
        ("a.csv", "SMILES\n\n" + TABLE),
        ("a.csv", TABLE.replace("\n", "\r")),
        ("a.csv", "ok,mol\n" + "".join(f"N,{smiles}\n" for smiles in SMILES)),
        ("a.csv", "solvent,canonical_smiles\n" + "".join(f"CO,{smiles}\n" for smiles in SMILES)),
        ("a.txt", "mol\ty\n" + "".join(f"{smiles}\t1\n" for smiles in SMILES)),
        ("a.smi", "\n".join(SMILES)),
        ("a.smi", "".join(f"{smiles} 1,2-name {i}\n" for i, smiles in enumerate(SMILES))),
        ("a.smi", "SMILES Name\n" + "".join(f"{smiles}\tx{i}\n" for i, smiles in enumerate(SMILES))),
    ],
)
def test_smiles_are_found_however_the_file_was_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert structures(tmp_path / name) == SMILES


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        (b"solute,solvent\nCCO,O\nCC,CO\n", None, "could hold the SMILES: solute, solvent"),
        (b"solute,solvent\nCCO,O\nCC,CO\n", "solvant", "Did you mean 'solvent'"),
        (b"smiles,SMILES\nC,C\n", None, "2 columns named"),
        (b"a,b\n1,2\n", None, "Found no SMILES"),
        (TABLE.encode("utf-16"), None, "UTF-8"),
        (b"", None, "Found no SMILES"),
        (TABLE.replace("mol 3", '"mol 3').encode(), None, "from row 5"),
    ],
)
def test_an_ambiguous_or_broken_file_names_the_cause(tmp_path, content, column, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        structures(tmp_path / "a.csv", column)


@pytest.mark.parametrize(("name", "rows"), [("BBBP", 2050), ("bace", 1513), ("HIV", 41127), ("tox21", 7831)])
def test_real_tables(shared, name, rows):
    assert len(structures(shared / f"data/tables/{name}.csv.gz")) == rows


def test_features_are_ogbs(tmp_path):
    from ogb.utils import smiles2graph

    unusual = ["*C", "[CH3]", "[Fe+6]", "FS(F)(F)(F)(F)F", "[2H]O", "N->[Pt]", *STEREO_AND_RINGS]
    for smiles in map(Chem.CanonSmiles, unusual + write_smiles(tmp_path / "a.smi").read_text().split()):
        ours, theirs = molecule_graphs([Chem.MolFromSmiles(smiles)], features=True), smiles2graph(smiles)
        assert np.array_equal(ours.node_feat, theirs["node_feat"]), smiles
        assert np.array_equal(ours.edge_feat, theirs["edge_feat"]), smiles
        assert np.array_equal([ours.src, ours.dst], theirs["edge_index"]), smiles


@given(strategies.sampled_from(STEREO_AND_RINGS), strategies.integers(1, 999), strategies.sampled_from(["ogb", "zinc"]))
def test_a_molecule_has_one_graph_however_it_is_written(smiles, seed, vocabulary):
    (shuffled,) = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, seed)
    molecule = Chem.MolFromSmiles(shuffled)
    forms = [shuffled, Chem.MolToSmiles(molecule, kekuleSmiles=True, canonical=False), Chem.AddHs(molecule)]
    forms.append(Chem.MolToSmiles(Chem.AddHs(molecule), canonical=False))
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(atom.GetIdx() + 1)
    expected = converted(source_of(smiles), vocabulary, True).graphs
    assert len(expected) == 1
    for form in (*forms, molecule, Chem.MolToSmiles(molecule, canonical=False)):
        assert_same(converted(source_of(form), vocabulary, True).graphs, expected)


def test_stereoisomers_differ():
    for pair in (["N[C@@H](C)C(=O)O", "N[C@H](C)C(=O)O"], ["C/C=C/C", r"C/C=C\C"]):
        first, second = (converted(source_of(smiles), for_net=True).graphs for smiles in pair)
        assert first.node_feat.sum() + first.edge_feat.sum() != second.node_feat.sum() + second.edge_feat.sum()


def test_zinc_smiles_give_the_published_atom_types(shared):
    from gnn_lspe import load_dataset

    rows = [row for row in open_source(shared / "data/tables/zinc12k.csv.gz").rows() if row.cells[0] == "test"]
    ours = converted(source_of([row.structure for row in rows]), "zinc").graphs
    theirs = load_dataset("ZINC", shared / "data/benchmarks").test
    for starts, name in (("node_offsets", "node_feat"), ("edge_offsets", "edge_feat")):
        sums = [np.add.reduceat(getattr(x, name).astype(int) ** 2, getattr(x, starts)[:-1]) for x in (ours, theirs)]
        assert np.array_equal(*sums)


def test_a_shifted_row_is_not_taken_for_another_molecule(tmp_path):
    (tmp_path / "a.csv").write_text("name,smiles\nN,N,N-trimethylamine,CN(C)C\nwater,O,,\n")
    assert converted(open_source(tmp_path / "a.csv")).unread == {0: "the row has more cells than the header"}


def test_sdf_keeps_the_fields_of_a_record_that_cannot_be_read(tmp_path):
    smiles = [*STEREO_AND_RINGS, "CC=CC", "FF"]
    records = [f"m{i}" + Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(x))) for i, x in enumerate(smiles)]
    records[-1] = records[-1].replace("  1  2  1", "  1  2  3") + "> <note>\ntwo\nlines\n\n"
    text = "".join(f"{record}>  <y>  ({i})\n{i}.5\n\n$$$$\n" for i, record in enumerate(records))
    (tmp_path / "a.SDF.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode()))
    source, last = open_source(tmp_path / "a.SDF.gz"), len(smiles) - 1
    assert source.columns == ["title", "y", "note"]
    assert list(source.rows())[-1][:2] == (last + 1, [f"m{last}", f"{last}.5", "two\nlines"])
    assert (block := converted(source, for_net=True)).unread == {last: "RDKit cannot read the record"}
    assert_same(block.graphs, converted(source_of(smiles[:-1]), for_net=True).graphs)


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes on the smiles"])
    sheet = book.create_sheet("Data")
    for row in (["Results"], [], [None, "SMILES", "y"], [None, "CCO", 1.5], [], [None, "C", "=1+1", "why"]):
        sheet.append(row)
    book.save(path)
    assert [row[:3] for row in open_source(path).rows()] == [
        (4, ["", "CCO", "1.5", ""], "CCO"),
        (6, ["", "C", "", "why"], "C"),
    ]
    book.copy_worksheet(sheet).append([None, "N"])
    book.save(path)
    with pytest.raises(UserError, match="Data, Data Copy. Name one with --sheet"):
        open_source(path)
    assert len(list(open_source(path, sheet="data copy").rows())) == 3
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(UserError, match="not a whole .xlsx"):
        open_source(path)


@given(networks())
def test_every_form_of_a_graph_is_the_same_graph(tmp_path_factory, network):
    from torch_geometric.utils import from_networkx

    dgl, folder = import_dgl(), tmp_path_factory.mktemp("forms")
    nx.write_graph6(network, folder / "a.g6")
    (folder / "a.csv").write_bytes(b"y,graph6\n1," + nx.to_graph6_bytes(network, header=False))
    dgl.save_graphs(str(folder / "a.bin"), [dgl.from_networkx(network)])
    objects = [network, nx.relabel_nodes(network, str), dgl.from_networkx(network), from_networkx(network)]
    for source in (*map(source_of, objects), *(open_source(folder / name) for name in ("a.g6", "a.csv", "a.bin"))):
        graphs = converted(source, "none").graphs
        assert graphs.num_nodes.tolist() == [len(network)]
        assert sorted(zip(graphs.src, graphs.dst, strict=True)) == sorted(network.to_directed().edges)


def test_tu_features_and_labels_follow_their_rows(tmp_path):
    tables = {
        "A": [(2, 1), (1, 2), (4, 5), (3, 4)], "graph_indicator": [1, 1, 2, 2, 2], "graph_labels": [-1, 1],
        "graph_attributes": [(0.5, 2), (1.5, 3)], "node_labels": [0, 1, 2, 3, 4], "edge_attributes": [1, 1, 2.5, 3],
    }  # fmt: skip
    with zipfile.ZipFile(tmp_path / "T.zip", "w") as archive:
        for name, rows in tables.items():
            write_table(tmp_path / f"T/T_{name}.txt", rows)
            archive.write(tmp_path / f"T/T_{name}.txt", f"T/T_{name}.txt")
    for source in map(open_source, (tmp_path / "T", tmp_path / "T.zip")):
        assert source.columns == ["graph", "label", "attribute_1", "attribute_2"]
        assert list(map(float, list(source.rows())[1].cells)) == [2, 1, 1.5, 3]
        graphs = converted(source, "given").graphs.select([1])
        assert graphs.node_feat[:, 0].tolist() == [2, 3, 4]
        edges = sorted(zip(graphs.src, graphs.dst, graphs.edge_feat[:, 0], strict=True))
        assert edges == [(0, 1, 3), (1, 0, 3), (1, 2, 2.5), (2, 1, 2.5)]
    write_tu(tmp_path / "U")
    write_table(tmp_path / "U/U_node_labels.txt", [0])
    with pytest.raises(UserError, match="U_node_labels.txt .* has 1 rows, but there are 240 nodes"):
        open_source(tmp_path / "U")


def test_a_dgl_file_that_is_cut_short_never_reaches_dgl(tmp_path):
    dgl, path = import_dgl(), tmp_path / "a.bin"
    dgl.save_graphs(str(path), [dgl.rand_graph(5, 8)] * 3, {"y": torch.ones(3, 2)})
    assert open_source(path).columns == ["graph", "y_1", "y_2"]
    whole = path.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(UserError, match="not a whole file"):
            open_source(path)


def test_what_is_no_graph_gets_a_reason(tmp_path):
    from torch_geometric.data import Data

    stray = Data(edge_index=torch.tensor([[0], [5]]), num_nodes=2)
    things = [nx.Graph(), stray, None, Data(num_nodes=10**9), import_dgl().heterograph({("a", "to", "b"): ([0], [0])})]
    reasons = converted(source_of(things)).unread.values()
    for reason, word in zip(reasons, ("no nodes", "lacks", "not a molecule", "over", "types"), strict=True):
        assert word in reason
    (tmp_path / "a.g6").write_text("Bw\nB\nB!\n~~~~~~~~\n~\n" + "~" * 3_000_000)
    assert list(converted(open_source(tmp_path / "a.g6")).unread) == [1, 2, 3, 4, 5]


def test_workers_keep_the_order_and_read_only_a_little_ahead(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "ROWS_PER_BLOCK", 5)
    source, taken = open_source(write_smiles(tmp_path / "a.smi")), []
    counted = replace(source, rows=lambda: (taken.append(row) or row for row in source.rows()))
    pairs = zip(*(read_blocks(x, Converter("ogb", True), n) for x, n in ((source, 0), (counted, 2))), strict=True)
    for (rows, expected), (same_rows, block) in pairs:
        assert rows == same_rows and len(taken) <= rows[-1].number + 5 * 5
        assert_same(block.graphs, expected.graphs)
    assert len(taken) == 150


@given(strategies.sampled_from([1, 2, 5, 12, 62, 63, 70]), strategies.floats(0, 1))
def test_graph6_is_read_as_networkx_reads_it(size, density):
    text = nx.to_graph6_bytes(nx.gnp_random_graph(size, density, seed=0), header=False).strip()
    ours, theirs = parse_graph6(text.decode()), from_object(nx.from_graph6_bytes(text))
    np.testing.assert_equal(ours.arrays(), theirs.arrays())
    assert parse_graph6(text.decode() + "?") == parse_graph6(text.decode()[:-1]) == "it is not valid graph6"
