"""The study's nets and protocols, and its discrepancies."""

import json
import math
import shutil
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

from gnn_lspe import UserError, load_config, load_net
from gnn_lspe.data.batch import Batch
from gnn_lspe.nets.load_net import gnn_model
from gnn_lspe.train.config import Params
from gnn_lspe.train.experiment import Experiment
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.optimiser import Optimiser
from tests.conftest import ROOT
from tests.helpers import from_networkx, make_net, relabelled, run

STUDY_MODELS = ("GCN", "ResGatedGCN", "GIN", "GINE", "GPS", "Transformer", "GatedGINE")
RECORDINGS = ROOT / "tests/recordings/gpse"
GRAPHS = from_networkx(nx.cycle_graph(6), nx.empty_graph(1), nx.empty_graph(2), nx.lollipop_graph(3, 5), seed=0)
SMALL = {"net_params.L": 2, "net_params.hidden_dim": 48}
CPU = Machine("cpu", "fast", 2)


@pytest.mark.parametrize("path", sorted(RECORDINGS.iterdir()), ids=lambda path: path.stem)
def test_every_recording_agrees(path):
    assert run("compare", "--recorded", path) == 0


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("targets", "node_normalised"),
        ("targets", "cycles_study"),
        ("loss", "b6/grad_node"),
        ("gpse_small", "ones/embedding"),
        ("downstream_gps_lappe", "grad/model.layers.1.self_attn.in_proj_bias"),
    ],
)
def test_a_planted_difference_is_found(tmp_path, capsys, name, key):
    with np.load(RECORDINGS / f"{name}.npz") as recording:
        np.savez(tmp_path / "changed.npz", **(dict(recording) | {key: recording[key] + np.float32(1e-4)}))
    assert run("compare", "--recorded", tmp_path) == 1
    assert key.rpartition(".")[2] in capsys.readouterr().out


@pytest.mark.parametrize("name", ["targets", "loss", "gpse_small", "downstream_gin_none"])
def test_the_paper_parts_from_the_recordings(name):
    assert run("compare", "--recorded", RECORDINGS, "--config", name, "--follow", "paper") == 1


