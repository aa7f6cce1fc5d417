"""The processes that `torchrun` starts to train one run. Without it, a process is a team of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

Value = TypeVar("Value")
PATIENCE = timedelta(hours=12)  # The others wait while one fills the cache.


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1")) if "LOCAL_RANK" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if size() > 1 else 0


def local_rank() -> int:
    return int(os.environ["LOCAL_RANK"])


def leads() -> bool:
    """Whether this is the one process that writes and prints."""
    return rank() == 0


@contextmanager
def assembled(device: str) -> Iterator[None]:
    if size() == 1:
        yield
        return
    if device != "cpu":
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo" if device == "cpu" else "nccl", timeout=PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def from_leader(make: Callable[[], Value]) -> Value:
    """The leader's `make()`, in every process."""
    box: list[Any] = [make() if leads() else None]
    if size() > 1:
        distributed.broadcast_object_list(box)
    return box[0]  # type: ignore[no-any-return]


def share_buffers(net: torch.nn.Module) -> None:
    """Give every process the leader's BatchNorm statistics."""
    for buffer in net.buffers() if size() > 1 else ():
        distributed.broadcast(buffer, 0)


@contextmanager
def own_randomness(device: str) -> Iterator[None]:
    """Let each process draw its own noise, from a seed that follows from the generator that all share."""
    if size() == 1:
        yield
        return
    seed = int(torch.randint(2**62, ()))
    with torch.random.fork_rng([] if device == "cpu" else [device]):
        torch.manual_seed(seed + rank())
        yield
