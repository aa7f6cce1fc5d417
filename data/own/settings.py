"""The `data` section of a config. What it leaves open is decided from the file, and stored with the run."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from gnn_lspe.data.catalogue import DatasetInfo, Features, Metric, Vocabulary
from gnn_lspe.data.readers.ogb import ATOM_CATEGORIES, BOND_CATEGORIES
from gnn_lspe.data.section import Section

MAX_TARGETS, MAX_CATEGORIES, MAX_FEATURE_COLUMNS = 5_000, 10_000, 100_000
Kind = Literal["regression", "binary", "multiclass"]
METRICS: dict[str | None, tuple[Metric, ...]] = {  # The first is the default.
    None: ("rmse", "mae", "rocauc", "ap"),
    "regression": ("rmse", "mae"),
    "binary": ("rocauc", "ap"),
    "multiclass": ("accuracy",),
}
MOLECULE_FEATURES: dict[str, tuple[Features, Features]] = {
    "ogb": (ATOM_CATEGORIES, BOND_CATEGORIES),
    "zinc": ((28,), (4,)),
}
SPLIT_RULES = ("scaffold", "random", "kfold")
FeatureSetting = (
    Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_CATEGORIES)], ...], Field(min_length=1)]
    | Annotated[int, Field(ge=1, le=MAX_FEATURE_COLUMNS)]
)


class DataSettings(Section):
    """`docs/own-data.md` describes them."""

    smiles_column: str | None = None
    sheet: str | None = None
    target: Annotated[tuple[str, ...], Field(max_length=MAX_TARGETS)] = ()
    task: Kind | None = None
    classes: tuple[str, ...] = ()
    split: str | None = None
    folds: Annotated[int, Field(ge=3, le=100)] = 5
    split_seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    features: Vocabulary | None = None
    node_features: FeatureSetting | None = None
    edge_features: FeatureSetting | None = None
    nets: Literal["ZINC", "OGBMOL"] = "OGBMOL"

    @field_validator("target", "classes", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return () if names is None else tuple(map(str, names if isinstance(names, list | tuple) else [names]))

    @field_validator("split")
    @classmethod
    def _rule_or_column(cls, split: str | None) -> str | None:
        rule = str(split).strip().lower().replace("-", "").replace("_", "")
        return rule if rule in SPLIT_RULES else split

    def info(self, name: str) -> DatasetInfo:
        given = self.node_features or (1,), self.edge_features or (1,)
        return DatasetInfo(
            name,
            self.nets,
            METRICS[self.task][0],
            len(self.classes if self.task == "multiclass" else self.target),
            *MOLECULE_FEATURES.get(self.features or "ogb", given),
            read=None,
            url=None,
            folds=self.folds if self.split == "kfold" else 0,
            vocabulary=self.features or "ogb",
            targets=self.target,
            classes=self.classes,
            scales_targets=self.task == "regression",
        )

    def idle(self) -> dict[str, str]:
        reasons = {} if self.split == "kfold" else {"folds": "it is for the split kfold. Pass --split kfold"}
        if self.split not in (None, "random", "kfold"):
            reasons["split_seed"] = "it is for the splits random and kfold"
        if self.features not in (None, "given"):
            reasons |= dict.fromkeys(("node_features", "edge_features"), "it is for plain graphs with features")
        if self.task == "regression":
            reasons["classes"] = "regression has no classes. Remove it"
        return reasons
