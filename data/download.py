"""Finding a publisher's archive on disk, or downloading it."""

import logging
import os
import sys
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write, cache_dir

log = logging.getLogger(__name__)


def find(url: str, data_dir: Path, unpacked: Sequence[str] = (), saved_as: str | None = None) -> Path | None:
    """A local copy: one of the `unpacked` names in `data_dir`, or the archive there or among the downloads."""
    name = saved_as or url.rsplit("/", 1)[1]
    places = [*(data_dir / entry for entry in (*unpacked, name)), cache_dir() / "downloads" / name]
    return next((path for path in places if path.exists()), None)


def download(url: str, data_dir: Path, saved_as: str | None = None) -> Path:
    """Download a zip file, or another file to be `saved_as`, into `data_dir` or, if that is read-only, the cache."""
    import pooch
    import requests

    name = saved_as or url.rsplit("/", 1)[1]
    mirror = os.environ.get("GNN_LSPE_MIRROR")
    source = f"{mirror.rstrip('/')}/{name}" if mirror else url
    with suppress(OSError):
        data_dir.mkdir(parents=True, exist_ok=True)
    path = (data_dir if os.access(data_dir, os.W_OK) else cache_dir() / "downloads") / name
    path.parent.mkdir(parents=True, exist_ok=True)
    remedy = f"Download {url} by hand and save it as {data_dir / name}, or pass the folder that holds it as --data-dir."
    with FileLock(path.with_name(f".{name}.lock")):
        if path.exists():
            return path
        log.info("Downloading %s to %s", source, path)
        with atomic_write(path) as file:
            try:
                pooch.HTTPDownloader(progressbar=sys.stderr is not None, chunk_size=2**16)(source, file, None)
            except requests.RequestException as error:
                reason = f"HTTP {error.response.status_code}" if error.response is not None else type(error).__name__
                raise UserError(f"{name} is not in {data_dir}, and its download failed ({reason}). {remedy}") from error
            file.flush()
            if saved_as is None and not zipfile.is_zipfile(file.name):
                raise UserError(f"{source} did not send a whole zip file. {remedy}")
            with Path(file.name).open("rb") as saved:
                if saved.read(100).lstrip()[:1] in (b"<", b""):
                    raise UserError(f"{source} sent a web page or nothing, not {name}. {remedy}")
    return path
