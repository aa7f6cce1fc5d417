"""Dropout. On a CPU, torch takes longer to draw its mask than a wide layer takes to multiply."""

from typing import Any

import torch
from numba import prange
from torch import Tensor
from torch.nn import functional

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import parallel_kernel, workers
from gnn_lspe.layers.ops.fused import dropout_seed, pad_columns, view
from gnn_lspe.layers.ops.simd import LANES, if_greater, load, store, uniform


@parallel_kernel
def _mask(out: Array, x: Array, rate: float, seed: int) -> None:
    keep = 1 / (1 - rate)
    for row in prange(len(x)):
        store(out, row, 0, load(x, row, 0) * if_greater(uniform(x, seed, row * LANES), rate, keep))


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float, seed: int) -> Tensor:
        ctx.mask = rate, seed
        vectors = pad_columns(x.flatten(), LANES).reshape(-1, LANES)
        out = x.new_empty(vectors.shape)
        workers()
        _mask(view(out), view(vectors), rate, seed)
        return out.flatten()[: x.numel()].view(x.shape)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Dropout.apply(grad, *ctx.mask), None, None


def dropout(g: Batch, x: Tensor, rate: float, training: bool) -> Tensor:
    if not (rate and training):
        return x
    dropped: Tensor = _Dropout.apply(x, float(rate), dropout_seed(rate)) if g.fast else functional.dropout(x, rate)
    return dropped
