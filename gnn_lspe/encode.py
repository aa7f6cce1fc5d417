"""Encoding a user's own graphs: a file of SMILES, or DGL graphs through a transform."""

import json
import logging
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnn_lspe.data.encodings import ENCODINGS, encode, encoding_name
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.files import atomic_write, write_rows
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.nets.params import EncodingParams
from gnn_lspe.train.config import explained

FORMAT_VERSION = 1
NODES_PER_BLOCK = 200_000
SHOWN_ROWS = 10
log = logging.getLogger(__name__)


def choose_encoding(name: str, settings: dict[str, Any], follow: str = "paper") -> tuple[str, Options]:
    """Check an encoding's name and its settings, which have their names in `net_params`. None is the default."""
    name = encoding_name(name)
    given = {key.removeprefix("net_params."): value for key, value in settings.items() if value is not None}
    known = [key for key in ENCODINGS[name].reads if key in EncodingParams.model_fields]
    for key in given.keys() - known:
        raise UserError(f"{name} has no setting '{key}'. {suggest(key, known) if known else 'It has none.'}")
    with explained(EncodingParams, "net_params"):
        defaults = EncodingParams().code_options() if follow == "code" else {}
        return name, EncodingParams.model_validate(defaults | {"pe_init": name} | given).encoding_options()


class AddEncoding:
    """A DGL transform that stores an encoding in `ndata[feat_name]`, of one graph or of a batch."""

    def __init__(self, name: str, dim: int | None = None, feat_name: str = "pos_enc", **settings: Any) -> None:
        self.name, self.options = choose_encoding(name, {"pos_enc_dim": dim} | settings)
        self.feat_name = feat_name
        if ENCODINGS[self.name].on != "nodes":
            raise UserError(f"{self.name} is on pairs of nodes, so it cannot be node data. Use `gnn-lspe encode`.")

    def __call__(self, graph: Any) -> Any:
        values = ENCODINGS[self.name].compute(Graphs.from_dgl(graph), self.options)
        graph.ndata[self.feat_name] = torch.from_numpy(values).to(graph.device)
        return graph

    def __repr__(self) -> str:
        return f"AddEncoding({self.name!r}, feat_name={self.feat_name!r})"


def encode_file(source: Path, out: Path, name: str, options: Options, column: str | None) -> str:
    """Write the encodings of the molecules in `source`, a block at a time. Returns a summary."""
    from gnn_lspe.data.molecules import smiles_blocks
    from gnn_lspe.data.readers.smiles import read_smiles

    if not source.is_file():
        raise UserError(f"There is no file {source}. Give a .smi, .csv or .tsv file of SMILES, gzipped or not.")
    if out.suffix.lower() != ".npz" or out.resolve() == source.resolve():
        raise UserError(f"--out must be an .npz file other than the input, such as {source.stem}_encodings.npz.")
    encoding = ENCODINGS[name]
    encoding.version(options)  # Missing weights should fail before the file is read.
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as file, zipfile.ZipFile(file, "w") as archive:
        blocks = list(smiles_blocks(read_smiles(source, column), encoding.reads_features))
        unread = {row: reason for block in blocks for row, reason in block.unread.items()}
        for row, reason in list(unread.items())[:SHOWN_ROWS]:
            log.warning("Data row %d (counting from 0) is left out: %s.", row, reason)
        if not any(len(block.graphs) for block in blocks):
            raise UserError(f"{source} has no molecule that can be read. Check its SMILES column.")
        graphs = Graphs.concatenate([block.graphs for block in blocks if len(block.graphs)])
        shape = encoding.rows(graphs), encoding.width(options)
        with archive.open("encoding.npy", "w", force_zip64=True) as member:
            write_rows(member, shape, (encode(part, name, options) for part in graphs.blocks(NODES_PER_BLOCK)))
        settings = {key: getattr(options, key) for key in encoding.reads if key != "draw"}
        for key, value in {
            "num_nodes": graphs.num_nodes,
            "row": np.concatenate([block.rows for block in blocks]),
            "unread_row": np.array(list(unread), np.int64),
            "unread_reason": np.array(list(unread.values()), str),
            "settings": json.dumps({"pse": name, **settings}),
            "format_version": FORMAT_VERSION,
        }.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(value), allow_pickle=False)
    label = f"{name} ({options.pe_weights})" if options.pe_weights else name
    left_out = f" {len(unread):,} rows are left out; `unread_row` lists them." * bool(unread)
    return f"Wrote {shape[1]} columns of {label} for {len(graphs):,} molecules to {out}.{left_out}"
