"""`compare --recorded`: replaying a folder of recordings of either original."""

import json
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from gnn_lspe.comparing import gpse_recordings
from gnn_lspe.comparing.checks import Check
from gnn_lspe.comparing.lspe_recordings import Recording
from gnn_lspe.data.errors import UserError, suggest

COLUMNS = ("inputs", *(f"{backend}/{bits}" for backend in ("fast", "dgl", "torch") for bits in (64, 32)))


def _files(source: Path, only: str | None) -> list[Path]:
    found = [*source.glob("*.npz"), *source.glob("*/*.npz")]
    found += [path for name in gpse_recordings.TABLES for path in (*source.glob(name), *source.glob(f"*/{name}"))]
    files = [source] if source.is_file() else sorted(found, key=lambda path: (path.parent, path.name))
    if not files:
        raise UserError(f"There are no recordings (.npz files) in {source}. Give the folder that holds them.")
    chosen = [path for path in files if not only or path.stem == Path(only).stem]
    if not chosen:
        raise UserError(
            f"{source} has no recording of {only}. {suggest(Path(only or '').stem, (p.stem for p in files))}"
        )
    return chosen


def replay(path: Path, follow: str = "code") -> dict[str, list[Check]]:
    """Every check of one file, by column of the table."""
    try:
        if path.name in gpse_recordings.TABLES:
            return {"inputs": list(gpse_recordings.TABLES[path.name](json.loads(path.read_bytes()), follow))}
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            stored = dict(archive)
        return (
            Recording(path, stored, follow).checks() if "snorm_n" in stored else gpse_recordings.replay(stored, follow)
        )
    except (KeyError, ValueError, TypeError, IndexError, EOFError, BadZipFile) as error:
        raise UserError(f"{path} is not a whole recording ({error!r}). Restore it or move it away.") from error


def compare_recorded(source: Path, only: str | None, follow: str) -> bool:
    """Print a row for each recording, and return whether all agree."""
    files, agreeing = _files(source, only), 0
    width = max(len(path.stem) for path in files)
    for path in files:
        groups = replay(path, follow)
        if path == files[0]:
            print("Largest difference from the original, by backend and float width:")
            print(" " * width, *(f"{column:>9}" for column in COLUMNS))
        failures = [(group, check) for group, checks in groups.items() for check in checks if not check.passed]
        errors = (f"{max(c.error for c in groups[name]):9.1e}" if groups.get(name) else f"{'-':>9}" for name in COLUMNS)
        print(path.stem.ljust(width), *errors, " MISMATCH" if failures else " ok", flush=True)
        for group, check in failures[:3]:
            print(f"  {group}: {check.name} differs by {check.error:.2e}, over the tolerance of {check.tolerance:.0e}")
        if len(failures) > 3:
            print(f"  and {len(failures) - 3} more")
        agreeing += not failures
    print(f"{agreeing} of {len(files)} recordings agree.")
    return agreeing == len(files)
