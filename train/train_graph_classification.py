"""One class per graph or node, as on IMDB, CIFAR10, CSL and TRI. A single score is the logit of class 1."""

from torch import Tensor
from torch.nn import functional

from gnn_lspe.train.task import Task


class GraphClassification(Task):
    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        if scores.shape[1] == 1:
            return functional.binary_cross_entropy_with_logits(scores, labels)
        return functional.cross_entropy(scores, labels[:, 0].long())
