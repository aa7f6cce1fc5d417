"""One graph of networkx, PyG or DGL, or in graph6, as `Graphs`. Features that it lacks have no columns."""

import math
import re
from typing import Any

import numpy as np
import torch

from gnn_lspe.data.encodings.adjacency import MAX_DENSE_NODES
from gnn_lspe.data.graphs import Array, Graphs, offsets
from gnn_lspe.data.inputs.rows import Reason

MAX_NODES, MAX_EDGES = 1_000_000, 20_000_000
LIBRARIES = ("networkx", "torch_geometric", "dgl")


def library_of(thing: object) -> str | None:
    """Told from its classes, so that none of these need be imported."""
    packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return next((name for name in LIBRARIES if name in packages), None)


def size_problem(nodes: int, edges: int) -> Reason | None:
    if nodes > MAX_NODES or edges > MAX_EDGES:
        return Reason(f"the graph has over {MAX_NODES:,} nodes or {MAX_EDGES:,} edges")
    return None if nodes else Reason("the graph has no nodes")


def _plain(values: Any) -> Array:
    return values.numpy(force=True) if isinstance(values, torch.Tensor) else np.asarray(values)


def _features(values: Any, rows: int) -> Array:
    """Whole numbers are categories, and others are real values."""
    if values is None:
        return np.empty((rows, 0), np.uint8)
    array = _plain(values)
    if len(array) != rows or array.dtype.kind not in "biuf":
        raise ValueError("not a row of numbers each")
    return array.reshape(rows, math.prod(array.shape[1:])).astype(np.float32 if array.dtype.kind == "f" else np.int64)


def _graph(nodes: int, src: Any, dst: Any, node_feat: Any, edge_feat: Any) -> Graphs | Reason:
    ends = np.array([_plain(src), _plain(dst)])
    if problem := size_problem(nodes, ends.shape[1]):
        return problem
    if ends.size and not 0 <= ends.min() <= ends.max() < nodes:
        return Reason("the graph has an edge to a node that it lacks")
    try:
        features = _features(node_feat, nodes), _features(edge_feat, ends.shape[1])
    except (ValueError, TypeError):
        return Reason("the graph's features are not a row of numbers for each node and each edge")
    sizes = np.array([nodes]), np.array([ends.shape[1]])
    return Graphs(*sizes, *ends.astype(np.int32), *features, np.empty((1, 0), np.float32))  # type: ignore[call-arg]


def _from_networkx(graph: Any) -> Graphs | Reason:
    if problem := size_problem(len(graph), graph.size()):
        return problem
    place, edges = {node: index for index, node in enumerate(graph)}, list(graph.edges(data="feat"))
    edges += [] if graph.is_directed() else [(j, i, feat) for i, j, feat in edges if i != j]
    src, dst = (np.array([place[edge[side]] for edge in edges], np.int64) for side in (0, 1))
    features = [feat for _, feat in graph.nodes(data="feat")], [edge[2] for edge in edges]
    node_feat, edge_feat = (None if all(x is None for x in listed) else listed for listed in features)
    return _graph(len(graph), src, dst, node_feat, edge_feat)


def from_object(graph: Any) -> Graphs | Reason:
    """Features are `feat` in networkx and DGL, and `x` and `edge_attr` in PyG."""
    library = library_of(graph)
    if library == "networkx":
        return _from_networkx(graph)
    if library == "dgl" and len(graph.ntypes) == len(graph.etypes) == 1:
        src, dst = graph.edges()
        return _graph(graph.num_nodes(), src, dst, graph.ndata.get("feat"), graph.edata.get("feat"))
    if library == "torch_geometric" and not hasattr(graph, "node_types"):
        src, dst = np.empty((2, 0), np.int64) if graph.edge_index is None else graph.edge_index
        return _graph(graph.num_nodes or 0, src, dst, graph.x, graph.edge_attr)
    return Reason("the graph has several types of node or edge" if library else "it is not a molecule or a graph")


def parse_graph6(text: str) -> Graphs | Reason:
    """The size, then the lower triangle by rows, six bits to a character. networkx takes many times as long."""
    if len(text) > 4 + math.ceil(math.comb(MAX_DENSE_NODES, 2) / 6):
        return Reason(f"the graph6 has over {MAX_DENSE_NODES:,} nodes")
    if not (parts := re.fullmatch(r"(?:~~([?-~]{6})|~([?-~]{3})|([?-}]))([?-~]*)", text)):
        return Reason("it is not valid graph6")
    size = sum((ord(sign) - 63) << 6 * place for place, sign in enumerate((parts[1] or parts[2] or parts[3])[::-1]))
    if len(parts[4]) != math.ceil(math.comb(size, 2) / 6):
        return Reason("it is not valid graph6")
    bits = np.unpackbits(np.frombuffer(parts[4].encode(), np.uint8)[:, None] - 63, axis=1)[:, 2:]
    places, row_starts = np.flatnonzero(bits.ravel()[: math.comb(size, 2)]), offsets(np.arange(size))
    high = np.searchsorted(row_starts, places, side="right") - 1
    low, high = np.divmod(np.sort((places - row_starts[high]) * size + high), max(size, 1))
    return _graph(size, np.concatenate([low, high]), np.concatenate([high, low]), None, None)
