import shutil

import networkx as nx
import numpy as np
import pytest
from scipy.io import savemat

from gnn_lspe import UserError, load_dataset
from gnn_lspe.data.encodings.canonical import structure_hashes
from gnn_lspe.data.graphs import Graphs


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
