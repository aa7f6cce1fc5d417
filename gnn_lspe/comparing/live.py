"""`compare --original`: running a checkout of an original beside us, and printing the two side by side."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from gnn_lspe.api import load_config, load_dataset
from gnn_lspe.comparing.checkout import GPSE, Checkout
from gnn_lspe.comparing.checks import Check
from gnn_lspe.comparing.timing import Job, Timing, both_sides
from gnn_lspe.comparing.traces import Outcome, follow_gpse, follow_lspe
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.train.config_files import bundled_configs
from gnn_lspe.train.experiment import training_indices
from gnn_lspe.train.weights import read_weights

GPSE_CONFIG, GPSE_MOLECULES, GPSE_BATCH_SIZE = "gpse_molpcba", "DEMO", 32


@dataclass(frozen=True)
class Request:
    """The flags of the command."""

    follow: str = "code"
    dataset: str | None = None
    data_dir: Path | None = None
    steps: int = 3
    batch_size: int | None = None
    weights: Path | None = None
    threads: int | None = None
    timed: bool = True


def config_names(checkout: Checkout, only: str | None) -> list[str]:
    if checkout.original == GPSE:
        names = [GPSE_CONFIG]
    else:
        names = sorted(path.stem for path in checkout.path.glob("configs/*.json"))
        if only and Path(only).is_file():
            return [str(Path(only).absolute())]
    if not names or (only and Path(only).stem not in names):
        raise UserError(f"{checkout.path} has no config {only or 'at all'}. {suggest(Path(only or '').stem, names)}")
    return [Path(only).stem] if only else names


def make_job(checkout: Checkout, name: str, request: Request, count: int | None) -> Job:
    """`count` of the config's training graphs in a seeded order, or else `steps` batches of them."""
    their_file = Path(name) if Path(name).is_absolute() else checkout.path / "configs" / f"{name}.json"
    name = name if name in bundled_configs() else str(their_file)
    given = {"follow": request.follow, "dataset": request.dataset, "params.batch_size": request.batch_size}
    overrides = {key: value for key, value in given.items() if value is not None}
    config = load_config(name, overrides)
    if checkout.original == GPSE:
        config = load_config(name, overrides | {"params.batch_size": request.batch_size or GPSE_BATCH_SIZE})
    elif config.info.family != load_config(name).info.family or config.info.metric not in ("mae", "rocauc", "ap"):
        raise UserError(f"The original cannot run {Path(name).stem} on {config.dataset}. Name a set of its kind.")
    data = load_dataset(request.dataset or (GPSE_MOLECULES if config.pretrains else config.dataset), request.data_dir)
    # The original takes no small molecule, whichever side we follow.
    indices = training_indices(config.model_copy(update={"params": load_config(name).params}), data)
    if config.model == "GatedGCN" and getattr(config.net_params, "pe_init", None) == "lap_pe":
        indices = indices[data.graphs.num_nodes[indices] > config.net_params.encoding_options().pos_enc_dim]  # L26
    needed = request.steps * config.params.batch_size
    if count is None and len(indices) < needed:
        raise UserError(f"{request.steps} steps take {needed:,} graphs, and there are {len(indices):,}. Lower --steps.")
    chosen = np.random.default_rng(0).permutation(indices)[: needed if count is None else count]
    return Job(name, their_file, overrides, config, data, chosen, request.data_dir)


def _row(label: str, checks: list[Check]) -> None:
    worst = max(checks, key=lambda check: (not check.passed, check.error))
    which = f"  ({worst.name})" if len(checks) > 1 and not worst.passed else ""
    print(f"  {label:<40}{worst.error:>10.1e}  {'ok' if worst.passed else 'MISMATCH'}{which}")


def _print(outcome: Outcome, timing: Timing | None, work: str) -> None:
    print(f"  {'':<40}{'Difference':>10}")
    by_name: dict[str, list[Check]] = {}
    for check in outcome.forward:
        by_name.setdefault(check.name.partition("/")[0], []).append(check)
    for label, checks in (*((check.name, [check]) for check in outcome.encodings), *by_name.items()):
        _row(label, checks)
    _row(f"the gradients of {len(outcome.gradients)} parameters", outcome.gradients)
    print(f"  {'':<8}{'Original':>16}{'Ours':>16}")
    for step, (theirs, ours, check) in enumerate(outcome.losses):
        _row(f"{f'Loss {step}':<8}{theirs:>16.10f}{ours:>16.10f}", [check])
    if timing:
        print(
            f"  {'Time, s':<8}{timing.seconds[0]:>16.3f}{timing.seconds[1]:>16.3f}  {timing.ratio}: {work}, in float32"
        )
        print(f"  {'Peak MB':<8}{timing.megabytes[0]:>16,.0f}{timing.megabytes[1]:>16,.0f}")


def compare_config(checkout: Checkout, name: str, request: Request) -> bool:
    job, threads = make_job(checkout, name, request, None), request.threads or torch.get_num_threads()
    size, pretrains = job.config.params.batch_size, job.config.pretrains
    torch.set_num_threads(threads)
    if request.weights and pretrains:
        raise UserError("--weights is for GNN-LSPE's configs. Leave it out.")
    with both_sides(checkout, job, threads) as sides:
        versions = ", ".join(f"{library} {version}" for library, version in sides.versions.items())
        print(f"{Path(name).stem}, following the {request.follow}: {request.steps} batches of {size} from", end=" ")
        print(f"{job.data.info.name}, in float64 without dropout. The original has {versions}.", flush=True)
        timing = sides.time(prepare=pretrains, rounds=1) if request.timed else None
        file, weights = sides.scratch / "trace.npz", sides.scratch / "weights.npz"
        if request.weights:
            np.savez(weights, **{key: x.numpy() for key, x in read_weights(request.weights).items()})  # type: ignore[arg-type]
        if not (pretrains or timing):
            sides.original("prepare")
        more = {} if pretrains else {"weights": request.weights and str(weights)}
        sides.original("trace", out=str(file), steps=request.steps, size=size, **more)
        with np.load(file, allow_pickle=False) as archive:
            trace = dict(archive)
    outcome = (follow_gpse if pretrains else follow_lspe)(job, trace, size)
    _print(outcome, timing, "all targets" if pretrains else "these steps")
    if failure := outcome.first_failure:
        print(f"  The first to differ is {failure.name}, by {failure.error:.2e} (allowed: {failure.tolerance:.0e}).")
    print(flush=True)
    return failure is None


def compare_original(checkout: Checkout, only: str | None, request: Request) -> bool:
    """Compare one config or all, and return whether they agree. One that cannot run does not stop the others."""
    if min(request.steps, request.batch_size or 2, request.threads or 1) < 1:
        raise UserError("--steps, --batch_size and --threads must be at least 1.")
    names, agreeing, errors = config_names(checkout, only), 0, dict[str, UserError]()
    for name in names:
        try:
            agreeing += compare_config(checkout, name, request)
        except UserError as error:
            if len(names) == 1 or "cannot import" in str(error):
                raise
            errors[name] = error
            print(f"{name} was not compared: {error}\n", flush=True)
    print(f"{agreeing} of {len(names)} configs agree.")
    if errors and agreeing + len(errors) == len(names):
        raise UserError(f"{len(errors)} configs were not compared, for the reasons above: {', '.join(errors)}.")
    return agreeing == len(names)
