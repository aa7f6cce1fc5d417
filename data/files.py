"""Where files live, and how they are written."""

import errno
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

    The draft has a fixed name, so a retry removes what a killed writer left. Of two writers at once, the later wins.
    """
    draft = path.with_name(path.name + ".partial")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            own = os.fstat(file.fileno())

            def is_own() -> bool:
                return draft.exists() and os.path.samestat(own, draft.stat())

            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
            except BaseException:
                if is_own():
                    draft.unlink()
                raise
            if not is_own():
                raise OSError(errno.EBUSY, "another command began to write it meanwhile")
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise


def write_rows(file: IO[bytes], shape: tuple[int, int], blocks: Iterable[Any]) -> None:
    """Write a float32 table in NumPy's format, without holding more than a block of its rows."""
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    for block in blocks:
        file.write(np.ascontiguousarray(block, "<f4").reshape(-1).view(np.uint8).data)
