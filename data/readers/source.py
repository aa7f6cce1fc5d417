"""Reading the files of a data set from a folder or, without unpacking it, from a zip file."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np
from numpy.typing import DTypeLike

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array

ROWS_PER_READ = 100_000


@contextmanager
def open_member(source: Path, name: str) -> Iterator[IO[bytes]]:
    """Open `name` in a folder, or in a zip file under any top folder. `.gz` files are decompressed."""
    missing = UserError(
        f"{source} has no {name}. Replace it with the publisher's files, or delete it to download them."
    )
    try:
        with ExitStack() as stack:
            file: IO[bytes]
            if source.is_dir():
                if not (source / name).is_file():
                    raise missing
                file = stack.enter_context((source / name).open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(source))
                members = [member for member in archive.namelist() if f"/{member}".endswith(f"/{name}")]
                if not members:
                    raise missing
                file = stack.enter_context(archive.open(members[0]))
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if name.endswith(".gz") else file
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UserError(f"Cannot read {name} from {source} ({error}). Delete {source} to download it again.") from error


def read_table(source: Path, name: str, columns: int | None, dtype: DTypeLike) -> Array:
    """A comma-separated table of numbers with no header. Only a table of floats may have gaps.

    With no number of `columns`, the first row gives it.
    """
    import pandas as pd

    where = f"{name} in {source}"
    count = f"{columns or 'as many'} comma-separated number{'s' * (columns != 1)}"
    expected, blocks = f"Each row must hold {count}, with no header.", []
    with open_member(source, name) as file:
        try:
            for block in pd.read_csv(file, header=None, chunksize=ROWS_PER_READ, skipinitialspace=True):
                if columns and block.shape[1] != columns:
                    raise UserError(f"{where} has {block.shape[1]} column(s). {expected}")
                numbers = block.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
                with np.errstate(invalid="ignore"):
                    blocks.append(numbers.astype(dtype))
                gaps_allowed = blocks[-1].dtype.kind == "f"
                bad = ~np.isfinite(numbers) & block.notna().to_numpy() if gaps_allowed else blocks[-1] != numbers
                if bad.any():
                    row, column = np.argwhere(bad)[0]
                    value = str(block.iat[row, column])[:40]
                    raise UserError(f"{where}, row {block.index[row] + 1}: '{value}' is not a valid value. {expected}")
        except pd.errors.EmptyDataError:
            pass
        except (pd.errors.ParserError, UnicodeDecodeError) as error:
            raise UserError(f"Cannot read {where} ({str(error).strip()}). {expected}") from error
    return np.concatenate(blocks) if blocks else np.empty((0, columns or 1), dtype)


def require_rows(source: Path, name: str, table: Array, rows: int, of_what: str) -> None:
    if len(table) != rows:
        raise UserError(
            f"{name} in {source} has {len(table):,} rows, but there are {rows:,} {of_what}. Restore the file."
        )
