"""The ogbg-mol sets (Hu et al. 2020; Wu et al. 2018) in OGB's own layout."""

from pathlib import Path

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import SPLITS, Array, Graphs, Split
from gnn_lspe.data.readers.source import read_table, require_rows

URL = "https://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/{}.zip"
ATOM_CATEGORIES = (119, 5, 12, 12, 10, 6, 6, 2, 2)
BOND_CATEGORIES = (5, 6, 2)


def read_ogb(source: Path, tasks: int) -> tuple[Graphs, Split]:
    def table(stem: str, columns: int, dtype: type, rows: int, of_what: str) -> Array:
        array = read_table(source, f"raw/{stem}.csv.gz", columns, dtype)
        require_rows(source, f"raw/{stem}.csv.gz", array, rows, of_what)
        return array

    num_nodes = read_table(source, "raw/num-node-list.csv.gz", 1, np.uint32)[:, 0].astype(np.int64)
    num_bonds = table("num-edge-list", 1, np.uint32, len(num_nodes), "molecules")[:, 0].astype(np.int64)
    bonds = table("edge", 2, np.int32, num_bonds.sum(), "bonds")
    graphs = Graphs(
        num_nodes,
        2 * num_bonds,
        bonds.flatten(),  # Each bond is listed once. Its reverse follows it, as in OGB's loader.
        bonds[:, ::-1].flatten(),
        table("node-feat", len(ATOM_CATEGORIES), np.uint8, num_nodes.sum(), "atoms"),
        table("edge-feat", len(BOND_CATEGORIES), np.uint8, len(bonds), "bonds").repeat(2, axis=0),
        table("graph-label", tasks, np.float32, len(num_nodes), "molecules"),
    )
    split = {name: read_table(source, f"split/scaffold/{name}.csv.gz", 1, np.int64)[:, 0] for name in SPLITS}
    listed = np.concatenate(list(split.values()))
    if not all(map(len, split.values())) or len(np.intersect1d(listed, np.arange(len(graphs)))) != len(listed):
        raise UserError(
            f"The files in split/scaffold of {source} must each list rows from 0 to {len(graphs) - 1}, "
            "with no row twice. Restore them."
        )
    return graphs, split
