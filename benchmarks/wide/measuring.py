"""The time and memory of one piece of work, in a process of its own. Linux only."""

import multiprocessing
import os
import re
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeVar

Work = Callable[[], object]
Value = TypeVar("Value")
REPEAT_SECONDS, LONG_SECONDS, MAX_BYTES = 0.3, 1.5, 16 * 2**30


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
    return Cost(median(seconds), _megabytes("VmHWM") - before)


def of_command(*command: object, env: Mapping[str, Any] | None = None) -> Cost:
    """From its start to its end, with the peak memory of its largest process."""
    words, started = list(map(str, command)), time.perf_counter()
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables) as process:
        assert process.stdout
        output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output[-2000:].decode(errors="replace"))
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)
