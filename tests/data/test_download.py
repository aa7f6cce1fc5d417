import os
import shutil

import networkx as nx
import pytest
import torch

from gnn_lspe import UserError, load_dataset
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.readers import zinc
from tests.helpers import from_networkx


@pytest.fixture
def small_zinc(served, tmp_path):
    (tmp_path / "bins").mkdir()
    graphs = [graph for graph, _ in from_networkx(nx.path_graph(3), nx.cycle_graph(6))]
    for split in zinc.COUNTS:
        import_dgl().save_graphs(
            str(tmp_path / f"bins/ZincDGL_{split}.bin"), graphs, {"g_label": torch.tensor([1.0, 2.0])}
        )
    shutil.make_archive(served / "ZINC12k", "zip", tmp_path / "bins")


def test_zinc_is_downloaded_once(served, small_zinc, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(zinc, "COUNTS", dict.fromkeys(zinc.COUNTS, (2, 9, 16)))
    first = load_dataset("ZINC", tmp_path / "data")
    assert first.test.labels.tolist() == [[1], [2]] and "100%" in capsys.readouterr().err
    (served / "ZINC12k.zip").unlink()
    assert load_dataset("ZINC", tmp_path / "data").digest() == first.digest()


def test_zinc_with_the_wrong_counts_is_refused(small_zinc, tmp_path):
    with pytest.raises(UserError, match=r"\(2, 9, 16\) graphs, nodes and edges, but ZINC-12k has \(10000, 231664"):
        load_dataset("ZINC", tmp_path / "data")


def test_a_read_only_data_folder_is_left_alone(served, toy_data, tmp_path, monkeypatch):
    shutil.copytree(toy_data / "ogbg_moltox21", tmp_path / "zip/tox21")
    shutil.make_archive(served / "tox21", "zip", tmp_path / "zip")
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path / "data")  # Modes do not stop root.
    assert load_dataset("OGBG-MOLTOX21", tmp_path / "data").digest() == load_dataset("OGBG-MOLTOX21", toy_data).digest()
    assert not list((tmp_path / "data").iterdir()) and (tmp_path / "cache/downloads/tox21.zip").exists()


@pytest.mark.parametrize(("page", "cause"), [(None, "HTTP 404"), ("<html>Sign in</html>", "did not send a whole zip")])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(served, tmp_path, page, cause):
    if page:
        (served / "ZINC12k.zip").write_text(page)
    with pytest.raises(UserError, match=f"{cause}.*{zinc.URL} by hand and save it as {tmp_path}/data/ZINC12k.zip"):
        load_dataset("ZINC", tmp_path / "data")
    assert not list((tmp_path / "data").glob("ZINC*"))


def test_with_no_network_the_message_names_the_file_and_its_place(tmp_path):
    with pytest.raises(UserError, match=f"ConnectionError.*save it as {tmp_path}/ZINC12k.zip"):
        load_dataset("ZINC", tmp_path)
