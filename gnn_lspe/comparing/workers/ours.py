"""Our side of a timing, through the code that `gnn-lspe train` and `pretrain` use."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnn_lspe.api import load_config
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.layers.attention import MultiHeadAttentionLayer
from gnn_lspe.layers.ops.pairs import dense_pairs
from gnn_lspe.train.experiment import Experiment
from gnn_lspe.train.machine import Machine
from gpse.targets import targets


class Worker:
    def load(self, config: str, overrides: dict[str, Any], data_dir: str | None, graphs: str, threads: int) -> None:
        self.config = load_config(config, overrides)
        torch.set_num_threads(threads)
        with np.load(graphs) as archive:
            self.indices = archive["indices"]
            self.graphs = Graphs.of_edges(*(archive[key] for key in ("num_nodes", "num_edges", "src", "dst")))
        if not self.config.pretrains:
            self.experiment = Experiment(
                self.config, Machine("cpu", "fast", threads), Path(data_dir) if data_dir else None
            )

    def prepare(self) -> None:
        """Encodings or targets without the cache, and the pairs and kernels that training makes as it goes."""
        params: Any = self.config.net_params
        if self.config.pretrains:
            targets(self.graphs, params.encoding_options())
            return
        ENCODINGS[params.pe_init].compute(self.graphs, params.encoding_options())
        experiment, size = self.experiment, self.config.params.batch_size
        attention = [module for module in experiment.net.modules() if isinstance(module, MultiHeadAttentionLayer)]
        for start in range(0, len(self.indices), size) if attention else ():
            graphs = experiment.data.graphs.select(self.indices[start : start + size])
            dense_pairs(experiment.machine.batch(graphs), attention[0].rule)

    def train(self, count: int) -> None:
        self.experiment.train_indices = self.indices[:count]
        self.experiment.train_epoch().tally.score()  # The original's pass includes its metric.
