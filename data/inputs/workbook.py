"""Excel workbooks. Formulas are never run: a cell gives the value that was saved with it."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.inputs.layout import HEAD_ROWS, Cells, layouts
from gnn_lspe.data.inputs.rows import Row, Source

MAX_UNPACKED_BYTES = 2 * 10**9


@contextmanager
def _sheets(path: Path) -> Iterator[dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB. Save its sheet as CSV.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles, which are not read.
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            yield {sheet.title: sheet for sheet in book.worksheets}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, IndexError, ValueError, SyntaxError) as error:
        raise UserError(f"{path} is not a whole .xlsx file, or has a password. Save it again, or as CSV.") from error


def _cells(sheet: Any) -> Iterator[tuple[int, Cells]]:
    sheet.reset_dimensions()  # Many writers state them wrongly.
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value).strip() for value in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def open_workbook(path: Path, column: str | None, sheet: str | None) -> Source:
    with _sheets(path) as sheets:
        chosen = [title for title in sheets if sheet is None or title.strip().lower() == sheet.strip().lower()]
        if not chosen:
            raise UserError(f"{path} has no sheet '{sheet}'. {suggest(sheet, sheets)}")
        heads = {title: [cells for _, cells in islice(_cells(sheets[title]), HEAD_ROWS)] for title in chosen}
    found = {layout.reading: layout for layout in reversed(list(layouts(str(path), heads, column)))}
    if not found:
        raise UserError(f"Found no SMILES in the first rows of {path}. Name their column smiles.")
    if len(found) > 1:
        raise UserError(f"Several sheets of {path} hold SMILES: {', '.join(reversed(found))}. Name one with --sheet.")
    ((title, layout),) = found.items()
    # A cell is never shifted here, so one past the header's last name is in a column without a name.
    columns = layout.columns + [""] * (max(map(len, heads[title])) - len(layout.columns))
    layout = replace(layout, columns=columns)

    def read() -> Iterator[Row]:
        with _sheets(path) as sheets:
            yield from layout.rows(islice(_cells(sheets[title]), layout.skipped, None), separator=None)

    return Source(str(path), columns, read, layout.molecules, layout.structure_column)
