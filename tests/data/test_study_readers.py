import gzip
import shutil

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem
from scipy.io import savemat

from gnn_lspe import UserError, load_dataset
from gnn_lspe.data.encodings.canonical import structure_hashes
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.molecules import molecule_graphs
from gnn_lspe.data.readers.smiles import read_smiles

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
        ("a.smi", "\n".join(SMILES)),
        ("a.smi", "".join(f"{smiles} 1,2-name {i}\n" for i, smiles in enumerate(SMILES))),
        ("a.smi", "SMILES Name\n" + "".join(f"{smiles}\tx{i}\n" for i, smiles in enumerate(SMILES))),
    ],
)
def test_smiles_are_found_however_the_file_was_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert list(read_smiles(tmp_path / name)) == SMILES


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        (b"solute,solvent\nCCO,O\nCC,CO\n", None, "could hold the SMILES: solute, solvent"),
        (b"solute,solvent\nCCO,O\nCC,CO\n", "solvant", "Did you mean 'solvent'"),
        (b"smiles,SMILES\nC,C\n", None, "2 columns named"),
        (b"a,b\n1,2\n", None, "Found no SMILES"),
        (TABLE.encode("utf-16"), None, "UTF-8"),
        (b"", None, "Found no SMILES"),
        (TABLE.replace("mol 3", '"mol 3').encode(), None, "at data row 3"),
    ],
)
def test_an_ambiguous_or_broken_file_names_the_cause(tmp_path, content, column, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_smiles(tmp_path / "a.csv", column))


@pytest.mark.parametrize(("name", "rows"), [("BBBP", 2050), ("bace", 1513), ("HIV", 41127), ("tox21", 7831)])
def test_real_tables(shared, name, rows):
    assert len(list(read_smiles(shared / f"data/tables/{name}.csv.gz"))) == rows


def test_features_are_ogbs():
    from ogb.utils import smiles2graph

    for smiles in ("N[C@@H](C)C(=O)O", "c1ccncc1C#N", "F[Pt@SP1](Cl)(Br)I", "*C"):
        ours, theirs = molecule_graphs([Chem.MolFromSmiles(smiles)], features=True), smiles2graph(smiles)
        assert np.array_equal(ours.node_feat, theirs["node_feat"][:, :2])
        expected = sorted(zip(*theirs["edge_index"], theirs["edge_feat"][:, 0], strict=True))
        assert list(zip(ours.src, ours.dst, ours.edge_feat[:, 0], strict=True)) == expected


def test_generated_csl_is_the_published_set(shared):
    ours = load_dataset("CSL")
    with np.load(shared / "data/arrays/csl.npz") as arrays:
        theirs = Graphs.of_edges(*(arrays[key] for key in ("num_nodes", "num_edges", "src", "dst")))
        assert np.array_equal(ours.graphs.labels[:, 0], arrays["y"])
    assert np.array_equal(structure_hashes(ours.graphs), structure_hashes(theirs))
    assert np.bincount(ours.test.labels[:, 0].astype(int)).tolist() == [3] * 10


def test_trix_tests_on_larger_graphs_and_has_the_papers_class_balance():
    tests = []
    for fold in range(5):
        data = load_dataset("TRIX", fold=fold)
        assert [len(part) for part in data.split.values()] == [600, 200, 1000]
        assert np.array_equal(data.split["train"], load_dataset("TRI", fold=fold).split["train"])
        tests.append(load_dataset("TRI", fold=fold).split["test"])
    assert sorted(np.concatenate(tests)) == list(range(1000)) and set(data.test.num_nodes) == {100}
    assert 1 - data.test.node_labels.mean() == pytest.approx(0.95, abs=0.005)
    graph, labels = data.train[7]
    assert labels[:, 0].tolist() == [n > 0 for n in nx.triangles(nx.Graph(graph.to_networkx())).values()]


@pytest.mark.parametrize(("name", "nodes"), [("EXP", 48.70), ("CEXP", 55.78)])
def test_exp_has_the_papers_sizes(shared, name, nodes):
    graphs = load_dataset(name, shared / "data/benchmarks").graphs
    assert graphs.num_nodes.mean() == pytest.approx(nodes, abs=0.01) and graphs.labels.sum() == 600


EXP = "10\n" + "".join(f"2 {index % 2}\n0 1 1\n1 1 0\n" for index in range(10))


def test_exp_is_downloaded_and_its_faults_are_located(served, tmp_path):
    (served / "EXP.txt").write_text(EXP.replace("\n", " \r\n\n"))
    assert load_dataset("EXP", tmp_path).graphs.node_feat[:, 0].tolist() == [0, 1] * 10
    for text, message in ((EXP[:-3], "line 31"), (EXP + "1 0", "line 32"), (EXP.replace("0 1 1", "0 1 7"), "Graph 0")):
        (tmp_path / "EXP.txt").write_text(text)
        with pytest.raises(UserError, match=message):
            load_dataset("EXP", tmp_path)
    (served / "CEXP.txt").write_text("<html>Please log in</html>")
    with pytest.raises(UserError, match="web page"):
        load_dataset("CEXP", tmp_path)
    assert not (tmp_path / "CEXP.txt").exists()


def test_counting_reads_the_published_layout(tmp_path):
    networks, cells = [nx.gnp_random_graph(5 + i % 3, 0.6, seed=i) for i in range(20)], np.empty((2, 1, 20), object)
    for index, network in enumerate(networks):
        cells[0, 0, index] = nx.to_numpy_array(network)
        cells[1, 0, index] = np.outer(list(nx.triangles(network).values()), [1, 0, 0, 0])
    savemat(tmp_path / "count_cycle.mat", {"A": cells[0], "F": cells[1]})
    data = load_dataset("COUNT-CYCLE3", tmp_path)
    triangles = np.concatenate([list(nx.triangles(networks[index]).values()) for index in data.split["train"]])
    np.testing.assert_allclose(
        data.train.node_labels[:, 0], (triangles - triangles.mean()) / triangles.std(ddof=1), atol=1e-6
    )
    (tmp_path / "count_cycle.mat").write_bytes((tmp_path / "count_cycle.mat").read_bytes()[:900])
    with pytest.raises(UserError, match="not a whole counting set"):
        load_dataset("COUNT-CYCLE3", tmp_path)


def test_counting_has_the_published_split(shared, tmp_path):
    source = shutil.copy(shared / "data/arrays/counting.npz", tmp_path)
    with np.load(source) as arrays:
        for ours, key in zip(
            load_dataset("COUNT-PATH4", tmp_path).split.values(), ("train", "val", "test"), strict=True
        ):
            assert np.array_equal(ours, arrays[f"{key}_idx"])
