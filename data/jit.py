"""Numba compilation, cached on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import torch

from gnn_lspe.data.files import cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _sources_digest(folder: Path) -> str:
    # Numba watches only a kernel's own file, and would miss a change to a helper in another beside it.
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    texts = [text for path in sources if b"numba" in (text := path.read_bytes()) or b"@kernel" in text]
    return hashlib.sha256(b"".join(texts)).hexdigest()[:16]


class _CacheOnFirstUse:
    """Numba makes its cache folder as soon as caching is on, which importing a module should not do."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def __getattr__(self, name: str) -> Any:
        folder, previous = Path(self.dispatcher.py_func.__code__.co_filename).parent, numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_dir() / "kernels" / _sources_digest(folder))
        try:
            self.dispatcher.enable_caching()  # This takes our place.
        finally:
            numba.config.CACHE_DIR = previous  # So that other users of Numba are unaffected.
        return getattr(self.dispatcher._cache, name)


def _compile(function: Function, parallel: bool) -> Function:
    dispatcher = numba.njit(parallel=parallel, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _CacheOnFirstUse(dispatcher)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that runs on one thread."""
    return _compile(function, parallel=False)


def parallel_kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function with a `prange` over `workers()` shares."""
    return _compile(function, parallel=True)


def workers() -> int:
    """The number of shares to split work into. Makes Numba use as many threads as torch."""
    count = torch.get_num_threads()
    threads = min(count, numba.config.NUMBA_NUM_THREADS)
    if numba.get_num_threads() != threads:
        numba.set_num_threads(threads)
    if torch.get_num_threads() != count:  # Numba's start-up resets the OpenMP pool that both use.
        torch.set_num_threads(count)
    return count
