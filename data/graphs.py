"""Many graphs in a few flat arrays."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.errors import UserError

Array = NDArray[Any]
Split = dict[str, Array]  # The indices of the graphs in each of `SPLITS`.
SPLITS = ("train", "valid", "test")


def offsets(sizes: Array) -> Array:
    """Where each of a run of blocks starts, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: Array, sizes: Array) -> Array:
    """The concatenation of `arange(start, start + size)`."""
    placed = offsets(sizes)
    rows: Array = np.arange(placed[-1]) + np.repeat(starts - placed[:-1], sizes)
    return rows


def digest(*arrays: Array) -> str:
    """A hash of the arrays' shapes, types and content."""
    state = hashlib.sha256()
    for array in arrays:
        state.update(f"{array.shape}{array.dtype}".encode())
        state.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return state.hexdigest()[:24]


@dataclass(frozen=True, eq=False)
class Graphs:
    """A sequence of graphs. Indexing yields `(DGLGraph, label)`, as the original's data sets do.

    Attributes:
        num_nodes, num_edges: (graphs,) int64.
        src, dst: (edges,) int32, counted within each graph. Messages go from `src` to `dst`.
        node_feat, edge_feat: (nodes, columns) and (edges, columns), categories or real values.
        labels: (graphs, targets) float32, NaN where missing.
        pos_enc: (nodes, k), once an encoding is attached.
        node_labels: (nodes, targets) float32, for tasks on nodes.
    """

    num_nodes: Array
    num_edges: Array
    src: Array
    dst: Array
    node_feat: Array
    edge_feat: Array
    labels: Array
    pos_enc: Array | None = None
    node_labels: Array | None = None

    @cached_property
    def node_offsets(self) -> Array:
        return offsets(self.num_nodes)

    @cached_property
    def edge_offsets(self) -> Array:
        return offsets(self.num_edges)

    @cached_property
    def structure_digest(self) -> str:
        return digest(self.num_nodes, self.num_edges, self.src, self.dst)

    def arrays(self) -> dict[str, Array]:
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in named.items() if array is not None}

    def endpoints(self) -> tuple[Array, Array]:
        """`src` and `dst` counted over all graphs."""
        first_node = np.repeat(self.node_offsets[:-1], self.num_edges)
        return self.src + first_node, self.dst + first_node

    def in_degrees(self) -> Array:
        return np.bincount(self.endpoints()[1], minlength=self.node_offsets[-1])

    def select(self, indices: ArrayLike) -> "Graphs":
        """A copy of the chosen graphs, in the given order."""
        chosen = np.asarray(indices, dtype=np.int64)
        num_nodes, num_edges = self.num_nodes[chosen], self.num_edges[chosen]
        nodes = ranges(self.node_offsets[:-1][chosen], num_nodes)
        edges = ranges(self.edge_offsets[:-1][chosen], num_edges)
        return Graphs(
            num_nodes,
            num_edges,
            self.src[edges],
            self.dst[edges],
            self.node_feat.take(nodes, axis=0),
            self.edge_feat.take(edges, axis=0),
            self.labels[chosen],
            *(None if array is None else array.take(nodes, axis=0) for array in (self.pos_enc, self.node_labels)),
        )

    def blocks(self, nodes: int) -> "Iterator[Graphs]":
        """The graphs in order, in runs of about this many nodes."""
        bounds = np.flatnonzero(np.diff(self.node_offsets[:-1] // nodes)) + 1
        return (self.select(part) for part in np.split(np.arange(len(self)), bounds))

    @property
    def targets(self) -> Array:
        """What a net predicts: the nodes' labels if there are any, and else the graphs'."""
        return self.labels if self.node_labels is None else self.node_labels

    def bare(self) -> "Graphs":
        """The structure alone."""
        return self.of_edges(self.num_nodes, self.num_edges, self.src, self.dst)

    def simple(self) -> "Graphs":
        """The structure alone, with each edge once in each direction."""
        (src, dst), total = self.endpoints(), max(self.node_offsets[-1], 1)
        pairs = np.sort(np.concatenate([src * total + dst, dst * total + src]))
        src, dst = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], total)  # Ten times as fast as `np.unique`.
        num_edges = np.diff(np.searchsorted(src, self.node_offsets))
        first_node = np.repeat(self.node_offsets[:-1], num_edges)
        return self.of_edges(self.num_nodes, num_edges, src - first_node, dst - first_node)

    @classmethod
    def of_edges(cls, num_nodes: ArrayLike, num_edges: ArrayLike, src: ArrayLike, dst: ArrayLike) -> "Graphs":
        """Graphs with no labels, and category 0 on every node and edge."""
        nodes, edges = np.asarray(num_nodes, np.int64), np.asarray(num_edges, np.int64)
        features = (np.zeros((sizes.sum(), 1), np.uint8) for sizes in (nodes, edges))
        ends = (np.asarray(array, np.int32) for array in (src, dst))
        return cls(nodes, edges, *ends, *features, np.empty((len(nodes), 0), np.float32))  # type: ignore[call-arg]

    @classmethod
    def from_networkx(cls, graphs: Iterable[Any]) -> "Graphs":
        """The structure of undirected networkx graphs whose nodes are 0 to n - 1."""
        listed = [(len(graph), np.array(graph.to_directed(as_view=True).edges).reshape(-1, 2)) for graph in graphs]
        src, dst = np.concatenate([edges for _, edges in listed]).T
        return cls.of_edges([size for size, _ in listed], [len(edges) for _, edges in listed], src.copy(), dst.copy())

    def __len__(self) -> int:
        return len(self.num_nodes)

    def __getitem__(self, index: int) -> tuple[Any, torch.Tensor]:
        graph = self.select([index])
        return graph.to_dgl(), torch.from_numpy(graph.labels[0] if graph.node_labels is None else graph.node_labels)

    def __iter__(self) -> Iterator[tuple[Any, torch.Tensor]]:
        return (self[index] for index in range(len(self)))

    def to_dgl(self) -> Any:
        """One batched `DGLGraph`, with `feat` on nodes and edges and `pos_enc` on nodes."""
        src, dst = map(torch.from_numpy, self.endpoints())
        graph = import_dgl().graph((src, dst), num_nodes=int(self.node_offsets[-1]))
        graph.set_batch_num_nodes(torch.from_numpy(self.num_nodes))
        graph.set_batch_num_edges(torch.from_numpy(self.num_edges))
        for frame, array in ((graph.ndata, self.node_feat), (graph.edata, self.edge_feat)):
            feat = torch.from_numpy(array)
            frame["feat"] = feat if feat.is_floating_point() else feat.long().squeeze(1)
        if self.pos_enc is not None:
            graph.ndata["pos_enc"] = torch.from_numpy(self.pos_enc)
        return graph

    @classmethod
    def from_dgl(cls, graph: Any) -> "Graphs":
        """The graphs in a `DGLGraph`, batched or not, without labels. A missing `feat` is category 0."""

        def plain(tensor: torch.Tensor) -> Array:
            return tensor.detach().cpu().numpy()

        def features(frame: Any, rows: int) -> Array:
            feat = plain(frame["feat"]) if "feat" in frame else np.zeros(rows, np.uint8)
            return feat.reshape(rows, math.prod(feat.shape[1:]))

        num_nodes, num_edges = plain(graph.batch_num_nodes().long()), plain(graph.batch_num_edges().long())
        first_node = np.repeat(offsets(num_nodes)[:-1], num_edges)
        src, dst = ((plain(ends) - first_node).astype(np.int32) for ends in graph.edges())
        if any(((ends < 0) | (ends >= np.repeat(num_nodes, num_edges))).any() for ends in (src, dst)):
            raise UserError("The graph's edges do not match its batch sizes. Batch it again with dgl.batch.")
        return cls(
            num_nodes,
            num_edges,
            src,
            dst,
            features(graph.ndata, graph.num_nodes()),
            features(graph.edata, graph.num_edges()),
            np.empty((len(num_nodes), 0), np.float32),
            plain(graph.ndata["pos_enc"]) if "pos_enc" in graph.ndata else None,
        )

    @classmethod
    def concatenate(cls, parts: "list[Graphs]") -> "Graphs":
        columns = [part.arrays() for part in parts]
        return cls(**{name: np.concatenate([part[name] for part in columns]) for name in columns[0]})


def join_splits(parts: list[Graphs]) -> tuple[Graphs, Split]:
    """One store from the training, validation and test graphs, and where each went."""
    bounds = offsets(np.array([len(part) for part in parts]))
    return Graphs.concatenate(parts), {name: np.arange(*bounds[i : i + 2]) for i, name in enumerate(SPLITS)}


def random_split(count: int, *ends: float) -> Split:
    """NumPy's permutation with seed 0, cut where these shares of it end."""
    order = np.random.default_rng(0).permutation(count)
    return dict(zip(SPLITS, np.split(order, [int(count * end) for end in ends]), strict=True))
