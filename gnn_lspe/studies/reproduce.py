"""`gnn-lspe reproduce`: from a table to its runs, and from those to its lines."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from gnn_lspe.data.data import load_dataset
from gnn_lspe.data.errors import UserError
from gnn_lspe.studies import estimate
from gnn_lspe.studies.jobs import Job, identity
from gnn_lspe.studies.lines import Line, Outcome
from gnn_lspe.studies.measures import measured
from gnn_lspe.studies.tables import DataMeasure, Table, published_values
from gnn_lspe.train.config import Config, Params
from gnn_lspe.train.config_files import find_config, load_config
from gnn_lspe.train.machine import Machine
from gnn_lspe.train.run_folder import RunFolder
from gnn_lspe.training import settled

QUICK_EPOCHS, QUICK_WARMUP, QUICK_SEEDS = 20, 2, 2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """`seeds` is a count or a list. With `small`, the bundled encoders stand in for GPSE's."""

    out_dir: Path
    data_dir: Path | None = None
    rows: list[str] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)
    overrides: dict[str, Any] = field(default_factory=dict)
    quick: bool = False
    small: bool = False

    def departures(self) -> dict[str, str]:
        """How it departs from the table's own protocol: a word for file names, and a sentence."""
        changes = ", ".join(f"{key} = {value}" for key, value in self.overrides.items())
        tag = hashlib.sha256(changes.encode()).hexdigest()[:6]
        every = {
            "quick": self.quick and f"Shortened: at most {QUICK_EPOCHS} epochs. It does not reproduce the table.",
            "small": self.small and "With the small bundled encoders in place of the published GPSE, GPSE- and GPSE+.",
            f"changed-{tag}": changes and f"Not the table's own protocol: {changes}.",
        }
        return {word: sentence for word, sentence in every.items() if sentence}


@dataclass(frozen=True)
class Entry:
    """One line to be: for each seed, its job and the one that it is measured against."""

    row: str
    x: Any
    jobs: list[tuple[Job, Job | None]]


def _seeds(table: Table, request: Request, config: Config) -> list[int]:
    if len(request.seeds) > 1:
        return request.seeds
    own = table.seeds or [config.params.seed]
    count = request.seeds[0] if request.seeds else min(len(own), QUICK_SEEDS) if request.quick else len(own)
    return [*own, *range(max(own) + 1, max(own) + 1 + count)][:count]


def _config(table: Table, row: str, point: dict[str, Any], request: Request) -> Config:
    name = re.sub(r"\+GPSE([+-]?)$", r"+smallGPSE\1", row) if request.small else row
    config = load_config(
        f"{table.grid}:{name}" if table.grid else str(find_config(name, table.folder)), point | request.overrides
    )
    if config.pretrains:
        raise UserError(f"{row} pre-trains an encoder, which a table does not. Run it with `gnn-lspe pretrain`.")
    return settled(config, quietly=True)


def _job(config: Config, seed: int, request: Request) -> Job:
    params: Params = config.params
    changes = {"seed": seed}
    if request.quick:
        changes |= {
            "epochs": min(params.epochs, QUICK_EPOCHS),
            "warmup_epochs": min(params.warmup_epochs, QUICK_WARMUP),
        }
    return Job.of(
        config.model_copy(update={"params": params.model_copy(update=changes)}), request.out_dir, request.data_dir
    )


def entries(table: Table, request: Request) -> Iterator[Entry]:
    for row in table.row_names(request.rows) if table.measure not in get_args(DataMeasure) else ():
        for point in table.points:
            config = _config(table, row, point, request)
            other = table.against and _config(table, f"{row.partition('+')[0]}+{table.against}", point, request)
            jobs = [
                (_job(config, seed, request), _job(other, seed, request) if other else None)
                for seed in _seeds(table, request, config)
            ]
            yield Entry(row, next(iter(point.values()), None), jobs)


