"""The settings of one experiment, checked."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, SerializeAsAny, ValidationError, ValidationInfo, field_validator

from gnn_lspe.data.catalogue import DATASETS, SKELETONS, DatasetInfo
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.own.settings import METRICS, DataSettings
from gnn_lspe.data.section import Section, literal_choices
from gnn_lspe.nets.load_net import NETS
from gnn_lspe.nets.params import EDGE_KEYS, BaseParams
from gnn_lspe.nets.study_params import GPSEParams
from gnn_lspe.nets.trunk import Trunk

Count = Annotated[int, Field(ge=1)]
Raw = dict[str, Any]
Model = Literal[
    "GatedGCN", "PNA", "SAN", "GraphiT", "GCN", "ResGatedGCN", "GIN", "GINE", "GPS", "Transformer", "GatedGINE", "GPSE"
]
MAX_SEEDS = 100
PLATEAU_KEYS = "params.lr_reduce_factor params.lr_schedule_patience params.min_lr params.at_min_lr"
ON_EDGES = " ".join(f"net_params.{key}" for key in EDGE_KEYS)
# The original's configs hold these keys, and its code never reads them.
NEVER_READ = {"params.print_epoch_interval", "net_params.lpe_variant"}


class Gpu(Section):
    use: bool = True
    id: Annotated[int, Field(ge=0)] = 0


class Params(Section):
    """The `params` section. `docs/configs.md` describes it."""

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 41
    seeds: str | None = None
    epochs: Count = 1000
    batch_size: Count = 128
    init_lr: Annotated[float, Field(gt=0)] = 1e-3
    lr_reduce_factor: Annotated[float, Field(gt=0, lt=1)] = 0.5
    lr_schedule_patience: Annotated[int, Field(ge=0)] = 25
    min_lr: Annotated[float, Field(ge=0)] = 1e-6
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    max_time: Annotated[float, Field(gt=0)] | None = None
    fold: Annotated[int, Field(ge=0)] | None = None
    seed_per_fold: bool = False
    metric: Literal["rocauc", "ap", "rmse", "mae"] | None = None

    optimizer: Literal["adam", "adamw", "muon"] = "adam"
    precision: Literal["float32", "bf16"] = "float32"
    schedule: Literal["plateau", "cosine"] = "plateau"
    at_min_lr: Literal["stop", "hold"] = "stop"
    warmup_epochs: Annotated[int, Field(ge=0)] = 0
    clip_grad_norm: Annotated[float, Field(gt=0)] | None = None
    micro_batch_size: Count | None = None
    train_fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    resplit: bool = False  # G8
    score_test: bool = True

    exclude: str | None = None
    regular_graphs: Annotated[int, Field(ge=0, le=10**6)] = 0

    drop_small: bool = False  # L4
    valid_loss: Literal["pooled", "batch_mean"] = "pooled"  # L7, L21
    idle_first_epoch: bool = False  # G18

    @field_validator("train_fraction", mode="before")
    @classmethod
    def _fraction(cls, value: Any) -> Any:
        """Take 1/64 too."""
        parts = re.fullmatch(r"(\d{1,9}) ?/ ?([1-9]\d{0,8})", str(value))
        return int(parts[1]) / int(parts[2]) if parts else value

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, value: Any) -> Any:
        if value is None:
            return None
        words = list(map(str, value)) if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
        seeds = [int(word) for word in words if re.fullmatch(r"[0-9]{1,18}", word)]
        if len(set(seeds)) != len(words) or not 1 <= (seeds[0] if len(seeds) == 1 else len(seeds)) <= MAX_SEEDS:
            raise ValueError(f"give a number of seeds from 1 to {MAX_SEEDS}, or list that many different ones")
        return " ".join(map(str, seeds))

    @property
    def seed_list(self) -> list[int]:
        """The seeds of an ensemble. One number in `seeds` counts them from `seed`."""
        given = list(map(int, (self.seeds or "1").split()))
        seeds = list(range(self.seed, self.seed + given[0])) if len(given) == 1 else given
        return seeds if len(seeds) > 1 else []

    @field_validator("exclude")
    @classmethod
    def _known_dataset(cls, name: str | None) -> str | None:
        return name and _dataset_name(name)

    @property
    def evaluation_batch_size(self) -> int:
        return min(self.batch_size, self.micro_batch_size or self.batch_size)


def is_path(name: str) -> bool:
    """Whether `dataset` names a file or folder. A bare word is a published set's name, even if misspelt."""
    return any(sign in name for sign in "./\\")


