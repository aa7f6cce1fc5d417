"""Time a training epoch, or the preparation of the data, in the original and here.

    python -m benchmarks.side_by_side CHECKOUT --data-dir DIR --config GatedGCN_ZINC_LSPE

Each side has its own process, the same graphs and the same number of threads. They take turns,
so that both meet the same load on the machine.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import numpy as np
import torch

from gnn_lspe import UserError, load_config, load_dataset
from gnn_lspe.train.experiment import training_indices

ROOT = Path(__file__).resolve().parent.parent


class Worker(Protocol):
    def __call__(self, job: str, **arguments: Any) -> dict[str, float]: ...


@contextmanager
def worker(name: str, folder: Path) -> Iterator[Worker]:
    settings = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "DGLBACKEND": "pytorch"}
    command = [sys.executable, "-m", f"benchmarks.{name}_worker"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings, **pipes) as process:

        def run(job: str, **arguments: Any) -> dict[str, float]:
            assert process.stdin and process.stdout
            print(json.dumps({"job": job, **arguments}), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise UserError(f"The {name} side failed in '{job}'. Its error is above.")
            return dict(json.loads(answer))

        yield run


def compare(name: str, args: argparse.Namespace, scratch: Path) -> str:
    """One row of the table."""
    config = load_config(name)
    data, size = load_dataset(config.dataset, args.data_dir), config.params.batch_size
    indices = np.arange(len(data.graphs)) if args.prepare else training_indices(config, data)
    if args.steps:
        indices = np.random.default_rng(0).permutation(indices)[: args.steps * size]
    graphs, file = data.graphs.select(indices), scratch / "graphs.npz"
    layout = {"indices": indices, "node_offsets": graphs.node_offsets, "edge_offsets": graphs.edge_offsets}
    np.savez(file, allow_pickle=False, **graphs.arrays(), **layout)

    with worker("original", args.checkout) as original, worker("our", ROOT) as ours:
        shared = {"config": name, "graphs": str(file), "threads": args.threads}
        original("load", **shared, loader_workers=args.loader_workers)
        ours("load", **shared, data_dir=str(args.data_dir.resolve()))
        job: dict[str, Any] = {"job": "prepare"} if args.prepare else {"job": "train", "count": len(indices)}
        if args.prepare:
            ours("prepare")  # Loads the compiled kernels.
        else:
            original("prepare")
            original("build")
            for side in (original, ours):
                side("train", count=size)
        rounds = [(original(**job), ours(**job)) for _ in range(args.rounds)]

    seconds = [median(pair[side]["seconds"] for pair in rounds) for side in (0, 1)]
    ratios = [theirs["seconds"] / mine["seconds"] for theirs, mine in rounds]
    spread = f" ({min(ratios):.1f}-{max(ratios):.1f})" if args.rounds > 1 else ""
    memory = " | ".join(f"{side['megabytes']:,.0f}" for side in rounds[-1])
    times = f"{seconds[0]:.2f} | {seconds[1]:.3f} | {seconds[0] / seconds[1]:.1f}x{spread}"
    return f"| {name} | {len(indices):,} | {times} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="an unmodified checkout of vijaydwivedi75/gnn-lspe")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--config", nargs="+", help="published configs (default: all in the checkout)")
    parser.add_argument("--prepare", action="store_true", help="time encodings and complete graphs, on all splits")
    parser.add_argument("--steps", type=int, help="use only this many batches of graphs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--loader-workers", type=int, default=0, help="for the original, whose scripts use 4")
    args = parser.parse_args()
    if not (args.checkout / "main_ZINC_graph_regression.py").is_file():
        parser.error(f"{args.checkout} is not a checkout of vijaydwivedi75/gnn-lspe")

    print("| Config | Graphs | Original, s | Ours, s | Ratio | Original, MB | Ours, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in args.config or sorted(path.stem for path in args.checkout.glob("configs/*.json")):
        with TemporaryDirectory() as scratch:
            try:
                print(compare(name, args, Path(scratch)), flush=True)
            except UserError as error:
                sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