def _state(job: Job) -> RunFolder | str:
    """The finished run, or else why there is none."""
    try:
        return job.finished() or (f"failed: {reason}" if (reason := job.failure()) else "not run")
    except UserError as error:
        return f"failed: {error}"


def unfinished(planned: list[Entry]) -> dict[Path, tuple[str, Job]]:
    """Each job once, with a name for people."""
    named = {}
    for entry in planned:
        name = entry.row + f" at {entry.x}" * (entry.x is not None)
        for job, other in entry.jobs:
            named[job.folder] = name, job
            if other:
                named.setdefault(other.folder, (f"what {name} is measured against", other))
    return {folder: (name, job) for folder, (name, job) in named.items() if isinstance(_state(job), str)}


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"


def dry_run(waiting: list[tuple[str, Job]], machine: Callable[[Config], Machine], at_once: int) -> Iterator[str]:
    by_config: dict[str, list[tuple[str, Job]]] = {}
    for name, job in waiting:
        by_config.setdefault(identity(job.config, "seed"), []).append((name, job))
    total, unknown = 0.0, 0
    for group in by_config.values():
        (name, job), seeds = group[0], ", ".join(str(job.config.params.seed) for _, job in group)
        try:
            each = estimate.seconds(job.config, machine(job.config), job.data_dir)
            total, cost = total + each * len(group), f"{duration(each)} each"
        except UserError as error:
            unknown, cost = unknown + len(group), f"no estimate: {error}"
        yield f"{name}, seeds {seeds}: {cost}"
    wall = duration(total / max(min(at_once, len(waiting)), 1))
    others = f" and the {unknown:,} with no estimate" * bool(unknown)
    yield f"{len(waiting):,} runs to do: about {wall} here, {at_once} at a time, apart from encodings{others}."


def _line(table: Table, entry: Entry) -> Line:
    pairs, missing = [], Counter[str]()
    for job, other in entry.jobs:
        run, against = _state(job), _state(other) if other else None
        if isinstance(run, str) or isinstance(against, str):
            missing[str(run if isinstance(run, str) else against)] += 1
        else:
            pairs += measured(table.measure, run, against)
    ours, original = ([table.scale * x for pair in pairs if (x := pair[side]) is not None] for side in (0, 1))
    notes = [
        why if count == len(entry.jobs) else f"{count} of {len(entry.jobs)} {why}" for why, count in missing.items()
    ]
    if lacking := len(pairs) - len(ours):
        notes.append(f"{'never reached' if table.measure == 'speedup' else 'no score'} in {lacking} of {len(pairs)}")
    return Line(row=entry.row, x=entry.x, ours=ours, original=original * (original != ours), note="; ".join(notes))


def _data_lines(table: Table, request: Request) -> Iterator[Line]:
    from gnn_lspe.studies.data_measures import data_lines

    steps = [int(k) for values in table.vary.values() for k in values]
    for row in table.row_names(request.rows):
        try:
            log.info("Measuring %s", row)
            yield from data_lines(table.measure, load_dataset(row, request.data_dir), steps)
        except UserError as error:
            yield Line(row=row, note=f"failed: {error}")


def outcome(table: Table, request: Request, planned: list[Entry]) -> Outcome:
    on_data = table.measure in get_args(DataMeasure)
    lines = list(_data_lines(table, request)) if on_data else [_line(table, entry) for entry in planned]
    published, departures = published_values(table.name), {} if on_data else request.departures()
    if not (request.rows or on_data):
        rows = set(table.row_names([]))
        lines += [Line(row=row, note="not run: another group's model") for row in published if row not in rows]
    for line in lines:
        if found := published.get(line.row):
            line.published, line.published_spread, line.source = found["value"], found["spread"], found["source"]
    return Outcome(
        name="-".join([table.name, *departures]),
        title=table.title or table.name,
        varied=next(iter(table.vary), None),
        notes=[*departures.values(), *table.notes],
        lines=lines,
    )
