"""What differs between tasks: the loss, and how the original scores and reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gnn_lspe.data.catalogue import Metric
from gnn_lspe.data.graphs import Array
from gnn_lspe.train.metrics import HIGHER_IS_BETTER

Epoch = dict[str, Any]  # One row of a run's history.


def masked_mean(loss: Callable[..., Tensor], scores: Tensor, labels: Tensor) -> Tensor:
    """The mean of an element-wise `loss` over the labels that are present, or 0 if none is."""
    known = ~torch.isnan(labels)
    return (loss(scores, labels.nan_to_num(), reduction="none") * known).sum() / known.sum().clamp(min=1)


@dataclass(frozen=True)
class Task:
    """The defaults are for a task that the original does not have."""

    metric: Metric
    min_nodes = 1  # The original leaves out smaller graphs.

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        raise NotImplementedError

    @property
    def tags(self) -> tuple[str, ...]:
        """The metric's names in TensorBoard."""
        return (self.metric,)

    def original_score(self, labels: Array, scores: Array, batch_size: int) -> float | None:
        """The metric as the original computes it, given the graphs that it keeps."""
        return None

    def original_result(self, history: list[Epoch], score_train: Callable[[], float | None]) -> dict[str, Any] | None:
        """What the original would report for this run. `score_train` evaluates the last weights on the training set."""
        return None

    def best(self, history: list[Epoch], column: str = "valid") -> Epoch:
        """The first epoch with the best value in `column`, or with the lowest validation loss if there is none."""
        if history[0][column] is None:
            return min(history, key=lambda epoch: epoch["valid_loss"])
        return (max if self.metric in HIGHER_IS_BETTER else min)(history, key=lambda epoch: epoch[column])
