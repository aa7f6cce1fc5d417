"""A run's whole state in one safetensors file, which holds no code and describes itself."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write
from gnn_lspe.data.graphs import digest
from gnn_lspe.nets.load_net import Net, gnn_model
from gnn_lspe.train.config import Config, resolve
from gnn_lspe.train.optimiser import Schedule
from gnn_lspe.train.task import Epoch

FORMAT = "gnn-lspe checkpoint"
FORMAT_VERSION = 1
GROUPS = ("last", "best", "optimizer", "rng")
Tensors = dict[str, Tensor]


def copy_to_host(tensors: Tensors) -> Tensors:
    """A copy that shares no memory, as SAN's `gamma` does between layers."""
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}


def _checksum(tensors: Tensors, state: str) -> str:
    text = torch.frombuffer(bytearray(state.encode()), dtype=torch.uint8)
    return digest(text.numpy(), *(tensors[name].numpy() for name in sorted(tensors)))


@dataclass(frozen=True)
class Checkpoint:
    """`last` and `best` are state dicts under the original's names. `optimizer` is keyed `parameter/moment`."""

    config: Config
    mean_log_degree: float
    history: list[Epoch]
    schedule: Schedule
    last: Tensors
    best: Tensors
    optimizer: Tensors
    rng: Tensors

    def write(self, path: Path) -> None:
        tensors = {f"{group}/{name}": tensor for group in GROUPS for name, tensor in getattr(self, group).items()}
        described = {
            "mean_log_degree": self.mean_log_degree,
            "history": self.history,
            "schedule": asdict(self.schedule),
        }
        state = json.dumps({"config": self.config.effective(), **described})
        metadata = {
            "format": FORMAT,
            "version": str(FORMAT_VERSION),
            "state": state,
            "checksum": _checksum(tensors, state),
        }
        with atomic_write(path) as file:
            file.write(save(tensors, metadata))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        damaged = UserError(
            f"{path} is damaged or is not a gnn-lspe checkpoint. Restore it from a copy, or train again."
        )
        try:
            with safe_open(path, framework="pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("format") != FORMAT:
                    raise damaged
                require_version(path, metadata.get("version"), FORMAT_VERSION)
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise damaged from error
        if metadata.get("checksum") != _checksum(tensors, metadata.get("state", "{}")):
            raise damaged
        state = json.loads(metadata["state"])
        groups: dict[str, Tensors] = {group: {} for group in GROUPS}
        for key, tensor in tensors.items():
            group, name = key.split("/", 1)
            groups[group][name] = tensor
        return cls(**(state | groups | {"config": resolve(state["config"]), "schedule": Schedule(**state["schedule"])}))

    def best_net(self) -> Net:
        """The net of the best validation epoch, in evaluation mode."""
        with torch.random.fork_rng(devices=[]):
            net = gnn_model(self.config.model, self.config.net_params, self.config.info, self.mean_log_degree)
        net.load_state_dict(self.best)
        return net.eval()


def require_version(path: Path, found: object, supported: int) -> None:
    if str(found) != str(supported):
        raise UserError(f"{path} has format version {found}, and this release reads {supported}. Upgrade gnn-lspe.")
