"""The GPSE encoder: a deep gated stack over random inputs, with a virtual node in each graph."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.data.graphs import Graphs, ranges
from gnn_lspe.layers.node_layer import NodeLayer
from gnn_lspe.layers.ops.primitives import gather
from gnn_lspe.layers.res_gated_layer import ResGatedGCNConv
from gnn_lspe.layers.stack import LinearConv, Stack, StackLayer
from gnn_lspe.nets.study_params import GPSEParams


def with_virtual_nodes(graphs: Graphs) -> Graphs:
    """The structure of `graphs`, each with a last node that is joined both ways to all the others."""
    sizes, num_edges = graphs.num_nodes, graphs.num_edges
    joined = Graphs.of_edges(
        sizes + 1, num_edges + 2 * sizes, *np.empty((2, len(graphs.src) + 2 * sizes.sum()), np.int32)
    )
    starts, real, virtual = joined.edge_offsets[:-1], ranges(np.zeros_like(sizes), sizes), np.repeat(sizes, sizes)
    for rows, ends in (
        (ranges(starts, num_edges), (graphs.src, graphs.dst)),
        (ranges(starts + num_edges, sizes), (real, virtual)),
        (ranges(starts + num_edges + sizes, sizes), (virtual, real)),
    ):
        joined.src[rows], joined.dst[rows] = ends
    return joined


def _real_rows(g: Batch) -> Tensor:
    """Where the nodes are once each graph has a virtual one."""
    return torch.arange(g.num_nodes, device=g.device) + g.graph_index


class Encoder(nn.Module):
    def __init__(self, params: GPSEParams) -> None:
        super().__init__()
        self.params, dim = params, params.hidden_dim

        def wrap(conv: NodeLayer, residual: bool) -> StackLayer:
            return StackLayer(conv, dim, params.batch_norm, params.dropout, params.l2_norm, residual)

        first = wrap(LinearConv(params.input_dim, dim), residual=False)
        layers = (wrap(ResGatedGCNConv(dim, dim, params.bias), params.residual) for _ in range(params.L))
        self.body = Stack(layers, first, params.l2_norm)

    def encode(self, graph: Any, x: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The states of the real nodes, (nodes, hidden), and of the virtual ones, (graphs, hidden).

        `x`, (nodes, input_dim), is by default fresh noise, or ones for GPSE-. A virtual node's input is zero.
        """
        like = next(self.parameters())
        g = as_batch(graph, like)
        if x is None:
            x = like.new_ones(g.num_nodes, self.params.input_dim)
            x = x if self.params.constant_input else x.normal_()
        joined, x = self.join(g, x)
        h, virtual = self.body(joined, x), g.tensor(joined.graphs.node_offsets[1:] - 1)
        return gather(g, h, g.derived(_real_rows)), gather(g, h, virtual)

    def join(self, g: Batch, x: Tensor) -> tuple[Batch, Tensor]:
        """The batch with its virtual nodes, and their input."""
        joined = Batch(with_virtual_nodes(g.graphs), g.backend, g.device, g.dtype)
        return joined, x.new_zeros(joined.num_nodes, x.shape[1]).index_copy(0, g.derived(_real_rows), x)
