"""Arrays that are computed once and kept on disk."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from gnn_lspe.data.files import atomic_write, cache_dir, write_rows
from gnn_lspe.data.graphs import Array

FORMAT_VERSION = 2  # Part of every file name. Raise it when a reader or an encoding changes its result.
log = logging.getLogger(__name__)


def _read(path: Path) -> dict[str, Array] | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, EOFError, ValueError, BadZipFile):  # Absent, or damaged: zip files carry checksums.
        return None


def _map(path: Path) -> Array | None:
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, EOFError, ValueError):  # Absent, or cut short.
        return None


@contextmanager
def _turn_to_write(path: Path) -> Iterator[bool]:
    """Wait for other writers of `path`. Yields whether it can be written at all."""
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
            writable = True
        except OSError as error:
            _warn(path, error)
            writable = False
        yield writable


def cached_arrays(folder: str, key: str, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """`compute()`, or what an earlier call with this key gave. Concurrent callers compute it once."""
    path = cache_dir() / folder / f"{key}.v{FORMAT_VERSION}.npz"
    if (arrays := _read(path)) is not None:
        return arrays
    with _turn_to_write(path) as writable:
        if (arrays := _read(path)) is not None:
            return arrays
        arrays = compute()
        try:
            if writable:
                with atomic_write(path) as file:
                    np.savez(file, allow_pickle=False, **arrays)
        except OSError as error:
            _warn(path, error)
        return arrays


def cached_table(folder: str, key: str, shape: tuple[int, int], blocks: Callable[[], Iterator[Array]]) -> Array:
    """The float32 rows of `blocks()`, mapped from disk: processes share them, and they need not fit in memory."""
    path = cache_dir() / folder / f"{key}.v{FORMAT_VERSION}.npy"
    if (table := _map(path)) is not None:
        return table
    with _turn_to_write(path) as writable:
        try:
            if writable and _map(path) is None:
                with atomic_write(path) as file:
                    write_rows(file, shape, blocks())
        except OSError as error:
            _warn(path, error)
    if (table := _map(path)) is None:
        table, done = np.empty(shape, np.float32), 0
        for block in blocks():
            table[done : done + len(block)] = block
            done += len(block)
    return table


def _warn(path: Path, error: OSError) -> None:
    log.warning("Not caching in %s (%s). Set GNN_LSPE_CACHE to use another folder.", path.parent, error.strerror)
