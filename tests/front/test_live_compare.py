"""`compare --original` and `export`, against a mock of the original and, where one is given, the real thing.

GNN_LSPE_ORIGINAL names a checkout of vijaydwivedi75/gnn-lspe. GPSE_ORIGINAL and GPSE_PYTHON name one of
G-Taxonomy-Workgroup/GPSE and its interpreter.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from gnn_lspe import load_config, load_net
from gnn_lspe.audit.findings import findings
from tests.conftest import ROOT
from tests.helpers import run

DATA = """
import dgl, torch
class MoleculeDataset:
    def collate(self, samples):
        graph = dgl.batch([graph for graph, _ in samples])
        sizes = graph.batch_num_nodes().repeat_interleave(graph.batch_num_nodes())
        return graph, torch.tensor([[label] for _, label in samples]), (1 / sizes).float().sqrt()[:, None]
"""
NET = """
import dgl, torch
from torch import nn

class Layer(nn.Module):
    def __init__(self, width, eps):
        super().__init__()
        self.A, self.B, self.C, self.D, self.E = (nn.Linear(width, width) for _ in range(5))
        self.bn_node_h, self.bn_node_e, self.eps = nn.BatchNorm1d(width), nn.BatchNorm1d(width), eps

    def forward(self, g, h, p, e, size_norm):
        j, i = g.edges()
        logits = self.C(e) + self.D(h)[j] + self.E(h)[i]
        sums = [torch.zeros_like(h).index_add(0, i, logits.sigmoid() * x) for x in (self.B(h)[j], 1)]
        update = self.A(h) + sums[0] / (sums[1] + self.eps)
        return h + self.bn_node_h(update).relu(), p, e + self.bn_node_e(logits).relu()

class gnn_model(nn.Module):
    def __init__(self, name, settings):
        super().__init__()
        width = settings["hidden_dim"]
        self.embedding_h, self.embedding_e = nn.Embedding(28, width), nn.Embedding(4, width)
        self.layers = nn.ModuleList(Layer(width, eps) for eps in (1e-6, 1e-6, 1e-6))
        self.MLP_layer, self.loss = nn.Module(), nn.L1Loss()
        self.MLP_layer.FC_layers = nn.ModuleList(nn.Linear(*pair) for pair in ((16, 8), (8, 4), (4, 1)))

    def forward(self, g, h, p, e, size_norm):
        h, e = self.embedding_h(h), self.embedding_e(e)
        for layer in self.layers:
            h, p, e = layer(g, h, p, e, size_norm)
        first, second, last = self.MLP_layer.FC_layers
        pooled = torch.stack([part.mean(0) for part in h.split(g.batch_num_nodes().tolist())])
        return last(second(first(pooled).relu()).relu()), g
"""
TRAIN = """
def train_epoch_sparse(net, optimizer, device, loader, epoch):
    for graph, labels, size_norm in loader:
        net.loss(net(graph, graph.ndata["feat"], None, graph.edata["feat"], size_norm)[0], labels).backward()
