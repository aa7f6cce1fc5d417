"""The pairs of nodes that attention visits. They are listed per batch, so no complete graph is stored."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.adjacency import pair_offsets, require_dense_size
from gnn_lspe.data.encodings.diffusion import Steps, diffusion_kernel
from gnn_lspe.data.graphs import Array, ranges


@dataclass(frozen=True)
class PairRule:
    """Which pairs attend, and GraphiT's (β, steps) if a diffusion kernel weights them."""

    full_graph: bool = True
    self_attention: bool = True
    diffusion: tuple[float, Steps] | None = None


@dataclass(frozen=True)
class DensePairs:
    """Each graph's (receiver, sender) matrix, flattened: the edge there or -1, and the pair's weight."""

    offsets: Array
    edges: Array
    weights: Array


@dataclass(frozen=True)
class PairList:
    """(pairs,) each: the two nodes, the edge between them or -1, and the weight."""

    receivers: Tensor
    senders: Tensor
    edges: Tensor
    weights: Tensor


def dense_pairs(g: Batch, rule: PairRule) -> DensePairs:
    graphs, sizes = g.graphs, g.graphs.num_nodes
    require_dense_size(graphs, "attention over all pairs")
    offsets = pair_offsets(graphs)
    edges = np.full(offsets[-1], -1)
    rows = np.repeat(offsets[:-1], graphs.num_edges) + graphs.dst * np.repeat(sizes, graphs.num_edges)
    edges[rows + graphs.src] = np.arange(len(rows))
    weights = diffusion_kernel(graphs, *rule.diffusion) if rule.diffusion else np.ones(len(edges), np.float32)
    if not rule.self_attention:
        within = ranges(np.zeros_like(sizes), sizes)
        weights[np.repeat(offsets[:-1], sizes) + within * np.repeat(sizes + 1, sizes)] = 0
    return DensePairs(offsets, edges, weights)


def pair_list(g: Batch, rule: PairRule) -> PairList:
    if not rule.full_graph:
        count = len(g.graphs.src)
        return PairList(g.dst, g.src, g.tensor(np.arange(count)), g.tensor(np.ones(count)))
    dense, sizes = dense_pairs(g, rule), g.graphs.num_nodes
    row_sizes = np.repeat(sizes, sizes)
    receivers = np.repeat(np.arange(g.num_nodes), row_sizes)
    senders = ranges(np.repeat(g.graphs.node_offsets[:-1], sizes), row_sizes)
    kept = dense.weights != 0
    return PairList(*(g.tensor(array[kept]) for array in (receivers, senders, dense.edges, dense.weights)))
