"""Opening a user's file by its suffix, or taking objects from Python."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rdkit import Chem

from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.inputs.graph_files import open_dgl, open_tu
from gnn_lspe.data.inputs.graph_objects import library_of
from gnn_lspe.data.inputs.rows import Row, Source
from gnn_lspe.data.inputs.text import open_graph6, open_sdf, open_table

LISTS = (".smi", ".smiles", ".ism", ".cxsmiles", ".txt")
WORKBOOKS = (".xlsx", ".xlsm")
UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".json", ".pkl", ".pickle", ".pt", ".npz", ".mol2", ".pdb")
OPENERS = {
    **dict.fromkeys((".sdf", ".sd", ".mol"), open_sdf),
    **dict.fromkeys((".g6", ".graph6"), open_graph6),
    **dict.fromkeys((".bin", ".dgl"), open_dgl),
    ".zip": open_tu,
}


def file_kind(path: Path) -> str:
    """The suffix, in lower case and apart from .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_source(path: Path, column: str | None = None, sheet: str | None = None) -> Source:
    """`column` and `sheet` say where a table has its SMILES, if that is not plain."""
    kind, formats = file_kind(path), "Give CSV, TSV, .smi, SDF, .xlsx, graph6, a DGL file or a TU folder."
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"There is no file {path}. {formats}")
    if kind in UNREAD and path.is_file():
        raise UserError(f"{path} is a {kind} file, which is not read. {formats}")
    opener = open_tu if path.is_dir() else OPENERS.get(kind)
    if (opener and column) or (sheet and kind not in WORKBOOKS):
        raise UserError(f"{path} has no {'sheets' if sheet else 'column of SMILES'} to choose. Leave out that setting.")
    if opener:
        return opener(path)
    if kind in WORKBOOKS:
        from gnn_lspe.data.inputs.workbook import open_workbook

        return open_workbook(path, column, sheet)
    return open_table(path, column, kind in LISTS)


def is_single(things: object) -> bool:
    """Whether this is one molecule or one graph object, which may be a batch, and not a collection of them."""
    return isinstance(things, str | Chem.Mol) or library_of(things) is not None and not hasattr(things, "len")


def _unbatched(things: Any) -> Iterable[Any]:
    if isinstance(things, Graphs):
        return (things.select([index]) for index in range(len(things)))
    if hasattr(things, "to_data_list"):
        return things.to_data_list()  # type: ignore[no-any-return]
    if library_of(things) == "dgl" and getattr(things, "batch_size", 1) > 1:
        return import_dgl().unbatch(things)  # type: ignore[no-any-return]
    if hasattr(things, "columns") or not (is_single(things) or isinstance(things, Iterable)):
        raise UserError(
            f"Give SMILES, molecules or graphs, such as one column of a table. This is of type {type(things).__name__}."
        )
    return [things] if is_single(things) else things


def source_of(things: Any) -> Source:
    """SMILES, RDKit molecules, or graphs of DGL, networkx or PyG: one, a batch, or any collection."""
    listed = [thing.strip() if isinstance(thing, str) else thing for thing in _unbatched(things)]
    molecules = not any(isinstance(thing, Graphs) or library_of(thing) for thing in listed)
    return Source("the input", [], lambda: (Row(i + 1, [], thing) for i, thing in enumerate(listed)), molecules)
