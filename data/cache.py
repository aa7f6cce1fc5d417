"""Arrays that are computed once and kept on disk."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from gnn_lspe.data.files import atomic_write, cache_dir
from gnn_lspe.data.graphs import Array

FORMAT_VERSION = 1  # Part of every file name. Raise it when a reader or an encoding changes its result.
log = logging.getLogger(__name__)


def _read(path: Path) -> dict[str, Array] | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, EOFError, ValueError, BadZipFile):  # Absent, or damaged: zip files carry checksums.
        return None


def cached_arrays(folder: str, key: str, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """`compute()`, or what an earlier call with this key gave. Concurrent callers compute it once."""
    path = cache_dir() / folder / f"{key}.v{FORMAT_VERSION}.npz"
    if (arrays := _read(path)) is not None:
        return arrays
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        except OSError as error:
            _warn(path, error)
            return compute()
        if (arrays := _read(path)) is not None:
            return arrays
        arrays = compute()
        try:
            with atomic_write(path) as file:
                np.savez(file, allow_pickle=False, **arrays)
        except OSError as error:
            _warn(path, error)
        return arrays


def _warn(path: Path, error: OSError) -> None:
    log.warning("Not caching in %s (%s). Set GNN_LSPE_CACHE to use another folder.", path.parent, error.strerror)
