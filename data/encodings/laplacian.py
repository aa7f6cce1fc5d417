"""LapPE: eigenvectors of the normalised Laplacian I - D^-½ A D^-½."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from gnn_lspe.data.encodings.adjacency import normalised_adjacency, require_dense_size
from gnn_lspe.data.graphs import Array, Graphs, ranges
from gnn_lspe.data.jit import kernel

ENTRIES_PER_CALL = 2**18


@kernel
def _laplacians(size: int, chosen: Array, edges: Array, src: Array, dst: Array) -> Array:
    out = np.zeros((len(chosen), size, size))
    for position in range(len(chosen)):
        first, last = edges[chosen[position]], edges[chosen[position] + 1]
        starts, columns, values = normalised_adjacency(size, src[first:last], dst[first:last])
        for i in range(size):
            out[position, i, i] = 1.0
            for slot in range(starts[i], starts[i + 1]):
                out[position, i, columns[slot]] -= values[slot]
    return out


def laplacian_eigenvectors(graphs: Graphs, dim: int) -> Array:
    """(nodes, dim) float32: eigenvectors 2 to dim + 1 by rising eigenvalue, padded with zeros.

    As in the original, exactly one is dropped however many components there are. The first clearly
    non-zero entry of each is positive, so that signs do not depend on the LAPACK build.
    """
    require_dense_size(graphs, "LapPE")
    out = np.zeros((graphs.node_offsets[-1], dim), np.float32)

    def solve(chosen: Array) -> None:
        sizes = graphs.num_nodes[chosen]
        matrices = _laplacians(sizes[0], chosen, graphs.edge_offsets, graphs.src, graphs.dst)
        vectors = np.linalg.eigh(matrices).eigenvectors[:, :, 1 : dim + 1]
        leading = (np.abs(vectors) > 1e-6).argmax(axis=1, keepdims=True)
        vectors = vectors * np.sign(np.take_along_axis(vectors, leading, axis=1))
        out[ranges(graphs.node_offsets[chosen], sizes), : vectors.shape[2]] = vectors.reshape(sizes.sum(), -1)

    jobs = []
    for size in np.unique(graphs.num_nodes[graphs.num_nodes > 1]):
        alike = np.flatnonzero(graphs.num_nodes == size)
        per_call = max(1, ENTRIES_PER_CALL // size**2)
        jobs += np.split(alike, range(per_call, len(alike), per_call))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(solve, jobs))
    return out
