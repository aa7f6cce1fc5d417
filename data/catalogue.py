"""The data sets that can be named in a config."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from gnn_lspe.data.graphs import Graphs, Split
from gnn_lspe.data.readers import counting, demo, expressivity, ogb, superpixels, tu, zinc

Features = tuple[int, ...] | int  # The number of categories in each column, or the number of real columns.
Metric = Literal["mae", "rmse", "rocauc", "ap", "accuracy", "r2"]
# What the features are: OGB's or ZINC's for molecules, those that graphs come with, or a constant.
Vocabulary = Literal["ogb", "zinc", "given", "none"]


@dataclass(frozen=True)
class DatasetInfo:
    """What is known of a data set before it is read.

    `family` names the original's nets and protocol that it uses. `unpacked` lists what may stand in
    the data folder in place of the archive at `url`. With `folds`, it has no fixed split. `on_nodes` says that each
    node has a label. A set with no `url` is bundled or generated, and its `read` takes no path.
    `targets` and `classes` are names, where it has them.
    """

    name: str
    family: Literal["ZINC", "OGBMOL"]
    metric: Metric
    outputs: int
    node_features: Features
    edge_features: Features
    read: Callable[..., tuple[Graphs, Split]] | None
    url: str | None
    unpacked: tuple[str, ...] = ()
    folds: int = 0
    fold_seed: int = 0
    on_nodes: bool = False
    saved_as: str | None = None  # The download's name, if it is no zip file.
    vocabulary: Vocabulary = "given"
    targets: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    scales_targets: bool = False  # Whether a net learns them standardised.


def _ogb(short: str, tasks: int, metric: Metric, archive: str | None = None) -> DatasetInfo:
    archive = archive or short
    read = partial(ogb.read_ogb, tasks=tasks)
    features = (ogb.ATOM_CATEGORIES, ogb.BOND_CATEGORIES)
    folders = (f"ogbg_mol{short}", archive)
    name, url = f"OGBG-MOL{short.upper()}", ogb.URL.format(archive)
    return DatasetInfo(name, "OGBMOL", metric, tasks, *features, read, url, folders, vocabulary="ogb")


def _imdb(name: str, classes: int) -> DatasetInfo:
    read = partial(tu.read_tu, name=name)
    url = tu.URL.format(name)
    return DatasetInfo(name, "ZINC", "accuracy", classes, (1,), (1,), read, url, (name,), folds=10, vocabulary="none")


def _expressivity(
    name: str, outputs: int, features: Features, read: Callable[..., tuple[Graphs, Split]], **more: Any
) -> DatasetInfo:
    settings: dict[str, Any] = {"url": None, "folds": 5, "fold_seed": 123} | more
    return DatasetInfo(name, "ZINC", "accuracy", outputs, features, (1,), read, **settings)


def _exp(name: str) -> DatasetInfo:
    url = expressivity.EXP_URL.format(name)
    return _expressivity(name, 1, (2,), expressivity.read_exp, url=url, unpacked=(name,), saved_as=f"{name}.txt")


def _counting(kind: str, column: int, pattern: str) -> DatasetInfo:
    read, copies = (
        partial(counting.read_counting, kind=kind, column=column),
        (f"count_{kind}/raw/data.mat", "counting.npz"),
    )
    return DatasetInfo(
        f"COUNT-{pattern}", "ZINC", "mae", 1, 1, (1,), read, counting.URL.format(kind), copies, on_nodes=True,
        saved_as=f"count_{kind}.mat",
    )  # fmt: skip


DATASETS = {
    info.name: info
    for info in (
        DatasetInfo("ZINC", "ZINC", "mae", 1, (28,), (4,), zinc.read_zinc, zinc.URL, ("ZINC12k",), vocabulary="zinc"),
        DatasetInfo("DEMO", "ZINC", "mae", 1, (28,), (4,), demo.read_demo, url=None, vocabulary="zinc"),
        _ogb("tox21", 12, "rocauc"),
        _ogb("pcba", 128, "ap"),
        _ogb("bace", 1, "rocauc"),
        _ogb("bbbp", 1, "rocauc"),
        _ogb("clintox", 2, "rocauc"),
        _ogb("hiv", 1, "rocauc"),
        _ogb("muv", 17, "ap"),
        _ogb("sider", 27, "rocauc"),
        _ogb("toxcast", 617, "rocauc"),
        _ogb("chembl", 1310, "rocauc"),
        _ogb("esol", 1, "rmse"),
        _ogb("freesolv", 1, "rmse"),
        _ogb("lipo", 1, "rmse", archive="lipophilicity"),
        _imdb("IMDB-BINARY", 2),
        _imdb("IMDB-MULTI", 3),
        DatasetInfo(
            "CIFAR10", "ZINC", "accuracy", 10, 5, 1, superpixels.read_superpixels, superpixels.URL, (superpixels.FILE,)
        ),
        _expressivity("CSL", 10, 1, expressivity.make_csl, vocabulary="none"),
        _exp("EXP"),
        _exp("CEXP"),
        _expressivity("TRI", 1, 1, partial(expressivity.make_tri, extrapolate=False), on_nodes=True),
        _expressivity("TRIX", 1, 1, partial(expressivity.make_tri, extrapolate=True), on_nodes=True),
        *(_counting(kind, *column) for kind, names in counting.PATTERNS.items() for column in enumerate(names)),
    )
}
# What GPSE is pre-trained on. `gpse` makes it from any of the sets above, or from SMILES.
SKELETONS = DatasetInfo("SKELETONS", "ZINC", "r2", 62, (1,), (1,), read=None, url=None)
