"""Any task as the study runs it: on every graph, and reported at the best validation epoch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from gnn_lspe.train.task import Epoch, Task


@dataclass(frozen=True)
class StudyTask(Task):
    """`label_scale` is the study's unit for the labels, in ours. They differ on the counting sets (G7)."""

    inner: Task
    label_scale: float = 1.0
    has_original: bool = True

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return self.inner.loss(scores, labels)

    def original_result(self, history: list[Epoch], score_train: Callable[[], float | None]) -> dict[str, Any] | None:
        if not self.has_original:
            return None
        best = self.best(history)
        scores = {split: best[split] and best[split] / self.label_scale for split in ("train", "valid", "test")}
        rescaled = "; labels scaled by a few hundred graphs' deviation" * (self.label_scale != 1)
        return {"protocol": f"train is gathered during the pass{rescaled}", "epoch": best["epoch"], **scores}  # G3
