"""Starting and resuming runs, with cross-validation where a data set has no fixed split."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mean, median, pstdev
from typing import Any

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import SPLITS
from gnn_lspe.nets.load_net import count_parameters
from gnn_lspe.train import team
from gnn_lspe.train.checkpoint import Checkpoint
from gnn_lspe.train.config import Config
from gnn_lspe.train.config_files import flatten, load_config
from gnn_lspe.train.loop import Result, Trainer
from gnn_lspe.train.machine import Machine, versions
from gnn_lspe.train.passes import Learner
from gnn_lspe.train.run_folder import Origin, RunFolder
from gnn_lspe.train.weights import fit_chirality_rows, load_weights

STOP_RULES = ("params.epochs", "params.max_time")  # All that a resume may change.
log = logging.getLogger(__name__)


def prepare(
    kind: type[Learner], config: Config, machine: Machine, data_dir: Path | None, weights: Path | None
) -> Learner:
    """The experiment, starting from `weights` if given."""
    if weights is None:
        return kind(config, machine, data_dir)
    state = kind.read_weights(weights)
    stored = (
        Checkpoint.read(weights).mean_log_degree if config.model == "PNA" and weights.suffix == ".safetensors" else None
    )
    experiment = kind(fit_chirality_rows(config, state), machine, data_dir, stored)
    load_weights(experiment.net, state, weights)
    return experiment


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.expanduser().absolute())


def start(
    kind: type[Learner], config: Config, machine: Machine, data_dir: Path | None, weights: Path | None,
    followed: Mapping[str, str],
) -> Result:  # fmt: skip
    """Train in a new folder. Returns the content of `result.json`, and the folder as `run`."""
    experiment = prepare(kind, config, machine, data_dir, weights)
    digest = experiment.data_digest()
    origin = Origin(
        config.params.seed, machine, _absolute(data_dir), digest, _absolute(weights), versions(), dict(followed)
    )
    with team.assembled(machine.device):
        folder = team.from_leader(lambda: RunFolder.create(config))
        with folder.lock():
            folder.write_start(experiment.config, origin)
            return _train(folder, experiment, origin)


def resume(
    kind: type[Learner],
    run: Path | str,
    overrides: Mapping[str, Any],
    data_dir: Path | None,
    config_name: str | None = None,
    **flags: Any,
) -> Result:
    """Continue a run. `flags` are the device, backend and threads, by default those that it started with.

    `config_name` and `overrides` may repeat the run's settings, but only the stop rules can change.
    """
    folder = RunFolder.find(run)
    with folder.lock():
        origin, stored = folder.origin(), folder.config()
        config = folder.config({key: overrides[key] for key in STOP_RULES if key in overrides})
        asked = load_config(config_name, overrides) if config_name else folder.config(dict(overrides))
        if key := _first_difference(asked, stored):
            raise UserError(f"{key} cannot change when resuming; only --epochs and --max_time can. Start a new run.")

        given = {name: value for name, value in flags.items() if value is not None}
        same_device = given.get("device", origin.machine.device) == origin.machine.device
        kept = {key: getattr(origin.machine, key) for key in (("device", "backend") * same_device + ("threads",))}
        current = replace(origin, machine=Machine.choose(config.gpu, **(kept | given)), versions=versions())
        if current != origin:
            log.warning(
                "The device, backend, threads, processes or libraries have changed, so the run may not repeat exactly."
            )
        current = replace(current, data_dir=_absolute(folder.data_dir(data_dir)))
        experiment = _reopen(kind, folder, config, current)
        if experiment.data_digest() != origin.data_digest:
            also = ", or its encoder's weights have changed" * ("pe_weights" in config.effective_encoding())
            raise UserError(
                f"This {config.dataset} is not the data that the run started on{also}. Pass its --data-dir."
            )
        if config != stored:
            (folder.path / "result.json").unlink(missing_ok=True)
            folder.write_json("config.json", config.effective())
        with team.assembled(current.machine.device):
            return _train(folder, experiment, current)


def _first_difference(one: Config, other: Config) -> str | None:
    """A setting that makes these two different experiments."""
    first, second = (flatten(config.effective(), "") for config in (one, other))
    keys = sorted((first.keys() | second.keys()) - {*STOP_RULES, "out_dir", "gpu.use", "gpu.id"})
    return next((key for key in keys if first.get(key) != second.get(key)), None)


def _reopen(kind: type[Learner], folder: RunFolder, config: Config, origin: Origin) -> Learner:
    data_dir = Path(origin.data_dir) if origin.data_dir else None
    if not folder.checkpoint_path.exists():
        return prepare(kind, config, origin.machine, data_dir, Path(origin.weights) if origin.weights else None)
    saved = folder.checkpoint()
    if key := _first_difference(saved.config, config):
        raise UserError(f"{key} in {folder.path / 'config.json'} no longer matches the checkpoint. Undo the edit.")
    return kind(config, origin.machine, data_dir, saved.mean_log_degree)


@contextmanager
def _resumable(folder: RunFolder) -> Iterator[None]:
    command = f"gnn-lspe train --resume {shlex.quote(str(folder.path))}"
    try:
        yield
    except KeyboardInterrupt:
        log.warning("Interrupted. Continue with: %s", command)
        raise
    except OSError as error:
        raise UserError(
            f"Cannot write {error.filename or folder.path} ({error.strerror}). The last whole checkpoint is intact. "
            f"Free some space or fix the folder, then continue with: {command}"
        ) from error


def _train(folder: RunFolder, experiment: Learner, origin: Origin) -> Result:
    config, machine = experiment.config, origin.machine
    log.info(
        "%s on %s, %s parameters, on %s (%s backend, %d threads). Run folder: %s",
        *(config.model, config.dataset, f"{count_parameters(experiment.net):,}"),
        *(machine.device, machine.backend, machine.threads, folder.path),
    )
    if config.follow == "code":
        log.info("Following the original code where it departs from the paper. --follow paper switches.")
    else:
        log.info("Following the paper where the original code departs from it. --follow code switches.")
    if config.dataset == "DEMO":
        log.info("This is a demo on molecules that ship with RDKit. It is not ZINC, and its scores do not compare.")
    with _resumable(folder):
        if config.info.folds and config.params.fold is None:
            result = _cross_validate(type(experiment), folder, config, origin)
        else:
            result = Trainer(experiment, folder).fit()
    return result | {"run": str(folder.path)}


def _cross_validate(kind: type[Learner], folder: RunFolder, config: Config, origin: Origin) -> Result:
    """Each fold is a run of its own, in a subfolder. A finished one is only scored again."""
    results = []
    for fold in range(config.info.folds):
        log.info("Fold %d of 0-%d", fold, config.info.folds - 1)
        child = RunFolder(folder.path / f"fold_{fold}")
        child.path.mkdir(exist_ok=True)
        with child.lock():
            params = config.params.model_copy(
                update={"fold": fold, "seed": config.params.seed + fold * config.params.seed_per_fold}
            )
            experiment = _reopen(kind, child, config.model_copy(update={"params": params}), origin)
            child.write_start(
                experiment.config, replace(origin, seed=params.seed, data_digest=experiment.data_digest())
            )
            results.append(Trainer(experiment, child).fit())

    def column(key: str) -> list[Any]:
        return [result[key] for result in results]

    summary = {key: results[0][key] for key in ("format_version", "model", "dataset", "follow", "metric", "parameters")}
    summary |= config.effective_encoding() | {"seed": config.params.seed}
    summary |= {key: mean(column(key)) for key in (*SPLITS, "best_epoch", "epochs")}
    summary |= {
        "train_seconds_per_epoch": median(column("train_seconds_per_epoch")),
        "seconds": sum(column("seconds")),
        "folds": {split: column(split) for split in SPLITS},
        "std": {split: pstdev(column(split)) for split in SPLITS},
    }
    folder.write_json("result.json", summary)
    return summary
