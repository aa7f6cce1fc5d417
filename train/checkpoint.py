"""A run's whole state in one safetensors file, which holds no code and describes itself."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.errors import UserError
from gnn_lspe.nets.load_net import Net, gnn_model
from gnn_lspe.train.config import Config, resolve
from gnn_lspe.train.optimiser import Schedule
from gnn_lspe.train.task import Epoch
from gnn_lspe.train.tensor_file import Tensors, read_tensor_file, write_tensor_file

FORMAT = "gnn-lspe checkpoint"
FORMAT_VERSION = 1
GROUPS = ("last", "best", "optimizer", "rng")


def copy_to_host(tensors: Tensors) -> Tensors:
    """A copy that shares no memory, as SAN's `gamma` does between layers."""
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}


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
        state = {
            "config": self.config.effective(),
            "mean_log_degree": self.mean_log_degree,
            "history": self.history,
            "schedule": asdict(self.schedule),
        }
        write_tensor_file(path, FORMAT, FORMAT_VERSION, tensors, state)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        return cls.of(*read_tensor_file(path, {FORMAT: FORMAT_VERSION})[1:])

    @classmethod
    def of(cls, tensors: Tensors, state: dict[str, Any]) -> "Checkpoint":
        groups: dict[str, Tensors] = {group: {} for group in GROUPS}
        for key, tensor in tensors.items():
            group, name = key.split("/", 1)
            groups[group][name] = tensor
        parsed: dict[str, Any] = {"config": resolve(state["config"]), "schedule": Schedule(**state["schedule"])}
        return cls(**(state | parsed), **groups)  # type: ignore[arg-type]

    def best_net(self, encoder_file: Path | None = None) -> Net:
        """The net of the best validation epoch, in evaluation mode."""
        if self.config.pretrains:
            raise UserError("This run pre-trained an encoder. Give it as the weights of the encoding GPSE.")
        params: Any = self.config.net_params
        options = replace(params.encoding_options(), encoder_file=encoder_file)
        width = ENCODINGS[params.pe_init].width(options)
        with torch.random.fork_rng(devices=[]):
            net = gnn_model(self.config.model, params, self.config.info, self.mean_log_degree, width)
        net.options = options
        net.load_state_dict(self.best)
        return net.eval()
