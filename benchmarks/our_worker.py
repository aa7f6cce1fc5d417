"""Runs our side of the benchmark, through the code that `gnn-lspe train` uses."""

from pathlib import Path

import numpy as np

from benchmarks.protocol import serve
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.layers.attention import MultiHeadAttentionLayer
from gnn_lspe.layers.ops.pairs import dense_pairs
from gnn_lspe.train.config_files import load_config
from gnn_lspe.train.experiment import Experiment
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.metrics import score


class Ours:
    def load(self, config: str, data_dir: str, graphs: str, threads: int) -> None:
        self.experiment = Experiment(load_config(config), Machine("cpu", "fast", threads), Path(data_dir))
        with np.load(graphs) as archive:
            self.indices = archive["indices"]

    def prepare(self) -> None:
        """Encodings without the cache, and the pairs and kernel of every batch, which training makes as it goes."""
        experiment, params = self.experiment, self.experiment.config.net_params
        graphs, size = experiment.data.graphs, experiment.config.params.batch_size
        if params.encoding_use:
            ENCODINGS[params.pe_init](graphs.select(self.indices), params.pos_enc_dim)
        attention = [module for module in experiment.net.modules() if isinstance(module, MultiHeadAttentionLayer)]
        for start in range(0, len(self.indices), size) if attention else ():
            dense_pairs(experiment.machine.batch(graphs.select(self.indices[start : start + size])), attention[0].rule)

    def train(self, count: int) -> None:
        self.experiment.train_indices = self.indices[:count]
        done = self.experiment.train_epoch()
        score(self.experiment.task.metric, done.labels, done.scores)  # The original's pass includes its metric.


if __name__ == "__main__":
    ours = Ours()
    serve({name: getattr(ours, name) for name in ("load", "prepare", "train")})
