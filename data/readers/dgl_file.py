"""Files that `dgl.save_graphs` wrote."""

import os
import struct
from pathlib import Path
from typing import Any

from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.errors import UserError

MAGIC, HEADER_BYTES = 0xDD2E4FF046B4A13F, 4096


def _is_whole(path: Path) -> bool:
    """DGL can crash on a file that is cut short. Version 2 ends with the size of its index of graphs."""
    if path.stat().st_size < HEADER_BYTES:
        return False
    with path.open("rb") as file:
        magic, version, _, count = struct.unpack("<4Q", file.read(32))
        file.seek(-8, os.SEEK_END)
        return bool(magic == MAGIC and (version != 2 or int.from_bytes(file.read(), "little") == 8 * (count + 1)))


def read_dgl_file(path: Path, damaged: UserError) -> tuple[list[Any], dict[str, Any]]:
    """The graphs, and the labels by name."""
    dgl = import_dgl()
    try:
        if _is_whole(path):
            return dgl.load_graphs(str(path))  # type: ignore[no-any-return]
    except dgl.DGLError as error:
        raise damaged from error
    raise damaged
