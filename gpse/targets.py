"""GPSE's 62 targets: AllPSE's columns, with those on nodes normalised in each graph."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gnn_lspe.data.cache import cached_table
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.combined import GRAPH_COLUMNS, NODE_COLUMNS, all_pse
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel

MIN_VARIANCE = EPS = 1e-5
NODES_PER_BLOCK = 200_000


@kernel
def _normalised(raw: Array, starts: Array) -> Array:
    """A column that hardly varies becomes zero, and the others get about unit deviation (G23)."""
    out = np.empty((len(raw), NODE_COLUMNS), np.float32)
    for g in range(len(starts) - 1):
        size, mean, scale = starts[g + 1] - starts[g], np.zeros(NODE_COLUMNS), np.zeros(NODE_COLUMNS)
        for i in range(starts[g], starts[g + 1]):
            for c in range(NODE_COLUMNS):
                mean[c] += raw[i, c] / size
        for i in range(starts[g], starts[g + 1]):
            for c in range(NODE_COLUMNS):
                scale[c] += (raw[i, c] - mean[c]) ** 2
        for c in range(NODE_COLUMNS):
            scale[c] = 1 / np.sqrt(scale[c] / size + EPS) if scale[c] >= MIN_VARIANCE * max(size - 1, 1) else 0.0
        for i in range(starts[g], starts[g + 1]):
            for c in range(NODE_COLUMNS):
                out[i, c] = (raw[i, c] - mean[c]) * scale[c]
    return out


def targets(graphs: Graphs, options: Options) -> tuple[Array, Array]:
    """(nodes, 51) and (graphs, 11), float32."""
    raw = all_pse(graphs, options)
    return _normalised(raw, graphs.node_offsets), raw[graphs.node_offsets[:-1], NODE_COLUMNS:]


def with_targets(graphs: Graphs, options: Options) -> Graphs:
    """`graphs` with the targets as `node_labels` and `labels`, which are mapped from the cache."""
    nodes = int(graphs.node_offsets[-1])

    def blocks() -> Iterator[Array]:
        on_graphs = []
        for block in graphs.blocks(NODES_PER_BLOCK):
            node_rows, graph_rows = targets(block, options)
            on_graphs.append(graph_rows)
            yield node_rows
        yield from (np.pad(rows, ((0, 0), (0, NODE_COLUMNS - GRAPH_COLUMNS))) for rows in on_graphs)

    settings = hashlib.sha256(repr([getattr(options, key) for key in ENCODINGS["AllPSE"].reads]).encode())
    key = f"targets-{settings.hexdigest()[:16]}-{graphs.structure_digest}"
    table = cached_table("encodings", key, (nodes + len(graphs), NODE_COLUMNS), blocks)
    return replace(graphs, node_labels=table[:nodes], labels=table[nodes:, :GRAPH_COLUMNS])
