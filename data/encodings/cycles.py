"""CycleSE: the number of simple cycles of each length, from 2. The edges count as the cycles of length 2."""

import numpy as np

from gnn_lspe.data.encodings.adjacency import normalised_adjacency
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel

# The search may take this many steps in one graph, about a second's worth, and this many more for each node.
MAX_STEPS, MAX_STEPS_PER_NODE = 2 * 10**8, 10**3


@kernel
def _count(counts: Array, size: int, src: Array, dst: Array) -> bool:
    """Walk every path from each node, then remove that node. Returns whether it finished."""
    starts, columns, _ = normalised_adjacency(size, src, dst)
    longest, steps = len(counts) + 1, MAX_STEPS + MAX_STEPS_PER_NODE * size
    degree, blocked, beside = np.zeros(size, np.int64), np.zeros(size, np.bool_), np.zeros(size, np.int64)
    path, position, leaves = np.zeros(longest, np.int64), np.zeros(longest, np.int64), np.zeros(size, np.int64)
    pending = 0
    for i in range(size):
        for slot in range(starts[i], starts[i + 1]):
            degree[i] += columns[slot] != i
        counts[0] += degree[i]
        if degree[i] < 2:
            leaves[pending], blocked[i], pending = i, True, pending + 1

    for root in range(size):
        while pending:  # A node with one neighbour left is on no cycle, which disposes of most of a molecule.
            pending -= 1
            removed = leaves[pending]
            for slot in range(starts[removed], starts[removed + 1]):
                j = columns[slot]
                degree[j] -= 1
                if degree[j] < 2 and not blocked[j]:
                    leaves[pending], blocked[j], pending = j, True, pending + 1
        if blocked[root]:
            continue
        for slot in range(starts[root], starts[root + 1]):
            beside[columns[slot]] = root + 1
        depth, path[0], position[0], blocked[root] = 0, root, starts[root], True
        while depth >= 0:
            if position[depth] == starts[path[depth] + 1]:
                blocked[path[depth]] = depth == 0
                depth -= 1
                continue
            j = columns[position[depth]]
            position[depth] += 1
            steps -= 1
            if steps < 0:
                return False
            if not blocked[j]:
                if 0 < depth < len(counts) and beside[j] == root + 1:
                    counts[depth] += 1
                if depth + 2 < longest:
                    depth += 1
                    path[depth], position[depth], blocked[j] = j, starts[j], True
        leaves[0], pending = root, 1
    return True


@kernel
def _count_all(out: Array, sizes: Array, edges: Array, src: Array, dst: Array) -> int:
    """Returns the first graph that is too dense, or -1."""
    for g in range(len(sizes)):
        if not _count(out[g], sizes[g], src[edges[g] : edges[g + 1]], dst[edges[g] : edges[g + 1]]):
            return g
    return -1


def cycle_counts(graphs: Graphs, dim: int, twice: bool = False) -> Array:
    """(graphs, dim) float32, for the lengths 2 to dim + 1. `twice` doubles those from 3, as the study does (G2)."""
    both_ways = np.zeros((len(graphs), dim), np.int64)
    failed = _count_all(both_ways, graphs.num_nodes, graphs.edge_offsets, graphs.src, graphs.dst)
    if failed >= 0:
        raise UserError(
            f"A graph of {graphs.num_nodes[failed]:,} nodes and {both_ways[failed, 0] // 2:,} edges has too many paths "
            f"to count its cycles up to length {dim + 1}. Leave it out, or use CycleSE with fewer columns, or RWSE."
        )
    return (both_ways / np.where(twice & (np.arange(dim) > 0), 1, 2)).astype(np.float32)
