"""The time and memory of one piece of work, in a process of its own. Linux only."""

import multiprocessing
import re
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from timeit import timeit
from typing import NamedTuple, TypeVar

Work = Callable[[], object]
Value = TypeVar("Value")
REPEAT_SECONDS, LONG_SECONDS, MAX_BYTES = 0.3, 1.5, 16 * 2**30
# A process starts with its parent's peak memory, so a small one starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def apart(work: Callable[[], Value]) -> Value | str:
    """The result of `work` in a forked process, or else why it has none. This process must start no threads."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
        try:
            sender.send(work())
        except Exception as error:  # A peer that fails is a result too.
            sender.send(f"{type(error).__name__}: {error}".splitlines()[0][:70])

    (process := multiprocessing.get_context("fork").Process(target=run)).start()
    sender.close()
    try:
        return receiver.recv()  # type: ignore[no-any-return]
    except EOFError:
        process.join()
        return "out of time" if process.exitcode == -signal.SIGALRM else f"exit status {process.exitcode}"
    finally:
        process.join()


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def of_call(warm_up: Work, work: Work, limit: int = 0, repeat: bool = True) -> Cost:
    """The median of three or more calls, unless they are long, and their added memory. `limit` is in seconds."""
    warm_up()
    signal.alarm(limit)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, seconds = _megabytes("VmRSS"), list[float]()
    while not seconds or repeat and sum(seconds) < (REPEAT_SECONDS if len(seconds) >= 3 else LONG_SECONDS):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    added = _megabytes("VmHWM") - before
    if repeat and len(seconds) == 1 and added > 2_000:  # Most of that call went on getting its memory from the system.
        signal.alarm(limit)
        seconds = [timeit(work, number=1)]
    return Cost(median(seconds), added)


def of_command(*command: object) -> Cost:
    """From its start to its end, with the peak memory of its largest process."""
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *map(str, command)], capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:].decode(errors="replace"))
    return Cost(*map(float, done.stdout.split()))
