"""The functions that `gnn_lspe` exports. `docs/python.md` shows each in use."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnn_lspe import training
from gnn_lspe.data import data as published
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.encodings import ENCODINGS, add_encoding
from gnn_lspe.data.errors import UserError
from gnn_lspe.encoding import AddEncoding, encode
from gnn_lspe.nets.load_net import Net
from gnn_lspe.train.config import is_path
from gnn_lspe.train.config_files import load_config
from gnn_lspe.train.experiment import build_net, own_data
from gnn_lspe.train.run_folder import RunFolder
from gpse.encodings import LEARNED_ENCODINGS

if TYPE_CHECKING:
    from gnn_lspe.prediction import Model

__all__ = [
    "AddEncoding", "UserError", "add_encoding", "build_net", "encode", "fit", "load_config", "load_dataset",
    "load_model", "load_net",
]  # fmt: skip

ENCODINGS.update(LEARNED_ENCODINGS)  # They need nets, so `data` cannot import them.


def load_dataset(name: Path | str, data_dir: Path | str | None = None, fold: int = 0, **settings: Any) -> Dataset:
    """A published set, from `data_dir` or downloaded, or your own file. `fold` is for sets with no fixed split.

    `settings` are the keys of a config's `data` section, such as `target` and `split`.
    """
    name = training.data_name(name, prefer_path=isinstance(name, Path))
    if not (is_path(name) or settings):
        return published.load_dataset(name, data_dir, fold)
    overrides = {"dataset": name} | {f"data.{key}": value for key, value in settings.items()}
    config = load_config(training.DEFAULT_CONFIG, overrides | ({"params.fold": fold} if fold else {}))
    return own_data(config).dataset


def fit(
    config: Path | str | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    data: Path | str | None = None,
    target: Sequence[str] | str | None = None,
    out_dir: Path | str | None = None,
    weights: Path | str | None = None,
    data_dir: Path | str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Train as `gnn-lspe train` does. Returns the content of `result.json`, and the run's folder as `run`."""
    named = {
        "dataset": data and training.data_name(data),
        "data.target": target if isinstance(target, str | None) else list(target),
        "out_dir": out_dir and str(out_dir),
    }
    settings = {key: value for key, value in named.items() if value is not None} | dict(overrides or {})
    folder, start = (Path(path) if path else None for path in (data_dir, weights))
    with training.callers_torch_state():
        return training.start(config, settings, folder, start, device=device, threads=threads)


def load_model(run: Path | str, device: str | None = None) -> "Model":
    """A run, ready to `predict`."""
    from gnn_lspe.prediction import Model

    return Model(run, device)


def load_net(run: Path | str) -> Net:
    """The net of a run's best validation epoch, in evaluation mode."""
    return RunFolder.find(run).best_net()[1]
