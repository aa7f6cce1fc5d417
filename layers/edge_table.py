"""Edge features that layers read but never update."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from gnn_lspe.data.batch import Batch
from gnn_lspe.layers.ops.fused import require_shape
from gnn_lspe.layers.ops.primitives import gather


@dataclass(frozen=True)
class EdgeTable:
    """Edge k has the features `rows[index[k]]`, and a pair of nodes with no edge has `rows[0]`.

    Molecules have few kinds of bond, so a linear map of the rows is far cheaper than one of the edges.
    """

    rows: Tensor
    index: Tensor

    def per_edge(self, g: Batch) -> Tensor:
        return gather(g, self.rows, self.index)


def as_table(g: Batch, e: Tensor | EdgeTable) -> EdgeTable:
    """Per-edge features get a row each, and zeros for pairs with no edge."""
    if isinstance(e, Tensor):
        e = EdgeTable(functional.pad(e, (0, 0, 1, 0)), torch.arange(1, len(e) + 1, device=e.device))
    require_shape("e", e.index, len(g.graphs.src))
    return e
