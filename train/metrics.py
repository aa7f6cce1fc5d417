"""Scores over a whole split. Missing labels are NaN. ROC-AUC, AP and RMSE are OGB's: per task, then averaged."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import torch

from gnn_lspe.data.catalogue import Metric
from gnn_lspe.data.graphs import Array

METRIC_NAMES = {"mae": "MAE", "rmse": "RMSE", "rocauc": "ROC-AUC", "ap": "AP", "accuracy": "Accuracy", "r2": "R²"}
HIGHER_IS_BETTER = {"rocauc", "ap", "accuracy", "r2"}


class Score(NamedTuple):
    """`value` is None if no task could be scored. A task is skipped if it has no labels or, when ranked, one class.

    `parts` are the scores of named groups of tasks.
    """

    value: float | None
    skipped_tasks: int = 0
    parts: Mapping[str, float | None] = MappingProxyType({})


def _ranking(metric: Metric) -> Callable[[Array, Array], float]:
    from sklearn.metrics import average_precision_score, roc_auc_score

    return roc_auc_score if metric == "rocauc" else average_precision_score  # type: ignore[no-any-return]


def score(metric: Metric, labels: Array, scores: Array) -> Score:
    """`labels` is (graphs, tasks). So is `scores`, but for accuracy it has a column per class, or one logit."""
    if not len(labels):
        return Score(None)
    if metric == "accuracy":
        classes = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] > 0
        return Score(float(np.mean(classes == labels[:, 0])))
    values = []
    for task in range(labels.shape[1]):
        known = ~np.isnan(labels[:, task])
        truth, predicted = labels[known, task].astype(np.float64), scores[known, task]
        if not len(truth):
            continue
        if metric == "mae":
            values.append(np.abs(truth - predicted).mean())
        elif metric == "rmse":
            values.append(np.sqrt(np.square(truth - predicted).mean()))
        elif truth.min() < truth.max():
            values.append(_ranking(metric)(truth, predicted))
    return Score(float(np.mean(values)) if values else None, labels.shape[1] - len(values))


def as_predictions(metric: Metric, scores: Array) -> Array:
    """In float64: probabilities for a classifier, and else the scores themselves."""
    values = torch.from_numpy(scores).double()
    if metric == "accuracy" and scores.shape[1] > 1:
        return values.softmax(dim=1).numpy()
    return (values.sigmoid() if metric in ("accuracy", "rocauc", "ap") else values).numpy()


def score_predictions(metric: Metric, labels: Array, predictions: Array) -> Score:
    return score(metric, labels, predictions - 0.5 if metric == "accuracy" else predictions)
