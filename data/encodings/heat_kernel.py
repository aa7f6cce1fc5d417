"""HKdiagSE: the diagonal of the heat kernel of D - A, without its zero eigenvalues (Franks et al., equation 14)."""

import numpy as np

from gnn_lspe.data.encodings.spectrum import Spectrum, from_spectra
from gnn_lspe.data.graphs import Array, Graphs


def heat_columns(spectrum: Spectrum, dim: int) -> Array:
    """(graphs, n, dim), for the times 1 to dim."""
    decay = np.exp(-spectrum.values) * spectrum.non_zero
    return np.square(spectrum.vectors) @ np.repeat(decay[:, :, None], dim, axis=2).cumprod(axis=2)  # type: ignore[no-any-return]


def heat_kernel(graphs: Graphs, dim: int) -> Array:
    return from_spectra(graphs, dim, "HKdiagSE", lambda spectra: heat_columns(spectra.combinatorial, dim))
