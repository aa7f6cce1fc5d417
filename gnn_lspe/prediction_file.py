"""`gnn-lspe predict`: a file's rows with their predictions, a block at a time."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.inputs.opening import file_kind, open_source
from gnn_lspe.data.inputs.rows import Source, printable
from gnn_lspe.data.own.targets import listed
from gnn_lspe.data.progress import progress
from gnn_lspe.data.table_file import table_writer
from gnn_lspe.prediction import Model, Predicted

SHOWN_ROWS = 5
log = logging.getLogger(__name__)


def _beside(taken: list[str], names: list[str]) -> list[str]:
    """`names`, numbered if the input has any of them already."""
    used, suffix, number = {name.lower() for name in taken}, "", 1
    while any(f"{name}{suffix}".lower() in used for name in names):
        suffix = f"_{(number := number + 1)}"
    return [name + suffix for name in names]


def check_output(source: Path, out: Path) -> None:
    if file_kind(out) not in (".csv", ".tsv"):
        raise UserError(f"--out must be a .csv or .tsv file, gzipped or not, such as {out.stem or 'predictions'}.csv.")
    if out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"--out is the input file, {source}. Choose another name.")
    if out.exists() and out.name in ("history.csv", "split.csv", "left_out.csv") and (out.parent / "run.json").exists():
        raise UserError(f"{out} is a part of a run. Choose another name.")


def _report(model: Model, names: list[str], count: int, failed: int, out: Path) -> str:
    ensemble = f", from an ensemble of {len(model.nets)}" * (len(model.nets) > 1)
    encoder = "".join(f", with the encoder '{x}'" for x in filter(None, [model.nets[0].options.pe_weights]))
    meaning = "in the targets' units" if model.info.metric in ("mae", "rmse") else "probabilities"
    meaning += f" of '{model.classes[1]}'" if model.classes and not model.multiclass else ""
    failures = f" Rows with no prediction: {failed:,}. The column '{names[-1]}' says why." * bool(failed)
    return f"Wrote {count:,} rows to {out}: {listed(names[:-1], 4)} ({meaning}{ensemble}{encoder}).{failures}"


def _opened(path: Path, column: str | None, sheet: str | None, trained_on: str | None) -> Source:
    """If the run had to be told its column of SMILES, a file that has that column is read the same way."""
    if trained_on and not column:
        with suppress(UserError):
            return open_source(path, trained_on, sheet)
    return open_source(path, column, sheet)


def _output_rows(model: Model, done: Predicted, with_smiles: bool) -> Iterator[list[str]]:
    classes = model.likeliest(done.values) if model.multiclass else []
    for place, (row, values) in enumerate(zip(done.rows, done.values.tolist(), strict=True)):
        texts = [done.smiles.get(place, "")] * with_smiles + classes[place : place + 1]
        yield [*row.cells, *texts, *("" if math.isnan(x) else f"{x:.7g}" for x in values), done.errors[place]]


def predict_file(model: Model, path: Path, out: Path, column: str | None, sheet: str | None) -> str:
    """Write each row of `path` with its predictions. Returns a summary."""
    source, count, failed = _opened(path, column, sheet, model.config.data.smiles_column), 0, 0
    # A drawing does not fit in a cell, so its SMILES stands in for it.
    with_smiles = (
        source.molecules and source.structure_column is None and "smiles" not in map(str.lower, source.columns)
    )
    names = _beside(source.columns, model.columns)
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        table_writer(out, source.columns + ["smiles"] * with_smiles + names) as add,
        progress("Predicting", "row", log) as bar,
    ):
        for done in model.predicted(source, with_smiles):
            add(_output_rows(model, done, with_smiles))
            for row, error in zip(done.rows, done.errors, strict=True):
                if error and (failed := failed + 1) <= SHOWN_ROWS:
                    log.warning("Row %d has no prediction: %s.", row.number, printable(error).rstrip("."))
            count += len(done.rows)
            bar.update(len(done.rows))
    return _report(model, names, count, failed, out)
