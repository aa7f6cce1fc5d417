"""Learning curves, and the figures of tables in which a setting varies, as images for a page."""

import base64
import io
from itertools import groupby
from statistics import median
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from gnn_lspe.studies.lines import Outcome, summarised
from gnn_lspe.train.metrics import METRIC_NAMES
from gnn_lspe.train.task import Epoch

STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
INCHES = (4.6, 3.2)


def _data_url(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


@mpl.rc_context(STYLE)
def learning_curves(histories: list[list[Epoch]], metric: str) -> str:
    """A line for each seed or fold."""
    figure = Figure(INCHES, layout="constrained")
    axes = figure.subplots()
    for colour, split in enumerate(("train", "valid", "test")):
        for number, history in enumerate(histories):
            label = None if number else {"train": "train, during the pass"}.get(split, split)
            axes.plot(
                [row[split] for row in history],
                color=f"C{colour}",
                linewidth=1,
                alpha=0.8,
                label=label,
                marker="." * (len(history) < 3),
            )
    if errors := [
        row["valid"] for history in histories for row in history if row["valid"] and metric in ("mae", "rmse")
    ]:
        axes.set_ylim(0, min(4 * median(errors), axes.get_ylim()[1]))  # The first epochs would flatten the rest.
    axes.set(xlabel="Epoch", ylabel=METRIC_NAMES[metric])
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(frameon=False)
    return _data_url(figure)


@mpl.rc_context(STYLE)
def figures(outcome: Outcome) -> dict[str, str]:
    """A panel for each data set and backbone, with a line for each encoding."""
    drawn = [line for line in outcome.lines if line.ours and line.x is not None]
    panels = {}
    for panel, in_panel in groupby(drawn, lambda line: line.row.partition("+")[0] if "+" in line.row else outcome.name):
        figure = Figure(INCHES, layout="constrained")
        axes = figure.subplots()
        for row, lines in groupby(in_panel, lambda line: line.row):
            places, means, spreads = zip(*((line.x, *summarised(line.ours)) for line in lines), strict=True)
            label = row.partition("+")[2] or row
            axes.errorbar(places, means, [x or 0 for x in spreads], marker="o", markersize=3, capsize=2, label=label)
        if outcome.varied == "params.train_fraction":
            shares = sorted({float(line.x or 1) for line in drawn})
            axes.set_xscale("log")
            axes.set_xticks(shares, [f"{100 * share:.3g}%" for share in shares])
            axes.xaxis.set_minor_locator(NullLocator())
            axes.axhline(0, color="black", linestyle=":", linewidth=1)
        axes.set_xlabel(outcome.varied or "")
        axes.legend(frameon=False)
        panels[panel] = _data_url(figure)
    return panels
