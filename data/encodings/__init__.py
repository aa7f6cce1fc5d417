"""Positional encodings, one per file, by the names that `pe_init` uses."""

from collections.abc import Callable
from dataclasses import replace

from gnn_lspe.data.cache import cached_arrays
from gnn_lspe.data.encodings.laplacian import laplacian_eigenvectors
from gnn_lspe.data.encodings.random_walk import random_walk
from gnn_lspe.data.graphs import Array, Graphs

ENCODINGS: dict[str, Callable[[Graphs, int], Array]] = {"rand_walk": random_walk, "lap_pe": laplacian_eigenvectors}


def with_encoding(graphs: Graphs, name: str, dim: int) -> Graphs:
    """`graphs` with `pos_enc` attached, cached by their structure and these settings."""
    key = f"{name}-{dim}-{graphs.structure_digest}"
    arrays = cached_arrays("encodings", key, lambda: {"pos_enc": ENCODINGS[name](graphs, dim)})
    return replace(graphs, pos_enc=arrays["pos_enc"])
