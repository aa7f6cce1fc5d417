"""GPSE's loss: the absolute error, plus one less the cosine between predicted and true columns."""

import numpy as np
import torch
from torch import Tensor

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.graphs import Array, ranges
from gnn_lspe.layers.ops.primitives import scatter
from gnn_lspe.nets.study_params import GPSEParams
from gpse.heads import Targets

NORM_FLOOR = 1e-8


def _cosines(g: Batch, predicted: Tensor, true: Tensor, groups: Array) -> tuple[Tensor, Tensor]:
    """The cosine in each group of rows and each column, and whether its target is not all zero. Group -1 is none."""
    index, count = g.tensor(groups + 1), int(groups.max(initial=0)) + 2
    dot, own, other = (scatter(g, x, index, count)[1:] for x in (predicted * true, predicted.square(), true.square()))
    return dot * own.clamp(min=NORM_FLOOR**2).rsqrt() * other.clamp(min=NORM_FLOOR**2).rsqrt(), other > 0


def _groups(sizes: Array, shifted: bool) -> tuple[Array, Array]:
    """The group of each node's row and of each graph's.

    The original means each graph's nodes to be a group, and all graph rows one more. But it writes rows to
    shifted places in a padded buffer, where graph rows overwrite some of the nodes' (G10).
    """
    count, nodes = len(sizes), sizes.sum()
    if not shifted:
        return np.repeat(np.arange(count), sizes), np.zeros(count, np.int64)
    block = max(count, sizes.max())
    places = ranges((np.arange(count) + 1) * block - count, sizes)
    overwritten = (nodes <= places) & (places < nodes + count)
    return np.where(overwritten, -1, places // block), (nodes + np.arange(count)) // block


def mean_absolute_error(predicted: Targets, true: Targets) -> Tensor:
    """Over the block-diagonal matrix of node and graph rows, its zeros included (G22)."""
    rows, columns = (sum(x.shape[axis] for x in true) for axis in (0, 1))
    return _absolute_error(predicted, true) / (rows * columns)


def _absolute_error(predicted: Targets, true: Targets) -> Tensor:
    return (predicted.nodes - true.nodes).abs().sum() + (predicted.graphs - true.graphs).abs().sum()


def pretraining_loss(g: Batch, predicted: Targets, true: Targets, params: GPSEParams) -> Tensor:
    shifted = params.loss_terms == "mean" and params.cosine_groups == "shifted"
    node_groups, graph_groups = _groups(g.graphs.num_nodes, shifted)
    on_nodes = _cosines(g, predicted.nodes, true.nodes, node_groups)
    if params.loss_terms == "sum":  # Equation 7, averaged over graphs. The cosine of one value has no gradient.
        return (_absolute_error(predicted, true) + (1 - on_nodes[0]).sum()) / g.num_graphs
    on_graphs = _cosines(g, predicted.graphs, true.graphs, graph_groups)
    cosines, counted = (torch.cat([a.flatten(), b.flatten()]) for a, b in zip(on_nodes, on_graphs, strict=True))
    return mean_absolute_error(predicted, true) + 1 - cosines.sum() / counted.sum().clamp(min=1)