def _dataset_name(name: str) -> str:
    if name.upper() not in DATASETS:
        raise ValueError(f"there is no data set '{name}'. {suggest(name, DATASETS)}")
    return name.upper()


class Config(Section):
    """Build one with `resolve` or `load_config`, which choose the type of `net_params` and apply `follow`."""

    model: Model = "GatedGCN"
    dataset: str
    follow: Literal["code", "paper"] = "paper"
    out_dir: str = "out"
    gpu: Gpu = Gpu()
    data: DataSettings = DataSettings()
    params: Params = Params()
    net_params: SerializeAsAny[BaseParams] = BaseParams()

    @field_validator("dataset")
    @classmethod
    def _known_dataset(cls, name: str, given: ValidationInfo) -> str:
        is_own = name.upper() not in DATASETS and (is_path(name) or given.data.get("model") == "GPSE")
        return name if is_own else _dataset_name(name)

    @property
    def pretrains(self) -> bool:
        return self.model == "GPSE"

    @property
    def own_data(self) -> bool:
        """Whether it learns the labels in a user's file."""
        return not self.pretrains and self.dataset not in DATASETS

    def _metrics(self, info: DatasetInfo) -> tuple[str, ...]:
        """Those that `params.metric` can choose."""
        return METRICS[self.data.task] if self.own_data else METRICS["binary"] * (info.metric in METRICS["binary"])

    @property
    def info(self) -> DatasetInfo:
        info = SKELETONS if self.pretrains else DATASETS.get(self.dataset) or self.data.info(self.dataset)
        metric = self.params.metric
        return replace(info, metric=metric) if metric and metric in self._metrics(info) else info

    def idle(self) -> dict[str, str]:
        """Every known setting that has no effect on this experiment, with the reason."""
        foreign = NET_KEYS - set(type(self.net_params).model_fields)
        reasons = dict.fromkeys(foreign, f"{self.model} on {self.dataset} has no such setting. Remove it")
        reasons = {f"net_params.{key}": why for key, why in (reasons | self.net_params.idle()).items()}
        reasons |= dict.fromkeys(NEVER_READ, "the original never reads it either. Remove it")
        reasons |= {f"data.{key}": why for key, why in self.data.idle().items()}
        info, params, own = self.info, self.params, self.own_data
        metrics = self._metrics(info)
        for applies, keys, reason in (
            (own, " ".join(f"data.{key}" for key in DataSettings.model_fields), "it is for training on your own file"),
            (
                self.pretrains or NETS[info.family][self.model].reads_bonds,
                ON_EDGES,
                f"{self.model} reads no edge features",
            ),
            (info.vocabulary == "ogb", "net_params.chirality_rows", "it is for OGB's features"),
            (info.family == "OGBMOL" and not own, "params.drop_small", "it is for OGB data"),
            (metrics and params.metric in (None, *metrics), "params.metric", f"this task is scored by {info.metric}"),
            (not self.pretrains, "params.seeds", "pre-training makes one encoder"),
            (not self.pretrains, "params.score_test", "pre-training always scores it"),
            (not info.on_nodes, "net_params.readout", f"{self.dataset} has a label on each node"),
            (info.folds, "params.fold params.seed_per_fold", f"{self.dataset} has one fixed split"),
            (not (info.folds or self.pretrains), "params.resplit", f"{self.dataset} is split at random already"),
            (not own, "params.resplit", "--split says how your own file is split"),
            (self.pretrains, "params.exclude params.regular_graphs", "it is for pre-training"),
            (params.schedule == "cosine", "params.warmup_epochs params.idle_first_epoch", "it is for schedule: cosine"),
            (params.schedule == "plateau", PLATEAU_KEYS, "it is for schedule: plateau"),
        ):
            reasons |= {} if applies else dict.fromkeys(keys.split(), f"{reason}. Remove it")
        return reasons

    def effective_encoding(self) -> Raw:
        """The encoding's name and weights, where there are any."""
        return {key: value for key, value in self.effective()["net_params"].items() if key in ("pe_init", "pe_weights")}

    def effective(self) -> Raw:
        """The settings that matter, as a config that gives this experiment again."""
        raw, idle = self.model_dump(mode="json"), self.idle()
        for section in ("data", "params", "net_params"):
            raw[section] = {key: value for key, value in raw[section].items() if f"{section}.{key}" not in idle}
        return {key: value for key, value in raw.items() if value != {}}


