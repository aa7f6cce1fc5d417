import json
import socket
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from rdkit import Chem
from sklearn.metrics import r2_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gnn_lspe import load_config, load_dataset
from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.canonical import structure_hashes
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.nets.study_params import GPSEParams
from gnn_lspe.train.config import Params
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.run_folder import RunFolder
from gpse.heads import Targets
from gpse.loss import pretraining_loss
from gpse.pretraining import R2, Pretraining
from gpse.skeletons import load_skeletons
from gpse.targets import targets, with_targets
from tests.conftest import ROOT
from tests.helpers import from_networkx, run, write_smiles

TINY = {"net_params.L": 2, "net_params.hidden_dim": 32, "params.batch_size": 16}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_smiles(tmp_path_factory.mktemp("corpus") / "mols.smi")


def flags(corpus, out, **more):
    settings = [f"{key}={value}" for key, value in (TINY | more).items()]
    return ["--config", "gpse_small", "--data", str(corpus), "--out_dir", str(out), "--set", *settings]


def test_skeletons_are_those_of_rdkits_canonical_smiles(tmp_path, capsys):
    def skeleton(smiles):
        adjacency, carbon = Chem.GetAdjacencyMatrix(Chem.MolFromSmiles(smiles)), Chem.RWMol()
        for _ in adjacency:
            carbon.AddAtom(Chem.Atom(6))
        for i, j in np.argwhere(np.triu(adjacency)).tolist():
            carbon.AddBond(i, j, Chem.BondType.SINGLE)
        return Chem.MolToSmiles(carbon)

    listed = write_smiles(tmp_path / "a.smi", 1000).read_text().split()
    again = [Chem.MolToSmiles(Chem.MolFromSmiles(smiles), rootedAtAtom=3) for smiles in listed[:200]]
    (tmp_path / "b.smi").write_text("\n".join([*again, "C", "[Na+].[Cl-]", "FS(F)(F)(F)(F)F", "C1CC"]))
    data, count = load_skeletons(str(tmp_path), Params(regular_graphs=7), None), len(set(map(skeleton, listed)))
    assert count < 1000 and sorted(np.concatenate(list(data.split.values()))) == list(range(count + 7))
    assert len(data.train) == int(0.9 * (count + 7)) and set(data.graphs.select([-1]).in_degrees()) == {4}


def test_a_held_out_sets_skeletons_are_left_out():
    demo, data = load_dataset("DEMO"), load_skeletons("DEMO", Params(exclude="DEMO"), None)
    kept = np.concatenate([structure_hashes(part) for part in (data.train, data.valid, data.test)])
    held = np.concatenate([structure_hashes(part) for part in (demo.valid, demo.test)])
    assert set(kept) == set(structure_hashes(demo.train)) - set(held)


def test_cached_targets_equal_fresh_ones_even_after_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("GNN_LSPE_CACHE", str(tmp_path))
    monkeypatch.setattr("gpse.targets.NODES_PER_BLOCK", 9)
    graphs = from_networkx(*(nx.lollipop_graph(3, n) for n in range(1, 8)))
    for damage in (
        lambda path: path.write_bytes(path.read_bytes()[:-4]),
        lambda path: path.unlink() or path.mkdir(),
        str,
    ):
        stored = with_targets(graphs, Options())
        assert all(map(np.array_equal, (stored.node_labels, stored.labels), targets(graphs, Options())))
        del stored
        damage(next(tmp_path.glob("encodings/*.npy")))


def test_r2_is_scikit_learns_per_graph_and_target():
    graphs = with_targets(from_networkx(*(nx.lollipop_graph(3 + n % 2, n) for n in range(2, 9))), Options())
    rng, tally = np.random.default_rng(0), R2("cpu")
    nodes, rows = (x + rng.normal(size=x.shape).astype(np.float32) / 3 for x in (graphs.node_labels, graphs.labels))
    for part in (np.arange(3), np.arange(3, 7)):
        span = slice(*graphs.node_offsets[[part[0], part[-1] + 1]])
        tally.add(Batch(graphs.select(part)), Targets(torch.from_numpy(nodes[span]), torch.from_numpy(rows[part])))
    pairs = zip(*(np.split(x[:, 11:31], graphs.node_offsets[1:-1]) for x in (graphs.node_labels, nodes)), strict=True)
    score = tally.score()
    assert score.parts["RWSE"] == pytest.approx(np.mean([r2_score(*pair) for pair in pairs]), abs=1e-5)
    assert score.parts["CycleSE"] == pytest.approx(r2_score(graphs.labels[:, 4:7], rows[:, 4:7]), abs=1e-5)
    assert score.skipped_tasks == 4  # No graph has a cycle of over four nodes.


