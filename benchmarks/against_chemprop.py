"""Compare the default model with chemprop's, through both command lines.

    python -m benchmarks.against_chemprop scores --chemprop PROGRAM --data-dir DIR --out-dir DIR
    python -m benchmarks.against_chemprop rate --chemprop PROGRAM --data-dir DIR --out-dir DIR --smiles FILE ...

`scores` trains both on our scaffold split. `rate` times whole `predict` commands, with the models of the first set.
Finished runs in the output folder are reused.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.default_model import result, table_of
from benchmarks.wide.inputs import shuffled_smiles
from benchmarks.wide.measuring import of_command
from gnn_lspe.train.metrics import score

CUIK = "--use-cuikmolmaker-featurization"
CHEMPROP_FLAGS = ("", "-n 2", CUIK, f"{CUIK} -b 256", f"{CUIK} -n 2")


def trained(name: str, seed: int, args: argparse.Namespace) -> tuple[dict[str, Any], Path, float | None]:
    """Our result, chemprop's model and its test score."""
    table, folder = table_of(args.data_dir, name), args.out_dir / name / str(seed)
    ours, theirs = result(None, table, seed, folder / "ours", None), folder / "chemprop/model_0"
    split = pd.read_csv(Path(ours["run"]) / "split.csv")
    labels = pd.read_csv(table).drop(columns=["smiles", "mol_id"], errors="ignore").loc[split.row - 2]
    rows = labels.assign(smiles=split.structure.to_numpy(), split=split.split.replace("valid", "val").to_numpy())
    if not (theirs / "test_predictions.csv").exists():
        rows.to_csv(folder / "rows.csv", index=False)
        task = "regression" if ours["metric"] == "rmse" else "classification"
        of_command(
            args.chemprop, "train", "-i", folder / "rows.csv", "-o", theirs.parent, "-s", "smiles", "--target-columns",
            *labels, "--splits-column", "split", "--pytorch-seed", seed, "--task-type", task,
        )  # fmt: skip
    predicted, tested = pd.read_csv(theirs / "test_predictions.csv"), rows[rows.split == "test"]
    assert predicted.smiles.tolist() == tested.smiles.tolist()
    truth, scores = (np.array(frame[list(labels)], float) for frame in (tested, predicted))
    return ours, theirs / "best.pt", score(ours["metric"], truth, scores).value


def spread(values: Sequence[Any]) -> str:
    return f"{mean(values):.3f} ± {stdev(values):.3f}"


def scores(args: argparse.Namespace) -> None:
    print("| Set | Metric | Ours | chemprop |\n|---|---|--:|--:|")
    for name in args.sets:
        ours, _, theirs = zip(*(trained(name, seed, args) for seed in range(args.seeds)), strict=True)
        print(f"| {name} | {ours[0]['metric']} | {spread([x['test'] for x in ours])} | {spread(theirs)} |", flush=True)


def rate(args: argparse.Namespace) -> None:
    ours, theirs, _ = trained(args.sets[0], 0, args)
    pool = shuffled_smiles(args.smiles, max(args.rows))
    source, out = args.out_dir / "input.csv", args.out_dir / "output.csv"
    print(f"Ours has {ours['parameters']:,} parameters.")
    print("| Program | Rows | Seconds | Rows a second | MB |\n|---|--:|--:|--:|--:|")
    for count in args.rows:
        source.write_text("smiles\n" + "\n".join(pool[:count]) + "\n")
        commands: dict[str, list[Any]] = {
            "ours": [sys.executable, "-m", "gnn_lspe", "predict", ours["run"], source, "--out", out]
        }
        for flags in CHEMPROP_FLAGS if count <= args.chemprop_rows else ():
            commands[f"chemprop {flags}"] = [
                args.chemprop,
                "predict",
                "-i",
                source,
                "--model-paths",
                theirs,
                "-o",
                out,
                *flags.split(),
            ]
        for name, command in commands.items():
            seconds, megabytes = of_command(*command)
            print(f"| {name} | {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {megabytes:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["scores", "rate"])
    parser.add_argument("--chemprop", required=True, help="its program, in an environment of its own")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--out-dir", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["esol", "freesolv", "bace", "bbbp"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--smiles", type=Path, nargs="+", help="shuffled, and repeated as need be")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100_000, 1_000_000])
    parser.add_argument("--chemprop-rows", type=int, default=100_000, help="it holds all rows in memory")
    args = parser.parse_args()
    if args.job == "rate" and not args.smiles:
        parser.error("rate needs --smiles")
    {"scores": scores, "rate": rate}[args.job](args)


if __name__ == "__main__":
    main()
