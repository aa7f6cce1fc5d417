"""Time `--help`, and the wait from the command to the end of the first training step.

python -m benchmarks.start_up --data-dir DIR
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

MAIN = str(Path(__file__).resolve().parent.parent / "main_ZINC.py")
# Runs the real script, and leaves when the progress bar is first told of a finished step.
UNTIL_FIRST_STEP = (
    "import os, runpy, sys, tqdm; tqdm.tqdm.update = lambda *_: os._exit(0); "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
)


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--config", default="GatedGCN_ZINC_LSPE")
    args = parser.parse_args()
    with TemporaryDirectory() as out:
        train = ("-c", UNTIL_FIRST_STEP, MAIN, "--config", args.config, "--data-dir", args.data_dir, "--out_dir", out)
        print(f"First step, caches as found: {seconds(*train):.2f} s")
        print(f"First step, caches warm: {median(seconds(*train) for _ in range(5)):.2f} s")
    print(f"--help: {median(seconds(MAIN, '--help') for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
