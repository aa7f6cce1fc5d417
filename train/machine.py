"""Where and how a run computes."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import get_args

import torch

from gnn_lspe.data.batch import Backend, Batch
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.train import team
from gnn_lspe.train.config import Gpu

LIBRARIES = ("gnn-lspe", "torch", "dgl", "numba", "numpy", "scikit-learn", "rdkit")


@dataclass(frozen=True)
class Machine:
    """Each of these changes the order of floating-point sums, so a resumed run takes them from its start."""

    device: str
    backend: Backend
    threads: int
    processes: int = 1

    @classmethod
    def choose(
        cls, gpu: Gpu, device: str | None = None, backend: Backend | None = None, threads: int | None = None
    ) -> "Machine":
        """Without `device`, use the config's GPU if there is CUDA, and else the CPU, as the original does."""
        device = (device or (f"cuda:{gpu.id}" if gpu.use and torch.cuda.is_available() else "cpu")).lower()
        kind, _, index = device.partition(":")
        if device != "cpu" and not (kind == "cuda" and (device == kind or index.isdecimal())):
            raise UserError(f"There is no device '{device}'. Use cpu, cuda or cuda:N.")
        if kind == "cuda" and team.size() > 1:
            device, index = f"cuda:{team.local_rank()}", str(team.local_rank())
        if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
            raise UserError(
                f"Cannot use {device}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA devices. "
                "Pass --device cpu, or install a CUDA build of torch."
            )
        if backend == "dgl":
            import_dgl()  # Fails now, before a run folder is made.
        if backend not in (None, *get_args(Backend)):
            raise UserError(f"There is no backend '{backend}'. {suggest(backend, get_args(Backend))}")
        if kind == "cuda" and backend not in (None, "torch"):
            raise UserError(f"The {backend} backend runs only on a CPU. Leave out --backend, or pass --device cpu.")
        if threads is not None and not 1 <= threads <= 1024:
            raise UserError("--threads must be from 1 to 1024.")
        backend = backend or ("torch" if kind == "cuda" else "fast")
        return cls(device, backend, threads or torch.get_num_threads(), team.size())

    def batch(self, graphs: Graphs, bf16: bool = False) -> Batch:
        return Batch(graphs, self.backend, torch.device(self.device), bf16=bf16)


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Let CUDA round the factors of float32 products to TF32, which is its form of what our kernels do in bfloat16."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = before


def keep_freed_memory() -> None:
    """Have glibc reuse freed memory. It otherwise returns each step's activations and faults them back in."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, -1)  # Never.
        libc.mallopt(mmap_max, 0)


def versions() -> dict[str, str | None]:
    def installed(name: str) -> str | None:
        try:
            return version(name)
        except PackageNotFoundError:
            return None

    system = {"python": platform.python_version(), "platform": platform.platform()}
    return system | {name: installed(name) for name in LIBRARIES}
