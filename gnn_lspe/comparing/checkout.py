"""A user's checkout of an original, and the processes that run it and us."""

import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Protocol

from gnn_lspe.data.errors import UserError

WORKERS = Path(__file__).parent / "workers"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Original:
    """`mark` is a file that shows a folder to be its checkout. `needs` is what it takes beside torch."""

    repository: str
    commit: str
    mark: str
    worker: str
    needs: str


LSPE = Original(
    "vijaydwivedi75/gnn-lspe", "6b38443", "main_ZINC_graph_regression.py", "lspe_original",
    "dgl, scipy, networkx, scikit-learn, tqdm and ogb (pip install --no-deps ogb==1.3.6 six)",
)  # fmt: skip
GPSE = Original(
    "G-Taxonomy-Workgroup/GPSE", "554a11d", "graphgym/transform/posenc_stats.py", "gpse_original",
    "an environment of its own: pip install torch torch_geometric==2.2.0 yacs networkx",
)  # fmt: skip


class Jobs(Protocol):
    """Runs a worker's method, and gives its `result`, its `seconds` and the process's peak `megabytes`."""

    def __call__(self, job: str, **arguments: Any) -> dict[str, Any]: ...


@contextmanager
def _process(python: str, worker: str, folder: Path, who: str, needs: str) -> Iterator[Jobs]:
    command = [python, str(WORKERS / "serve.py"), str(WORKERS / f"{worker}.py")]
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "DGLBACKEND": "pytorch"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with TemporaryFile("w+", errors="replace") as messages:
        process = subprocess.Popen(command, cwd=folder, env=settings, stderr=messages, **pipes)

        def run(job: str, **arguments: Any) -> dict[str, Any]:
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                print(json.dumps({"job": job, **arguments}), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()).startswith("{"):
                process.kill()
                messages.seek(0)
                last = [text.strip() for text in messages if text.strip(" ^~\n")][-3:] or [f"Exit {process.wait()}"]
                raise UserError(f"{who} failed in '{job}' under {python}. It ended with: {' | '.join(last)}")
            answer: dict[str, Any] = json.loads(line)
            if "missing" in answer:
                raise UserError(
                    f"{who} cannot import {answer['missing']} under {python}. It needs {needs}. "
                    "Install that, or name another interpreter with --python."
                )
            return answer

        try:
            yield run
        finally:
            process.kill()
            process.communicate()


@dataclass(frozen=True)
class Checkout:
    path: Path
    original: Original
    python: str

    @classmethod
    def open(cls, path: Path, python: str | None = None) -> "Checkout":
        path = path.expanduser().absolute()
        original = next((original for original in (LSPE, GPSE) if (path / original.mark).is_file()), None)
        if original is None:
            raise UserError(
                f"{path} is not a checkout of {LSPE.repository} or {GPSE.repository}. "
                f"Give the top folder of one, as made by: git clone https://github.com/{LSPE.repository}"
            )
        if not (interpreter := shutil.which(Path(python).expanduser()) if python else sys.executable):
            raise UserError(f"There is no program {python}. Give --python an interpreter, such as ENV/bin/python.")
        checkout = cls(path, original, str(Path(interpreter).absolute()))
        checkout._check_commit()
        return checkout

    def _git(self, *arguments: str) -> str:
        if not (shutil.which("git") and (self.path / ".git").exists()):
            return ""
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.run(command, cwd=self.path, capture_output=True, text=True, check=False).stdout.strip()

    def _check_commit(self) -> None:
        commit, wanted = self._git("rev-parse", "HEAD")[:7], self.original.commit
        if commit != wanted:
            log.warning(
                "%s is at %s, but we follow %s at %s, so the two may differ. To compare with that: git checkout %s",
                *(self.path, f"commit {commit}" if commit else "an unknown commit", self.original.repository),
                *(wanted, wanted),
            )
        if changed := self._git("diff", "--name-only", "HEAD").splitlines():
            log.warning("The checkout has local changes, to: %s", ", ".join(changed[:5]))

    def worker(self) -> Any:
        return _process(self.python, self.original.worker, self.path, "The original", self.original.needs)


def our_worker() -> Any:
    return _process(sys.executable, "ours", WORKERS.parents[2], "Our side", "gnn-lspe's dependencies")
