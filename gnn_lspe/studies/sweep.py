"""Running many jobs: side by side on this machine, or on Slurm."""

import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from gnn_lspe.data.errors import UserError
from gnn_lspe.studies.jobs import Job

SLURM_DEFAULTS = {"time": 24 * 60, "cpus_per_task": 1}
MAX_TIMEOUTS, MAX_ARRAY = 20, 1000  # The second is within Slurm's default limit.
log = logging.getLogger(__name__)


class Process:
    """A job in a process of its own, so that no crash reaches the others. Slurm calls it again after a pre-emption."""

    def __init__(self, job: Job, flags: list[str]) -> None:
        self.job, self.flags = job, flags

    def __call__(self) -> bool:
        job = self.job
        data_dir = str(job.data_dir.expanduser().absolute()) if job.data_dir else ""
        command = [sys.executable, "-m", "gnn_lspe.studies.jobs", str(job.folder), data_dir, *self.flags]
        job.record_failure(None)
        with job.log_path.open("ab") as output:
            start = output.tell()
            code = subprocess.run(command, stdout=output, stderr=output, check=False).returncode
        if code not in (0, 130):
            lines = job.log_path.read_bytes()[start:].decode(errors="replace").splitlines() or [""]
            job.record_failure(f"killed by signal {-code}" if code < 0 else lines[-1].rpartition("error: ")[2])
        return code == 0

    def checkpoint(self) -> Any:
        """submitit's hook. The run continues from its own last epoch."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _report(done: int, total: int, job: Job, succeeded: bool) -> None:
    log.info("%d of %d: %s %s", done, total, job.folder.name, "is done." if succeeded else f"failed: {job.failure()}")


def run_here(jobs: list[Job], flags: list[str], at_once: int) -> None:
    with ThreadPoolExecutor(at_once) as pool:
        futures = {pool.submit(Process(job, flags)): job for job in jobs}
        try:
            for done, future in enumerate(as_completed(futures), 1):
                _report(done, len(jobs), futures[future], future.result())
        finally:
            pool.shutdown(cancel_futures=True)


def run_on_slurm(jobs: list[Job], flags: list[str], settings: dict[str, Any], out_dir: Path) -> None:
    """`settings` are submitit's, which are sbatch's options with underscores."""
    import submitit

    try:
        executor = submitit.SlurmExecutor(out_dir / "slurm", max_num_timeout=MAX_TIMEOUTS)
        given = {key: int(x) if str(x).isdecimal() else x for key, x in settings.items()}
        executor.update_parameters(**{"job_name": "gnn-lspe"} | SLURM_DEFAULTS | given)
        if "--threads" not in flags:
            flags = [*flags, "--threads", str(executor.parameters["cpus_per_task"])]
        parts = (jobs[start : start + MAX_ARRAY] for start in range(0, len(jobs), MAX_ARRAY))
        submitted = [one for part in parts for one in executor.submit_array([Process(job, flags) for job in part])]
    except (RuntimeError, ValueError) as error:
        raise UserError(f"Cannot submit to Slurm: {' '.join(str(error).split())}") from error
    log.info("Submitted %d runs, from Slurm job %s. They go on if you stop waiting.", len(jobs), submitted[0].job_id)
    by_id = {one.job_id: job for one, job in zip(submitted, jobs, strict=True)}
    for done, one in enumerate(submitit.helpers.as_completed(submitted, poll_frequency=2), 1):
        job = by_id[one.job_id]
        if not (succeeded := bool(job.finished())) and not job.failure():
            job.record_failure(f"Slurm job {one.job_id} ended as {one.state}")
        _report(done, len(jobs), job, succeeded)
