"""Replaying recordings of the original: inputs, weights, outputs, gradients and five Adam steps."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args
from zipfile import BadZipFile

import numpy as np
import torch

from gnn_lspe.data.batch import Backend, Batch
from gnn_lspe.data.checks import check_graphs
from gnn_lspe.data.dgl_import import has_dgl
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.graphs import Array, Graphs, offsets
from gnn_lspe.layers.ops.pairs import PairRule, dense_pairs
from gnn_lspe.nets.load_net import Net, gnn_model
from gnn_lspe.nets.params import GraphiTParams
from gnn_lspe.train.config import resolve
from gnn_lspe.train.experiment import objective, task_for
from gnn_lspe.train.optimiser import Adam
from gnn_lspe.train.weights import fit_chirality_rows, load_weights

RECOMPUTED_INPUT_TOLERANCE = 1e-5
ADAM_STEPS = 5


@dataclass(frozen=True)
class Check:
    """`error` is the largest |ours - recorded| / (1 + |recorded|), so one tolerance is absolute and relative."""

    name: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def _check(name: str, ours: Any, recorded: Any, tolerance: float) -> Check:
    if ours is None or recorded is None:
        return Check(name, 0.0 if ours is recorded else np.inf, tolerance)
    ours = ours.detach().numpy() if isinstance(ours, torch.Tensor) else np.asarray(ours)
    if ours.shape != recorded.shape:
        return Check(name, np.inf, tolerance)
    errors = np.abs(ours - recorded) / (1 + np.abs(recorded))
    return Check(name, float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0)), tolerance)


class Recording:
    """One file in the format of `docs/comparing.md`."""

    def __init__(self, path: Path, follow: str = "code") -> None:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            self.arrays: dict[str, Array] = dict(archive)
        self.path, stored = path, self.arrays
        raw = json.loads(str(stored["config"]))
        self.state = {
            key.removeprefix("state/"): torch.from_numpy(stored[key]) for key in stored if key.startswith("state/")
        }
        self.config = fit_chirality_rows(resolve(raw | {"follow": follow}), self.state)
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
            stored["pe"] if self.config.net_params.encoding_use else None,
        )
        check_graphs(self.graphs, self.config.info, path)

    def input_checks(self) -> Iterator[Check]:
        """Our encodings, size factors and kernel against the stored ones."""
        stored, params, g = self.arrays, self.config.net_params, Batch(self.graphs)
        yield _check("snorm_n", g.size_norm, stored["snorm_n"], RECOMPUTED_INPUT_TOLERANCE)
        if params.encoding_use:
            ours, theirs = ENCODINGS[params.pe_init](self.graphs, params.pos_enc_dim), stored["pe"]
            if params.pe_init == "lap_pe":  # Up to sign, and only where the eigenvalue is simple.
                signs = np.sign(np.add.reduceat(ours * theirs, self.graphs.node_offsets[:-1]))
                ours, theirs = (
                    x * np.repeat(factor * stored["pe_unique"], self.graphs.num_nodes, axis=0)
                    for x, factor in ((ours, signs), (theirs, 1))
                )
            yield _check("pe", ours, theirs, RECOMPUTED_INPUT_TOLERANCE)
        if isinstance(params, GraphiTParams):
            weights = dense_pairs(g, PairRule(True, params.self_attention, (params.gamma, params.p_steps))).weights
            yield _check("kernel", weights, stored["kernel"], RECOMPUTED_INPUT_TOLERANCE)

    def _net(self, dtype: torch.dtype) -> Net:
        net = gnn_model(self.config.model, self.config.net_params, self.config.info, self.mean_log_degree)
        load_weights(net, self.state, self.path)
        return net.to(dtype)

    def replay(self, backend: Backend, dtype: torch.dtype) -> Iterator[Check]:
        stored, task, g = self.arrays, task_for(self.config.info), Batch(self.graphs, backend, dtype=dtype)
        g.size_norm = g.tensor(stored["snorm_n"])  # Its last bit depends on the machine's square root.
        exact = dtype == torch.float64
        for_outputs, for_features = (1e-9, 1e-9) if exact else (1e-4, 1e-3)
        # The original rounds one term of the positional loss to float32.
        for_totals = max(for_outputs, 1e-6) if self.config.net_params.use_lapeig_loss else for_outputs

        def check(key: str, ours: Any, tolerance: float) -> Check:
            return _check(key, ours, stored[key], tolerance)

        net = self._net(dtype).eval()
        output = net(g)
        yield check("eval_output", output.scores, for_outputs)
        yield check("eval_loss", objective(net, task, g, output), for_totals)

        optimizer, losses = Adam(net.train(), self.config.params), []
        for step in range(ADAM_STEPS):
            optimizer.zero_grad()
            output = net(g)
            loss = objective(net, task, g, output)
            loss.backward()
            losses.append(loss.item())
            if step == 0:
                if self.config.net_params.lspe:
                    yield check("train_node_p", output.p, for_features)
                yield check("train_node_h", output.h, for_features)
                yield check("train_output", output.scores, for_outputs)
                yield check("train_task_loss", task.loss(output.scores, g.labels), for_outputs)
                yield check("train_loss", loss, for_totals)
                without = json.loads(str(stored["grad_none"]))
                for name, parameter in net.named_parameters():
                    recorded = None if name in without else stored[f"grad/{name}"]
                    yield _check(f"grad/{name}", parameter.grad, recorded, for_features)
            optimizer.step()
        yield check("adam_losses", losses, for_totals)
        if exact:
            yield check("adam_eval_output", net.eval()(g).scores, 1e-8)

    def checks(self) -> dict[str, list[Check]]:
        """Every check, for the inputs and for each backend in each float type."""
        groups = {"inputs": list(self.input_checks())}
        for backend in get_args(Backend):
            for bits, dtype in ((64, torch.float64), (32, torch.float32)) if backend != "dgl" or has_dgl() else ():
                groups[f"{backend}/{bits}"] = list(self.replay(backend, dtype))
        return groups


def _recording_files(source: Path, only: str | None) -> list[Path]:
    files = {path.stem: path for path in ([source] if source.is_file() else sorted(source.glob("*.npz")))}
    if not files:
        raise UserError(f"There are no recordings (.npz files) in {source}. Give the folder that holds them.")
    if only and Path(only).stem not in files:
        raise UserError(f"{source} has no recording of {only}. {suggest(Path(only).stem, files)}")
    return [files[Path(only).stem]] if only else list(files.values())


def compare_recorded(source: Path, only: str | None, follow: str) -> bool:
    """Print a row for each recording, and return whether all agree."""
    files, agreeing = _recording_files(source, only), 0
    width = max(len(path.stem) for path in files)
    for path in files:
        try:
            groups = Recording(path, follow).checks()
        except (KeyError, ValueError, TypeError, EOFError, BadZipFile) as error:
            raise UserError(
                f"{path} is not a whole GNN-LSPE recording ({error!r}). Restore it or move it away."
            ) from error
        if path == files[0]:
            print("Largest difference from the original, by backend and float width:")
            print(" " * width, *(f"{group:>9}" for group in groups))
        failures = [(group, check) for group, checks in groups.items() for check in checks if not check.passed]
        errors = (f"{max(check.error for check in checks):9.1e}" for checks in groups.values())
        print(path.stem.ljust(width), *errors, " MISMATCH" if failures else " ok", flush=True)
        for group, check in failures[:3]:
            print(f"  {group}: {check.name} differs by {check.error:.2e}, over the tolerance of {check.tolerance:.0e}")
        if len(failures) > 3:
            print(f"  and {len(failures) - 3} more")
        agreeing += not failures
    print(f"{agreeing} of {len(files)} recordings agree.")
    return agreeing == len(files)
