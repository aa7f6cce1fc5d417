"""Time a training epoch, or the preparation of the data, in an original and here.

    python -m benchmarks.side_by_side CHECKOUT --data-dir DIR --config GatedGCN_ZINC_LSPE

For a checkout of G-Taxonomy-Workgroup/GPSE it times the 62 targets.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from gnn_lspe import UserError
from gnn_lspe.comparing.checkout import GPSE, Checkout
from gnn_lspe.comparing.live import Request, config_names, make_job
from gnn_lspe.comparing.timing import both_sides


def row(checkout: Checkout, name: str, args: argparse.Namespace) -> str:
    prepare = args.prepare or checkout.original == GPSE
    job = make_job(checkout, name, Request(dataset=args.dataset, data_dir=args.data_dir), sys.maxsize)
    indices = np.random.default_rng(0).permutation(len(job.data.graphs)) if prepare else job.indices
    job = replace(job, indices=indices[: args.steps and args.steps * job.config.params.batch_size])
    with both_sides(checkout, job, args.threads, args.loader_workers) as sides:
        timing = sides.time(prepare, args.rounds)
    memory = " | ".join(f"{megabytes:,.0f}" for megabytes in timing.megabytes)
    times = f"{timing.seconds[0]:.2f} | {timing.seconds[1]:.3f} | {timing.ratio}"
    return f"| {name} | {len(job.indices):,} | {times} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="an unmodified checkout of either original")
    parser.add_argument("--python", help="the original's interpreter")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--config", nargs="+", help="published configs (default: all in the checkout)")
    parser.add_argument("--dataset", help="in place of the config's")
    parser.add_argument("--prepare", action="store_true", help="time encodings and complete graphs, on all splits")
    parser.add_argument("--steps", type=int, help="use only this many batches of graphs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--loader-workers", type=int, default=0, help="for the original, whose scripts use 4")
    args = parser.parse_args()
    try:
        checkout = Checkout.open(args.checkout, args.python)
        print("| Config | Graphs | Original, s | Ours, s | Ratio | Original, MB | Ours, MB |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name in args.config or config_names(checkout, None):
            print(row(checkout, name, args), flush=True)
    except UserError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
