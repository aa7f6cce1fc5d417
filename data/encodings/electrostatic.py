"""ElstaticPE: statistics of the potentials Q[i, j] = L⁺[i, j] - L⁺[j, j], where L = D - A (Franks et al., equation 13).

For node v: the minimum, mean and deviation of column v; the minimum and deviation of row v; and the sums
of column v and of row v of D⁻¹A ⊙ Q.
"""

import numpy as np

from gnn_lspe.data.encodings.spectrum import Spectrum, from_spectra
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel

WIDTH = 7


@kernel
def _statistics(laplacians: Array, inverses: Array, isolated_zeroes: bool) -> Array:
    count, size = laplacians.shape[:2]
    out = np.zeros((count, size, WIDTH))
    for g in range(count if size > 1 else 0):
        laplacian, inverse, spoilt = laplacians[g], inverses[g], False
        for v in range(size):
            spoilt |= isolated_zeroes and laplacian[v, v] == 0
        for v in range(size):
            # The rows of L⁺ sum to zero, which gives both means.
            column_mean, row_mean = -inverse[v, v], 0.0
            for u in range(size):
                row_mean -= inverse[u, u] / size
            column_min = row_min = column_squares = row_squares = inward = outward = 0.0
            for u in range(size):
                in_column, in_row = inverse[v, u] - inverse[v, v], inverse[v, u] - inverse[u, u]
                column_min, row_min = min(column_min, in_column), min(row_min, in_row)
                column_squares += (in_column - column_mean) ** 2
                row_squares += (in_row - row_mean) ** 2
                if laplacian[v, u] < 0 and not spoilt:
                    inward += in_column / laplacian[u, u]
                    outward += in_row / laplacian[v, v]
            column_std, row_std = np.sqrt(column_squares / (size - 1)), np.sqrt(row_squares / (size - 1))
            for c, value in enumerate((column_min, column_mean, column_std, row_min, row_std, inward, outward)):
                out[g, v, c] = value
    return out


def electrostatic_columns(spectrum: Spectrum, isolated_zeroes: bool) -> Array:
    """(graphs, n, 7). With `isolated_zeroes`, one isolated node zeroes the last two columns of its graph (G12)."""
    halves = spectrum.vectors / np.sqrt(np.where(spectrum.non_zero, spectrum.values, np.inf))[:, None]
    return _statistics(spectrum.matrices, halves @ halves.mT, isolated_zeroes)


def electrostatic(graphs: Graphs, isolated_zeroes: bool = False) -> Array:
    return from_spectra(
        graphs, WIDTH, "ElstaticPE", lambda spectra: electrostatic_columns(spectra.combinatorial, isolated_zeroes)
    )
