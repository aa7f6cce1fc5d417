"""Regression or classification on a user's own targets."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from gnn_lspe.data.graphs import Array
from gnn_lspe.train.task import Epoch, Task, masked_mean
from gnn_lspe.train.train_graph_classification import GraphClassification


def target_statistics(labels: Array) -> tuple[Array, Array]:
    """The mean and deviation of each column's known labels. A column that does not vary keeps its size."""
    known = np.ma.masked_invalid(labels.astype(np.float64))
    mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    return mean, np.where(deviation > 0, deviation, np.where(mean == 0, 1, abs(mean)))


@dataclass(frozen=True)
class OwnTask(Task):
    """`deviations` are those of regression targets, which then count alike whatever their units."""

    warmup_epochs: int
    deviations: Tensor | None = None

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        if self.deviations is not None:
            loss = functional.l1_loss if self.metric == "mae" else functional.mse_loss
            return masked_mean(loss, scores / self.deviations, labels / self.deviations)
        if self.metric == "accuracy":
            return GraphClassification(self.metric).loss(scores, labels)
        return masked_mean(functional.binary_cross_entropy_with_logits, scores, labels)

    def best(self, history: list[Epoch], column: str = "valid") -> Epoch:
        """A net can rank a few rows perfectly long before its probabilities mean anything.

        So the warm-up does not count once it is over, and the loss breaks ties. In regression the loss decides.
        """
        ranked = self.deviations is None and history[0][column] is not None
        eligible = history[self.warmup_epochs :] or history
        return min(eligible, key=lambda epoch: (-epoch[column] if ranked else 0, epoch["valid_loss"]))
