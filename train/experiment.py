"""An experiment that predicts a data set's labels, with a net of either paper."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.catalogue import DatasetInfo, Metric
from gnn_lspe.data.data import Dataset, load_dataset
from gnn_lspe.data.encodings import ENCODINGS, with_encoding
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, random_split
from gnn_lspe.nets.load_net import Net, gnn_model
from gnn_lspe.nets.predictor import Output
from gnn_lspe.nets.study_params import GatedGINEParams, StudyParams
from gnn_lspe.train.config import Config
from gnn_lspe.train.metrics import Score, score
from gnn_lspe.train.passes import Learner
from gnn_lspe.train.task import Task
from gnn_lspe.train.tensor_file import Tensors
from gnn_lspe.train.train_graph_classification import GraphClassification
from gnn_lspe.train.train_OGBMOL_graph_classification import OgbMolecules
from gnn_lspe.train.train_own import OwnTask, target_statistics
from gnn_lspe.train.train_study import StudyTask
from gnn_lspe.train.train_ZINC_graph_regression import ZincRegression
from gnn_lspe.train.weights import read_weights

if TYPE_CHECKING:
    from gnn_lspe.data.own.dataset import OwnData


def own_data(config: Config) -> "OwnData":
    from gnn_lspe.data.own.dataset import read_own  # RDKit is not needed for a published set.

    return read_own(Path(config.dataset).expanduser(), config.data, config.params.fold or 0)


def task_for(info: DatasetInfo) -> Task:
    if info.family == "OGBMOL":
        return OgbMolecules(info.metric)
    return (GraphClassification if info.metric == "accuracy" else ZincRegression)(info.metric)


def with_split(config: Config, data: Dataset) -> Dataset:
    """`data` with the config's split, and its share of the training graphs."""
    params = config.params
    split = random_split(len(data.graphs), 0.8, 0.9) if params.resplit else data.split
    if params.train_fraction < 1:
        count = int(len(split["train"]) * params.train_fraction)
        split = split | {"train": np.random.default_rng(params.seed).permutation(split["train"])[:count]}
    return replace(data, split=split)


def _read(config: Config, data_dir: Path | None) -> tuple[Dataset, "OwnData | None"]:
    own = own_data(config) if config.own_data else None
    data = own.dataset if own else load_dataset(config.dataset, data_dir, config.params.fold or 0)
    return with_split(config, data), own


def split_data(config: Config, data_dir: Path | None) -> Dataset:
    """The config's graphs and split, without an encoding."""
    return _read(config, data_dir)[0]


def _digest(data: Dataset, name: str, options: Options) -> str:
    return data.digest() + (ENCODINGS[name].version(options) or "")


def data_digest(config: Config, data_dir: Path | None) -> str:
    """What a run would record of its data and encoder, if it started now."""
    params: Any = config.net_params
    return _digest(split_data(config, data_dir), params.pe_init, replace(params.encoding_options(), data_dir=data_dir))


def training_indices(config: Config, data: Dataset) -> Array:
    indices = data.split["train"]
    smallest = task_for(data.info).min_nodes if config.params.drop_small else 0
    return indices.compress(data.graphs.num_nodes[indices] >= smallest)


def mean_log_degree(config: Config, data: Dataset) -> float:
    """PNA's degree statistic, from the training graphs."""
    if config.model != "PNA":
        return 1.0
    graphs, indices = data.graphs, training_indices(config, data)
    per_graph = np.add.reduceat(np.log1p(graphs.in_degrees()), graphs.node_offsets[:-1])
    return float(per_graph[indices].sum() / graphs.num_nodes[indices].sum()) or 1.0


def build_net(config: Config, data: Dataset) -> Net:
    """An untrained net for `config`. PNA takes its degree statistic from the training graphs of `data`."""
    return _scaled(gnn_model(config.model, config.net_params, data.info, mean_log_degree(config, data)), data)


def _target_scale(data: Dataset) -> list[Tensor]:
    return [torch.from_numpy(x).float() for x in target_statistics(data.graphs.labels[data.split["train"]])]


def _scaled(net: Net, data: Dataset) -> Net:
    if net.shape.scales_targets:
        net.target_mean, net.target_deviation = _target_scale(data)
    return net


def objective(net: Net, task: Task, g: Batch, output: Output) -> Tensor:
    """The task's loss, plus the positional loss if the net has one."""
    loss, penalty = task.loss(output.scores, g.labels), net.penalty(g, output)
    return loss if penalty is None else loss + penalty


