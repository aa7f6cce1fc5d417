"""RWPE: the probability that a random walk is back at its start after 1 to k steps."""

import numpy as np
from numba import prange

from gnn_lspe.data.encodings.adjacency import even_runs, normalised_adjacency
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel, parallel_kernel, workers

WALKS = 32  # Walks advanced together, one per vector lane.


@kernel
def _one_graph(out: Array, src: Array, dst: Array) -> None:
    # The walk matrix has the diagonal of the symmetric S = D^-½ A D^-½ in every power, and
    # (S^(a+b))_ii = <S^a e_i, S^b e_i>. So k/2 products give k steps.
    size, steps = out.shape
    starts, columns, values = normalised_adjacency(size, src, dst)
    state, following = np.zeros((size, WALKS)), np.zeros((size, WALKS))
    # Only nodes that the walks have reached are visited, so a large sparse graph takes linear time.
    reached, reached_by = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for first in range(0, size, WALKS):
        walks = count = min(WALKS, size - first)
        for walk in range(walks):
            reached[walk], reached_by[first + walk], state[first + walk, walk] = first + walk, first + 1, 1.0
        for step in range(0, steps, 2):
            for position in range(count):
                i = reached[position]
                for slot in range(starts[i], starts[i + 1]):
                    j, weight = columns[slot], values[slot]
                    if reached_by[j] != first + 1:
                        reached[count], reached_by[j] = j, first + 1
                        count += 1
                    for walk in range(WALKS):
                        following[j, walk] += weight * state[i, walk]
            odd, even = np.zeros(WALKS), np.zeros(WALKS)
            more = step + 2 < steps
            for position in range(count):
                i = reached[position]
                for walk in range(WALKS):
                    new = following[i, walk]
                    odd[walk] += new * state[i, walk]
                    even[walk] += new * new
                    state[i, walk], following[i, walk] = new if more else 0.0, 0.0
            for walk in range(walks):
                out[first + walk, step] = odd[walk]
                if step + 1 < steps:
                    out[first + walk, step + 1] = even[walk]


@parallel_kernel
def _all_graphs(out: Array, runs: Array, nodes: Array, edges: Array, src: Array, dst: Array) -> None:
    for run in prange(len(runs) - 1):
        for g in range(runs[run], runs[run + 1]):
            _one_graph(out[nodes[g] : nodes[g + 1]], src[edges[g] : edges[g + 1]], dst[edges[g] : edges[g + 1]])


def random_walk(graphs: Graphs, dim: int) -> Array:
    """(nodes, dim) float32. An isolated node gets zeros."""
    out = np.empty((graphs.node_offsets[-1], dim), np.float32)
    runs = even_runs(graphs.node_offsets, workers())
    _all_graphs(out, runs, graphs.node_offsets, graphs.edge_offsets, graphs.src, graphs.dst)
    return out
