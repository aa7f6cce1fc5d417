"""Whole jobs, each as a command and, where Python has one, as a call."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import gnn_lspe
from benchmarks.wide.inputs import USUAL, Input, Inputs

PROGRAM = (sys.executable, "-m", "gnn_lspe")
# The real command, which leaves when the progress bar is first told of a finished step.
UNTIL_FIRST_STEP = (
    sys.executable, "-c",
    "import os, runpy, tqdm; update = tqdm.tqdm.update; "
    "tqdm.tqdm.update = lambda bar, *n: os._exit(0) if bar.unit == 'step' else update(bar, *n); "
    "runpy.run_module('gnn_lspe', run_name='__main__')",
)  # fmt: skip
FEW = Input(1_000)


@dataclass(frozen=True)
class Command:
    """`call` takes a table of molecules. A `cold` command starts with no compiled kernels."""

    name: str
    words: tuple[object, ...]
    input: Input | None = None
    call: Callable[[Path], object] | None = None
    cold: bool = False


def _smiles(table: Path) -> Any:
    return pd.read_csv(table).smiles


def commands(inputs: Inputs, most: int) -> Iterator[Command]:
    """Later ones use the runs of earlier ones. The table goes where `words` has an Ellipsis."""
    out = inputs.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    first_step = (*UNTIL_FIRST_STEP, "train", "--config", "GatedGCN_ZINC_LSPE", "--data-dir", inputs.data_dir)
    yield Command("--help", (*PROGRAM, "--help"))
    yield Command("first step on ZINC, with empty caches", (*first_step, "--out_dir", out / "start"), cold=True)
    yield Command("first step on ZINC", (*first_step, "--out_dir", out / "start"))

    def fit(table: Path) -> object:
        return gnn_lspe.fit(None, {"params.epochs": 1}, data=table, out_dir=out / "called")

    def predict(table: Path) -> object:
        return gnn_lspe.load_model(run).predict(_smiles(table))

    def encode(table: Path) -> object:
        return gnn_lspe.encode(_smiles(table), "RWSE")

    for size in (FEW, USUAL):
        run = out / f"runs/{size.count}"
        yield Command(
            "train, one epoch", (*PROGRAM, "train", "--data", ..., "--epochs", 1, "--out_dir", run), size, fit
        )
        yield Command("evaluate", (*PROGRAM, "evaluate", run), size)
        pretrain = (*PROGRAM, "pretrain", "--config", "gpse_small", "--data", ..., "--epochs", 1)
        yield Command("pretrain gpse_small, one epoch", (*pretrain, "--out_dir", out / "encoders"), size)
    for size in map(Input, (1, most // 10, most)):
        in_python = size.count < most  # A call holds its whole result in memory.
        yield Command(
            "predict", (*PROGRAM, "predict", run, ..., "--out", out / "y.csv"), size, predict if in_python else None
        )
        words = (*PROGRAM, "encode", ..., "--pse", "rwse", "--out", out / "x.npz")
        yield Command("encode RWSE", words, size, encode if in_python else None)
    yield Command("audit", (*PROGRAM, "audit"))
    yield Command("audit L6", (*PROGRAM, "audit", "L6"))
    yield Command("report, two runs", (*PROGRAM, "report", out / "runs", "--out_dir", out / "report"))
