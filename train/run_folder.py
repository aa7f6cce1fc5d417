"""The folder that holds one run."""

import csv
import json
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write
from gnn_lspe.data.table_file import table_writer
from gnn_lspe.nets.load_net import Net
from gnn_lspe.train import team
from gnn_lspe.train.checkpoint import Checkpoint
from gnn_lspe.train.config import Config
from gnn_lspe.train.config_files import load_config
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.members import members
from gnn_lspe.train.task import Epoch
from gnn_lspe.train.tensor_file import require_version

FORMAT_VERSION = 1
ENCODER_COPY = "pe_weights"


@dataclass(frozen=True)
class Origin:
    """What a run started from, beside its config. This is `run.json`."""

    seed: int
    machine: Machine
    data_dir: str | None
    data_digest: str
    weights: str | None
    versions: dict[str, str | None]
    followed: dict[str, str] = field(default_factory=dict)  # The side that it takes in each finding of the audit.


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, config: Config) -> "RunFolder":
        """A new, empty folder under the config's `out_dir`. Making it is what claims the name."""
        parent = Path(config.out_dir).expanduser()
        parent.mkdir(parents=True, exist_ok=True)
        data = re.sub(r"[^\w+-]+", "-", Path(config.dataset).name.partition(".")[0])[:40]
        name = f"{config.model}_{data}_seed{config.params.seed}_{time.strftime('%Y%m%d-%H%M%S')}"
        for attempt in count(1):
            path = parent / (name if attempt == 1 else f"{name}_{attempt}")
            try:
                path.mkdir()
                break
            except FileExistsError:
                continue
        return cls(path)

    @classmethod
    def find(cls, path: Path | str) -> "RunFolder":
        """The run at `path`, or the only run directly under it."""
        path = Path(path).expanduser()
        runs = [path] if (path / "run.json").exists() else sorted(file.parent for file in path.glob("*/run.json"))
        if not runs:
            raise UserError(f"There is no run in {path}. Give the folder that holds run.json.")
        if len(runs) > 1:
            raise UserError(f"{path} holds {len(runs)} runs. Give one of them, such as {runs[-1]}.")
        return cls(runs[0])

    @property
    def checkpoint_path(self) -> Path:
        return self.path / "checkpoint.safetensors"

    def checkpoint(self) -> Checkpoint:
        if not self.checkpoint_path.exists():
            if inner := self.members():
                each = "seed" if self.config().params.seed_list else "fold"
                raise UserError(f"{self.path} has a net for each {each}. Give one of them, such as {inner[0].path}.")
            raise UserError(f"{self.path} has no checkpoint yet. Continue it with: gnn-lspe train --resume {self.path}")
        return Checkpoint.read(self.checkpoint_path)

    def members(self) -> list["RunFolder"]:
        """The runs of its folds and seeds, if it has several nets."""
        return [RunFolder(self.path / name) for fold in members(self.config()) for name in fold]

    def encoder_file(self) -> Path | None:
        """Its copy of a learned encoding's weights. A fold or a seed shares that of the run around it."""
        folders = (self.path, self.path.absolute().parent)
        return next((file for x in folders if (x / "run.json").exists() for file in x.glob(f"{ENCODER_COPY}.*")), None)

    def best_net(self) -> tuple[Config, Net]:
        checkpoint = self.checkpoint()
        return checkpoint.config, checkpoint.best_net(self.encoder_file())

    def copy_encoder(self, source: Path) -> None:
        if team.leads():
            suffix = ".safetensors" if source.suffix == ".safetensors" else ".pt"
            with atomic_write(self.path / f"{ENCODER_COPY}{suffix}") as copy, source.open("rb") as file:
                shutil.copyfileobj(file, copy)

    def write_tables(self, tables: dict[str, tuple[list[str], Iterable[Any]]]) -> None:
        for name, (header, rows) in tables.items() if team.leads() else ():
            with table_writer(self.path / name, header) as add:
                add(rows)

    @contextmanager
    def lock(self) -> Iterator[None]:
        try:
            held = FileLock(self.path / ".lock", blocking=False).acquire() if team.leads() else nullcontext()
        except Timeout as error:
            raise UserError(f"Another process is training {self.path}. Wait for it, or stop it first.") from error
        with held:
            yield

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        if team.leads():
            with atomic_write(self.path / name) as file:
                file.write(json.dumps(content, indent=2).encode() + b"\n")

    def write_start(self, config: Config, origin: Origin) -> None:
        self.write_json("config.json", config.effective())
        self.write_json("run.json", {"format_version": FORMAT_VERSION, **asdict(origin)})

    def config(self, overrides: dict[str, Any] | None = None) -> Config:
        return load_config(self.path / "config.json", overrides)

    def origin(self) -> Origin:
        path = self.path / "run.json"
        try:
            stored = json.loads(path.read_bytes())
            require_version(path, stored["format_version"], FORMAT_VERSION)
            return TypeAdapter(Origin).validate_python(stored)
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged. Restore it from a copy.") from error

    def result(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / "result.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError(f"{self.path / 'result.json'} is damaged. Resume the run to write it again.") from error

    def history(self) -> list[Epoch]:
        with (self.path / "history.csv").open(encoding="utf-8", newline="") as file:
            try:
                return [{key: float(x) if x else None for key, x in row.items()} for row in csv.DictReader(file)]
            except (ValueError, TypeError, csv.Error) as error:
                raise UserError(f"{file.name} is damaged. Resume the run to write it again.") from error

    def data_dir(self, given: Path | None) -> Path | None:
        """`given`, or else the data folder that the run started with."""
        stored = self.origin().data_dir
        return given or (Path(stored) if stored else None)

    def write_history(self, history: list[Epoch]) -> None:
        self.write_tables({"history.csv": (list(history[0]), (epoch.values() for epoch in history))})

    def fresh_tensorboard_folder(self) -> Path:
        folder = self.path / "tensorboard"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        return folder
