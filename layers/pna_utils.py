"""PNA's aggregators and small MLPs (Corso et al. 2020, arXiv 2004.05718)."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops.pna import FUSED_AGGREGATORS, Aggregation, pna_convolution
from gnn_lspe.layers.ops.pna_kernels import STD_EPS
from gnn_lspe.layers.ops.primitives import aggregate, from_receivers, from_senders

Activation = Callable[[Tensor], Tensor]


def _central_moment(g: Batch, messages: Tensor, order: int) -> Tensor:
    centred = messages - from_receivers(g, aggregate(g, messages, "mean"))
    return aggregate(g, centred**order, "mean")


def _rooted_moment(g: Batch, messages: Tensor, order: int) -> Tensor:
    moment = _central_moment(g, messages, order)
    return moment.sign() * (moment.abs() + STD_EPS) ** (1 / order)


AGGREGATORS: dict[str, Callable[[Batch, Tensor], Tensor]] = {
    **{name: partial(aggregate, reduce=name) for name in ("mean", "sum", "max", "min")},
    "var": partial(_central_moment, order=2),
    "std": lambda g, messages: (_central_moment(g, messages, 2) + STD_EPS).sqrt(),
    **{f"moment{order}": partial(_rooted_moment, order=order) for order in (3, 4, 5)},
}


def _scales(g: Batch, aggregation: Aggregation) -> Tensor:
    return g.tensor(aggregation.scales(g.graphs.in_degrees()))


def scaled_aggregates(g: Batch, messages: Tensor, aggregation: Aggregation) -> Tensor:
    """(nodes, scalers x aggregators x width)."""
    aggregates = torch.cat([AGGREGATORS[name](g, messages) for name in aggregation.aggregators], dim=1)
    return (g.derived(_scales, aggregation)[:, :, None] * aggregates[:, None]).flatten(1)


class FCLayer(nn.Module):
    """A linear map that starts very small: Xavier with gain 1 / fan-in, and no bias."""

    def __init__(self, in_size: int, out_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_size, out_size)
        nn.init.xavier_uniform_(self.linear.weight, 1 / in_size)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x: Tensor) -> Tensor:
        return cast(Tensor, self.linear(x))


class MLP(nn.Module):
    """`layers` linear maps of width `out_size`, with `activation` between them."""

    def __init__(self, in_size: int, out_size: int, layers: int, activation: Activation) -> None:
        super().__init__()
        self.fully_connected = nn.ModuleList(FCLayer(*pair) for pair in pairwise([in_size] + [out_size] * layers))
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for depth, layer in enumerate(self.fully_connected):
            x = layer(self.activation(x) if depth else x)
        return x


def convolve(
    g: Batch, x: Tensor, e: EdgeTable | None, pre: Sequence[MLP], post: Sequence[MLP], aggregation: Aggregation
) -> Tensor:
    """post([x_i, scaled aggregates of pre([x_j, x_i, e_ij])]) for each tower, side by side.

    `x` is (nodes, towers, width).
    """
    if e is None:
        e = g.derived(_no_edge_features)
    maps = [[cast(FCLayer, layer).linear for mlp in mlps for layer in mlp.fully_connected] for mlps in (pre, post)]
    if g.fast and len(maps[0]) == len(maps[1]) == len(pre) and FUSED_AGGREGATORS.issuperset(aggregation.aggregators):
        return pna_convolution(g, x, e, maps[0], maps[1], aggregation)
    edges, towers = e.per_edge(g), []
    for own, pre_mlp, post_mlp in zip(x.unbind(1), pre, post, strict=True):
        messages = pre_mlp(torch.cat([from_senders(g, own), from_receivers(g, own), edges], dim=1))
        towers.append(post_mlp(torch.cat([own, scaled_aggregates(g, messages, aggregation)], dim=1)))
    return torch.cat(towers, dim=1)


def _no_edge_features(g: Batch) -> EdgeTable:
    return EdgeTable(g.degree.new_zeros(1, 0), torch.zeros_like(g.src))
