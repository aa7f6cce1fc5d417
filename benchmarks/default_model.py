"""Score candidates for the default model on validation data. Test scores are not printed.

    python -m benchmarks.default_model --data-dir DIR --out-dir DIR GINE-sum-RWSE-d1-lr1 ...

It trains on the SMILES in OGB's folders, as a user's files. Finished runs in the output folder are reused.
"""

import argparse
import json
from pathlib import Path
from statistics import mean
from typing import Any

from gnn_lspe import fit

GRID = Path(__file__).with_name("default_model_grid.yaml")


def table_of(data_dir: Path, name: str) -> Path:
    return data_dir / f"ogbg_mol{name}" / "mapping" / "mol.csv.gz"


def result(config: str | None, table: Path, seed: int, out_dir: Path, threads: int | None) -> dict[str, Any]:
    if finished := next(out_dir.glob("*/result.json"), None):
        return {**json.loads(finished.read_bytes()), "run": str(finished.parent)}
    return fit(config, {"params.seed": seed}, data=table, out_dir=out_dir, threads=threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells", nargs="+", help=f"of {GRID.name}")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--out-dir", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["esol", "freesolv", "bace", "bbbp"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    print(f"| Candidate | {' | '.join(args.sets)} | Seconds |\n|---|{'--:|' * (len(args.sets) + 1)}")
    for cell in args.cells:
        runs = [
            [
                result(
                    f"{GRID}:{cell}",
                    table_of(args.data_dir, name),
                    seed,
                    args.out_dir / cell / name / str(seed),
                    args.threads,
                )
                for seed in range(args.seeds)
            ]
            for name in args.sets
        ]
        scores = " | ".join(f"{mean(run['valid'] for run in seeds):.3f}" for seeds in runs)
        print(f"| {cell} | {scores} | {sum(run['seconds'] for seeds in runs for run in seeds):.0f} |", flush=True)


if __name__ == "__main__":
    main()
