"""What every encoding has, whether it is computed, learned or a user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from torch import Tensor

from gnn_lspe.data.graphs import Array, Graphs

Laplacian = Literal["combinatorial", "normalised"]


@dataclass(frozen=True)
class Options:
    """The settings of all encodings, under their names in `net_params`. `docs/encodings.md` describes them.

    `draw` seeds a data set's random inputs. A learned encoder runs on `device`, and is looked for in `data_dir`,
    unless `encoder_file` is a run's own copy of it.
    """

    pos_enc_dim: int = 16
    first_step: int = 1
    laplacian: Laplacian = "combinatorial"  # G19
    cycles_twice: bool = False  # G2
    isolated_zeroes: bool = False  # G12
    graphlog_as_ported: bool = False  # G5
    pe_weights: str | None = None
    draw: int | None = None
    device: str = "cpu"
    data_dir: Path | None = None
    encoder_file: Path | None = None


@dataclass(frozen=True)
class Encoding:
    """One encoding.

    Attributes:
        compute: gives float32 rows, `width` wide: one per node or, `on` pairs, one per entry of each graph's
            n x n matrix, row by row.
        reads: the options that it depends on.
        reads_features: whether it also depends on the features of nodes and edges.
        version: what else it depends on, such as a hash of its weights. None keeps it out of the cache.
        file: the weights that it needs, if it is learned.
        redraw: what a training step does to a batch's values, such as flipping arbitrary signs.
    """

    compute: Callable[[Graphs, Options], Array]
    width: Callable[[Options], int] = lambda options: options.pos_enc_dim
    reads: tuple[str, ...] = ("pos_enc_dim",)
    default_dim: int = Options.pos_enc_dim
    reads_features: bool = False
    version: Callable[[Options], str | None] = lambda _: ""
    file: Callable[[Options], Path] | None = None
    redraw: Callable[[Tensor], Tensor] | None = None
    on: Literal["nodes", "pairs"] = "nodes"

    def rows(self, graphs: Graphs) -> int:
        return int((graphs.num_nodes ** (2 if self.on == "pairs" else 1)).sum())
