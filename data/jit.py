"""Numba compilation, cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import torch
from filelock import FileLock
from numba.core.caching import FunctionCache

from gnn_lspe.data.files import cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])
HAS_AVX512, HAS_BFLOAT16 = (
    bool(llvmlite.binding.get_host_cpu_features().get(name)) for name in ("avx512f", "avx512bf16")
)


@cache
def _sources_digest(folder: Path) -> str:
    # Numba watches only a kernel's own file, and would miss a change to a helper in another beside it.
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    texts = [text for path in sources if b"numba" in (text := path.read_bytes()) or b"@kernel" in text]
    return hashlib.sha256(b"".join(texts)).hexdigest()[:16]


class _KernelCache:
    """Numba's cache, but made on first use, so that an import makes no folder, and safe to share or to damage."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def _files(self) -> Any:
        folder, previous = Path(self.function.__code__.co_filename).parent, numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_dir() / "kernels" / _sources_digest(folder))
        try:
            return FunctionCache(self.function)
        finally:
            numba.config.CACHE_DIR = previous  # So that other users of Numba are unaffected.

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return self._files.load_overload(signature, context)
        except (EOFError, UnpicklingError):  # A file is cut short.
            with suppress(OSError):
                self._files.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Unlocked, two processes can give one file to different signatures. With a full disk, the work goes on.
        with suppress(OSError, EOFError, UnpicklingError), FileLock(Path(self._files.cache_path) / ".lock"):
            self._files.save_overload(signature, compiled)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._files, name)


def _compile(function: Function, parallel: bool) -> Function:
    dispatcher = numba.njit(parallel=parallel, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _KernelCache(function)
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
