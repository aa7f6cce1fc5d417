"""Timing an original and us on the same graphs. Each has its own process, and they take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gnn_lspe.comparing.checkout import LSPE, Checkout, Jobs, our_worker
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.graphs import Array
from gnn_lspe.train.config import Config
from gnn_lspe.train.experiment import mean_log_degree


@dataclass(frozen=True)
class Timing:
    """Each round's seconds, and each process's peak memory: the other side's, then ours."""

    rounds: list[tuple[float, float]]
    megabytes: tuple[float, float] = (0.0, 0.0)

    @property
    def seconds(self) -> tuple[float, float]:
        return median(pair[0] for pair in self.rounds), median(pair[1] for pair in self.rounds)

    @property
    def ratio(self) -> str:
        ratios = [theirs / ours for theirs, ours in self.rounds]
        spread = f" ({min(ratios):.1f}-{max(ratios):.1f})" if len(ratios) > 1 else ""
        return f"{self.seconds[0] / self.seconds[1]:.1f}x{spread}"


@dataclass(frozen=True)
class Job:
    """A config as each side names it, and the graphs that both get."""

    name: str
    their_file: Path
    overrides: dict[str, Any]
    config: Config
    data: Dataset
    indices: Array
    data_dir: Path | None


@dataclass(frozen=True)
class Sides:
    original: Jobs
    job: Job
    scratch: Path
    threads: int
    versions: dict[str, str]

    def time(self, prepare: bool, rounds: int) -> Timing:
        """Time the preparation of the graphs, or else a training pass over them after one step to warm up."""
        job, original = self.job, self.original
        with our_worker() as ours:
            data_dir = job.data_dir and str(job.data_dir.expanduser().absolute())
            files = {"data_dir": data_dir, "graphs": str(self.scratch / "graphs.npz")}
            ours("load", config=job.name, overrides=job.overrides, threads=self.threads, **files)
            request: dict[str, Any] = {"job": "prepare"} if prepare else {"job": "train", "count": len(job.indices)}
            if prepare:
                ours("prepare")  # Loads the compiled kernels.
            else:
                original("prepare")
                original("build")
                for side in (original, ours):
                    side("train", count=min(job.config.params.batch_size, len(job.indices)))
            answers = [(original(**request), ours(**request)) for _ in range(rounds)]
        seconds = [(theirs["seconds"], mine["seconds"]) for theirs, mine in answers]
        return Timing(seconds, (answers[-1][0]["megabytes"], answers[-1][1]["megabytes"]))


@contextmanager
def both_sides(checkout: Checkout, job: Job, threads: int, loader_workers: int = 0) -> Iterator[Sides]:
    with TemporaryDirectory() as scratch, checkout.worker() as original:
        graphs, file = job.data.graphs.select(job.indices), Path(scratch) / "graphs.npz"
        more: dict[str, Any] = {"indices": job.indices, "mean_log_degree": mean_log_degree(job.config, job.data)}
        more |= {"node_offsets": graphs.node_offsets, "edge_offsets": graphs.edge_offsets}
        np.savez(file, allow_pickle=False, **graphs.arrays(), **more)
        settings = (
            {"config": str(job.their_file), "loader_workers": loader_workers} if checkout.original == LSPE else {}
        )
        versions = original("load", graphs=str(file), threads=threads, **settings)["result"]
        yield Sides(original, job, Path(scratch), threads, versions)
