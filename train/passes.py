"""Passes of a net over graphs: the training step, and the evaluation of a split. Every task goes through these."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.graphs import Array
from gnn_lspe.train import team
from gnn_lspe.train.config import Config
from gnn_lspe.train.machine import Machine, keep_freed_memory, tensor_cores
from gnn_lspe.train.metrics import Score
from gnn_lspe.train.optimiser import Optimiser
from gnn_lspe.train.task import Task
from gnn_lspe.train.tensor_file import Tensors

GPU_STEPS_PER_CHECK = 50  # Reading a loss makes the host wait for the GPU.


class NonFiniteLoss(ArithmeticError):
    pass


class Tally(Protocol):
    """Gathers what a pass's score needs."""

    def add(self, g: Batch, output: Any) -> None: ...

    def score(self) -> Score: ...


@dataclass
class Pass:
    """The outcome of one pass, as it grows. `losses` and `weights` have an entry per batch."""

    tally: Any
    losses: list[Tensor] = field(default_factory=list)
    weights: list[int] = field(default_factory=list)

    def add(self, g: Batch, output: Any, loss: Tensor, weight: int) -> None:
        with torch.no_grad():
            self.tally.add(g, output)
        self.losses.append(loss.detach())
        self.weights.append(weight)
        if (g.device.type == "cpu" or len(self.losses) % GPU_STEPS_PER_CHECK == 0) and not loss.isfinite():
            raise NonFiniteLoss

    def loss(self, batches: int | None = None) -> float:
        """The loss per label or, given `batches`, the plain mean of that many batches' losses."""
        if not self.losses:  # A user's split may have no test rows.
            return 0.0
        losses, weights = torch.stack(self.losses).double().cpu().numpy(), np.array(self.weights)
        if not np.isfinite(losses).all():
            raise NonFiniteLoss
        weights = weights if batches is None else weights[:batches] > 0
        return float(losses[:batches] @ weights / max(weights.sum(), 1))


@dataclass(frozen=True)
class Evaluation:
    """A split's score and loss, and both as the original computes them. `tally` is what it was scored from."""

    score: Score
    loss: float
    original_score: float | None
    original_loss: float
    tally: Any