class Predictions:
    """The labels and scores of a pass, in its order."""

    def __init__(self, metric: Metric, rows: int, outputs: int, device: str) -> None:
        # One array, as a tensor kept from each step would scatter the heap and be copied again at the end.
        self.metric, self.scores, self.done = metric, torch.empty(rows, outputs, device=device), 0
        self.labels: Array = np.empty((rows, 1 if metric == "accuracy" else outputs), np.float32)

    def add(self, g: Batch, output: Output) -> None:
        rows = slice(self.done, self.done + len(output.scores))
        self.scores[rows], self.labels[rows], self.done = output.scores, g.graphs.targets, rows.stop

    def first(self, rows: int) -> tuple[Array, Array]:
        return self.labels[:rows], self.scores[:rows].cpu().numpy()

    def score(self) -> Score:
        return score(self.metric, *self.first(self.done))


class Experiment(Learner):
    net: Net

    def load(self, data_dir: Path | None) -> None:
        config, params = self.config, self.config.params
        net_params: Any = config.net_params
        data, self.own = _read(config, data_dir)
        self.encoding = ENCODINGS[net_params.pe_init]
        draw = None if self.own else params.seed  # A user's scores should be those of `predict`.
        self.options = replace(
            net_params.encoding_options(),
            draw=draw,
            device=self.machine.device,
            data_dir=data_dir,
            encoder_file=self.encoder_file,
        )
        self.encoder_file = self.encoding.file(self.options) if self.encoding.file else None
        if net_params.pe_init != "no_pe":
            data = replace(data, graphs=with_encoding(data.graphs, net_params.pe_init, self.options))
        self.data, self.train_indices, self.task = data, training_indices(config, data), task_for(config.info)
        if not self.weights(self.train_indices).any():
            remedy = "Raise params.train_fraction" if params.train_fraction < 1 else "Check its label and split files"
            raise UserError(f"{config.dataset} has no labelled graph to train on. {remedy}.")
        if self.own:
            self.task = self._own_task()
        elif isinstance(net_params, StudyParams):
            has_original = not isinstance(net_params, GatedGINEParams)
            self.task = StudyTask(self.task.metric, self.task, self._study_label_scale(), has_original)

    def _own_task(self) -> Task:
        info, params = self.config.info, self.config.params
        warmup = params.warmup_epochs * (params.schedule == "cosine")
        if not info.scales_targets:
            return OwnTask(info.metric, warmup)
        return OwnTask(info.metric, warmup, _target_scale(self.data)[1].to(self.machine.device))

    def _study_label_scale(self) -> float:
        """The study standardises counts by the nodes whose numbers are those of the training and validation graphs."""
        if not self.config.dataset.startswith("COUNT-"):
            return 1.0
        rows = np.setdiff1d(np.arange(len(self.data.graphs)), self.data.split["test"])
        return float(self.data.graphs.targets[rows].std(ddof=1)) or 1.0

    def build(self) -> Net:
        config, pos_enc = self.config, self.data.graphs.pos_enc
        self.mean_log_degree = self.mean_log_degree or mean_log_degree(config, self.data)
        width = None if pos_enc is None else pos_enc.shape[1]
        net = gnn_model(config.model, config.net_params, config.info, self.mean_log_degree, width)
        net.options = replace(net.options, encoder_file=self.encoder_file)
        return _scaled(net, self.data)

    def forward(self, net: Callable[..., Output], g: Batch) -> tuple[Output, Tensor]:
        redraw = self.encoding.redraw if self.net.training else None
        output = net(g, redraw(self.net.encoding(g), self.options) if redraw else None)
        return output, objective(self.net, self.task, g, output)

    def new_tally(self, indices: Array) -> Predictions:
        info = self.config.info
        rows = self.data.graphs.num_nodes[indices].sum() if info.on_nodes else len(indices)
        return Predictions(info.metric, rows, info.outputs, self.machine.device)

    @cached_property
    def _label_counts(self) -> Array:
        graphs = self.data.graphs
        return graphs.num_nodes if self.config.info.on_nodes else np.count_nonzero(~np.isnan(graphs.labels), axis=1)

    def weights(self, indices: Array) -> Array:
        return self._label_counts[indices]

    def original_score(self, tally: Predictions, graphs: int) -> float | None:
        rows = tally.done if self.config.info.on_nodes else graphs
        return self.task.original_score(*tally.first(rows), self.config.params.evaluation_batch_size)

    def data_digest(self) -> str:
        return _digest(self.data, self.net.params.pe_init, self.options)

    def tables(self) -> dict[str, tuple[list[str], Iterable[Any]]]:
        if not self.own:
            return {}
        left_out = (["row", "structure", "reason"], self.own.left_out)
        return {"left_out.csv": left_out, "split.csv": (["row", "structure", "split"], self.own.parts())}

    def counts(self) -> dict[str, Any]:
        return super().counts() | ({"rows_left_out": len(self.own.left_out)} if self.own else {})

    @classmethod
    def read_weights(cls, path: Path) -> Tensors:
        return read_weights(path)