"""
CONFIG = {
    "gpu": {"use": False, "id": 0},
    "model": "GatedGCN",
    "dataset": "ZINC",
    "params": {"seed": 1, "batch_size": 8, "init_lr": 1e-3, "weight_decay": 0},
    "net_params": {"L": 3, "hidden_dim": 16, "pe_init": "no_pe", "dropout": 0.5},
}


@pytest.fixture
def mock(tmp_path):
    files = {
        "main_ZINC_graph_regression.py": "",
        "configs/mock.json": json.dumps(CONFIG),
        "data/molecules.py": DATA,
        "nets/ZINC_graph_regression/load_net.py": NET,
        "train/train_ZINC_graph_regression.py": TRAIN,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def plant(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def compare(checkout, *flags):
    return run("compare", "--original", checkout, "--dataset", "DEMO", *flags)


def test_a_faithful_checkout_agrees_and_is_left_unchanged(mock, capsys, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # Our folders must not shadow its own.
    before = sorted(mock.rglob("*"))
    assert compare(mock) == 0 and sorted(mock.rglob("*")) == before
    out, err = capsys.readouterr()
    assert all(word in out for word in ("layers.2", "Loss 2", "Time, s", "Peak MB", "1 of 1 configs agree"))
    assert "an unknown commit" in err


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("(1e-6, 1e-6, 1e-6)", "(1e-6, 2e-6, 1e-6)", "layers.1/h"),
        ("self.B(h)[j]", "self.B(h)[j].detach()", "the gradient of embedding_h.weight"),
    ],
)
def test_a_planted_change_is_named(mock, capsys, old, new, named):
    plant(mock / "nets/ZINC_graph_regression/load_net.py", old, new)
    assert compare(mock, "--no-timing") == 1 and f"The first to differ is {named}," in capsys.readouterr().out


def test_what_is_wrong_with_a_checkout_is_said(mock, capsys):
    def error(checkout, *flags):
        assert compare(checkout, *flags) == 2
        return capsys.readouterr().err

    assert "is not a checkout of" in error(mock / "nets")
    assert "There is no program" in error(mock, "--python", mock / "python")
    assert "Did you mean 'mock'" in error(mock, "--config", "mok")
    assert "Lower --steps" in error(mock, "--steps", 10_000)
    assert "failed in 'load'" in error(mock, "--python", "false")
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm mock"):
        subprocess.run(["git", *command.split()], cwd=mock, check=True)
    plant(mock / "data/molecules.py", "import dgl", "import absent_module, dgl")
    message = error(mock)
    assert all(part in message for part in ("git checkout 6b38443", "data/molecules.py", "cannot import absent_module"))


def train(out, data, name, *flags):
    small = ("--L", 2, "--hidden_dim", 40, "--out_dim", 40, "--epochs", 2, "--batch_size", 8)
    assert run("train", "--config", name, "--data-dir", data, "--out_dir", out, *small, *flags) == 0
    return out


def test_an_export_holds_the_best_weights_and_gives_the_same_experiment(toy_data, tmp_path, capsys):
    folder = train(tmp_path / "run", toy_data, "PNA_MOLTOX21_LSPE")
    assert run("export", folder, "--out", tmp_path / "net.pkl") == 0
    net = load_net(folder)
    torch.testing.assert_close(
        torch.load(tmp_path / "net.pkl", weights_only=True), dict(net.state_dict()), rtol=0, atol=0
    )
    assert load_config(tmp_path / "net.json").net_params == net.params
    (tmp_path / "other.json").write_text("{}")
    for taken in ("net.pkl", "other.pt"):
        assert run("export", folder, "--out", tmp_path / taken) == 2 and "exists already" in capsys.readouterr().err
    assert (tmp_path / "other.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("name", "flags", "named"),
    [
        ("GatedGCN_MOLTOX21_LSPE", ["--follow", "paper"], "lspe_residual = True (it needs False)"),
        ("SAN_MOLTOX21_NoPE", ["--pe_init", "lap_pe"], "pe_init = lap_pe"),
    ],
)
def test_a_run_that_the_original_would_score_differently_is_not_exported(
    toy_data, tmp_path, capsys, name, flags, named
):
    assert run("export", train(tmp_path / "run", toy_data, name, *flags), "--out", tmp_path / "net.pkl") == 2
    assert named in capsys.readouterr().err and not list(tmp_path.glob("net.*"))


def given(variable):
    if variable not in os.environ:
        pytest.skip(f"needs {variable}")
    return Path(os.environ[variable])


@pytest.mark.parametrize(
    "name", ["GatedGCN_MOLTOX21_LSPE", "PNA_ZINC_LSPE", "SAN_MOLTOX21_LSPE", "GraphiT_MOLTOX21_NoPE"]
)
def test_the_real_original_scores_an_export_alike(shared, tmp_path, name):
    checkout, data = given("GNN_LSPE_ORIGINAL"), shared / "data/benchmarks"
    folder = train(tmp_path / "run", data, name, "--set", "params.train_fraction=1/64")
    assert run("export", folder, "--out", tmp_path / "net.pkl") == 0
    files = ("--config", tmp_path / "net.json", "--weights", tmp_path / "net.pkl")
    assert run("compare", "--original", checkout, "--data-dir", data, *files, "--no-timing") == 0


def test_the_real_original_parts_from_the_paper_and_from_a_planted_change(tmp_path, capsys):
    checkout = shutil.copytree(given("GNN_LSPE_ORIGINAL"), tmp_path / "checkout")
    flags = ("--config", "GatedGCN_ZINC_LSPE", "--batch_size", 8, "--no-timing")
    assert compare(checkout, *flags) == 0
    assert compare(checkout, *flags, "--follow", "paper") == 1 and "differ is layers.0/h" in capsys.readouterr().out
    plant(checkout / "layers/gatedgcn_lspe_layer.py", "torch.tanh(p)", "torch.tanh(p * 1.000001)")
    assert compare(checkout, *flags) == 1 and "differ is layers.0/p" in capsys.readouterr().out


def test_the_real_gpse_agrees():
    flags = ("--python", given("GPSE_PYTHON"), "--batch_size", 4, "--no-timing")
    assert compare(given("GPSE_ORIGINAL"), *flags) == 0


@pytest.mark.parametrize(("source", "variable"), [("lspe", "GNN_LSPE_ORIGINAL"), ("gpse", "GPSE_ORIGINAL")])
def test_the_audit_cites_lines_that_exist(source, variable):
    for place in (entry.split()[1] for f in findings().values() for entry in f.where if entry.startswith(source)):
        path, _, lines = place.partition(":")
        assert len((given(variable) / path).read_text().splitlines()) >= int(lines.rpartition("-")[2] or 1), place


def test_the_map_names_every_file_and_class_of_the_original():
    checkout, page = given("GNN_LSPE_ORIGINAL"), (ROOT / "docs/originals.md").read_text()
    for path in checkout.rglob("*.py"):
        assert all(name in page for name in (path.name, *re.findall(r"^class (\w+)", path.read_text(), re.M))), path
