"""Text files, gzipped or not: tables, lists of SMILES, SDF and graph6."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.inputs.layout import HEAD_ROWS, Cells, layouts
from gnn_lspe.data.inputs.rows import Graph6, Molblock, Row, Source

SEPARATORS = ",\t; "
MAX_CHARACTERS = 4_000_000  # In a line, or in a record of an SDF file.
CHARACTERS_PER_READ = 2**18
SDF_END = re.compile(r"\n\$\$\$\$.*")
SDF_FIELD = re.compile(r"^>.*?<(.+?)>.*\n((?:.*\S.*\n?)*)", re.MULTILINE)


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            yield file
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UserError(f"Cannot unpack {path} ({error}). Restore the file.") from error


def _lines(path: Path) -> Iterator[str]:
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_CHARACTERS), ""), 1):
            if len(line) == MAX_CHARACTERS:
                raise UserError(f"{path}, row {number} is over {MAX_CHARACTERS:,} characters. Remove that row.")
            yield line


def _cells(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, Cells]]:
    """The rows that are not empty."""
    rows: Iterable[Cells] = map(str.split, lines)
    if separator != " ":
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            if any(cells := list(map(str.strip, row))):
                yield number, cells
    except csv.Error as error:
        raise UserError(f"Cannot read {path} from row {number + 1} ({error}). Check its quotation marks.") from error


def open_table(path: Path, column: str | None, is_list: bool) -> Source:
    lines = list(islice((line for line in _lines(path) if line.strip(SEPARATORS + "\n")), HEAD_ROWS))
    heads: dict[str, list[Cells]] = {separator: [] for separator in SEPARATORS}
    for separator, rows in heads.items():
        with suppress(UserError):  # Keep the rows up to the first that this separator cannot split.
            rows.extend(cells for _, cells in _cells(path, lines, separator))
    if not (layout := next(layouts(str(path), heads, column, is_list), None)):
        wanted = f"no column '{column}'" if column else "no SMILES"
        raise UserError(
            f"Found {wanted} in the first lines of {path}. Give a UTF-8 text file with one SMILES on each line, "
            "or a table with a column named smiles or graph6."
        )
    separator = layout.reading

    def read() -> Iterator[Row]:
        return layout.rows(islice(_cells(path, _lines(path), separator), layout.skipped, None), separator)

    return Source(str(path), layout.columns, read, layout.molecules, layout.structure_column, separator)


def open_graph6(path: Path) -> Source:
    def read() -> Iterator[Row]:
        texts = (line.strip().removeprefix(">>graph6<<") for line in _lines(path))
        return (Row(number, [text], Graph6(text)) for number, text in enumerate(texts, 1) if text)

    return Source(str(path), ["graph6"], read, molecules=False, structure_column=0)


def _records(path: Path) -> Iterator[tuple[Molblock, dict[str, str]]]:
    """Split here, not by RDKit, which drops the fields of a molecule that it cannot read."""

    def parsed(record: str) -> tuple[Molblock, dict[str, str]]:
        molecule, end, rest = record.partition("M  END")
        fields = SDF_FIELD.findall(rest if end else molecule)
        return Molblock(molecule + end), {name: value.strip() for name, value in fields}

    # Each piece starts with the line break before it, so that the search is for plain text.
    unfinished, count = "\n", 0
    with _opened(path) as file:
        while text := file.read(CHARACTERS_PER_READ) + file.readline(MAX_CHARACTERS):
            *whole, unfinished = pieces = SDF_END.split(unfinished + text)
            for number, piece in enumerate(pieces, count + 1):
                if len(piece) > MAX_CHARACTERS:
                    raise UserError(
                        f"{path}, record {number} is over {MAX_CHARACTERS:,} characters. End each with $$$$."
                    )
            count += len(whole)
            yield from (parsed(f"{piece}\n"[1:]) for piece in whole)
    if unfinished.strip():
        yield parsed(unfinished[1:])


def open_sdf(path: Path) -> Source:
    """A row for each record: its title, and a column for each field that any record has."""
    names = list(dict.fromkeys(name for _, fields in _records(path) for name in fields))

    def read() -> Iterator[Row]:
        for number, (molecule, fields) in enumerate(_records(path), 1):
            title = molecule.partition("\n")[0].strip()
            yield Row(number, [title, *(fields.get(name, "") for name in names)], molecule)

    return Source(str(path), ["title", *names], read, molecules=True)
