"""OGB's molecule sets: binary tasks with missing labels, and three regression sets."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn import functional

from gnn_lspe.data.graphs import Array
from gnn_lspe.train.metrics import score
from gnn_lspe.train.task import Epoch, Task, masked_mean


class OgbMolecules(Task):
    min_nodes = 6

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        loss = functional.mse_loss if self.metric == "rmse" else functional.binary_cross_entropy_with_logits
        return masked_mean(loss, scores, labels)

    @property
    def tags(self) -> tuple[str, ...]:
        # The original logs ROC-AUC as `avg_prec` too.
        return {"ap": ("avg_prec",), "rocauc": ("avg_prec", "rocauc")}.get(self.metric, super().tags)

    def original_score(self, labels: Array, scores: Array, batch_size: int) -> float | None:
        return score(self.metric, labels, scores).value

    def original_result(self, history: list[Epoch], score_train: Callable[[], float | None]) -> dict[str, Any] | None:
        best = self.best(history, "valid_original")
        return {
            "protocol": "without molecules of five atoms or fewer; train is gathered during the pass",
            "epoch": best["epoch"],
            "train": best["train"],
            "valid": best["valid_original"],
            "test": best["test_original"],
        }
