"""What a table asks for: one of the papers', or a user's own."""

import csv
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.train.config_files import parse_file
from gnn_lspe.train.grids import MAX_CELLS, expand

RunMeasure = Literal["test", "valid", "train", "gap", "best_epoch", "speedup", "difference"]
DataMeasure = Literal["sizes", "properties", "distinct_rwpe", "classes_by_rwpe"]
PAIRED = ("speedup", "difference")


class Table(BaseModel):
    """`docs/reproducing.md` describes the keys. `grid` is the file whose cells the rows are, if they are."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    title: str = ""
    rows: Annotated[list[str], Field(min_length=1)]
    seeds: list[Annotated[int, Field(ge=0, lt=2**63)]] = []
    measure: Literal[RunMeasure, DataMeasure] = "test"
    against: str | None = None
    vary: Annotated[dict[str, list[float | int | str]], Field(max_length=1)] = {}
    scale: float = 1
    notes: list[str] = []
    folder: Path = Path()
    grid: Path | None = None

    def row_names(self, patterns: list[str]) -> list[str]:
        """All, or those that fit any of `patterns`, in any letter case."""
        names = list(dict.fromkeys(name for row in self.rows for name in expand(row, self.name)))
        if len(names) * len(self.points) * max(len(self.seeds), 1) > MAX_CELLS:
            raise UserError(f"{self.name} has over {MAX_CELLS:,} runs. Split the table.")
        picked = set[str]()
        for pattern in (option for given in patterns for option in expand(given, "--rows")):
            if not (found := {name for name in names if fnmatchcase(name.lower(), pattern.lower())}):
                raise UserError(f"No row of {self.name} fits '{pattern}'. {suggest(pattern, names)}")
            picked |= found
        return [name for name in names if name in picked or not patterns]

    @property
    def points(self) -> list[dict[str, Any]]:
        """The setting of each line of a row."""
        return [{key: value} for key, values in self.vary.items() for value in values] or [{}]


@cache
def bundled_tables() -> dict[str, Table]:
    return {
        name: Table(name=name, **spec) for name, spec in parse_file(Path(__file__).with_name("tables.yaml")).items()
    }


def find_table(name: str) -> Table:
    """A bundled table, a file that describes one, or a grid of configs."""
    path = Path(name).expanduser()
    if not path.is_file():
        if name.lower() not in bundled_tables():
            raise UserError(f"There is no table or file '{name}'. {suggest(name, bundled_tables())}")
        return bundled_tables()[name.lower()]
    raw = parse_file(path)
    raw = {"rows": [raw["grid"]], "grid": path} if "grid" in raw else raw
    try:
        table = Table.model_validate(raw | {"name": f"own-{path.stem}", "folder": path.parent})
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{path}: {problem['loc'][0]}: {problem['msg']}. See docs/reproducing.md.") from error
    if (table.measure in PAIRED) != (table.against is not None):
        raise UserError(f"{path}: `against` goes with the measures {' and '.join(PAIRED)}, which need it.")
    if len(set(table.seeds)) < len(table.seeds):
        raise UserError(f"{path}: `seeds` lists a seed twice. Remove one.")
    if table.measure.endswith("rwpe") and not all(k in range(1, 1025) for k in table.vary.get("k") or [0]):
        raise UserError(f"{path}: this measure needs `vary: {{k: [...]}}`, with whole numbers from 1 to 1024.")
    return table


def published_values(table: str) -> dict[str, dict[str, str]]:
    """By row: the `value` and `spread` as they were printed, and their `source`."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return {row["row"]: row for row in csv.DictReader(file) if row["table"] == table}
