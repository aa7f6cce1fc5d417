"""The lowest eigenpairs of a large sparse Laplacian, by Chebyshev-filtered subspace iteration (Zhou et al. 2006).

A block of vectors finds every copy of a repeated eigenvalue. ARPACK, with its one vector, can miss some.
"""

import math

import numpy as np

from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import kernel

Sparse = tuple[Array, Array, Array, Array]  # The diagonal, less a matrix in compressed rows: starts, columns, values.
LANES, SPARE_VECTORS = 16, 7
MAX_ROUNDS, MAX_DEGREE, TOLERANCE = 12, 200, 1e-11
MAX_GAIN = 1e7  # Of a round's filter, so that the block's columns stay independent.


@kernel
def _recur(older: Array, x: Array, matrix: Sparse, shift: float, scale: float) -> None:
    """older = scale (L - shift) x - older."""
    diagonal, starts, columns, values = matrix
    for i in range(len(x)):
        own, last = scale * (diagonal[i] - shift), starts[i + 1] - 1
        for c in range(x.shape[1]):
            older[i, c] = own * x[i, c] - older[i, c]
        for slot in range(starts[i], last + 1, 3):  # Three neighbours a pass, as each pass waits for the one before.
            second, third = min(slot + 1, last), min(slot + 2, last)
            j, k, m = np.uint64(columns[slot]), np.uint64(columns[second]), np.uint64(columns[third])
            u, v, w = values[slot], values[second] * (second > slot), values[third] * (third > second)
            for c in range(x.shape[1]):
                older[i, c] -= scale * (u * x[j, c] + v * x[k, c] + w * x[m, c])


@kernel
def _filtered(x: Array, matrix: Sparse, centre: float, radius: float, degree: int) -> Array:
    """The Chebyshev polynomial of L that is small within `radius` of `centre`, times x."""
    older, newer = x, np.zeros_like(x)
    _recur(newer, older, matrix, centre, 1 / radius)
    for _ in range(degree - 1):
        _recur(older, newer, matrix, centre, 2 / radius)
        older, newer = newer, older
    return newer


def lowest_pairs(matrix: Sparse, count: int) -> tuple[Array, Array] | None:
    """`count` rising values and their vectors as columns, or None if they do not converge."""
    top = 2.0 * max(matrix[0].max(), 1)  # No eigenvalue of either Laplacian is above this.
    block = np.random.default_rng(0).random((len(matrix[0]), math.ceil((count + SPARE_VECTORS) / LANES) * LANES)) - 0.5
    for _ in range(MAX_ROUNDS):
        basis = np.ascontiguousarray(np.linalg.qr(block)[0])
        image = _filtered(basis, matrix, 0.0, 1.0, 1)
        values, turn = np.linalg.eigh(basis.T @ image)
        block = basis @ turn
        if np.abs(image @ turn[:, :count] - block[:, :count] * values[:count]).max() < TOLERANCE * top:
            return values[:count], block[:, :count]
        cut = min(max(values[-1], 1e-4 * top), 0.9 * top)
        degree = min(int(math.acosh(MAX_GAIN) / math.acosh((top + cut) / (top - cut))), MAX_DEGREE)
        block = _filtered(block, matrix, (top + cut) / 2, (top - cut) / 2, degree)
    return None
