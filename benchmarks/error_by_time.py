"""Plot the test MAE of ZINC runs against their training time, beside published scores.

python -m benchmarks.error_by_time RUN ... --out docs/error-by-time.png
"""

import argparse
from itertools import accumulate
from operator import itemgetter
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from gnn_lspe.studies.plots import STYLE
from gnn_lspe.train.run_folder import RunFolder

PUBLISHED = {"GatedGCN-LSPE": 0.090, "The study's best": 0.066, "GRIT": 0.059, "GRASS": 0.047}


@mpl.rc_context(STYLE)
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    figure, colours = Figure((7, 4), layout="constrained"), dict[str, str]()
    axes = figure.subplots()
    for run in args.runs:
        saved = RunFolder.find(run).checkpoint()
        params = saved.config.effective()["net_params"]
        label = saved.config.model + "-LSPE" * (params.get("pe_use") == "lspe")
        label += ", no encoding" * (params["pe_init"] == "no_pe")
        best_so_far = [min(saved.history[: last + 1], key=itemgetter("valid")) for last in range(len(saved.history))]
        minutes = list(accumulate(epoch["seconds"] / 60 for epoch in saved.history))
        shown = None if label in colours else label
        colour = colours.setdefault(label, f"C{len(colours)}")
        axes.plot(minutes, [epoch["test"] for epoch in best_so_far], color=colour, linewidth=1, label=shown)
    for name, error in PUBLISHED.items():
        axes.axhline(error, color="grey", linewidth=0.6, linestyle="--")
        axes.text(1.01, error, f"{name}, published", transform=axes.get_yaxis_transform(), va="center", color="grey")
    axes.set(xlabel="Minutes on one core", ylabel="Test MAE at the best validation epoch so far", yscale="log")
    axes.set(xlim=(0, None), ylim=(0.04, 0.6), yticks=[0.05, 0.06, 0.08, 0.1, 0.15, 0.2, 0.3, 0.5])
    axes.yaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    axes.legend(frameon=False)
    figure.savefig(args.out, dpi=120)


if __name__ == "__main__":
    main()
