"""What the nets of both papers share: they take graphs with an encoding, and give scores."""

from dataclasses import dataclass, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

import torch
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

    `encoding_width` is that of the encoding that they carry, if they carry one. With `scales_targets`, the last layer
    gives standardised values, and the net holds what turns them into the targets' units.
    """

    node_features: Features
    edge_features: Features
    outputs: int
    mean_log_degree: float = 1.0
    on_nodes: bool = False
    encoding_width: int | None = None
    scales_targets: bool = False


class Output(NamedTuple):
    """`scores` is (graphs, outputs), or (nodes, outputs) for a task on nodes.

    `h` is what was pooled, and `p` the learned positional features that joined it.
    """

    scores: Tensor
    h: Tensor
    p: Tensor | None


class Predictor(nn.Module, Generic[Params]):
    params_type: ClassVar[type[PredictorParams]]
    target_mean: Tensor
    target_deviation: Tensor

    def __init__(self, params: Params, shape: DataShape) -> None:
        super().__init__()
        self.params, self.shape = params, shape
        self.options: Options = params.encoding_options()
        self.encoding_width = shape.encoding_width or ENCODINGS[params.pe_init].width(self.options)
        if shape.scales_targets:
            self.register_buffer("target_mean", torch.zeros(shape.outputs))
            self.register_buffer("target_deviation", torch.ones(shape.outputs))

    def encoding(self, g: Batch) -> Tensor:
        """The graphs' `pos_enc`, computed here if they carry none."""
        pos_enc, k = g.graphs.pos_enc, self.encoding_width
        if pos_enc is None:
            pos_enc = ENCODINGS[self.params.pe_init].compute(g.graphs, replace(self.options, device=str(g.device)))
        if pos_enc.shape[1:] != (k,):
            raise UserError(f"The graph's pos_enc has shape {pos_enc.shape}, but the net takes {k} columns.")
        return g.tensor(pos_enc)

    @property
    def readout_head(self) -> nn.Module:
        raise NotImplementedError

    def read_out(self, g: Batch, h: Tensor) -> Tensor:
        scores: Tensor = self.readout_head(h if self.shape.on_nodes else pool(g, h, self.params.readout))
        return scores * self.target_deviation + self.target_mean if self.shape.scales_targets else scores

    def target_state(self) -> dict[str, Tensor]:
        """The part of the state dict that is particular to the targets: the last layer, and their scale."""
        last = [module for module in self.readout_head.modules() if isinstance(module, nn.Linear)][-1]
        prefix = next(name for name, module in self.named_modules() if module is last)
        return {name: x for name, x in self.state_dict().items() if name.startswith((f"{prefix}.", "target_"))}

    def penalty(self, g: Batch, output: Output) -> Tensor | None:
        """What the net adds to its task's loss."""
        return None
