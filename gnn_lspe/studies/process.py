"""A job in a process of its own, so that no crash reaches the others. Slurm loads this, so it imports nothing heavy."""

import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LOG, FAILURE = "log.txt", "failed.txt"
STOPPED = (130, -signal.SIGINT, -signal.SIGTERM)  # By a person or by Slurm, which is no failure.


@dataclass(frozen=True)
class Process:
    folder: Path
    data_dir: Path | None
    flags: list[str]

    def __call__(self) -> bool:
        """Whether it finished."""
        data_dir = str(self.data_dir.expanduser().absolute()) if self.data_dir else ""
        command = [sys.executable, "-m", "gnn_lspe.studies.jobs", str(self.folder), data_dir, *self.flags]
        with (self.folder / LOG).open("ab") as output:
            start = output.tell()
            code = subprocess.run(command, stdout=output, stderr=output, check=False).returncode
        if code not in (0, *STOPPED):
            lines = (self.folder / LOG).read_bytes()[start:].decode(errors="replace").splitlines() or [""]
            reason = f"killed by signal {-code}" if code < 0 else lines[-1].rpartition("error: ")[2]
            (self.folder / FAILURE).write_text(reason, "utf-8")
        return code == 0

    def checkpoint(self) -> Any:
        """submitit's hook for a requeue. The run continues from its own last epoch."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)
