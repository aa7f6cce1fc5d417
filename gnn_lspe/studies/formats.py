"""A table's outcome as Markdown, LaTeX or CSV. In each, text stays text."""

import re
from collections.abc import Iterator
from typing import Any

from gnn_lspe.studies.lines import Line, Outcome, summarised

CSV_HEADER = [
    "table", "row", "x", "n", "mean", "spread", "original_mean", "original_spread", "published", "published_spread",
    "gap", "source", "note", "table_notes",
]  # fmt: skip
LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "[": "{[}", "*": "{*}",
}  # fmt: skip


def _decimals(line: Line) -> int:
    if len(line.ours) == 1 and line.ours[0].is_integer() and "." not in line.published:
        return 0
    return 2 if max(map(abs, line.ours), default=0) >= 5 else 4


def _with_spread(values: list[float], decimals: int) -> str:
    return " ± ".join(f"{x:.{decimals}f}" for x in summarised(values) if x is not None)


def _columns(outcome: Outcome, line: Line) -> dict[str, str]:
    decimals = _decimals(line)
    return {
        "Row": line.row,
        outcome.varied or "x": f"{line.x:g}" if isinstance(line.x, float) else line.x or "",
        "n": str(len(line.ours)) if any(len(other.ours) > 1 for other in outcome.lines) else "",
        "Ours": _with_spread(line.ours, decimals) or re.split("[:;]", line.note)[0],
        "As the original reports it": _with_spread(line.original, decimals),
        "Published": " ± ".join(filter(None, (line.published, line.published_spread))),
        "Gap": "" if line.gap is None else f"{line.gap:+z.{decimals}f}",
        "Note": line.note if line.ours else re.sub("^(not run|failed)(: |$)", "", line.note),
    }


def cells(outcome: Outcome) -> list[list[str]]:
    """The header and the lines, without the columns that are empty."""
    begun = {line.row for line in outcome.lines if line.note != "not run"}
    idle = {line.row: line.model_copy(update={"x": None}) for line in outcome.lines if line.row not in begun}
    shown = {id(x): x for x in (idle.get(line.row, line) for line in outcome.lines)}  # One line for a row not begun.
    rows = [_columns(outcome, line) for line in shown.values()]
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    return [names, *([" ".join(row[name].split()) for name in names] for row in rows)]


def captions(outcome: Outcome) -> list[str]:
    by_source: dict[str, list[str]] = {}
    for line in outcome.lines:
        by_source.setdefault(line.source, []).append(line.row)
    sources = sorted(filter(None, by_source), key=lambda source: -len(by_source[source]))
    credits = [f"Published values: {source}." for source in sources[:1]]
    return [*outcome.notes, *credits, *(f"{', '.join(by_source[source])}: {source}." for source in sources[1:])]


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def markdown(outcome: Outcome) -> str:
    rows = [list(map(_markdown_text, row)) for row in cells(outcome)]
    widths = [min(max(map(len, column)), 45) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return (
        "\n".join(
            [
                f"## {_markdown_text(outcome.title)}",
                "",
                *table,
                "",
                *(f"- {_markdown_text(x)}" for x in captions(outcome)),
            ]
        ).rstrip()
        + "\n"
    )


def latex(outcome: Outcome) -> str:
    def text(plain: str) -> str:
        return " ".join(plain.split()).translate(str.maketrans(LATEX))

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in cells(outcome))
    caption = text(" ".join([f"{outcome.title}.", *captions(outcome)]))
    return "\n".join([
        r"\begin{longtable}{" + "l" * len(cells(outcome)[0]) + "}", rf"\caption{{{caption}}} \\", r"\hline", header,
        r"\hline", *rows, r"\hline", r"\end{longtable}", "",
    ])  # fmt: skip


def csv_rows(outcome: Outcome) -> Iterator[list[Any]]:
    for line in outcome.lines:
        yield [
            outcome.name, line.row, line.x, len(line.ours), *summarised(line.ours), *summarised(line.original),
            line.published, line.published_spread, line.gap, line.source, line.note, " ".join(outcome.notes),
        ]  # fmt: skip
