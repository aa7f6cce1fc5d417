"""The settings of one experiment, checked."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, SerializeAsAny, ValidationError, field_validator

from gnn_lspe.data.catalogue import DATASETS, DatasetInfo
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.nets.load_net import NETS
from gnn_lspe.nets.params import NetParams, Section

Count = Annotated[int, Field(ge=1)]
Raw = dict[str, Any]
# The original's configs hold these keys, and its code never reads them.
NEVER_READ = {"params.print_epoch_interval", "net_params.lpe_variant"}


class Gpu(Section):
    use: bool = True
    id: Annotated[int, Field(ge=0)] = 0


class Params(Section):
    """The `params` section. `docs/configs.md` describes it."""

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 41
    epochs: Count = 1000
    batch_size: Count = 128
    init_lr: Annotated[float, Field(gt=0)] = 1e-3
    lr_reduce_factor: Annotated[float, Field(gt=0, lt=1)] = 0.5
    lr_schedule_patience: Annotated[int, Field(ge=0)] = 25
    min_lr: Annotated[float, Field(ge=0)] = 1e-6
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    max_time: Annotated[float, Field(gt=0)] | None = None
    fold: Annotated[int, Field(ge=0)] | None = None

    drop_small: bool = False  # L4
    valid_loss: Literal["pooled", "batch_mean"] = "pooled"  # L7, L21


class Config(Section):
    """Build one with `resolve` or `load_config`, which choose the type of `net_params` and apply `follow`."""

    model: Literal["GatedGCN", "PNA", "SAN", "GraphiT"] = "GatedGCN"
    dataset: str
    follow: Literal["code", "paper"] = "paper"
    out_dir: str = "out"
    gpu: Gpu = Gpu()
    params: Params = Params()
    net_params: SerializeAsAny[NetParams] = NetParams()

    @field_validator("dataset")
    @classmethod
    def _known_dataset(cls, name: str) -> str:
        if name.upper() not in DATASETS:
            raise ValueError(f"there is no data set '{name}'. {suggest(name, DATASETS)}")
        return name.upper()

    @property
    def info(self) -> DatasetInfo:
        return DATASETS[self.dataset]

    def idle(self) -> dict[str, str]:
        """Every known setting that has no effect on this experiment, with the reason."""
        foreign = NET_KEYS - set(type(self.net_params).model_fields)
        reasons = dict.fromkeys(foreign, f"{self.model} on {self.dataset} has no such setting. Remove it")
        reasons = {f"net_params.{key}": why for key, why in (reasons | self.net_params.idle()).items()}
        reasons |= dict.fromkeys(NEVER_READ, "the original never reads it either. Remove it")
        if self.info.family != "OGBMOL":
            reasons |= dict.fromkeys(
                ("net_params.chirality_rows", "params.drop_small"), "it is for OGB data. Remove it"
            )
        if not self.info.folds:
            reasons["params.fold"] = f"{self.dataset} has one fixed split. Remove it"
        return reasons

    def effective(self) -> Raw:
        """The settings that matter, as a config that gives this experiment again."""
        raw, idle = self.model_dump(mode="json"), self.idle()
        for section in ("params", "net_params"):
            raw[section] = {key: value for key, value in raw[section].items() if f"{section}.{key}" not in idle}
        return raw


NET_KEYS = {key for nets in NETS.values() for net in nets.values() for key in net.params_type.model_fields}
SECTIONS = {"gpu": set(Gpu.model_fields), "params": set(Params.model_fields), "net_params": NET_KEYS}
KEYS = sorted(
    {f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys}
    | (set(Config.model_fields) - set(SECTIONS))
    | NEVER_READ
)


@contextmanager
def _explained(model: type[Section], *prefix: str) -> Iterator[None]:
    """Reword pydantic's report as one line that names the key."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        path = [str(part) for part in problem["loc"]]
        while path and ".".join([*prefix, *path]) not in KEYS:  # Drop the names of a union's members.
            path.pop()
        key, value = ".".join([*prefix, *path]), reprlib.repr(problem["input"])
        if problem["type"] == "missing":
            message = f"{key} is not set. Choose from: {', '.join(DATASETS)}."
        elif problem["type"] == "value_error":
            message = f"{key}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.".replace("?.", "?")
        elif problem["type"] == "literal_error":
            owner = Params if path[0] == "params" else model
            choices = map(str, get_args(owner.model_fields[path[-1]].annotation))
            message = f"{key} cannot be {value}. {suggest(problem['input'], choices)}"
        else:
            message = f"{key} cannot be {value}. {problem['msg']}."
        raise UserError(message) from error


def resolve(raw: Raw) -> Config:
    """Check `raw` and fill in defaults. `follow: code` sets every option that `raw` leaves open."""
    params = {key: value for key, value in raw.get("params", {}).items() if f"params.{key}" not in NEVER_READ}
    with _explained(Config):
        config = Config.model_validate(raw | {"params": params, "net_params": {}})
    info, net = config.info, NETS[config.info.family][config.model]
    given = {key: value for key, value in raw.get("net_params", {}).items() if key in net.params_type.model_fields}
    with _explained(net.params_type, "net_params"):
        net_params = net.params_type.model_validate(given)
        if config.follow == "code":
            net_params = net.params_type.model_validate(net.code_options(net_params) | given)
            params = {"valid_loss": "batch_mean", "drop_small": info.family == "OGBMOL"} | params
    config = config.model_copy(update={"params": Params.model_validate(params), "net_params": net_params})
    if info.folds and (config.params.fold or 0) >= info.folds:
        raise UserError(f"params.fold must be from 0 to {info.folds - 1}. Leave it out to run every fold.")
    return config
