"""What the fused operations share: padding, and the split of a batch among threads."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.adjacency import even_runs
from gnn_lspe.data.graphs import Array
from gnn_lspe.layers.ops.product import STRIP


def round_up(size: int, multiple: int = STRIP) -> int:
    return -(-size // multiple) * multiple


def pad_columns(x: Tensor, multiple: int = STRIP) -> Tensor:
    """`x` with columns of zeros added, so that kernels work on whole vectors."""
    missing = -x.shape[-1] % multiple
    return functional.pad(x, (0, missing)) if missing else x


def workspace(like: Tensor, *shape: int) -> Array:
    """An uninitialised array of `like`'s type, aligned to cache lines. NumPy asks for huge pages; torch does not."""
    dtype = np.dtype(f"f{like.element_size()}")
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def padded(x: Tensor, width: int = 0) -> Array:
    """A copy of `x` with its rows filled up with zeros, to `width` or else to whole strips."""
    out = workspace(x, *x.shape[:-1], width or round_up(x.shape[-1]))
    torch.from_numpy(out)[..., x.shape[-1] :] = 0
    torch.from_numpy(out)[..., : x.shape[-1]] = x
    return out


def view(tensor: Tensor) -> Array:
    """The tensor's memory as an array, copied only if it is not contiguous."""
    return tensor.detach().contiguous().numpy()


def require_shape(name: str, tensor: Tensor, *shape: int) -> None:
    """Kernels check no bounds, so their callers do."""
    if tensor.shape != shape:
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}, but this layer and graph need {shape}.")


def require_dtype(g: Batch, *tensors: Tensor) -> None:
    if any(tensor.dtype != g.dtype or not tensor.is_cpu for tensor in tensors):
        raise TypeError(f"The layer and all its inputs must be {g.dtype}, on the CPU.")


def chunks(g: Batch, workers: int, nodes_per_chunk: int) -> Array:
    """(workers, chunks, 4): first and last-plus-one node and edge of runs of whole graphs.

    No edge leaves its chunk, so threads need no atomics and results do not depend on timing.
    """
    per_worker = max(1, g.num_nodes // (workers * nodes_per_chunk))
    bounds = even_runs(g.graphs.node_offsets, workers * per_worker)
    nodes, edges = g.graphs.node_offsets[bounds], g.graphs.edge_offsets[bounds]
    return np.stack([nodes[:-1], nodes[1:], edges[:-1], edges[1:]], axis=1).reshape(workers, per_worker, 4)


def dropout_seed(rate: float) -> int:
    """A seed from torch's generator, so that its state is all that a checkpoint needs."""
    return int(torch.randint(2**62, ())) if rate else 0
