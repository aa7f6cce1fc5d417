"""Write a stand-in of MolPCBA's size in OGB's layout: other molecules, with random labels.

    python -m benchmarks.molpcba_stand_in DIR molecules.smi.gz ...

It is for measuring time and memory. Scores on it mean nothing.
"""

import argparse
import gzip
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from ogb.utils import smiles2graph
from tqdm import tqdm

SPLIT_SIZES = {"train": 350_343, "valid": 43_793, "test": 43_793}
TASKS, MISSING, POSITIVE = 128, 0.4, 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", type=Path, help="a folder to make ogbg_molpcba in")
    parser.add_argument("smiles", type=Path, nargs="+", help="gzipped files with one SMILES a line")
    args = parser.parse_args()
    count, random = sum(SPLIT_SIZES.values()), np.random.default_rng(0)
    pool = [smiles for path in args.smiles for smiles in gzip.decompress(path.read_bytes()).decode().split()]
    if len(pool) < count:
        parser.error(f"need {count:,} molecules, but got {len(pool):,}")
    largest = sorted(pool, key=lambda smiles: -sum(map(str.isalpha, smiles)))[:count]

    folder = args.data_dir / "ogbg_molpcba"
    (folder / "raw").mkdir(parents=True)
    (folder / "split" / "scaffold").mkdir(parents=True)
    (folder / "STAND-IN.txt").write_text("Not MolPCBA: other molecules, with random labels.\n")
    names = ("num-node-list", "num-edge-list", "edge", "node-feat", "edge-feat", "graph-label")
    with ExitStack() as stack:
        files = [
            stack.enter_context(gzip.open(folder / "raw" / f"{name}.csv.gz", "wt", compresslevel=1)) for name in names
        ]
        for index in tqdm(random.permutation(count), mininterval=10):
            graph = smiles2graph(largest[index])
            bonds = graph["edge_index"].T[::2].tolist()
            labels = random.choice(["", "1", "0"], (1, TASKS), p=[MISSING, POSITIVE, 1 - MISSING - POSITIVE]).tolist()
            features = graph["node_feat"].tolist(), graph["edge_feat"][::2].tolist()
            for file, rows in zip(
                files, ([[graph["num_nodes"]]], [[len(bonds)]], bonds, *features, labels), strict=True
            ):
                file.write("".join(",".join(map(str, row)) + "\n" for row in rows))
    start = 0
    for split, size in SPLIT_SIZES.items():
        np.savetxt(folder / "split" / "scaffold" / f"{split}.csv.gz", np.arange(start, start + size), fmt="%d")
        start += size


if __name__ == "__main__":
    main()
