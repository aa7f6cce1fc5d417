"""LapPE, in the three forms that the papers and their code use."""

import numpy as np

from gnn_lspe.data.encodings.spectrum import Spectra, Spectrum, from_spectra
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.jit import kernel

ABSENT = -1.0  # Stands for the eigenvalue of a pair that a small graph lacks.


def _filled_up(array: Array, dim: int, value: float = 0.0) -> Array:
    out = np.full((*array.shape[:2], dim), value)
    out[..., : array.shape[2]] = array
    return out


@kernel
def _signed(vectors: Array) -> Array:
    """Make the first clearly non-zero entry of each positive, so that signs do not depend on the LAPACK build."""
    for g in range(len(vectors)):
        for c in range(vectors.shape[2]):
            first = 0
            while abs(vectors[g, first, c]) <= 1e-6:
                first += 1
            for i in range(vectors.shape[1] if vectors[g, first, c] < 0 else 0):
                vectors[g, i, c] = -vectors[g, i, c]
    return vectors


def laplacian_eigenvectors(graphs: Graphs, dim: int) -> Array:
    """GNN-LSPE's form: eigenvectors 2 to dim + 1 of I - D^-½ A D^-½, padded with zeros.

    As in the original, exactly one is dropped however many components there are.
    """

    def columns(spectra: Spectra) -> Array:
        return _filled_up(_signed(spectra.lowest(dim + 1, normalised=True)[1][:, :, 1:].copy()), dim)

    return from_spectra(graphs, dim, "LapPE", columns)


def eigenpairs(graphs: Graphs, dim: int) -> Array:
    """The study's baseline: the lowest `dim` eigenvectors of D - A, trivial ones included, then their eigenvalues."""

    def columns(spectra: Spectra) -> Array:
        values, vectors = spectra.lowest(dim, normalised=False)
        vectors = _signed(vectors.copy())
        on_nodes = np.broadcast_to(values[:, None].clip(min=0), vectors.shape)
        return np.concatenate([_filled_up(vectors, dim), _filled_up(on_nodes, dim, ABSENT)], axis=2)

    return from_spectra(graphs, 2 * dim, "LapPE", columns)


@kernel
def _magnitudes(values: Array, vectors: Array, resolution: Array, dim: int) -> Array:
    count, size = values.shape
    out = np.zeros((count, size, 2 * dim))
    for g in range(count):
        first = column = 0
        while first < size and column < dim:
            last = first + 1
            while last < size and values[g, last] - values[g, first] <= resolution[g, 0]:
                last += 1
            if values[g, first] > resolution[g, 0]:
                for i in range(size):
                    squares = 0.0
                    for k in range(first, last):
                        squares += vectors[g, i, k] ** 2
                    for c in range(column, min(column + last - first, dim)):
                        out[g, i, c], out[g, i, dim + c] = np.sqrt(squares / (last - first)), values[g, first]
                column += last - first
            first = last
    return out


def eigenvector_magnitudes(spectrum: Spectrum, dim: int) -> Array:
    """GPSE's form: |u| for the lowest `dim` non-zero eigenvalues, then those eigenvalues, padded with zeros.

    A repeated eigenvalue has no one basis, so each of its columns is the root mean square over its eigenspace (G25).
    """
    return _magnitudes(spectrum.values, spectrum.vectors, spectrum.resolution, dim)
