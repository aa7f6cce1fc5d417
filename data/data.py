"""Loading a data set by name."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gnn_lspe.data.cache import cached_arrays
from gnn_lspe.data.catalogue import DATASETS, DatasetInfo
from gnn_lspe.data.checks import check_graphs
from gnn_lspe.data.download import download, find
from gnn_lspe.data.encodings import with_encoding
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.files import default_data_dir
from gnn_lspe.data.graphs import SPLITS, Array, Graphs, Split, digest
from gnn_lspe.data.readers.demo import demo_file


@dataclass(frozen=True)
class Dataset:
    """All graphs, and the indices of each split. `train`, `valid` and `test` yield `(DGLGraph, label)`."""

    info: DatasetInfo
    graphs: Graphs
    split: Split

    @property
    def train(self) -> Graphs:
        return self.graphs.select(self.split["train"])

    @property
    def valid(self) -> Graphs:
        return self.graphs.select(self.split["valid"])

    @property
    def test(self) -> Graphs:
        return self.graphs.select(self.split["test"])

    def with_encoding(self, name: str, dim: int) -> "Dataset":
        """The same set with `pos_enc` on its nodes. `name` is `rand_walk` or `lap_pe`."""
        return replace(self, graphs=with_encoding(self.graphs, name, dim))

    def digest(self) -> str:
        """A hash of the graphs, their labels and the split."""
        return digest(*replace(self.graphs, pos_enc=None).arrays().values(), *self.split.values())


def _locate(info: DatasetInfo, data_dir: Path) -> Path:
    if info.url is None:
        return demo_file()
    if source := find(info.url, data_dir, info.unpacked):
        return source
    for pickled in (data_dir / f"{info.name}.pkl", data_dir / "molecules" / f"{info.name}.pkl"):
        if pickled.exists():
            raise UserError(
                f"{pickled} is a pickle, which could run code, so it is not opened. Save {info.url} in "
                f"{data_dir} instead, or leave out --data-dir to have it downloaded."
            )
    return download(info.url, data_dir)


def _content_digest(source: Path) -> str:
    state = hashlib.sha256()
    # The original leaves a large `processed` folder beside OGB's files, which is not read.
    files = (path for path in source.rglob("*") if path.is_file() and path.parent.name != "processed")
    for path in sorted(files) if source.is_dir() else [source]:
        with path.open("rb") as file:
            state.update(str(path.relative_to(source)).encode() + hashlib.file_digest(file, "sha256").digest())
    return state.hexdigest()[:24]


def _fold(labels: Array, folds: int, fold: int) -> Split:
    """Stratified, and the same for every seed: part `fold` tests, and the next one validates."""
    from sklearn.model_selection import StratifiedKFold

    parts = [part for _, part in StratifiedKFold(folds, shuffle=True, random_state=0).split(labels, labels)]
    test, valid = parts[fold], parts[(fold + 1) % folds]
    return {"train": np.setdiff1d(np.arange(len(labels)), np.concatenate([test, valid])), "valid": valid, "test": test}


def dataset_info(name: str) -> DatasetInfo:
    if name.upper() not in DATASETS:
        raise UserError(f"There is no data set '{name}'. {suggest(name, DATASETS)}")
    return DATASETS[name.upper()]


def load_dataset(name: str, data_dir: Path | str | None = None, fold: int = 0) -> Dataset:
    """Read a data set from `data_dir`, downloading it if need be. `fold` is for sets with no fixed split."""
    info = dataset_info(name)
    source = _locate(info, Path(data_dir or default_data_dir()).expanduser())

    def read() -> dict[str, Array]:
        graphs, split = info.read(source)
        check_graphs(graphs, info, source)
        return graphs.arrays() | split

    arrays = cached_arrays("datasets", f"{info.name}-{_content_digest(source)}", read)
    split = {part: arrays.pop(part) for part in SPLITS if part in arrays}
    graphs = Graphs(**arrays)
    return Dataset(info, graphs, _fold(graphs.labels[:, 0], info.folds, fold) if info.folds else split)
