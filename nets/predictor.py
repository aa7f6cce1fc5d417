"""What the nets of both papers share: they take graphs with an encoding, and give scores."""

from dataclasses import dataclass, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.catalogue import Features
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.errors import UserError
from gnn_lspe.layers.ops.primitives import pool
from gnn_lspe.nets.params import PredictorParams

Params = TypeVar("Params", bound=PredictorParams)


@dataclass(frozen=True)
class DataShape:
    """What a net needs to know of its data. `mean_log_degree` is PNA's, from the training graphs.

    `encoding_width` is that of the encoding that they carry, if they carry one.
    """

    node_features: Features
    edge_features: Features
    outputs: int
    mean_log_degree: float = 1.0
    on_nodes: bool = False
    encoding_width: int | None = None


class Output(NamedTuple):
    """`scores` is (graphs, outputs), or (nodes, outputs) for a task on nodes.

    `h` is what was pooled, and `p` the learned positional features that joined it.
    """

    scores: Tensor
    h: Tensor
    p: Tensor | None


class Predictor(nn.Module, Generic[Params]):
    params_type: ClassVar[type[PredictorParams]]

    def __init__(self, params: Params, shape: DataShape) -> None:
        super().__init__()
        self.params, self.shape = params, shape
        self.options: Options = params.encoding_options()
        self.encoding_width = shape.encoding_width or ENCODINGS[params.pe_init].width(self.options)

    def encoding(self, g: Batch) -> Tensor:
        """The graphs' `pos_enc`, computed here if they carry none."""
        pos_enc, k = g.graphs.pos_enc, self.encoding_width
        if pos_enc is None:
            pos_enc = ENCODINGS[self.params.pe_init].compute(g.graphs, replace(self.options, device=str(g.device)))
        if pos_enc.shape[1:] != (k,):
            raise UserError(f"The graph's pos_enc has shape {pos_enc.shape}, but the net takes {k} columns.")
        return g.tensor(pos_enc)

    def read_out(self, g: Batch, h: Tensor) -> Tensor:
        return h if self.shape.on_nodes else pool(g, h, self.params.readout)

    def penalty(self, g: Batch, output: Output) -> Tensor | None:
        """What the net adds to its task's loss."""
        return None
