import copy

import numpy as np
import pytest
import torch
from hypothesis import given, strategies
from ogb.graphproppred import Evaluator

from gnn_lspe.train.config import Params
from gnn_lspe.train.metrics import score
from gnn_lspe.train.optimiser import Optimiser
from gnn_lspe.train.train_OGBMOL_graph_classification import OgbMolecules
from gnn_lspe.train.train_ZINC_graph_regression import ZincRegression


@pytest.mark.parametrize("name", ["ogbg-moltox21", "ogbg-molmuv", "ogbg-molesol"])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_ogbs_evaluator(name, seed):
    evaluator, random = Evaluator(name), np.random.default_rng(seed)
    labels = random.choice([0, 1, np.nan], (60, evaluator.num_tasks))
    labels[:, 1:2], labels[:, 2:3] = 0, np.nan
    scores = random.normal(size=labels.shape).round(1)  # With ties.
    expected = evaluator.eval({"y_true": labels, "y_pred": scores})[evaluator.eval_metric]
    assert score(evaluator.eval_metric, labels, scores)[:2] == (
        pytest.approx(expected, abs=1e-12),
        min(evaluator.num_tasks - 1, 2),
    )


def test_a_split_with_one_class_has_no_score():
    assert score("rocauc", np.zeros((4, 2)), np.ones((4, 2)))[:2] == (None, 2)


def test_the_originals_mae_overweights_the_last_batch():
    labels, scores = np.zeros((3, 1)), np.array([[1.0], [-1.0], [4.0]])
    assert (score("mae", labels, scores).value, ZincRegression("mae").original_score(labels, scores, 2)) == (2, 2.5)


def test_a_batch_with_no_labels_has_no_loss_and_no_gradient():
    scores = torch.randn(3, 2, requires_grad=True)
    loss = OgbMolecules("rocauc").loss(scores, torch.full((3, 2), torch.nan))
    loss.backward()
    assert loss == 0 and not scores.grad.any()


@given(
    strategies.lists(strategies.sampled_from([1, 0.99995, 0.5, 0.49997, 0.2, 3]), max_size=60),
    strategies.integers(0, 3),
)
def test_the_optimiser_and_schedule_equal_torchs(losses, patience):
    net = torch.nn.Linear(3, 2).double()
    twin = copy.deepcopy(net)
    ours = Optimiser(net, Params(init_lr=0.1, lr_reduce_factor=0.1, lr_schedule_patience=patience, weight_decay=0.01))
    theirs = torch.optim.Adam(twin.parameters(), lr=0.1, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(theirs, factor=0.1, patience=patience)
    for loss in losses:
        for module, optimizer in ((net, ours), (twin, theirs)):
            optimizer.zero_grad()
            (module.weight.square().sum() + (module.bias.sum() if loss > 0.5 else 0)).backward()
            optimizer.step()
        ours.end_epoch(loss)
        schedule.step(loss)
        assert ours.schedule.lr == theirs.param_groups[0]["lr"]
    torch.testing.assert_close(net.state_dict(), twin.state_dict())