NET_KEYS = {key for nets in NETS.values() for net in nets.values() for key in net.params_type.model_fields}
NET_KEYS |= set(GPSEParams.model_fields)
SECTION_TYPES: dict[str, type[Section]] = {"gpu": Gpu, "data": DataSettings, "params": Params}
SECTIONS = {name: set(kind.model_fields) for name, kind in SECTION_TYPES.items()} | {"net_params": NET_KEYS}
LIST_KEYS = {"data.target", "data.classes", "data.node_features", "data.edge_features", "params.seeds"}
KEYS = sorted(
    {f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys}
    | (set(Config.model_fields) - set(SECTIONS))
    | NEVER_READ
)


@contextmanager
def explained(model: type[Section], *prefix: str) -> Iterator[None]:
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
            message = f"{key} is not set. Give a file as --data, or choose from: {', '.join(DATASETS)}."
        elif problem["type"] == "value_error":
            message = f"{key}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.".replace("?.", "?")
        elif problem["type"] == "literal_error":
            owner = SECTION_TYPES.get(path[0], model)
            choices = map(str, literal_choices(owner.model_fields[path[-1]].annotation))
            message = f"{key} cannot be {value}. {suggest(problem['input'], choices)}"
        else:
            message = f"{key} cannot be {value}. {problem['msg']}."
        raise UserError(message) from error


def resolve(raw: Raw) -> Config:
    """Check `raw` and fill in defaults. `follow: code` sets every option that `raw` leaves open."""
    params = {key: value for key, value in raw.get("params", {}).items() if f"params.{key}" not in NEVER_READ}
    with explained(Config):
        config = Config.model_validate(raw | {"params": params, "net_params": {}})
    info, net = config.info, None if config.pretrains else NETS[config.info.family][config.model]
    params_type = net.params_type if net else GPSEParams
    given = {key: value for key, value in raw.get("net_params", {}).items() if key in params_type.model_fields}
    with explained(params_type, "net_params"):
        net_params: Any = params_type.model_validate(given)
        if config.follow == "code":
            options, params = net_params.code_options(), {"idle_first_epoch": True} | params
            if net and issubclass(net, Trunk):
                options |= net.code_options(net_params)
                params = {"valid_loss": "batch_mean", "drop_small": info.family == "OGBMOL"} | params
            net_params = params_type.model_validate(options | given)
    # These lapse, and would otherwise still act.
    if config.pretrains:
        params |= {"score_test": True}
    if config.own_data:
        params |= {"drop_small": False, "resplit": False}
    config = config.model_copy(update={"params": Params.model_validate(params), "net_params": net_params})
    if info.folds and (config.params.fold or 0) >= info.folds:
        raise UserError(f"params.fold must be from 0 to {info.folds - 1}. Leave it out to run every fold.")
    return config
