"""A table's outcome, which `reproduce` stores and `report` reads."""

import math
from pathlib import Path
from statistics import fmean, pstdev

from pydantic import BaseModel, ConfigDict, ValidationError

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write
from gnn_lspe.train.tensor_file import require_version

FORMAT_VERSION, SUFFIX = 1, ".table.json"


class Line(BaseModel):
    """`ours` has a value for each seed or fold. `original` has the same runs as the original would report them."""

    model_config = ConfigDict(extra="forbid")

    row: str
    x: float | str | None = None
    ours: list[float] = []
    original: list[float] = []
    published: str = ""
    published_spread: str = ""
    source: str = ""
    note: str = ""

    @property
    def gap(self) -> float | None:
        """From the published value, which was computed the original's way."""
        values, published = self.original or self.ours, float(self.published or math.nan)
        return fmean(values) - published if values and math.isfinite(published) else None


def summarised(values: list[float]) -> tuple[float | None, float | None]:
    """The mean and, as the originals take it, the population deviation."""
    return fmean(values) if values else None, pstdev(values) if len(values) > 1 else None


class Outcome(BaseModel):
    """`varied` names the setting that its lines have as `x`."""

    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    name: str
    title: str
    varied: str | None = None
    notes: list[str] = []
    lines: list[Line]

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(path := folder / f"{self.name}{SUFFIX}") as file:
            file.write(self.model_dump_json(indent=1).encode())
        return path

    @classmethod
    def read(cls, path: Path) -> "Outcome":
        try:
            outcome = cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise UserError(f"{path} is damaged, or from a later release. Run `gnn-lspe reproduce` again.") from error
        require_version(path, outcome.format_version, FORMAT_VERSION)
        return outcome