@pytest.mark.parametrize("encoding", ["rand", "RWSE", "AllPSE", "CycleSE", "GPSE"])
@pytest.mark.parametrize("model", [*STUDY_MODELS, "GatedGCN", "SAN"])
def test_any_net_takes_any_encoding_and_ignores_batch_and_node_order(model, encoding):
    backend = "fast" if model in STUDY_MODELS else "torch"
    net = make_net(model, dtype=torch.float32, pe_init=encoding, pe_weights="small").eval()
    together = net(Batch(GRAPHS, backend)).scores
    alone = torch.cat([net(Batch(relabelled(GRAPHS)[0].select([index]), backend)).scores for index in range(4)])
    torch.testing.assert_close(alone, together, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", STUDY_MODELS)
def test_a_step_needs_no_values_on_the_host(model):
    net = make_net(model, dtype=torch.float32, pe_init="eigenpairs", edge_pe="EdgeRings").to("meta")
    net(Batch(GRAPHS, device=torch.device("meta"))).scores.sum().backward()
    assert net.atom_encoder.weight.grad.is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", STUDY_MODELS)
def test_a_gpu_gives_the_cpus_scores(model):
    net = make_net(model, dtype=torch.float32, pe_init="GPSE", pe_weights="small").eval()
    expected = net(GRAPHS).scores
    torch.testing.assert_close(net.cuda()(GRAPHS).scores.cpu(), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("follow", "blind"), [("code", True), ("paper", False)])
def test_rand_sees_atom_types_only_on_the_papers_side(follow, blind):
    config = load_config("zinc-GIN+rand", SMALL | {"follow": follow})
    net = gnn_model(config.model, config.net_params, config.info).eval()
    graphs = replace(GRAPHS, pos_enc=np.random.default_rng(0).normal(size=(17, net.encoding_width)))
    assert net(graphs).scores.equal(net(replace(graphs, node_feat=0 * graphs.node_feat)).scores) == blind


def test_follow_paper_takes_the_papers_tables_and_a_users_setting_wins():
    def settings(name, **overrides):
        config = load_config(name, overrides)
        return dict(config.params) | dict(config.net_params)

    for name, key, code, paper in (
        ("zinc-GPS+LapPE", "attention", True, False),
        ("zinc-GPS+GPSE", "readout", "sum", "mean"),
        ("muv-GINE+GPSE", "pe_dim", 256, 64),
        ("csl-GIN+GPSE+", "weight_decay", 5e-4, 0),
        ("gpse_plus_molpcba", "cycles_twice", True, False),
        ("gpse_molpcba", "laplacian", "normalised", "combinatorial"),
    ):
        assert (settings(name)[key], settings(name, follow="paper")[key]) == (code, paper)
    assert settings("muv-GINE+GPSE", **{"follow": "paper", "net_params.pe_dim": 8})["pe_dim"] == 8
    assert load_config("muv-GINE+GPSE").info.metric == "rocauc"


def test_a_grid_of_ones_own(tmp_path):
    grid = tmp_path / "depths.yaml"
    grid.write_text("grid: L{2, 4}\nextends: zinc-GIN+RWSE\nwhere:\n  '*4': {net_params: {L: 4}}\n")
    assert [load_config(f"{grid}:{cell}").net_params.L for cell in ("L2", "L4")] == [16, 4]
    for name, message in ((grid, "Name one of its cells"), (f"{grid}:L3", "has no cell 'L3'")):
        with pytest.raises(UserError, match=message):
            load_config(name)
    grid.write_text(grid.read_text().replace("*4", "*5"))
    with pytest.raises(UserError, match="fits no cell"):
        load_config(f"{grid}:L2")


def test_adamw_clipping_and_the_cosine_schedule_are_torchs():
    torch.manual_seed(0)
    net, twin = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    twin.load_state_dict(net.state_dict())
    settings = {"optimizer": "adamw", "schedule": "cosine", "warmup_epochs": 3, "idle_first_epoch": True}
    ours = Optimiser(net, Params(epochs=9, init_lr=0.1, weight_decay=0.3, clip_grad_norm=1, **settings))
    theirs = torch.optim.AdamW(twin.parameters(), weight_decay=0.3)
    for epoch, factor in enumerate([1e-6, 1 / 3, 2 / 3, *((1 + math.cos(math.pi * e / 6)) / 2 for e in range(6))]):
        ours.start_epoch(epoch)
        theirs.param_groups[0]["lr"], x = 0.1 * factor, torch.randn(4, 3) * 10 ** (epoch % 3 - 1.5)
        for side in (net, twin):
            side.zero_grad()
            side(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), 1)
        ours.step()
        theirs.step()
    torch.testing.assert_close(net.state_dict(), twin.state_dict())


def test_a_held_rate_stays_at_its_floor_and_does_not_stop():
    optimizer = Optimiser(
        torch.nn.Linear(1, 1), Params(init_lr=1, min_lr=0.3, lr_schedule_patience=0, at_min_lr="hold")
    )
    rates = [optimizer.end_epoch(1.0) or optimizer.schedule.lr for _ in range(4)]
    assert rates == [1, 0.5, 0.3, 0.3] and not optimizer.exhausted


def test_pieces_of_a_batch_add_up_to_its_gradient(toy_data):
    def gradient(**more):
        settings = SMALL | {"net_params.batch_norm": False, "net_params.dropout": 0, "params.batch_size": 30} | more
        experiment = Experiment(load_config("tox21-GINE+none", settings), CPU, toy_data)
        loss = experiment.train_epoch().loss()
        return loss, [x.grad for x in experiment.net.parameters()]

    torch.testing.assert_close(gradient(**{"params.micro_batch_size": 7}), gradient(), rtol=1e-4, atol=1e-6)


