"""What the best ZINC recipe adds: Muon, bfloat16 products, and the recipe's own limits."""

import copy

import pytest
import torch

from gnn_lspe import load_config
from gnn_lspe.data.jit import HAS_BFLOAT16
from gnn_lspe.nets.load_net import count_parameters, gnn_model
from gnn_lspe.train import muon
from gnn_lspe.train.config import Params
from gnn_lspe.train.experiment import Experiment
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.optimiser import Optimiser
from gnn_lspe.train.run_folder import RunFolder
from tests.helpers import make_net, run

TINY = {"dataset": "OGBG-MOLTOX21", "net_params.L": 2, "net_params.hidden_dim": 48, "params.batch_size": 15}


@pytest.mark.parametrize("rounds", [False, True][: 1 + HAS_BFLOAT16])
def test_muon_is_torchs_on_the_layers_matrices_and_adamw_on_the_rest(monkeypatch, rounds):
    monkeypatch.setattr(muon, "HAS_BFLOAT16", rounds)
    net = make_net("GatedGINE", dtype=torch.float32)
    twin, start = copy.deepcopy(net), copy.deepcopy(net.state_dict())
    matrices = [x for x in twin.body.parameters() if x.dim() == 2]
    ours = Optimiser(net, Params(optimizer="muon", init_lr=0.01, weight_decay=2))
    theirs = (
        torch.optim.Muon(matrices, 0.01, 2, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([x for x in twin.parameters() if x not in set(matrices)], 0.01, weight_decay=2),
    )
    for _ in range(3):
        for x, y in zip(net.parameters(), twin.parameters(), strict=True):
            x.grad, y.grad = torch.randn_like(x).expand(2, *x.shape).clone()
        for optimiser in (ours, *theirs):
            optimiser.step()
    for name, expected in twin.state_dict().items():  # torch iterates in bfloat16.
        assert (net.state_dict()[name] - expected).norm() < 0.05 * (expected - start[name]).norm(), name


@pytest.mark.skipif(not HAS_BFLOAT16, reason="needs a processor with AVX-512 BF16")
@pytest.mark.parametrize("name", ["best_ZINC", "GatedGCN_ZINC_LSPE", "SAN_MOLTOX21_LSPE"])
def test_bf16_changes_gradients_a_little_and_evaluation_not_at_all(toy_data, name):
    def outcome(precision):
        settings = TINY | {"params.precision": precision, "params.batch_size": 30, "params.optimizer": "adam"}
        experiment = Experiment(load_config(name, settings), Machine("cpu", "fast", 1), toy_data)
        loss = experiment.evaluate("valid").loss
        experiment.train_epoch()
        return loss, torch.cat([x.grad.flatten() for x in experiment.net.parameters() if x.grad is not None])

    (loss, exact), (same_loss, rounded), (_, again) = map(outcome, ("float32", "bf16", "float32"))
    assert loss == same_loss and exact.equal(again)
    assert 1e-5 < (rounded - exact).norm() / exact.norm() < 0.1


def test_the_recipe_resumes_bit_for_bit(toy_data, tmp_path):
    flags = ["--config", "best_ZINC", "--data-dir", toy_data, "--epochs", 3, "--device", "cpu", "--set"]
    flags += [f"{key}={value}" for key, value in TINY.items()]
    assert run("train", "--out_dir", tmp_path / "whole", *flags) == 0
    assert run("train", "--out_dir", tmp_path / "parts", "--max_time", 1e-9, *flags) == 0
    assert len(RunFolder.find(tmp_path / "parts").checkpoint().history) == 1
    assert run("train", "--resume", tmp_path / "parts", "--max_time", 1) == 0
    whole, parts = (RunFolder.find(tmp_path / name).checkpoint().last for name in ("whole", "parts"))
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)


def test_the_recipe_keeps_to_the_benchmarks_rules():
    config = load_config("best_ZINC")
    assert count_parameters(gnn_model(config.model, config.net_params, config.info)) <= 500_000
    assert config.dataset == "ZINC" and not config.params.resplit and config.net_params.pe_weights is None
