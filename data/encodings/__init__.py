"""Positional and structural encodings, one per file, by the names that `pe_init` and `--pse` take."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gnn_lspe.data.cache import cached_arrays
from gnn_lspe.data.encodings import combined, electrostatic
from gnn_lspe.data.encodings.cycles import cycle_counts
from gnn_lspe.data.encodings.heat_kernel import heat_kernel
from gnn_lspe.data.encodings.interface import Encoding, Options
from gnn_lspe.data.encodings.laplacian import eigenpairs, laplacian_eigenvectors
from gnn_lspe.data.encodings.noise import noise
from gnn_lspe.data.encodings.random_walk import random_walk
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.graphs import Array, Graphs, digest


def _flip_signs(vectors: Tensor) -> Tensor:
    return vectors * torch.where(torch.rand(vectors.shape[1]) >= 0.5, 1.0, -1.0).to(vectors.device)


def _flip_vectors(pairs: Tensor) -> Tensor:
    vectors, values = pairs.chunk(2, dim=1)
    return torch.cat([_flip_signs(vectors), values], dim=1)


def _walks(graphs: Graphs, options: Options) -> Array:
    skipped = options.first_step - 1
    return np.ascontiguousarray(random_walk(graphs, skipped + options.pos_enc_dim)[:, skipped:])


# The front adds the learned encodings, GPSE and GraphLog.
ENCODINGS = {
    "no_pe": Encoding(lambda g, _: np.empty((g.node_offsets[-1], 0), np.float32), lambda _: 0, reads=()),
    "rand": Encoding(
        lambda g, o: noise(g, o.pos_enc_dim, o.draw),
        reads=("pos_enc_dim", "draw"),
        reads_features=True,
        redraw=torch.randn_like,
    ),
    "lap_pe": Encoding(lambda g, o: laplacian_eigenvectors(g, o.pos_enc_dim), redraw=_flip_signs),
    "eigenpairs": Encoding(
        lambda g, o: eigenpairs(g, o.pos_enc_dim), lambda o: 2 * o.pos_enc_dim, default_dim=8, redraw=_flip_vectors
    ),
    "rand_walk": Encoding(_walks, reads=("pos_enc_dim", "first_step")),
    "ElstaticPE": Encoding(
        lambda g, o: electrostatic.electrostatic(g, o.isolated_zeroes),
        lambda _: electrostatic.WIDTH,
        reads=("isolated_zeroes",),
    ),
    "HKdiagSE": Encoding(lambda g, o: heat_kernel(g, o.pos_enc_dim), default_dim=combined.STEPS),
    "CycleSE": Encoding(
        lambda g, o: np.repeat(cycle_counts(g, o.pos_enc_dim, o.cycles_twice), g.num_nodes, axis=0),
        reads=("pos_enc_dim", "cycles_twice"),
        default_dim=combined.CYCLE_LENGTHS,
    ),
    "LapPE+RWSE": Encoding(combined.lappe_and_rwse, lambda _: combined.EIGENPAIRS + combined.STEPS, ("laplacian",)),
    "AllPSE": Encoding(
        combined.all_pse,
        lambda _: combined.NODE_COLUMNS + combined.GRAPH_COLUMNS,
        reads=("laplacian", "cycles_twice", "isolated_zeroes"),
    ),
}
ALIASES = {"none": "no_pe", "LapPE": "lap_pe", "RWSE": "rand_walk", "RWPE": "rand_walk"}


def _spellings() -> dict[str, str]:
    return {spelling.lower(): name for spelling, name in ({name: name for name in ENCODINGS} | ALIASES).items()}


def encoding_name(name: object) -> str:
    """The key in `ENCODINGS` for a name or an alias, in any letter case."""
    if (key := _spellings().get(str(name).strip().lower())) is None:
        raise UserError(f"There is no encoding '{name}'. {suggest(name, [*ENCODINGS, *ALIASES])}")
    return key


def add_encoding(
    name: str, compute: Callable[[Graphs, int], ArrayLike], on: Literal["nodes", "pairs"] = "nodes"
) -> None:
    """Make `compute(graphs, dim)`, which gives (nodes, dim), an encoding like the others.

    Its results are not kept on disk, since nothing would show that its code has changed.
    """
    taken = _spellings().get(name.lower())
    if taken and (taken != name or ENCODINGS[name].version is not _uncached):
        raise UserError(f"There is already an encoding '{taken}'. Choose another name.")

    def checked(graphs: Graphs, options: Options) -> Array:
        values = np.array(compute(graphs, options.pos_enc_dim), np.float32)
        shape = ENCODINGS[name].rows(graphs), options.pos_enc_dim
        if values.shape != shape or not np.isfinite(values).all():
            raise UserError(f"The encoding '{name}' must give finite values of shape {shape}, and gave {values.shape}.")
        return values

    ENCODINGS[name] = Encoding(checked, reads_features=True, version=_uncached, on=on)


def _uncached(_: Options) -> None:
    return None


def encode(graphs: Graphs, name: str, options: Options) -> Array:
    """The encoding of `graphs`, cached by everything that it depends on."""
    encoding = ENCODINGS[name]
    if (version := encoding.version(options)) is None:
        return encoding.compute(graphs, options)
    features = digest(graphs.node_feat, graphs.edge_feat) if encoding.reads_features else ""
    settings = repr([version, features, *(getattr(options, key) for key in encoding.reads if key != "pe_weights")])
    key = f"{name}-{hashlib.sha256(settings.encode()).hexdigest()[:16]}-{graphs.structure_digest}"
    return cached_arrays("encodings", key, lambda: {"pos_enc": encoding.compute(graphs, options)})["pos_enc"]


def with_encoding(graphs: Graphs, name: str, options: Options) -> Graphs:
    return replace(graphs, pos_enc=encode(graphs, name, options))
