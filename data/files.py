"""Where files live, and how they are written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from platformdirs import user_cache_path, user_data_path


def cache_dir() -> Path:
    """The folder for everything that can be computed or downloaded again."""
    return Path(os.environ.get("GNN_LSPE_CACHE") or user_cache_path("gnn-lspe"))


def default_data_dir() -> Path:
    """The folder for data sets when `--data-dir` is not given."""
    return Path(os.environ.get("GNN_LSPE_DATA") or user_data_path("gnn-lspe"))


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk.

    The draft has a fixed name, so a retry overwrites what a killed writer left.
    Writers that may overlap hold a lock.
    """
    draft = path.with_name(path.name + ".partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_rows(file: IO[bytes], shape: tuple[int, int], blocks: Iterable[Any]) -> None:
    """Write a float32 table in NumPy's format, without holding more than a block of its rows."""
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    for block in blocks:
        file.write(np.ascontiguousarray(block, "<f4").reshape(-1).view(np.uint8).data)
