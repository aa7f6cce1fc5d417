"""Regression with the mean absolute error, as on ZINC."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from gnn_lspe.data.graphs import Array
from gnn_lspe.train.task import Epoch, Task, masked_mean


class ZincRegression(Task):
    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return masked_mean(functional.l1_loss, scores, labels)

    def original_score(self, labels: Array, scores: Array, batch_size: int) -> float | None:
        errors = np.abs(labels.astype(np.float64) - scores)
        return float(
            np.mean([errors[start : start + batch_size].mean() for start in range(0, len(errors), batch_size)])
        )

    def original_result(self, history: list[Epoch], score_train: Callable[[], float | None]) -> dict[str, Any] | None:
        last = history[-1]
        return {
            "protocol": "last epoch, mean of batch means",
            "epoch": last["epoch"],
            "train": score_train(),
            "valid": last["valid_original"],
            "test": last["test_original"],
        }