def test_a_fraction_is_a_seeded_subset_of_the_training_graphs_alone():
    def split(**overrides):
        return Experiment(
            load_config("csl-GIN+none", {f"params.{k}": v for k, v in overrides.items()}), CPU, None
        ).data.split

    whole, part = split(), split(train_fraction="1/8")
    assert len(part["train"]) == 11 and set(part["train"]) < set(whole["train"])
    assert np.array_equal(part["test"], whole["test"])
    assert set(split(train_fraction="1/8", seed=2)["train"]) != set(part["train"])
    with pytest.raises(UserError, match="Raise params.train_fraction"):
        split(train_fraction=0.001)


def train(out, config, *flags):
    assert run("train", "--config", config, "--L", 2, "--out_dir", out, *flags) == 0
    return json.loads(next(out.glob("*/result.json")).read_text())


def test_nodes_in_triangles_are_found_with_rwse_and_not_without(tmp_path):
    flags = ("--epochs", 8, "--batch_size", 32, "--set", "params.fold=0")
    assert train(tmp_path / "rwse", "tri-GIN+RWSE", *flags)["test"] > 0.99
    assert train(tmp_path / "none", "tri-GIN+none", *flags[2:], "--epochs", 1)["test"] < 0.8
    assert load_net(tmp_path / "rwse")(replace(GRAPHS, node_feat=np.ones((17, 1)))).scores.shape == (17, 1)


def test_each_fold_has_its_seed_and_a_small_encoder_is_named(tmp_path, capsys):
    result = train(tmp_path, "csl-GIN+smallGPSE", "--epochs", 2)
    assert result["pe_weights"] == "small" and "with the encoder 'small'" in capsys.readouterr().out
    assert [json.loads(path.read_text())["seed"] for path in sorted(tmp_path.glob("*/fold_*/result.json"))] == [
        1,
        2,
        3,
        4,
        5,
    ]


@pytest.mark.parametrize("encoding", ["rand", "LapPE", "smallGPSE"])
def test_a_run_gets_its_logged_score_at_any_batch_size_and_resumes_exactly(toy_data, tmp_path, capsys, encoding):
    name = "tox21-GINE+" + encoding.replace("rand", "none")
    flags = ("--hidden_dim", 32, "--data-dir", toy_data, "--epochs", 4, *(["--pe_init", "rand"] * (encoding == "rand")))
    whole = train(tmp_path / "whole", name, *flags)
    assert whole["original"]["protocol"] == "train is gathered during the pass" and whole["graphs_trained_on"] == 30
    assert train(tmp_path / "cut", name, *flags, "--max_time", 1e-9)["epochs"] == 1
    assert run("train", "--resume", tmp_path / "cut", "--max_time", 1) == 0
    torch.testing.assert_close(*(load_net(tmp_path / out).state_dict() for out in ("whole", "cut")), rtol=0, atol=0)
    capsys.readouterr()
    assert run("evaluate", tmp_path / "whole", "--batch_size", 3) == 0
    assert json.loads(capsys.readouterr().out)["test"] == pytest.approx(whole["test"])


def test_a_run_keeps_its_score_when_its_encoder_is_replaced(toy_data, tmp_path, capsys):
    shutil.copy(ROOT / "gpse/weights/small.safetensors", weights := tmp_path / "mine.safetensors")
    flags = ("--hidden_dim", 32, "--data-dir", toy_data, "--epochs", 1, "--set", f"net_params.pe_weights={weights}")
    train(tmp_path / "out", "tox21-GINE+GPSE", *flags)
    assert load_net(tmp_path / "out").encoding_width == 96
    shutil.copy(ROOT / "gpse/weights/small-minus.safetensors", weights)
    capsys.readouterr()
    assert run("evaluate", tmp_path / "out") == 0
    assert (
        json.loads(capsys.readouterr().out)["test"]
        == json.loads(next(tmp_path.glob("out/*/result.json")).read_text())["test"]
    )
