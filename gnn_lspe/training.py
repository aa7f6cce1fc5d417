"""Starting a run: settling its config against a user's data, or against the run that it starts from."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from gnn_lspe.audit.findings import touching
from gnn_lspe.data.catalogue import DATASETS
from gnn_lspe.data.errors import UserError
from gnn_lspe.train import runs
from gnn_lspe.train.checkpoint import Checkpoint
from gnn_lspe.train.config import Config, is_path, resolve
from gnn_lspe.train.config_files import load_config, require_effect
from gnn_lspe.train.experiment import Experiment, own_data
from gnn_lspe.train.loop import Result
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.passes import Learner
from gnn_lspe.train.run_folder import RunFolder
from gpse.pretraining import Pretraining

DEFAULT_CONFIG = "default"
log = logging.getLogger(__name__)


def learner(config: Config) -> type[Learner]:
    return Pretraining if config.pretrains else Experiment


def data_name(data: Path | str, prefer_path: bool = True) -> str:
    """`dataset` for a file or a published set. A path is made absolute, so that a run resumes from any folder."""
    path = Path(data).expanduser()
    is_own = path.exists() and (prefer_path or str(data).upper() not in DATASETS)
    return str(path.absolute()) if is_own else str(data)


def weights_file(weights: Path | str) -> Path:
    """The checkpoint of a run, or else the file itself."""
    path = Path(weights).expanduser()
    if not path.is_dir():
        return path
    folder = RunFolder.find(path)
    folder.checkpoint()
    return folder.checkpoint_path


def _inputs_of(trained: Config) -> dict[str, Any]:
    """The settings that give a user's data the features that a trained net takes."""
    info = trained.info
    settings: dict[str, Any] = {"data.features": info.vocabulary, "data.nets": info.family}
    if info.vocabulary == "given":
        settings |= {"data.node_features": info.node_features, "data.edge_features": info.edge_features}
    return settings


def _starting_from(weights: Path, name: str | Path | None) -> dict[str, Any]:
    if weights.suffix != ".safetensors" or not weights.is_file():
        if name is None:
            raise UserError(f"{weights} is not a run. Give a run folder, or add the --config of these weights.")
        trained = load_config(name)
    else:
        trained = Checkpoint.read(weights).config
    if trained.pretrains:
        raise UserError(f"{weights} is a GPSE encoder. Pass --pe_init gpse --set net_params.pe_weights={weights}.")
    if name is not None:
        return _inputs_of(trained) | {"follow": trained.follow}
    net_params = {f"net_params.{key}": value for key, value in trained.effective()["net_params"].items()}
    return _inputs_of(trained) | {"model": trained.model} | net_params


def chosen_config(name: str | Path | None, overrides: Mapping[str, Any], weights: Path | None = None) -> Config:
    """With no `name` it is the default model or, on a user's data, the net of the run that `weights` come from."""
    on_own = is_path(str(overrides.get("dataset")))
    if weights and on_own and not (name and load_config(name, overrides).pretrains):
        overrides = _starting_from(weights, name) | dict(overrides)
    return load_config(name or DEFAULT_CONFIG, overrides)


def settled(config: Config, quietly: bool = False) -> Config:
    """With all that its own data decides."""
    if not config.own_data:
        return config
    data = own_data(config)
    for note in () if quietly else data.notes:
        log.log(logging.WARNING if note.startswith("Left out") else logging.INFO, "%s", note)
    raw = config.effective() | {"dataset": data_name(config.dataset), "data": data.settings.model_dump()}
    return resolve(raw)


def start(
    name: str | Path | None, overrides: Mapping[str, Any], data_dir: Path | None, weights: Path | None, **flags: Any
) -> Result:
    """`flags` are the device, backend and threads."""
    weights = weights and weights_file(weights)
    config = chosen_config(name, overrides, weights)
    machine = Machine.choose(config.gpu, **flags)
    torch.set_num_threads(machine.threads)
    require_effect(config := settled(config), overrides)
    followed = {key: side for key, side in touching(config).items() if side}
    return runs.start(learner(config), config, machine, data_dir, weights, followed)


@contextmanager
def callers_torch_state() -> Iterator[None]:
    """Leave torch's generator and thread count as they were."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
