"""How the benchmark talks to its two workers: a line of JSON each way per job."""

import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any


def serve(jobs: dict[str, Callable[..., object]]) -> None:
    """Run the jobs named on standard input, and answer with the time taken and the peak memory so far."""
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request: dict[str, Any] = json.loads(line)
        started = time.perf_counter()
        jobs[request.pop("job")](**request)
        seconds = time.perf_counter() - started
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(json.dumps({"seconds": seconds, "megabytes": megabytes}), file=answers, flush=True)
