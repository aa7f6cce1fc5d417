"""A user's file as a data set, with all that was decided about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gnn_lspe.data.checks import check_graphs
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import SPLITS, Array, Split
from gnn_lspe.data.inputs.opening import open_source
from gnn_lspe.data.inputs.rows import Source
from gnn_lspe.data.own.columns import Column
from gnn_lspe.data.own.graphs import features_of, read_graphs, with_constants
from gnn_lspe.data.own.settings import MOLECULE_FEATURES, SPLIT_RULES, DataSettings
from gnn_lspe.data.own.splits import PARTS, TENTHS, column_parts, column_split, dealt_split, scaffold_split
from gnn_lspe.data.own.targets import find_column, listed, read_targets

MAX_CELLS = 500_000_000
SHOWN_ROWS = 3


@dataclass(frozen=True)
class OwnData:
    """`settings` leave nothing open. `rows` has the number and name of each graph, and `left_out` a reason too."""

    dataset: Dataset
    settings: DataSettings
    rows: list[tuple[int, str]]
    left_out: list[tuple[int, str, str]]
    notes: list[str]

    def parts(self) -> Iterator[tuple[int, str, str]]:
        names = np.empty(len(self.rows), object)
        for name, indices in self.dataset.split.items():
            names[indices] = name
        return ((*row, name) for row, name in zip(self.rows, names, strict=True))


def _cells(source: Source) -> tuple[Array, Array]:
    """Each row's number, and all cells."""
    numbers, cells = [], []
    for row in source.rows():
        if row.overfull:
            raise UserError(
                f"{source.name}, row {row.number} has more cells than the header has names. Name every column, and "
                "put quotation marks round a cell that holds the separator, such as a decimal comma."
            )
        numbers.append(row.number)
        cells += row.cells
        if len(cells) > MAX_CELLS:
            raise UserError(f"{source.name} has over {MAX_CELLS:,} cells. Remove the columns that are not needed.")
    return np.array(numbers, np.int64), np.array(cells, object).reshape(len(numbers), len(source.columns))


def _vocabulary(source: Source, settings: DataSettings) -> Any:
    features = settings.features or ("ogb" if source.molecules else "given")
    if features != "none" and source.molecules != (features in MOLECULE_FEATURES):
        held, wanted = ("molecules", "plain graphs")[:: 1 if source.molecules else -1]
        raise UserError(f"{source.name} holds {held}, but data.features is '{features}', which is for {wanted}.")
    if settings.split == "scaffold" and not source.molecules:
        raise UserError(f"{source.name} holds plain graphs, which have no scaffolds. Pass --split random or kfold.")
    return features


def _by_rule(settings: DataSettings, scaffolds: Array | None, *dealt: Array, fold: int) -> tuple[str, Split]:
    """The default is by scaffold, unless there are too few of them to fill each part."""
    if scaffolds is not None and settings.split in (None, "scaffold"):
        split = scaffold_split(scaffolds)
        if settings.split or (all(map(len, split.values())) and 2 * len(split["train"]) >= len(scaffolds)):
            return "scaffold", split
    folds = settings.folds if settings.split == "kfold" else TENTHS
    return settings.split or "random", dealt_split(dealt[0], dealt[1], folds, fold, settings.split_seed)


def _notes(data: OwnData, source: Source, asked: DataSettings, columns: list[Column]) -> Iterator[str]:
    settings, labels, left_out = data.settings, data.dataset.graphs.labels, data.left_out
    kind = "molecules" if source.molecules else "graphs"
    column = "" if source.structure_column is None else f", from the column '{source.names[source.structure_column]}'"
    yield f"Data: {len(labels):,} {kind} of {source.name}{column}."
    if left_out:
        shown = "; ".join(f"row {number}: {reason}" for number, _, reason in left_out[:SHOWN_ROWS])
        yield f"Left out: {len(left_out):,} of its rows ({shown}). The run's left_out.csv lists them."
    task = {
        "regression": "regression, on standardised values",
        "binary": "binary classification" + "".join(f", with '{name}' as 1" for name in settings.classes[1:2]),
        "multiclass": f"classification into {listed(settings.classes, 10)}",
    }[str(settings.task)]
    masked = f" {missing:,} missing labels are masked." if (missing := np.isnan(labels).sum()) else ""
    yield f"Targets: {listed(settings.target)}. Task: {task}.{masked}"
    if unused := [x.name for x in columns if x.name not in settings.target and x.name != settings.split]:
        yield f"Not used: {listed(unused)}."
    rule = {"kfold": f"{settings.folds} folds, each"}.get(str(settings.split), settings.split)
    rule = rule if settings.split in SPLIT_RULES else f"by the column '{rule}'"
    if source.molecules and not asked.split and settings.split == "random":
        rule = "random, as there are too few scaffolds"
    yield f"Split: {rule}: " + ", ".join(f"{len(data.dataset.split[name]):,} {name}" for name in SPLITS) + "."
    for other in columns if not asked.split else ():
        if len(set(other.keys) & set(PARTS)) > 1:
            yield f"The column '{other.name}' looks like a split. To follow it, pass it as --split."


