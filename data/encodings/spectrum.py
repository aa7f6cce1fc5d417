"""Eigendecompositions of graphs, many of one size at a time, for the encodings that build on them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gnn_lspe.data.encodings.adjacency import normalised_adjacency, require_dense_size
from gnn_lspe.data.graphs import Array, Graphs, ranges
from gnn_lspe.data.jit import kernel

ENTRIES_PER_CALL = 2**17
# As a share of the largest eigenvalue: above float64's rounding, and below any true gap of a graph that we take.
RESOLUTION = 1e-12


@kernel
def _laplacians(size: int, chosen: Array, edges: Array, src: Array, dst: Array, normalised: bool) -> Array:
    out = np.zeros((len(chosen), size, size))
    for position in range(len(chosen)):
        first, last = edges[chosen[position]], edges[chosen[position] + 1]
        starts, columns, values = normalised_adjacency(size, src[first:last], dst[first:last])
        for i in range(size):
            out[position, i, i] = 1.0 if normalised else starts[i + 1] - starts[i]
            for slot in range(starts[i], starts[i + 1]):
                out[position, i, columns[slot]] -= values[slot] if normalised else 1.0
    return out


class Spectrum(NamedTuple):
    """`matrices` and `vectors` are (graphs, n, n), with a vector in each column. `values` is (graphs, n), rising."""

    matrices: Array
    values: Array
    vectors: Array

    @property
    def resolution(self) -> Array:
        """(graphs, 1): eigenvalues that are closer than this are equal."""
        return RESOLUTION * np.maximum(self.values[:, -1:], 1)

    @property
    def non_zero(self) -> Array:
        """(graphs, n): false for one eigenvalue per component."""
        return self.values > self.resolution


@dataclass(frozen=True)
class Spectra:
    """The spectra of the `chosen` graphs, which are all of one size. Each is found on first use."""

    graphs: Graphs
    chosen: Array

    def _solve(self, normalised: bool) -> Spectrum:
        graphs, size = self.graphs, self.graphs.num_nodes[self.chosen[0]]
        matrices = _laplacians(size, self.chosen, graphs.edge_offsets, graphs.src, graphs.dst, normalised)
        return Spectrum(matrices, *np.linalg.eigh(matrices))

    @cached_property
    def combinatorial(self) -> Spectrum:
        """Of D - A."""
        return self._solve(normalised=False)

    @cached_property
    def normalised(self) -> Spectrum:
        """Of I - D^-½ A D^-½."""
        return self._solve(normalised=True)


def from_spectra(graphs: Graphs, width: int, purpose: str, columns: Callable[[Spectra], Array]) -> Array:
    """(nodes, width) float32, from a function that gives (graphs, n, width) for graphs of n nodes."""
    require_dense_size(graphs, purpose)
    out = np.empty((graphs.node_offsets[-1], width), np.float32)

    def solve(chosen: Array) -> None:
        rows = ranges(graphs.node_offsets[chosen], graphs.num_nodes[chosen])
        out[rows] = columns(Spectra(graphs, chosen)).reshape(-1, width)

    jobs = []
    for size in np.unique(graphs.num_nodes[graphs.num_nodes > 0]):
        alike = np.flatnonzero(graphs.num_nodes == size)
        per_call = max(1, ENTRIES_PER_CALL // size**2)
        jobs += np.split(alike, range(per_call, len(alike), per_call))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(solve, jobs))
    return out
