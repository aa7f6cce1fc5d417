"""Replaying recordings of GNN-LSPE: inputs, weights, outputs, gradients and five Adam steps."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnn_lspe.comparing.checks import Check, aligned_signs, backends, check, tensors_under
from gnn_lspe.data.batch import Backend, Batch
from gnn_lspe.data.checks import check_graphs
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.graphs import Array, Graphs, offsets
from gnn_lspe.layers.ops.pairs import PairRule, dense_pairs
from gnn_lspe.nets.load_net import Net, gnn_model
from gnn_lspe.nets.params import GraphiTParams
from gnn_lspe.train.config import resolve
from gnn_lspe.train.experiment import objective, task_for
from gnn_lspe.train.optimiser import Optimiser
from gnn_lspe.train.weights import fit_chirality_rows, load_weights

RECOMPUTED_INPUT_TOLERANCE = 1e-5
ADAM_STEPS = 5


class Recording:
    """One file in the format of `docs/comparing.md`."""

    def __init__(self, path: Path, stored: dict[str, Array], follow: str = "code") -> None:
        self.path, self.arrays = path, stored
        raw = json.loads(str(stored["config"]))
        self.state = tensors_under(stored, "state")
        self.config = fit_chirality_rows(resolve(raw | {"follow": follow}), self.state)
        self.params: Any = self.config.net_params
        self.mean_log_degree = raw["net_params"].get("avg_d", {}).get("log", 1.0)
        first_node = np.repeat(offsets(stored["num_nodes"])[:-1], stored["num_edges"])
        self.graphs = Graphs(
            stored["num_nodes"].astype(np.int64),
            stored["num_edges"].astype(np.int64),
            (stored["src"] - first_node).astype(np.int32),
            (stored["dst"] - first_node).astype(np.int32),
            stored["node_feat"].reshape(stored["num_nodes"].sum(), -1),
            stored["edge_feat"].reshape(len(first_node), -1),
            stored["labels"],
            stored["pe"] if self.config.effective_encoding()["pe_init"] != "no_pe" else None,
        )
        check_graphs(self.graphs, self.config.info, path)

    def input_checks(self) -> Iterator[Check]:
        """Our encodings, size factors and kernel against the stored ones."""
        stored, params, g = self.arrays, self.params, Batch(self.graphs)
        yield check("snorm_n", g.size_norm, stored["snorm_n"], RECOMPUTED_INPUT_TOLERANCE)
        if params.encoding_use:
            ours, theirs = ENCODINGS[params.pe_init].compute(self.graphs, params.encoding_options()), stored["pe"]
            if params.pe_init == "lap_pe":  # Up to sign, and only where the eigenvalue is simple.
                ours, theirs = aligned_signs(self.graphs, ours, theirs, stored["pe_unique"])
            yield check("pe", ours, theirs, RECOMPUTED_INPUT_TOLERANCE)
        if isinstance(params, GraphiTParams):
            weights = dense_pairs(g, PairRule(True, params.self_attention, (params.gamma, params.p_steps))).weights
            yield check("kernel", weights, stored["kernel"], RECOMPUTED_INPUT_TOLERANCE)

    def _net(self, dtype: torch.dtype) -> Net:
        net = gnn_model(self.config.model, self.params, self.config.info, self.mean_log_degree)
        load_weights(net, self.state, self.path)
        return net.to(dtype)

    def replay(self, backend: Backend, dtype: torch.dtype) -> Iterator[Check]:
        stored, task, g = self.arrays, task_for(self.config.info), Batch(self.graphs, backend, dtype=dtype)
        g.size_norm = g.tensor(stored["snorm_n"])  # Its last bit depends on the machine's square root.
        exact = dtype == torch.float64
        for_outputs, for_features = (1e-9, 1e-9) if exact else (1e-4, 1e-3)
        # The original rounds one term of the positional loss to float32.
        for_totals = max(for_outputs, 1e-6) if self.params.use_lapeig_loss else for_outputs

        def recorded(key: str, ours: Any, tolerance: float) -> Check:
            return check(key, ours, stored[key], tolerance)

        net = self._net(dtype).eval()
        output = net(g)
        yield recorded("eval_output", output.scores, for_outputs)
        yield recorded("eval_loss", objective(net, task, g, output), for_totals)

        optimizer, losses = Optimiser(net.train(), self.config.params), []
        for step in range(ADAM_STEPS):
            optimizer.zero_grad()
            output = net(g)
            loss = objective(net, task, g, output)
            loss.backward()
            losses.append(loss.item())
            if step == 0:
                if self.params.lspe:
                    yield recorded("train_node_p", output.p, for_features)
                yield recorded("train_node_h", output.h, for_features)
                yield recorded("train_output", output.scores, for_outputs)
                yield recorded("train_task_loss", task.loss(output.scores, g.labels), for_outputs)
                yield recorded("train_loss", loss, for_totals)
                without = json.loads(str(stored["grad_none"]))
                for name, parameter in net.named_parameters():
                    theirs = None if name in without else stored[f"grad/{name}"]
                    yield check(f"grad/{name}", parameter.grad, theirs, for_features)
            optimizer.step()
        yield recorded("adam_losses", losses, for_totals)
        if exact:
            yield recorded("adam_eval_output", net.eval()(g).scores, 1e-8)

    def checks(self) -> dict[str, list[Check]]:
        """Every check, for the inputs and for each backend in each float type."""
        groups = {"inputs": list(self.input_checks())}
        for backend in backends():
            for bits, dtype in ((64, torch.float64), (32, torch.float32)):
                groups[f"{backend}/{bits}"] = list(self.replay(backend, dtype))
        return groups
