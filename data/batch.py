"""A batch of graphs as the layers see it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import HAS_BFLOAT16

Backend = Literal["fast", "dgl", "torch"]
Derived = TypeVar("Derived")
CPU = torch.device("cpu")


@dataclass(eq=False)
class Batch:
    """Graphs, where and how to compute on them, and their tensors, each made on first use.

    Index work happens on the host, so a step on a GPU never waits for a result.
    `backend` is `fast` (fused CPU kernels), `dgl` (`dgl.ops`) or `torch` (index tensors, any device).
    With `bf16`, kernels round the factors of their large products to bfloat16, if the processor has it.
    """

    graphs: Graphs
    backend: Backend = "fast"
    device: torch.device = CPU
    dtype: torch.dtype = torch.float32
    bf16: bool = False
    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.device.type != "cpu" or self.dtype not in (torch.float32, torch.float64):
            self.backend = "torch"
        self.bf16 = self.bf16 and HAS_BFLOAT16 and self.dtype == torch.float32

    def tensor(self, array: Array) -> Tensor:
        """`array` on the batch's device, as its float type or as int64."""
        dtype = {"f": self.dtype, "b": torch.bool}.get(array.dtype.kind, torch.int64)
        return torch.from_numpy(array).to(self.device, dtype)

    def derived(self, derive: Callable[..., Derived], *settings: Hashable) -> Derived:
        """`derive(self, *settings)`, computed once for all layers."""
        key = (derive, *settings)
        if key not in self._derived:
            self._derived[key] = derive(self, *settings)
        return cast(Derived, self._derived[key])

    @property
    def fast(self) -> bool:
        return self.backend == "fast"

    @property
    def num_graphs(self) -> int:
        return len(self.graphs)

    @property
    def num_nodes(self) -> int:
        return int(self.graphs.node_offsets[-1])

    @cached_property
    def endpoints(self) -> tuple[Array, Array]:
        return self.graphs.endpoints()

    @cached_property
    def src(self) -> Tensor:
        return self.tensor(self.endpoints[0])

    @cached_property
    def dst(self) -> Tensor:
        return self.tensor(self.endpoints[1])

    @cached_property
    def graph_index(self) -> Tensor:
        """(nodes,): the graph of each node."""
        return self.tensor(np.repeat(np.arange(self.num_graphs), self.graphs.num_nodes))

    @cached_property
    def sizes(self) -> Tensor:
        """(graphs, 1): node counts."""
        return self.tensor(self.graphs.num_nodes[:, None].astype(float))

    @cached_property
    def degree(self) -> Tensor:
        """(nodes, 1): in-degrees."""
        return self.tensor(self.graphs.in_degrees()[:, None].astype(float))

    @cached_property
    def size_norm(self) -> Tensor:
        """(nodes, 1): one over the root of the graph's size, the original's `snorm_n`.

        Rounded as there, so that float64 runs agree too.
        """
        sizes = self.graphs.num_nodes
        inverse = torch.from_numpy(1 / np.repeat(sizes, sizes)).float()
        return inverse.sqrt()[:, None].to(self.device, self.dtype)

    @cached_property
    def labels(self) -> Tensor:
        return self.tensor(self.graphs.targets)

    @cached_property
    def dgl_graph(self) -> Any:
        return self.graphs.to_dgl()


def as_batch(graph: Any, like: Tensor) -> Batch:
    """`graph` if it is a `Batch`; else a `DGLGraph` or `Graphs` with the device and type of `like`."""
    if isinstance(graph, Batch):
        return graph
    graphs = graph if isinstance(graph, Graphs) else Graphs.from_dgl(graph)
    return Batch(graphs, device=like.device, dtype=like.dtype)
