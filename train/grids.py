"""A grid: one file that holds a config for each cell of a table."""

import re
from fnmatch import fnmatchcase
from itertools import product
from math import prod

from gnn_lspe.data.errors import UserError

MAX_CELLS = 10_000


def expand(pattern: object, origin: object) -> list[str]:
    """`a-{b,c}` gives `a-b` and `a-c`."""
    pieces = re.split(r"\{([^{}]*)\}", str(pattern).strip())
    parts = [re.split(r"\s*,\s*", piece) if index % 2 else [piece] for index, piece in enumerate(pieces)]
    if prod(map(len, parts)) > MAX_CELLS:
        raise UserError(f"{origin}: '{str(pattern)[:60]}' has over {MAX_CELLS:,} cells. Split the grid.")
    return ["".join(choice) for choice in product(*parts)]


def matches(cells: list[str], pattern: object, origin: object) -> bool:
    """Whether any of `cells` fits a pattern with braces and `*`."""
    return any(fnmatchcase(cell, option) for option in expand(pattern, origin) for cell in cells)
