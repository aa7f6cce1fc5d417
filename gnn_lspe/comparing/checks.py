"""One comparison of our values with an original's."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import torch

from gnn_lspe.data.batch import Backend
from gnn_lspe.data.dgl_import import has_dgl
from gnn_lspe.data.graphs import Array, Graphs


@dataclass(frozen=True)
class Check:
    """`error` is the largest |ours - recorded| / (1 + |recorded|), or without `relative` the largest difference."""

    name: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def check(name: str, ours: Any, recorded: Any, tolerance: float, relative: bool = True) -> Check:
    if ours is None or recorded is None:
        return Check(name, 0.0 if ours is recorded else np.inf, tolerance)
    ours = ours.detach().numpy() if isinstance(ours, torch.Tensor) else np.asarray(ours)
    if ours.shape != recorded.shape:
        return Check(name, np.inf, tolerance)
    errors = np.abs(ours - recorded) / (1 + relative * np.abs(recorded))
    return Check(name, float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0)), tolerance)


def tensors_under(stored: dict[str, Array], group: str) -> dict[str, torch.Tensor]:
    prefix = f"{group}/"
    return {key.removeprefix(prefix): torch.from_numpy(stored[key]) for key in stored if key.startswith(prefix)}


def backends() -> list[Backend]:
    return [backend for backend in get_args(Backend) if backend != "dgl" or has_dgl()]


def aligned_signs(graphs: Graphs, ours: Array, theirs: Array, unique: Array) -> tuple[Array, Array]:
    """Two sets of eigenvectors with the same signs, and zeros where `unique`, (graphs, columns), is false."""
    signs = np.sign(np.add.reduceat(ours * theirs, graphs.node_offsets[:-1]))
    return ours * np.repeat(signs * unique, graphs.num_nodes, 0), theirs * np.repeat(unique, graphs.num_nodes, 0)
