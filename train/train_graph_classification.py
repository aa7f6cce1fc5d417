"""One class per graph, as on IMDB and CIFAR10."""

from torch import Tensor
from torch.nn import functional

from gnn_lspe.train.task import Task


class GraphClassification(Task):
    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(scores, labels[:, 0].long())
