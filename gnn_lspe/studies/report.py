"""`gnn-lspe report`: runs and reproduced tables as Markdown, CSV, LaTeX and one page."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write
from gnn_lspe.data.table_file import table_writer
from gnn_lspe.studies import formats, plots
from gnn_lspe.studies.jobs import identity
from gnn_lspe.studies.lines import SUFFIX, Line, Outcome
from gnn_lspe.studies.measures import measured
from gnn_lspe.train.config import Config
from gnn_lspe.train.config_files import flatten
from gnn_lspe.train.metrics import METRIC_NAMES
from gnn_lspe.train.run_folder import RunFolder

MAX_CURVES = 200


@dataclass
class Group:
    """Runs that differ only in their seed."""

    config: Config
    runs: dict[int, RunFolder]
    name: str = ""

    @property
    def finished(self) -> list[RunFolder]:
        return [run for run in self.runs.values() if (run.path / "result.json").exists()]


def _run_folders(paths: list[Path]) -> list[RunFolder]:
    found = {file.parent.resolve() for path in paths for file in path.rglob("run.json")}
    runs = [RunFolder(path) for path in sorted(found)]
    inner = {member.path for run in runs for member in run.members()}
    return [run for run in runs if run.path not in inner]


def _groups(runs: list[RunFolder]) -> list[Group]:
    groups: dict[tuple[str, str, int], Group] = {}
    for run in runs:
        config = run.config()
        # A share of the training set is drawn from the seed, so its hash differs by seed.
        key, repeat = (identity(config, "seed"), run.origin().data_digest * (config.params.train_fraction == 1)), 0
        while config.params.seed in (group := groups.setdefault((*key, repeat), Group(config, {}))).runs:
            repeat += 1  # A seed that was run again is no new sample.
        group.runs[config.params.seed] = run
    return list(groups.values())


def _name(groups: list[Group]) -> None:
    """By model, data and encoding, and by whatever else tells two of them apart."""
    alike: dict[str, list[Group]] = {}
    for group in groups:
        config = group.config
        encoding = "".join(f", {x}" for x in config.effective_encoding().values() if x not in (None, "no_pe"))
        alike.setdefault(f"{config.model} on {Path(config.dataset).name}{encoding}", []).append(group)
    for stem, same in alike.items():
        settings = [flatten(group.config.effective(), "") for group in same]
        keys = [key for key in settings[0] if key not in ("out_dir", "params.seed")]
        keys = [key for key in keys if len({str(one.get(key)) for one in settings}) > 1]
        names = [stem + "".join(f", {key.rpartition('.')[2]} {one.get(key)}" for key in keys[:4]) for one in settings]
        for place, (group, name) in enumerate(zip(same, names, strict=True)):
            group.name = name + f" ({names[:place].count(name) + 1})" * (names.count(name) > 1)


def _line(group: Group) -> Line:
    pairs = [pair for run in group.finished for pair in measured("test", run)]
    ours, original = ([x for pair in pairs if (x := pair[side]) is not None] for side in (0, 1))
    epochs = sorted({round(run.result()["epochs"]) for run in group.finished})
    notes = [METRIC_NAMES[group.config.info.metric]]
    notes += ["-".join(map(str, sorted({epochs[0], epochs[-1]}))) + " epochs"] if epochs else []
    notes += [f"{count} not finished"] if (count := len(group.runs) - len(group.finished)) else []
    note = "; ".join(notes if ours else ["no score" if epochs else "not finished", *notes[:2]])
    return Line(row=group.name, ours=ours, original=original * (original != ours), note=note)


def _curves(groups: list[Group]) -> Iterator[tuple[str, str]]:
    for group in groups[:MAX_CURVES]:
        nets = (net for run in group.runs.values() for net in run.members() or [run])
        if histories := [net.history() for net in nets if (net.path / "history.csv").exists()]:
            yield group.name, plots.learning_curves(histories, group.config.info.metric)


def _section(outcome: Outcome, images: dict[str, str]) -> dict[str, Any]:
    return {
        "title": outcome.title,
        "captions": formats.captions(outcome),
        "cells": formats.cells(outcome),
        "images": images,
    }


def write_report(paths: list[Path], out_dir: Path) -> list[Path]:
    for path in paths:
        if not path.is_dir():
            raise UserError(f"There is no folder {path}. Give runs, or folders that hold them.")
    tables = sorted({file.resolve() for path in paths for file in path.rglob(f"*{SUFFIX}")})
    outcomes, groups = list(map(Outcome.read, tables)), _groups(_run_folders(paths))
    sections = [_section(outcome, plots.figures(outcome)) for outcome in outcomes]
    if groups:
        _name(groups)
        groups.sort(key=lambda group: group.name)
        notes = [f"Curves are drawn for the first {MAX_CURVES}."] * (len(groups) > MAX_CURVES)
        title = "Test scores at the best validation epoch, over seeds and folds"
        outcomes.append(Outcome(name="runs", title=title, notes=notes, lines=list(map(_line, groups))))
        sections.append(_section(outcomes[-1], dict(_curves(groups))))
    if not outcomes:
        raise UserError(f"There is no run or table under {', '.join(map(str, paths))}. Give an out_dir.")

    page = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    texts = {
        "html": page.render(sections=sections),
        "md": "\n".join(map(formats.markdown, outcomes)),
        "tex": "% Needs \\usepackage{longtable}.\n" + "\n".join(map(formats.latex, outcomes)),
    }
    out_dir.mkdir(parents=True, exist_ok=True)
    for suffix, text in texts.items():
        with atomic_write(out_dir / f"report.{suffix}") as file:
            file.write(text.encode(errors="replace"))
    with table_writer(out_dir / "report.csv", formats.CSV_HEADER) as add:
        add(row for outcome in outcomes for row in formats.csv_rows(outcome))
    return [out_dir / f"report.{suffix}" for suffix in (*texts, "csv")]