def test_the_papers_loss_is_equation_7():
    g = Batch(from_networkx(nx.path_graph(2), nx.path_graph(2)))
    true = Targets(torch.tensor([[1.0], [0], [3], [4]]), torch.tensor([[2.0], [5]]))
    predicted = Targets(torch.tensor([[0.0], [1], [6], [8]]), torch.tensor([[2.0], [4]]))
    assert pretraining_loss(g, predicted, true, GPSEParams()).item() == pytest.approx(((2 + 1) + (7 + 1 + 0)) / 2)


@pytest.mark.parametrize("follow", ["code", "paper"])
def test_a_run_learns_logs_each_family_and_leaves_an_encoder(corpus, tmp_path, capsys, follow):
    assert run("pretrain", *flags(corpus, tmp_path), "--epochs", 8, "--follow", follow) == 0
    folder = RunFolder.find(tmp_path)
    result, history = json.loads((folder.path / "result.json").read_text()), folder.checkpoint().history
    assert result["metric"] == "r2" and history[-1]["valid_loss"] < 0.9 * history[0]["valid_loss"]
    assert result["valid"] == max(epoch["valid"] for epoch in history)
    events = EventAccumulator(str(folder.path / "tensorboard")).Reload()
    assert events.Scalars("val/_r2_RWSE")[result["best_epoch"]].value == pytest.approx(result["parts"]["valid"]["RWSE"])
    encodings = []
    for weights in (tmp_path, folder.checkpoint_path):
        assert run("encode", corpus, "--pse", "gpse", "--weights", weights, "--out", tmp_path / "e.npz") == 0
        encodings.append(np.load(tmp_path / "e.npz")["encoding"])
    assert encodings[0].shape[1] == 32 and np.array_equal(*encodings)


def test_mistakes_get_a_remedy(corpus, tmp_path, capsys):
    (tmp_path / "few.smi").write_text("CC\nCCC\n")
    for arguments, message in (
        (["--config", "zinc-GIN+none"], "not of GPSE"),
        (flags(tmp_path / "absent.smi", tmp_path), "There is no file or folder"),
        (flags(tmp_path / "few.smi", tmp_path), "has 2 usable skeletons"),
        ([*flags(corpus, tmp_path), "--pe_init", "RWSE"], "would have no effect"),
    ):
        assert run("pretrain", *arguments) == 2 and message in capsys.readouterr().err


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    done = subprocess.run(
        [sys.executable, "-m", *launch, ROOT / "main_GPSE.py", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Result:") == 1


def test_two_processes_resume_and_take_the_steps_of_one(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # Without noise and BatchNorm, and with a loss that is a mean over graphs, sharing a batch changes nothing.
    settings = {"net_params.constant_input": True, "net_params.batch_norm": False, "net_params.loss_terms": "sum"}
    settings |= {"params.epochs": 2, "params.init_lr": 1e-4, "params.batch_size": 67}
    alone = Pretraining(
        load_config("gpse_small", TINY | settings | {"dataset": str(corpus)}), Machine("cpu", "fast", 2), None
    )
    assert len(alone.train_indices) % 67 == 1  # So one process has no share of the last batch.
    for epoch in range(2):
        alone.optimizer.start_epoch(epoch)
        with monkeypatch.context() as patch:  # A team draws the seed of its noise after the order of the batches.
            patch.setattr("gnn_lspe.train.team.share_buffers", lambda _: torch.randint(2**62, ()))
            alone.train_epoch()

    torchrun(*flags(corpus, tmp_path, **settings, **{"params.micro_batch_size": 20}), "--max_time", 1e-9)
    folder = RunFolder.find(tmp_path)
    assert len(folder.checkpoint().history) == 1 and folder.origin().machine.processes == 2
    torchrun("--resume", tmp_path, "--max_time", 1)
    torch.testing.assert_close(folder.checkpoint().last, dict(alone.net.state_dict()), rtol=0, atol=1e-5)
