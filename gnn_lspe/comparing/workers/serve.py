"""`python serve.py FILE` runs the methods of that file's `Worker`, for a line of JSON each way per job."""

from __future__ import annotations

import json
import resource
import runpy
import sys
import time
from pathlib import Path


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    # Our top-level folders have the original's names, and would take their place.
    ours = [entry for entry in sys.path if (Path(entry) / "gnn_lspe").is_dir() and (Path(entry) / "layers").is_dir()]
    sys.path[:] = [str(Path.cwd()), *(entry for entry in sys.path[1:] if entry not in ours)]
    worker = None
    for line in sys.stdin:
        request = json.loads(line)
        try:
            worker = worker or runpy.run_path(sys.argv[1])["Worker"]()
            started = time.perf_counter()
            result = getattr(worker, request.pop("job"))(**request)
            answer = {"seconds": time.perf_counter() - started, "result": result, "megabytes": peak_megabytes()}
        except ModuleNotFoundError as error:
            answer = {"missing": error.name}
        print(json.dumps(answer), file=answers, flush=True)


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # Linux's other figure starts from the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    main()
