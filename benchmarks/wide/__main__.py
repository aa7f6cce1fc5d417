"""Time every job that users run, on small and large inputs, beside its fastest peer.

    python -m benchmarks.wide --data-dir DIR --smiles FILE ... --work-dir DIR [--only 'read *' 'encode RWSE' ...]

The first use of a kernel compiles it, so run it twice after a change. It prints Markdown tables.
docs/speed-by-job.md gives the method.
"""

import argparse
import os
import shutil
import warnings
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from benchmarks.wide import computing
from benchmarks.wide.commands import FEW, Command, commands
from benchmarks.wide.computing import Job, Side
from benchmarks.wide.inputs import Input, Inputs
from benchmarks.wide.measuring import Cost, apart, of_call, of_command
from gnn_lspe.data.files import cache_dir

PEER_NODES, PEER_SECONDS, WARM_UP = 25_000, 40, Input(200)


def seconds_text(seconds: float) -> str:
    return np.format_float_positional(seconds, 3, fractional=False, trim="-")


def _cells(cost: Cost | str) -> str:
    return f"{cost} | " if isinstance(cost, str) else f"{seconds_text(cost.seconds)} | {cost.megabytes:,.0f}"


def _cost(job: Job, side: Side, inputs: Inputs, wanted: Input) -> tuple[Cost, bool]:
    """The cost, and whether it is scaled up from the first graphs, as a peer's may be."""
    limit = 0 if side is job.ours else PEER_SECONDS
    if job.file:
        return of_call(side(inputs.file(WARM_UP, job.file)), side(inputs.file(wanted, job.file)), limit), False
    graphs = inputs.graphs(wanted)
    part = next(graphs.blocks(PEER_NODES)) if limit else graphs
    cost = of_call(side(inputs.graphs(WARM_UP)), side(part), limit)
    return Cost(cost.seconds * len(graphs) / len(part), cost.megabytes), len(part) < len(graphs)


def job_row(job: Job, inputs: Inputs, wanted: Input) -> str:
    for each in (WARM_UP, wanted):
        apart(partial(inputs.file, each, job.file or "npz"))
    ours = apart(partial(_cost, job, job.ours, inputs, wanted))
    row = f"| {job.name} | {wanted} | {_cells(ours if isinstance(ours, str) else ours[0])} |"
    peers = {name: apart(partial(_cost, job, side, inputs, wanted)) for name, side in job.peers.items()}
    finished = {name: result for name, result in peers.items() if not isinstance(result, str)}
    if not finished or isinstance(ours, str):
        return f"{row} {'; '.join(f'{name}: {why}' for name, why in peers.items() if name not in finished)} | | | |"
    name, (cost, scaled) = min(finished.items(), key=lambda item: item[1][0].seconds)
    return f"{row} {name}{', sampled' * scaled} | {_cells(cost)} | {cost.seconds / ours[0].seconds:,.1f}x |"


def _with_cache(inputs: Inputs, cold: bool, measure: Callable[[], Cost]) -> Cost:
    """Nothing is cached but, unless `cold`, the kernels."""
    cache = Path(mkdtemp(dir=inputs.folder))
    if not cold:
        (cache / "kernels").symlink_to(cache_dir() / "kernels")
    os.environ["GNN_LSPE_CACHE"] = str(cache)
    try:
        return measure()
    finally:
        shutil.rmtree(cache)


def command_row(command: Command, inputs: Inputs) -> str:
    def whole() -> Cost:
        return of_command(*(inputs.file(command.input or FEW, "csv") if x is ... else x for x in command.words))

    def called() -> Cost:
        assert command.call and command.input
        warm_up, work = (partial(command.call, inputs.file(size, "csv")) for size in (WARM_UP, command.input))
        return of_call(warm_up, work, repeat=False)

    apart(partial(inputs.file, command.input or FEW, "csv"))
    costs = [
        apart(partial(_with_cache, inputs, command.cold, x)) if x else "" for x in (whole, command.call and called)
    ]
    return f"| {command.name} | {command.input or ''} | {' | '.join(map(_cells, costs))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True, help="with ZINC and IMDB-BINARY")
    parser.add_argument("--smiles", type=Path, nargs="+", required=True, help="shuffled, and repeated as need be")
    parser.add_argument("--work-dir", type=Path, required=True, help="keeps the inputs")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="names of jobs, or 'commands'")
    parser.add_argument("--most", type=int, default=1_000_000, help="molecules for the largest predict and encode")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # The peers warn in every process.
    args.work_dir.mkdir(parents=True, exist_ok=True)
    inputs = Inputs(args.work_dir.absolute(), args.data_dir, args.smiles)

    def chosen(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in args.only)

    print("| Job | Input | Ours, s | MB | Fastest peer | s | MB | Ratio |\n|---|---|--:|--:|---|--:|--:|--:|")
    for job in (*computing.reading(), *computing.encoding(), *computing.training()):
        for wanted in job.inputs if chosen(job.name) else ():
            print(job_row(job, inputs, wanted), flush=True)
    if chosen("commands"):
        print("\n| Job | Input | Command, s | MB | Call, s | MB |\n|---|---|--:|--:|--:|--:|")
        for command in commands(inputs, args.most):
            print(command_row(command, inputs), flush=True)


if __name__ == "__main__":
    main()
