"""A numbering of a graph's nodes that does not depend on the order in which they were given.

Colour refinement separates most nodes. A tie is broken by trying each node of the tied class and keeping
the least outcome, without backtracking. That is exact unless two nodes that no automorphism exchanges
give equal outcomes, as in strongly regular graphs. Once `MAX_WORK` is spent, the given order breaks ties.
"""

from dataclasses import replace

import numpy as np

from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel

MAX_WORK = 10**8  # Visits to a node or an edge, in one graph.


@kernel
def _mixed(x: np.uint64) -> np.uint64:
    """SplitMix64's step."""
    x += np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _census(colours: Array) -> tuple[int, np.uint64, np.uint64]:
    """The number of colours, the least one that two nodes share, and a hash of them all."""
    table, classes = np.zeros(4 * len(colours), np.uint64), 0
    tied, total = np.uint64(2**64 - 1), np.uint64(0)
    for colour in colours:
        slot = np.int64((colour >> np.uint64(32)) * np.uint64(2 * len(colours)) >> np.uint64(32))
        while table[slot] and table[slot] != colour:
            slot += 1
        if table[slot]:
            tied = min(tied, colour)
        else:
            classes += 1
        table[slot], total = colour, total + colour
    return classes, tied, total


@kernel
def _refine(
    colours: Array, src: Array, dst: Array, edge_colours: Array, work: Array
) -> tuple[int, np.uint64, np.uint64]:
    """Refine `colours` in place until no class splits, and return their census."""
    heard, before = np.zeros(len(colours), np.uint64), 0
    while True:
        for edge in range(len(src)):
            heard[dst[edge]] += _mixed(colours[src[edge]] ^ edge_colours[edge])
        for i in range(len(colours)):
            colours[i], heard[i] = _mixed(colours[i] + colours[i] + colours[i] + heard[i]), 0
        census = _census(colours)
        work[0] += len(colours) + len(src)
        if census[0] in (before, len(colours)) or work[0] > MAX_WORK:
            return census
        before = census[0]


@kernel
def _separate(colours: Array, src: Array, dst: Array, edge_colours: Array) -> None:
    work, trial, best = np.zeros(1, np.int64), colours.copy(), colours.copy()
    classes, tied, _ = kept = _refine(colours, src, dst, edge_colours, work)
    while classes < len(colours) and work[0] <= MAX_WORK:
        first = True
        for i in range(len(colours)):
            if colours[i] == tied:
                for j in range(len(colours)):
                    trial[j] = _mixed(tied) if j == i else colours[j]
                outcome = _refine(trial, src, dst, edge_colours, work)
                if first or outcome[2] < kept[2]:
                    kept, best, trial, first = outcome, trial, best, False
                if outcome[0] == classes + 1 or work[0] > MAX_WORK:  # If nothing else splits, the class are twins.
                    break
        classes, tied, _ = kept
        for j in range(len(colours)):
            colours[j] = best[j]


@kernel
def _separate_all(colours: Array, nodes: Array, edges: Array, src: Array, dst: Array, edge_colours: Array) -> None:
    for g in range(len(nodes) - 1):
        first, last = edges[g], edges[g + 1]
        _separate(colours[nodes[g] : nodes[g + 1]], src[first:last], dst[first:last], edge_colours[first:last])


@kernel
def _row_hashes(bits: Array) -> Array:
    hashes = np.zeros(len(bits), np.uint64)
    for row in range(len(bits)):
        for c in range(bits.shape[1]):
            hashes[row] = _mixed(hashes[row] ^ bits[row, c])
    return hashes


def _hashes(features: Array) -> Array:
    return _row_hashes(np.ascontiguousarray(features, np.float64).view(np.uint64))


def canonical_ranks(graphs: Graphs) -> Array:
    """(nodes,): each node's place in its graph, given the edges and the features of nodes and edges."""
    colours, starts = _hashes(graphs.node_feat), graphs.node_offsets
    _separate_all(colours, starts, graphs.edge_offsets, graphs.src, graphs.dst, _hashes(graphs.edge_feat))
    first_node, ranks = np.repeat(starts[:-1], graphs.num_nodes), np.empty(len(colours), np.int64)
    ranks[np.lexsort((colours, first_node))] = np.arange(len(colours)) - first_node
    return ranks


def in_canonical_order(graphs: Graphs) -> Graphs:
    """The same graphs, with nodes and edges in an order that does not depend on the given one."""
    ranks, (src, dst) = canonical_ranks(graphs), graphs.endpoints()
    rows = ranks + np.repeat(graphs.node_offsets[:-1], graphs.num_nodes)
    edges, node_feat = np.argsort(rows[src] * len(rows) + rows[dst]), np.empty_like(graphs.node_feat)
    node_feat[rows] = graphs.node_feat
    src, dst = (ranks[ends[edges]].astype(np.int32) for ends in (src, dst))
    return replace(graphs, src=src, dst=dst, node_feat=node_feat, edge_feat=graphs.edge_feat.take(edges, axis=0))


def structure_hashes(graphs: Graphs) -> Array:
    """(graphs,) uint64: equal for isomorphic graphs, whatever their features."""
    ranks, (src, dst) = canonical_ranks(graphs.bare()), graphs.endpoints()
    running = np.concatenate([np.zeros(1, np.uint64), _hashes(np.stack([ranks[src], ranks[dst]], axis=1)).cumsum()])
    return np.diff(running[graphs.edge_offsets]) + _hashes(graphs.num_nodes[:, None])
