"""Eigendecompositions of graphs, many of one size at a time, for the encodings that build on them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gnn_lspe.data.encodings.adjacency import normalised_adjacency, require_dense_size
from gnn_lspe.data.encodings.lowest_pairs import Sparse, lowest_pairs
from gnn_lspe.data.graphs import Array, Graphs, ranges
from gnn_lspe.data.jit import kernel

ENTRIES_PER_CALL = 2**17
# Iterating beats a whole decomposition on graphs this large and sparse, for this small a share of their pairs.
MIN_NODES, MAX_DEGREE, NODES_PER_PAIR = 256, 32, 16
# As a share of the largest eigenvalue: above float64's rounding, and below any true gap of a graph that we take.
RESOLUTION = 1e-12


@kernel
def _laplacian(size: int, src: Array, dst: Array, normalised: bool) -> Sparse:
    starts, columns, values = normalised_adjacency(size, src, dst)
    diagonal = np.ones(size)
    for i in range(0 if normalised else size):
        diagonal[i] = starts[i + 1] - starts[i]
    return diagonal, starts, columns, values if normalised else np.ones(len(values))


@kernel
def _dense_laplacians(size: int, chosen: Array, edges: Array, src: Array, dst: Array, normalised: bool) -> Array:
    out = np.zeros((len(chosen), size, size))
    for position in range(len(chosen)):
        first, last = edges[chosen[position]], edges[chosen[position] + 1]
        diagonal, starts, columns, values = _laplacian(size, src[first:last], dst[first:last], normalised)
        for i in range(size):
            out[position, i, i] = diagonal[i]
            for slot in range(starts[i], starts[i + 1]):
                out[position, i, columns[slot]] -= values[slot]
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
    """The spectra of the `chosen` graphs, which are all of one size, or one large graph. Each is found on first use."""

    graphs: Graphs
    chosen: Array

    def _solve(self, normalised: bool) -> Spectrum:
        graphs, size = self.graphs, self.graphs.num_nodes[self.chosen[0]]
        matrices = _dense_laplacians(size, self.chosen, graphs.edge_offsets, graphs.src, graphs.dst, normalised)
        return Spectrum(matrices, *np.linalg.eigh(matrices))

    def lowest(self, count: int, normalised: bool) -> tuple[Array, Array]:
        """Up to `count` of `values` and of `vectors`."""
        graphs, first = self.graphs, self.chosen[0]
        size, edges = graphs.num_nodes[first], slice(*graphs.edge_offsets[first : first + 2])
        if size >= max(MIN_NODES, NODES_PER_PAIR * count) and graphs.num_edges[first] <= MAX_DEGREE * size:
            found = lowest_pairs(_laplacian(size, graphs.src[edges], graphs.dst[edges], normalised), count)
            if found:
                return found[0][None], found[1][None]
        _, values, vectors = self._solve(normalised)
        return values[:, :count], vectors[:, :, :count]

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
    for size in np.flatnonzero(np.bincount(graphs.num_nodes)[1:]) + 1:
        alike = np.flatnonzero(graphs.num_nodes == size)
        per_call = ENTRIES_PER_CALL // size**2 if size < MIN_NODES else 1
        jobs += [alike[start : start + per_call] for start in range(0, len(alike), per_call)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # Starting a thread takes longer than one molecule.
        list((pool.map if len(jobs) > 1 else map)(solve, jobs))
    return out
