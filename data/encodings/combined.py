"""AllPSE and LapPE+RWSE. AllPSE's columns are also what GPSE is trained to predict."""

import numpy as np

from gnn_lspe.data.encodings.cycles import cycle_counts
from gnn_lspe.data.encodings.electrostatic import electrostatic_columns
from gnn_lspe.data.encodings.heat_kernel import heat_columns
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.encodings.laplacian import eigenvector_magnitudes
from gnn_lspe.data.encodings.random_walk import random_walk
from gnn_lspe.data.encodings.spectrum import Spectra, from_spectra
from gnn_lspe.data.graphs import Array, Graphs

FAMILIES = {
    "ElstaticPE": slice(0, 7),
    "LapPE": slice(7, 11),
    "RWSE": slice(11, 31),
    "HKdiagSE": slice(31, 51),
    "EigValSE": slice(51, 55),
    "CycleSE": slice(55, 62),
}
NODE_COLUMNS, GRAPH_COLUMNS = 51, 11
EIGENPAIRS, STEPS, CYCLE_LENGTHS = 4, 20, 7


def _eigenpairs(spectra: Spectra, options: Options) -> Array:
    return eigenvector_magnitudes(getattr(spectra, options.laplacian), EIGENPAIRS)


def _walks(graphs: Graphs) -> Array:
    return random_walk(graphs, STEPS + 1)[:, 1:]  # A walk never returns after one step.


def lappe_and_rwse(graphs: Graphs, options: Options) -> Array:
    vectors = from_spectra(graphs, EIGENPAIRS, "LapPE", lambda spectra: _eigenpairs(spectra, options)[..., :EIGENPAIRS])
    return np.concatenate([vectors, _walks(graphs)], axis=1)


def all_pse(graphs: Graphs, options: Options) -> Array:
    """(nodes, 62) float32, as in `FAMILIES`. The last 11 columns repeat the graph's values on each node."""

    def spectral(spectra: Spectra) -> Array:
        out = np.zeros((*spectra.combinatorial.values.shape, NODE_COLUMNS + GRAPH_COLUMNS), np.float32)
        out[..., FAMILIES["ElstaticPE"]] = electrostatic_columns(spectra.combinatorial, options.isolated_zeroes)
        out[..., FAMILIES["LapPE"]], out[..., FAMILIES["EigValSE"]] = np.split(_eigenpairs(spectra, options), 2, axis=2)
        out[..., FAMILIES["HKdiagSE"]] = heat_columns(spectra.combinatorial, STEPS)
        return out

    cycles = cycle_counts(graphs, CYCLE_LENGTHS, options.cycles_twice)
    out = from_spectra(graphs, NODE_COLUMNS + GRAPH_COLUMNS, "AllPSE", spectral)
    out[:, FAMILIES["RWSE"]] = _walks(graphs)
    out[:, FAMILIES["CycleSE"]] = np.repeat(cycles, graphs.num_nodes, axis=0)
    return out
