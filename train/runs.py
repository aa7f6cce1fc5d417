"""Starting and resuming runs, with cross-validation where a data set has no fixed split."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.jit import HAS_BFLOAT16
from gnn_lspe.nets.load_net import count_parameters
from gnn_lspe.train import team
from gnn_lspe.train.checkpoint import Checkpoint
from gnn_lspe.train.config import Config
from gnn_lspe.train.config_files import flatten, load_config
from gnn_lspe.train.loop import Result, Trainer
from gnn_lspe.train.machine import Machine, versions
from gnn_lspe.train.members import ensemble_scores, members, summary
from gnn_lspe.train.passes import Learner
from gnn_lspe.train.run_folder import Origin, RunFolder
from gnn_lspe.train.weights import fit_chirality_rows, load_weights

STOP_RULES = ("params.epochs", "params.max_time")  # All that a resume may change.
log = logging.getLogger(__name__)


def _same_targets(one: Config, other: Config) -> bool:
    return all(getattr(one.data, key) == getattr(other.data, key) for key in ("target", "task", "classes"))


def prepare(
    kind: type[Learner], config: Config, machine: Machine, data_dir: Path | None, weights: Path | None,
    fine_tune: bool = False,
) -> Learner:  # fmt: skip
    """The experiment, starting from `weights` if given. To `fine_tune` on other targets, its last layer is new."""
    if weights is None:
        return kind(config, machine, data_dir)
    ours = not config.pretrains and weights.suffix == ".safetensors" and weights.is_file()
    saved = Checkpoint.read(weights) if ours else None
    state = saved.best if saved else kind.read_weights(weights)
    same_encoding = saved and saved.config.effective_encoding() == config.effective_encoding()
    encoder_file = RunFolder(weights.parent).encoder_file() if same_encoding else None
    experiment = kind(
        fit_chirality_rows(config, state), machine, data_dir, saved.mean_log_degree if saved else None, encoder_file
    )
    if fine_tune and config.own_data and not (saved and _same_targets(saved.config, config)):
        state = {name: x for name, x in state.items() if not name.startswith("target_")} | experiment.net.target_state()
    load_weights(experiment.net, state, weights)
    return experiment


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.expanduser().absolute())


def start(
    kind: type[Learner], config: Config, machine: Machine, data_dir: Path | None, weights: Path | None,
    followed: Mapping[str, str],
) -> Result:  # fmt: skip
    """Train in a new folder. Returns the content of `result.json`, and the folder as `run`."""
    experiment = prepare(kind, config, machine, data_dir, weights, fine_tune=True)
    digest = experiment.data_digest()
    origin = Origin(
        config.params.seed, machine, _absolute(data_dir), digest, _absolute(weights), versions(), dict(followed)
    )
    with team.assembled(machine.device):
        folder = team.from_leader(lambda: RunFolder.create(config))
        with folder.lock():
            if experiment.encoder_file:
                folder.copy_encoder(experiment.encoder_file)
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

    `config_name` and `overrides` may repeat the run's settings, but only the stop rules can change, and the place of
    a user's own file.
    """
    folder = RunFolder.find(run)
    with folder.lock():
        origin, stored = folder.origin(), folder.config()
        changeable = (*STOP_RULES, "dataset") if stored.own_data else STOP_RULES
        config = folder.config({key: overrides[key] for key in changeable if key in overrides})
        asked = load_config(config_name, overrides) if config_name else folder.config(dict(overrides))
        undecided = asked.data.model_dump(exclude_defaults=True) if config_name else dict(asked.data)
        asked = asked.model_copy(update={"data": stored.data.model_copy(update=undecided)})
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
            remedy = "Pass that file as --data" if config.own_data else "Pass its --data-dir"
            raise UserError(f"This {config.dataset} is not the data that the run started on. {remedy}.")
        if config != stored:
            (folder.path / "result.json").unlink(missing_ok=True)
            folder.write_json("config.json", config.effective())
        with team.assembled(current.machine.device):
            return _train(folder, experiment, current)


def _first_difference(one: Config, other: Config) -> str | None:
    """A setting that makes these two different experiments."""
    first, second = (flatten(config.effective(), "") for config in (one, other))
    moved = ["dataset"] * (one.own_data and other.own_data)  # Its content is checked instead.
    keys = sorted((first.keys() | second.keys()) - {*STOP_RULES, *moved, "out_dir", "gpu.use", "gpu.id"})
    return next((key for key in keys if first.get(key) != second.get(key)), None)


def _reopen(kind: type[Learner], folder: RunFolder, config: Config, origin: Origin) -> Learner:
    data_dir = Path(origin.data_dir) if origin.data_dir else None
    if not folder.checkpoint_path.exists():
        if origin.weights:
            return prepare(kind, config, origin.machine, data_dir, Path(origin.weights), fine_tune=True)
        return kind(config, origin.machine, data_dir, None, folder.encoder_file())
    saved = folder.checkpoint()
    if key := _first_difference(saved.config, config):
        raise UserError(f"{key} in {folder.path / 'config.json'} no longer matches the checkpoint. Undo the edit.")
    return kind(config, origin.machine, data_dir, saved.mean_log_degree, folder.encoder_file())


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
    elif not config.own_data:
        log.info("Following the paper where the original code departs from it. --follow code switches.")
    # PNA's many small products lose more by rounding than they gain.
    rounds = machine.device != "cpu" or (HAS_BFLOAT16 and machine.backend == "fast" and config.model != "PNA")
    if config.params.precision == "bf16" and not rounds:
        log.warning("Training in float32: bf16 needs AVX-512 BF16, the fast backend, and a model other than PNA.")
    if config.dataset == "DEMO":
        log.info("This is a demo on molecules that ship with RDKit. It is not ZINC, and its scores do not compare.")
    with _resumable(folder):
        tables = experiment.tables()
        if config.info.folds and config.params.fold is None:
            tables.pop("split.csv", None)  # Each fold has its own.
        folder.write_tables(tables)
        if members(config):
            result = _train_members(type(experiment), folder, config, origin)
        else:
            result = Trainer(experiment, folder).fit()
    return result | {"run": str(folder.path)}


def _train_members(kind: type[Learner], folder: RunFolder, config: Config, origin: Origin) -> Result:
    """Each fold and seed is a run of its own, in a subfolder. A finished one is only scored again."""
    results, by_fold, folds = dict[str, Result](), [], members(config)
    for fold in folds:
        scored = []
        for name, member in fold.items():
            log.info("Net %d of %d: %s", len(results) + 1, sum(map(len, folds)), name)
            child = RunFolder(folder.path / name)
            child.path.mkdir(exist_ok=True)
            with child.lock():
                experiment = _reopen(kind, child, member, origin)
                own_origin = replace(origin, seed=member.params.seed, data_digest=experiment.data_digest())
                child.write_start(experiment.config, own_origin)
                child.write_tables(experiment.tables())
                trainer = Trainer(experiment, child)
                results[name] = trainer.fit()
            scored.append({split: done.tally.first(done.tally.done) for split, done in trainer.final.items()})
        by_fold.append(ensemble_scores(config, scored) if len(fold) > 1 else results[name])
    result = summary(config, results, by_fold)
    folder.write_json("result.json", result)
    return result
