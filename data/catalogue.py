"""The data sets that can be named in a config."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from gnn_lspe.data.graphs import Graphs, Split
from gnn_lspe.data.readers import demo, ogb, superpixels, tu, zinc

Features = tuple[int, ...] | int  # The number of categories in each column, or the number of real columns.
Metric = Literal["mae", "rmse", "rocauc", "ap", "accuracy"]


@dataclass(frozen=True)
class DatasetInfo:
    """What is known of a data set before it is read.

    `family` names the original's nets and protocol that it uses. `unpacked` lists what may stand in
    the data folder in place of the archive at `url`. With `folds`, it has no fixed split.
    """

    name: str
    family: Literal["ZINC", "OGBMOL"]
    metric: Metric
    outputs: int
    node_features: Features
    edge_features: Features
    read: Callable[[Path], tuple[Graphs, Split]]
    url: str | None
    unpacked: tuple[str, ...] = ()
    folds: int = 0


def _ogb(short: str, tasks: int, metric: Metric, archive: str | None = None) -> DatasetInfo:
    archive = archive or short
    read = partial(ogb.read_ogb, tasks=tasks)
    features = (ogb.ATOM_CATEGORIES, ogb.BOND_CATEGORIES)
    folders = (f"ogbg_mol{short}", archive)
    return DatasetInfo(
        f"OGBG-MOL{short.upper()}", "OGBMOL", metric, tasks, *features, read, ogb.URL.format(archive), folders
    )


def _imdb(name: str, classes: int) -> DatasetInfo:
    read = partial(tu.read_tu, name=name)
    return DatasetInfo(name, "ZINC", "accuracy", classes, (1,), (1,), read, tu.URL.format(name), (name,), folds=10)


DATASETS = {
    info.name: info
    for info in (
        DatasetInfo("ZINC", "ZINC", "mae", 1, (28,), (4,), zinc.read_zinc, zinc.URL, ("ZINC12k",)),
        DatasetInfo("DEMO", "ZINC", "mae", 1, (28,), (4,), demo.read_demo, url=None),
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
    )
}
