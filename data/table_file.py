"""Writing a CSV or TSV file, whole or not at all, in which text stays text."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from gnn_lspe.data.files import atomic_write

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SIGNED_NUMBER = re.compile(r"[+-][\d.,]*([eE][+-]?\d+)?")


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula, but not after an apostrophe."""
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not SIGNED_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


@contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[Iterable[object]]], None]]:
    """Yields a function that adds rows. The suffixes choose tabs and gzip."""
    name = path.name.lower()
    with atomic_write(path) as file, ExitStack() as stack:
        packed: Any = stack.enter_context(gzip.GzipFile("", "wb", 1, file, 0)) if name.endswith(".gz") else file

        def add(rows: Iterable[Iterable[object]]) -> None:
            text, separator = io.StringIO(), "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            csv.writer(text, delimiter=separator, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
            packed.write(text.getvalue().encode(errors="surrogateescape"))

        add([header])
        yield add
