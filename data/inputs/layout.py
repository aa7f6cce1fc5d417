"""Finding a table's header, and its column of SMILES or graph6, from its first rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.inputs.rows import Graph6, Reason, Row, printable
from gnn_lspe.data.molecules import parse_smiles

HEAD_ROWS = 200  # The layout is decided from this many rows that are not empty.
Cells = list[str]
Heads = dict[str, list[Cells]]  # The first rows, for each way to read the file: by separator, or by sheet.


@dataclass(frozen=True)
class Layout:
    """`skipped` rows come before the data, not counting empty ones."""

    reading: str
    skipped: int
    columns: Cells
    structure_column: int

    @property
    def molecules(self) -> bool:
        return "graph6" not in self.columns[self.structure_column].lower()

    def rows(self, numbered: Iterator[tuple[int, Cells]], separator: str | None) -> Iterator[Row]:
        """Surplus cells join the last. With a space, or with no `separator` as in a workbook, that is no fault."""
        width, column, molecules = len(self.columns), self.structure_column, self.molecules
        for number, cells in numbered:
            surplus = any(cells[width:])
            cells += [""] * (width - len(cells))
            structure = cells[column] if molecules else Graph6(cells[column])
            if surplus:
                cells[width - 1] = (separator or " ").join(cells[width - 1 :])
                if column and separator:  # A separator in an earlier cell may have shifted this one.
                    structure = Reason("the row has more cells than the header")
            yield Row(number, cells[:width], structure, surplus and separator not in (" ", None))


def _cell(row: Cells, column: int) -> str:
    return row[column] if column < len(row) else ""


@lru_cache(maxsize=4096)
def _is_smiles(cell: str) -> bool:
    return not isinstance(parse_smiles(cell), Reason)


def _filled(row: Cells) -> int:
    return sum(map(bool, row))


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "").replace(",", "").isdigit()


def _by_name(origin: str, reading: str, rows: list[Cells], name: str) -> Layout | None:
    for index, row in enumerate(rows):
        named = [column for column, cell in enumerate(row) if cell.lower() == name.strip().lower()]
        if not named:
            continue
        if len(named) > 1:
            raise UserError(f"{origin} has {len(named)} columns named '{row[named[0]]}'. Rename all but one.")
        below = rows[index + 1 : index + 2]
        if below and _filled(row) == 1 and name.lower() in map(str.lower, below[0]):
            continue  # A title that is just that word.
        if reading != " " or (below and _is_smiles(_cell(below[0], named[0]))):  # A title may hold the word too.
            return Layout(reading, index + 1, row, named[0])
    return None


def _smiles_columns(rows: list[Cells]) -> list[int]:
    """Those in which most cells are SMILES. A column of flags, such as N and Y, is one only if no other is."""
    cells = [[_cell(row, column) for row in rows] for column in range(max(map(len, rows), default=0))]
    found = [
        column
        for column, values in enumerate(cells)
        if 2 * sum(not _is_number(value) and _is_smiles(value) for value in values) >= max(len(rows) - 1, 1)
    ]
    return [column for column in found if max(map(len, filter(_is_smiles, cells[column]))) > 1] or found


def _by_content(origin: str, reading: str, rows: list[Cells], name: str | None, is_list: bool) -> Layout | None:
    if not (columns := _smiles_columns(rows)):
        return None
    first = next(index for index, row in enumerate(rows) if _is_smiles(_cell(row, columns[0])))
    widest = max(map(_filled, rows[: first + 1]))
    # The header is the first full row above the data. Shorter ones before it are titles.
    full = (index for index, row in enumerate(rows[:first]) if _filled(row) >= max(widest - 1, min(widest, 2)))
    header = next((index for index in full if not any(map(_is_number, rows[index][1:2]))), None)
    if name:
        raise UserError(f"{origin} has no column '{name}'. {suggest(name, map(printable, rows[header or 0]))}")
    if is_list and columns[0] == 0:  # Its first line is a header only if it names a column of numbers.
        columns, header = [0], header if any(map(_is_number, rows[first][1:2])) else None
    names = [_cell(rows[header or 0], column) for column in columns]
    columns = [column for column, text in zip(columns, names, strict=True) if "smiles" in text.lower()] or columns
    if len(columns) > 1:
        listed = ", ".join(_cell(rows[header or 0], column) for column in columns)
        raise UserError(f"Several columns of {origin} could hold the SMILES: {listed}. Name one with --smiles-column.")
    if header is not None:
        return Layout(reading, header + 1, rows[header], columns[0])
    labelled = all(all(map(_is_number, row[1:])) for row in rows)
    width = max(map(len, rows)) if reading != " " or labelled else 2  # A name may have spaces.
    return Layout(reading, 0, ["smiles" if i == columns[0] else f"column_{i + 1}" for i in range(width)], columns[0])


def layouts(origin: str, heads: Heads, name: str | None, is_list: bool = False) -> Iterator[Layout]:
    """Each reading that has the column. A list, such as an .smi file, needs no header."""
    found = False
    for wanted in [name] if name else ["smiles", "graph6"]:
        for reading, rows in heads.items():
            if layout := _by_name(origin, reading, rows, wanted):
                found = True
                yield layout
    for reading, rows in () if found else heads.items():
        if layout := _by_content(origin, reading, rows, name, is_list):
            yield layout
