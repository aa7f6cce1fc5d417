"""What every kind of input is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple


class Reason(str):
    """Stands in for a structure that cannot be used, and says why."""


class Molblock(str):
    """A molecule in MDL's format. Plain text is taken to be SMILES."""


class Graph6(str):
    """A graph in that format."""


class Row(NamedTuple):
    """`number` counts from 1, as an editor or a spreadsheet shows it.

    `overfull` says that the row had more cells than the header. The surplus is in its last cell.
    """

    number: int
    cells: list[str]
    structure: Any
    overfull: bool = False


@dataclass(frozen=True)
class Source:
    """`rows()` reads it from the start. Each row has a cell for each of `columns`."""

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    molecules: bool
    structure_column: int | None = None
    separator: str | None = None

    @property
    def names(self) -> list[str]:
        """The columns as settings and messages name them."""
        return [
            " ".join(printable(column).split()) or f"column_{number}" for number, column in enumerate(self.columns, 1)
        ]


def printable(text: str) -> str:
    """Bytes that were not UTF-8 pass through to an output file. Anywhere else they are spelled out."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
