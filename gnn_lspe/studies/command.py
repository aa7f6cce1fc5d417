"""What `gnn-lspe reproduce` does with its flags."""

import logging
from argparse import Namespace
from typing import Any

import torch

from gnn_lspe.data.errors import UserError
from gnn_lspe.studies import sweep
from gnn_lspe.studies.formats import markdown
from gnn_lspe.studies.reproduce import Request, dry_run, entries, outcome, unfinished
from gnn_lspe.studies.tables import bundled_tables, find_table
from gnn_lspe.train.config import MAX_SEEDS, Gpu
from gnn_lspe.train.machine import Machine

log = logging.getLogger(__name__)


def _check(args: Namespace, overrides: dict[str, Any]) -> None:
    seeds = args.seeds
    if (
        len(set(seeds)) < len(seeds)
        or min(seeds, default=0) < 0
        or (len(seeds) == 1 and not 1 <= seeds[0] <= MAX_SEEDS)
    ):
        raise UserError(f"--seeds takes a number from 1 to {MAX_SEEDS}, or a list of different seeds.")
    if args.jobs is not None and (args.jobs < 1 or args.slurm is not None):
        raise UserError("--jobs is at least 1, and is for this machine. On Slurm, pass array_parallelism=N.")
    for key in overrides.keys() & {"params.seed", "params.seeds", "out_dir"}:
        raise UserError(f"A table sets {key} itself. Pass --seeds or --out_dir.")


def reproduce(args: Namespace, overrides: dict[str, Any], slurm: dict[str, Any]) -> int:
    """Returns 1 if any line failed."""
    if not args.tables:
        print(*(f"{name:<17} {table.title}" for name, table in bundled_tables().items()), sep="\n")
        return 0
    _check(args, overrides)
    out_dir, tables = args.out_dir.expanduser(), list(map(find_table, args.tables))
    request = Request(out_dir, args.data_dir, args.rows, args.seeds, overrides, args.quick, args.small)
    planned = [list(entries(table, request)) for table in tables]
    waiting = list(unfinished([entry for some in planned for entry in some]).values())

    cores, on_cpu = torch.get_num_threads(), args.device == "cpu" or not (args.device or torch.cuda.is_available())
    at_once = min(args.jobs or (max(cores // (args.threads or 1), 1) if on_cpu else 1), max(len(waiting), 1))
    threads = args.threads or max(cores // at_once, 1)
    if args.slurm is None or args.dry_run:  # The node that submits need not have the GPU.
        Machine.choose(Gpu(), args.device, None, threads)
    if args.dry_run:
        torch.set_num_threads(threads)
        for line in dry_run(waiting, lambda config: Machine.choose(config.gpu, args.device, None, threads), at_once):
            print(line, flush=True)
        return 0
    if waiting and not args.no_train:
        jobs, flags = [job for _, job in waiting], ["--device", args.device] if args.device else []
        for job in jobs:
            job.prepare()
        if args.slurm is None:
            log.info("%d runs to do, %d at a time. Each has a log under %s.", len(jobs), at_once, out_dir / "runs")
            sweep.run_here(jobs, [*flags, "--threads", str(threads)], at_once)
        else:
            sweep.run_on_slurm(jobs, flags + ["--threads", str(threads)] * bool(args.threads), slurm, out_dir)

    outcomes = [outcome(table, request, some) for table, some in zip(tables, planned, strict=True)]
    for done in outcomes:
        done.write(out_dir)
        print(markdown(done))
    return int(any("failed" in line.note for done in outcomes for line in done.lines))
