"""Finding the SMILES in a text file: a list with one on each line, or a table, gzipped or not."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.molecules import parse_smiles

SEPARATORS = ",\t; "
HEAD_LINES = 60  # The layout is decided from this many lines that are not empty.
LIST_SUFFIXES = {".smi", ".smiles", ".txt"}  # These need no header.
Row = list[str]


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    cells = map(str.split, lines) if separator == " " else csv.reader(lines, delimiter=separator, strict=True)
    return (stripped for row in cells if any(stripped := [cell.strip() for cell in row]))


def _head(lines: list[str], separator: str) -> list[Row]:
    """The rows up to the first that this separator cannot split, or that the end of `lines` cuts."""
    rows: list[Row] = []
    try:
        rows.extend(_rows(lines, separator))
    except csv.Error:
        return rows
    return rows


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_smiles(cell: str) -> bool:
    return not isinstance(parse_smiles(cell), str)


def _layout(path: Path, lines: list[str], name: str | None) -> tuple[str, int, int]:
    """The separator, the number of rows before the data, and the column."""
    tables = {separator: _head(lines, separator) for separator in SEPARATORS}
    for separator, rows in tables.items():
        for index, row in enumerate(rows):
            named = [column for column, cell in enumerate(row) if cell.lower() == (name or "smiles").strip().lower()]
            below = [_cell(other, named[0]) for other in rows[index + 1 :]] if named else []
            if len(named) > 1:
                raise UserError(f"{path} has {len(named)} columns named '{row[named[0]]}'. Rename all but one.")
            if named and (separator != " " or (below and _is_smiles(below[0]))):  # A title may hold the word too.
                return separator, index + 1, named[0]

    found = {
        separator: [
            column
            for column in range(max(map(len, rows), default=0))
            if 2 * sum(_is_smiles(_cell(row, column)) for row in rows) >= max(len(rows) - 1, 1)
        ]
        for separator, rows in tables.items()
    }
    separator = next((separator for separator in SEPARATORS if found[separator]), "")
    if not separator:
        raise UserError(
            f"Found no SMILES in the first lines of {path}. Give a UTF-8 text file with one on each line, "
            "or a table with a column named smiles."
        )
    rows, columns = tables[separator], found[separator]
    first = next(index for index, row in enumerate(rows) if _is_smiles(_cell(row, columns[0])))
    widest = max(sum(map(bool, row)) for row in rows[: first + 1])
    # The header is the first full row above the data. Shorter ones before it are titles.
    header = next((index for index, row in enumerate(rows[:first]) if sum(map(bool, row)) >= widest - 1), None)
    if name:
        raise UserError(f"{path} has no column '{name}'. {suggest(name, rows[header or 0])}")
    if LIST_SUFFIXES & set(map(str.lower, path.suffixes)) and columns[0] == 0:
        return separator, 0, 0
    if len(columns) > 1:
        names = ", ".join(_cell(rows[header or 0], column) for column in columns)
        raise UserError(f"Several columns of {path} could hold the SMILES: {names}. Name one with --smiles-column.")
    return separator, 0 if header is None else header + 1, columns[0]


def read_smiles(path: Path, column_name: str | None = None) -> Iterator[str]:
    """The SMILES of each data row, in order, as written. Empty rows are not data rows."""
    done = 0
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        # Only the SMILES are used, and they are ASCII.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
            head = list(islice((line for line in file if line.strip()), HEAD_LINES))
            separator, skipped, column = _layout(path, head, column_name)
            for row in islice(_rows(chain(head, file), separator), skipped, None):
                yield _cell(row, column)
                done += 1
    except (gzip.BadGzipFile, zlib.error, EOFError, csv.Error) as error:
        raise UserError(f"Cannot read {path} at data row {done} ({error}). Correct or restore the file.") from error
