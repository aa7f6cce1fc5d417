"""Running many jobs: side by side on this machine, or on Slurm."""

import logging
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from gnn_lspe.data.errors import UserError
from gnn_lspe.studies.jobs import Job
from gnn_lspe.studies.process import FAILURE, Process

SLURM_DEFAULTS = {"time": 24 * 60, "cpus_per_task": 1}
MAX_TIMEOUTS, MAX_ARRAY = 20, 1000  # The second is within Slurm's default limit.
POLL_SECONDS = 10
log = logging.getLogger(__name__)


def _report(done: int, total: int, job: Job, succeeded: bool) -> None:
    log.info(
        "%d of %d: %s %s",
        done,
        total,
        job.folder.name,
        "is done." if succeeded else f"failed: {job.failure() or 'it was stopped'}",
    )


def run_here(jobs: list[Job], flags: list[str], at_once: int) -> None:
    with ThreadPoolExecutor(at_once) as pool:
        futures = {pool.submit(Process(job.folder, job.data_dir, flags)): job for job in jobs}
        try:
            for done, future in enumerate(as_completed(futures), 1):
                _report(done, len(jobs), futures[future], future.result())
        finally:
            pool.shutdown(cancel_futures=True)


def _as_they_end(job_ids: set[str]) -> Iterator[str]:
    """By the queue. submitit would take a pre-empted job for done, and needs accounting to see a cancelled one."""
    while job_ids:
        time.sleep(POLL_SECONDS)
        queue = subprocess.run(
            ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"],
            capture_output=True,
            text=True,
            check=False,
        )
        if queue.returncode == 0:
            yield from sorted(job_ids - (queued := set(queue.stdout.split())))
            job_ids &= queued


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
        submitted = [
            one
            for part in parts
            for one in executor.submit_array([Process(job.folder, job.data_dir, flags) for job in part])
        ]
    except (RuntimeError, ValueError) as error:
        raise UserError(f"Cannot submit to Slurm: {' '.join(str(error).split())}") from error
    log.info("Submitted %d runs, from Slurm job %s. They go on if you stop waiting.", len(jobs), submitted[0].job_id)
    waiting = {one.job_id: job for one, job in zip(submitted, jobs, strict=True)}
    for done, job_id in enumerate(_as_they_end(set(waiting)), 1):
        job = waiting[job_id]
        if not job.failure() and not job.finished():
            (job.folder / FAILURE).write_text(
                f"Slurm job {job_id} ended early. Its log is in {out_dir / 'slurm'}", "utf-8"
            )
        _report(done, len(jobs), job, not job.failure())
