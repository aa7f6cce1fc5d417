"""Random node features: the `rand` encoding, and GPSE's input."""

import numpy as np

from gnn_lspe.data.encodings.canonical import canonical_ranks
from gnn_lspe.data.graphs import Array, Graphs


def noise(graphs: Graphs, dim: int, draw: int | None) -> Array:
    """(nodes, dim) standard normal values.

    With a seed as `draw`, all are independent. Without, they depend only on the graph, not on its batch
    or its node order. A data set needs the first: equal inputs would give isomorphic test graphs away.
    """
    if draw is not None:
        return np.random.default_rng(draw).standard_normal((graphs.node_offsets[-1], dim), np.float32)
    by_rank = np.random.default_rng(0).standard_normal((graphs.num_nodes.max(initial=0), dim), np.float32)
    return by_rank[canonical_ranks(graphs)]