class Learner:
    """A config's data, net and optimiser. A subclass says what they are, and what the loss is.

    It seeds torch's generator and draws from it as GNN-LSPE does, so a seed gives the original's weights and batches.
    """

    data: Dataset
    task: Task
    train_indices: Array
    net: Any

    def __init__(
        self,
        config: Config,
        machine: Machine,
        data_dir: Path | None,
        mean_log_degree: float | None = None,
        encoder_file: Path | None = None,
    ) -> None:
        """PNA's statistic and the file of a learned encoding may come with trained weights."""
        self.encoder_file = encoder_file
        self.config, self.machine, self.mean_log_degree = config, machine, mean_log_degree
        torch.set_num_threads(machine.threads)
        self.load(data_dir)
        torch.manual_seed(config.params.seed)
        self.net = self.build().to(machine.device)
        self.optimizer = Optimiser(self.net, config.params)
        keep_freed_memory()

    def load(self, data_dir: Path | None) -> None:
        """Set `data`, `task` and `train_indices`."""
        raise NotImplementedError

    def build(self) -> nn.Module:
        raise NotImplementedError

    def forward(self, net: Callable[..., Any], g: Batch) -> tuple[Any, Tensor]:
        """The output of `net`, which is `self.net` or wraps it, and the loss."""
        raise NotImplementedError

    def new_tally(self, indices: Array) -> Tally:
        raise NotImplementedError

    def weights(self, indices: Array) -> Array:
        """How much each of these graphs counts in a batch's loss."""
        return np.ones(len(indices), np.int64)

    def original_score(self, tally: Any, graphs: int) -> float | None:
        """The original's score, from the first `graphs` of a pass."""
        return None

    def data_digest(self) -> str:
        return self.data.digest()

    @classmethod
    def read_weights(cls, path: Path) -> Tensors:
        raise NotImplementedError

    def tables(self) -> dict[str, tuple[list[str], Iterable[Any]]]:
        """The header and rows of each CSV file that says how the data was used."""
        return {}

    def counts(self) -> dict[str, Any]:
        return {
            "graphs": {split: len(indices) for split, indices in self.data.split.items()},
            "graphs_trained_on": len(self.train_indices),
        }

    def export(self, folder: Path) -> None:
        """Write what a finished run leaves beside its checkpoint. The net holds its best weights."""

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.train_indices) // self.config.params.batch_size)

    @property
    def _in_bf16(self) -> bool:
        """Evaluation stays in float32, so that a score is that of the stored net on any machine."""
        return self.config.params.precision == "bf16" and self.net.training

    def _batch(self, indices: Array) -> Batch:
        return self.machine.batch(self.data.graphs.select(indices), self._in_bf16)

    @cached_property
    def _replica(self) -> Any:
        return nn.parallel.DistributedDataParallel(self.net, find_unused_parameters=True, broadcast_buffers=False)

    def _step(self, indices: Array, done: Pass) -> None:
        """One update from one batch, which the team shares and each process may take in several pieces."""
        share = indices[team.rank() :: team.size()]
        pieces = np.array_split(share, max(1, -(-len(share) // (self.config.params.micro_batch_size or len(indices)))))
        net, total = self._replica if team.size() > 1 else self.net, max(self.weights(indices).sum(), 1)
        self.optimizer.zero_grad()
        for piece in pieces:
            g = self._batch(piece if len(piece) else indices[:1])  # A process with no share must still take part.
            weight = int(self.weights(piece).sum())
            with net.no_sync() if team.size() > 1 and piece is not pieces[-1] else nullcontext():
                output, loss = self.forward(net, g)
                (loss if team.size() == len(pieces) == 1 else loss * (team.size() * weight / total)).backward()
            if len(piece):
                done.add(g, output, loss, weight)
        self.optimizer.step()

    def train_epoch(self, after_step: Callable[[], object] = lambda: None) -> Pass:
        """In a team, the result covers this process's share."""
        self.net.train()
        indices: Any = self.train_indices
        batches = list(DataLoader(indices, self.config.params.batch_size, shuffle=True, collate_fn=np.array))
        done = Pass(self.new_tally(indices))
        with team.own_randomness(self.machine.device), tensor_cores() if self._in_bf16 else nullcontext():
            for batch in batches:
                self._step(batch, done)
                after_step()
        team.share_buffers(self.net)
        return done

    @torch.no_grad()
    def evaluate(self, split: str, hidden: bool = False) -> Evaluation:
        """A `hidden` split is taken to be empty."""
        self.net.eval()
        indices, params = self.data.split[split][: 0 if hidden else None], self.config.params
        size, keeps = params.evaluation_batch_size, self.data.graphs.num_nodes[indices] >= self.task.min_nodes
        # The original's batches come first, exactly as it forms them. Then come the graphs that it drops.
        kept, dropped = (
            [part[i : i + size] for i in range(0, len(part), size)] for part in (indices[keeps], indices[~keeps])
        )
        batches: Any = kept + dropped
        done = Pass(self.new_tally(indices))
        # Starting a loader draws a number, so this keeps the generator in step with the original's.
        loader: Iterable[Array] = DataLoader(batches, batch_size=None, collate_fn=np.array)
        for batch in loader:
            g = self._batch(batch)
            done.add(g, *self.forward(self.net, g), int(self.weights(batch).sum()))
        loss, original_loss = done.loss(), done.loss(len(kept) or len(dropped))
        original_score = self.original_score(done.tally, keeps.sum()) if len(indices) else None
        return Evaluation(done.tally.score(), loss, original_score, original_loss, done.tally)