def read_own(path: Path, asked: DataSettings, fold: int = 0) -> OwnData:
    source = open_source(path, asked.smiles_column, asked.sheet)
    features, (numbers, cells) = _vocabulary(source, asked), _cells(source)
    found, where = read_graphs(path, source, features, asked.sheet), source.structure_column
    if not len(found.read):
        first = "".join(f" In row {numbers[0]}, {reason}." for reason in found.reasons[:1])
        raise UserError(f"{path} has no molecule or graph that can be read.{first} Check the file.")
    reasons = np.full(len(numbers), "", object)
    reasons[np.delete(np.arange(len(numbers)), found.read)] = found.reasons

    def locate(place: int) -> str:
        return f"{path}, row {numbers[found.read[place]]}"

    columns = [
        Column.of(name, cells[found.read, index].tolist(), source.separator, locate)
        for index, name in enumerate(source.names)
        if index != where
    ]
    marks = (
        None if asked.split in (None, *SPLIT_RULES) else find_column(columns, str(asked.split), str(path), SPLIT_RULES)
    )
    targets = read_targets([column for column in columns if column is not marks], asked, str(path))
    parts = column_parts(marks) if marks else np.zeros(len(found.read))
    reasons[found.read[parts < 0]] = "it is in no split"
    reasons[found.read[np.isnan(targets.labels).all(axis=1)]] = "it has no label"
    kept = np.flatnonzero(reasons[found.read] == "")
    graphs = replace(found.graphs, labels=targets.labels).select(kept)
    if not len(kept):
        raise UserError(f"{path} has no row with a structure and a label for {listed(targets.names)}. Check --target.")
    if (np.fmin.reduce(graphs.labels) < np.fmax.reduce(graphs.labels)).sum() == 0:
        raise UserError(f"Every row of {path} has the same label for {listed(targets.names)}. Check --target.")

    strata = graphs.labels[:, 0] * (targets.task != "regression" and len(targets.names) == 1)
    if marks:
        rule, split = marks.name, column_split(parts[kept], found.identities[kept], strata)
    else:
        scaffolds = found.scaffolds[kept] if source.molecules else None
        rule, split = _by_rule(asked, scaffolds, found.identities[kept], strata, fold=fold)
    for name in SPLITS[:2] if marks else SPLITS:
        if not len(split[name]):
            remedy = "Add rows" + ", or pass --split random" * (rule != "random")
            raise UserError(f"The split '{rule}' of {path} leaves no {name} rows out of {len(kept):,}. {remedy}.")

    decided = {"target": targets.names, "task": targets.task, "classes": targets.classes, "split": rule}
    shapes = {
        "node_features": asked.node_features or features_of(graphs.node_feat, "node", str(path)),
        "edge_features": asked.edge_features or features_of(graphs.edge_feat, "edge", str(path)),
    } if features == "given" else {}  # fmt: skip
    settings = asked.model_copy(update=decided | shapes | {"features": features})
    info = settings.info(str(path))
    check_graphs(graphs := with_constants(graphs, info), info, path, numbers[found.read[kept]])

    rows = list(zip(numbers.tolist(), cells[:, where or 0], strict=True))
    left_out = [(*rows[index], reasons[index]) for index in np.flatnonzero(reasons != "")]
    data = OwnData(Dataset(info, graphs, split), settings, [rows[index] for index in found.read[kept]], left_out, [])
    return replace(data, notes=list(_notes(data, source, asked, columns)))
