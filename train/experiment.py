"""A config's data, net and optimiser, and one pass over a split."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.catalogue import DatasetInfo
from gnn_lspe.data.data import Dataset, load_dataset
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array
from gnn_lspe.nets.load_net import Net, gnn_model
from gnn_lspe.nets.positional import laplacian_eigenvector_loss
from gnn_lspe.nets.trunk import Output
from gnn_lspe.train.config import Config
from gnn_lspe.train.machine import Machine, keep_freed_memory
from gnn_lspe.train.metrics import Score, score
from gnn_lspe.train.optimiser import Adam
from gnn_lspe.train.task import Task
from gnn_lspe.train.train_graph_classification import GraphClassification
from gnn_lspe.train.train_OGBMOL_graph_classification import OgbMolecules
from gnn_lspe.train.train_ZINC_graph_regression import ZincRegression

GPU_STEPS_PER_CHECK = 50  # Reading a loss makes the host wait for the GPU.


class NonFiniteLoss(ArithmeticError):
    pass


def task_for(info: DatasetInfo) -> Task:
    if info.family == "OGBMOL":
        return OgbMolecules(info.metric)
    return (GraphClassification if info.metric == "accuracy" else ZincRegression)(info.metric)


def training_indices(config: Config, data: Dataset) -> Array:
    indices = data.split["train"]
    smallest = task_for(data.info).min_nodes if config.params.drop_small else 0
    return indices.compress(data.graphs.num_nodes[indices] >= smallest)


def build_net(config: Config, data: Dataset) -> Net:
    """An untrained net for `config`. PNA takes its degree statistic from the training graphs of `data`."""
    mean_log_degree = 1.0
    if config.model == "PNA":
        graphs, indices = data.graphs, training_indices(config, data)
        per_graph = np.add.reduceat(np.log1p(graphs.in_degrees()), graphs.node_offsets[:-1])
        mean_log_degree = float(per_graph[indices].sum() / graphs.num_nodes[indices].sum()) or 1.0
    return gnn_model(config.model, config.net_params, data.info, mean_log_degree)


def objective(net: Net, task: Task, g: Batch, output: Output) -> Tensor:
    """The task's loss, plus the positional loss if the net has one."""
    loss = task.loss(output.scores, g.labels)
    if net.params.use_lapeig_loss and output.p is not None:
        loss = loss + net.params.alpha_loss * laplacian_eigenvector_loss(g, output.p, net.params)
    return loss


@dataclass(frozen=True)
class Pass:
    """The outcome of one pass. `losses` and `label_counts` have an entry per batch."""

    labels: Array
    scores: Array
    losses: Array
    label_counts: Array

    def loss(self, batches: int | None = None) -> float:
        """The loss per label or, given `batches`, the plain mean of that many batches' losses."""
        weights = self.label_counts if batches is None else self.label_counts[:batches] > 0
        return float(self.losses[:batches] @ weights / max(weights.sum(), 1))


@dataclass(frozen=True)
class Evaluation:
    """A split's score and loss, and both as the original computes them."""

    score: Score
    loss: float
    original_score: float | None
    original_loss: float


class Experiment:
    """Seeds torch's generator and draws from it as the original does, so a seed gives its weights and batches."""

    def __init__(self, config: Config, machine: Machine, data_dir: Path | None) -> None:
        self.config, self.machine, self.task = config, machine, task_for(config.info)
        torch.set_num_threads(machine.threads)
        params, net_params = config.params, config.net_params
        self.data: Dataset = load_dataset(config.dataset, data_dir, params.fold or 0)
        if net_params.encoding_use:
            self.data = self.data.with_encoding(net_params.pe_init, net_params.pos_enc_dim)
        self.train_indices = training_indices(config, self.data)
        if np.isnan(self.data.graphs.labels[self.train_indices]).all():
            raise UserError(f"{config.dataset} has no labelled graph to train on. Check its label and split files.")

        torch.manual_seed(params.seed)
        self.net = build_net(config, self.data).to(machine.device)
        self.optimizer = Adam(self.net, params)
        keep_freed_memory()

    def _run(self, batches: Iterable[Array], count: int, step: Callable[[Batch], tuple[Tensor, Tensor]]) -> Pass:
        # One array, as a tensor kept from each step would scatter the heap and be copied again at the end.
        scores = torch.empty(count, self.config.info.outputs, device=self.machine.device)
        order, losses, label_counts, done = [], [], [], 0
        for indices in batches:
            g = self.machine.batch(self.data.graphs.select(indices))
            loss, scores[done : done + len(indices)] = step(g)
            done += len(indices)
            order.append(indices)
            losses.append(loss)
            label_counts.append(np.count_nonzero(~np.isnan(g.graphs.labels)))
            if (g.device.type == "cpu" or len(losses) % GPU_STEPS_PER_CHECK == 0) and not loss.isfinite():
                raise NonFiniteLoss
        all_losses = torch.stack(losses).double().cpu().numpy()
        if not np.isfinite(all_losses).all():
            raise NonFiniteLoss
        labels = self.data.graphs.labels[np.concatenate(order)]
        return Pass(labels, scores.cpu().numpy(), all_losses, np.array(label_counts))

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.train_indices) // self.config.params.batch_size)

    def train_epoch(self, after_step: Callable[[], object] = lambda: None) -> Pass:
        def step(g: Batch) -> tuple[Tensor, Tensor]:
            pos_enc = None
            if self.config.net_params.pe_init == "lap_pe":  # An eigenvector's sign is arbitrary.
                pos_enc = self.net.encoding(g)
                pos_enc = pos_enc * torch.where(torch.rand(pos_enc.shape[1]) >= 0.5, 1.0, -1.0).to(g.device)
            self.optimizer.zero_grad()
            output = self.net(g, pos_enc)
            loss = objective(self.net, self.task, g, output)
            loss.backward()
            self.optimizer.step()
            after_step()
            return loss.detach(), output.scores.detach()

        self.net.train()
        indices: Any = self.train_indices
        batches = DataLoader(indices, self.config.params.batch_size, shuffle=True, collate_fn=np.array)
        return self._run(batches, len(indices), step)

    @torch.no_grad()
    def evaluate(self, split: str) -> Evaluation:
        def step(g: Batch) -> tuple[Tensor, Tensor]:
            output = self.net(g)
            return objective(self.net, self.task, g, output), output.scores

        self.net.eval()
        indices, size = self.data.split[split], self.config.params.batch_size
        keeps = self.data.graphs.num_nodes[indices] >= self.task.min_nodes
        # The original's batches come first, exactly as it forms them. Then come the graphs that it drops.
        kept, dropped = (
            [part[i : i + size] for i in range(0, len(part), size)] for part in (indices[keeps], indices[~keeps])
        )
        batches: Any = kept + dropped
        # Starting a loader draws a number, so this keeps the generator in step with the original's.
        done = self._run(DataLoader(batches, batch_size=None, collate_fn=np.array), len(indices), step)
        count = keeps.sum()
        return Evaluation(
            score(self.task.metric, done.labels, done.scores),
            done.loss(),
            self.task.original_score(done.labels[:count], done.scores[:count], size),
            done.loss(len(kept) or len(dropped)),
        )
