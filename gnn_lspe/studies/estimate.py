"""How long a run would take, from a few steps of its net."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from gnn_lspe.data.data import is_at_hand
from gnn_lspe.data.errors import UserError
from gnn_lspe.nets.load_net import gnn_model
from gnn_lspe.train.config import Config
from gnn_lspe.train.experiment import split_data
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.members import members
from gnn_lspe.train.optimiser import Optimiser

STEPS = 3
EVALUATION_COST = 1 / 3  # Of a training step, which also goes backward.


def seconds(config: Config, machine: Machine, data_dir: Path | None) -> float:
    """For all its epochs, though it may stop sooner. Noise stands in for the encoding, and nothing is downloaded."""
    if not (config.own_data or is_at_hand(config.info, data_dir)):
        raise UserError(f"{config.dataset} is not downloaded yet.")
    data, params, random = split_data(config, data_dir), config.params, np.random.default_rng(0)
    net = gnn_model(config.model, config.net_params, config.info).to(machine.device)
    optimizer, size, times = Optimiser(net, params), min(params.batch_size, len(data.split["train"])), []
    for _ in range(1 + STEPS):  # The first may compile.
        graphs = data.graphs.select(random.choice(data.split["train"], size))
        graphs = replace(graphs, pos_enc=random.random((graphs.node_offsets[-1], net.encoding_width), np.float32))
        started, scores = time.perf_counter(), net(machine.batch(graphs)).scores
        optimizer.zero_grad()
        scores.mean().backward()
        optimizer.step()
        scores.sum().item()  # Waits for a GPU.
        times.append((time.perf_counter() - started) / graphs.node_offsets[-1])
    nodes = {split: data.graphs.num_nodes[indices].sum() for split, indices in data.split.items()}
    epoch = np.mean(times[1:]) * (nodes["train"] + EVALUATION_COST * (nodes["valid"] + nodes["test"]))
    one = min(float(epoch) * params.epochs, 3600 * (params.max_time or np.inf))
    return one * (sum(map(len, members(config))) or 1)
