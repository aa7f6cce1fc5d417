"""GraphiT's attention kernel (I - βΔ)^p, a value for each pair of nodes."""

from typing import Literal

import numpy as np
from numba import prange

from gnn_lspe.data.encodings.adjacency import even_runs, normalised_adjacency, pair_offsets, require_dense_size
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel, parallel_kernel, workers

Steps = int | Literal["qtr_num_nodes", "half_num_nodes", "num_nodes", "twice_num_nodes"]
STEPS_PER_NODE = {"qtr_num_nodes": 0.25, "half_num_nodes": 0.5, "num_nodes": 1, "twice_num_nodes": 2}


@kernel
def _one_graph(out: Array, size: int, src: Array, dst: Array, beta: float, steps: int) -> None:
    starts, columns, values = normalised_adjacency(size, src, dst)
    width = -(-size // 16) * 16  # Whole vectors, so that the compiled loops have no scalar tail.
    power, following = np.zeros((size, width)), np.zeros((size, width))
    for i in range(size):
        power[i, i] = 1.0
    for _ in range(steps):
        for i in range(size):
            for c in range(width):
                following[i, c] = (1 - beta) * power[i, c]
            for slot in range(starts[i], starts[i + 1]):
                j, weight = columns[slot], beta * values[slot]
                for c in range(width):
                    following[i, c] += weight * power[j, c]
        power, following = following, power
    for i in range(size):
        for j in range(size):
            out[i * size + j] = power[i, j]


@parallel_kernel
def _all_graphs(
    out: Array, runs: Array, pairs: Array, sizes: Array, edges: Array, src: Array, dst: Array, beta: float, steps: Array
) -> None:
    for run in prange(len(runs) - 1):
        for g in range(runs[run], runs[run + 1]):
            first, last = edges[g], edges[g + 1]
            _one_graph(out[pairs[g] : pairs[g + 1]], sizes[g], src[first:last], dst[first:last], beta, steps[g])


def diffusion_kernel(graphs: Graphs, beta: float, steps: Steps) -> Array:
    """Each graph's n x n kernel, flattened by rows, one after another, float32. At least one step is taken."""
    require_dense_size(graphs, "GraphiT's kernel")
    counts = graphs.num_nodes * STEPS_PER_NODE[steps] if isinstance(steps, str) else np.full(len(graphs), steps)
    pairs = pair_offsets(graphs)
    out = np.empty(pairs[-1], np.float32)
    _all_graphs(
        out, even_runs(pairs, workers()), pairs, graphs.num_nodes, graphs.edge_offsets, graphs.src, graphs.dst,
        float(beta), counts.astype(np.int64).clip(min=1),
    )  # fmt: skip
    return out
