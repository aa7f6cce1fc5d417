"""What the nets of both papers share: they take graphs with an encoding, and give scores."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.catalogue import Features
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.errors import UserError
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.layers.ops.primitives import pool
from gnn_lspe.nets.encoders import Encoder
from gnn_lspe.nets.encoding_nets import EdgeEncodingMap, PairNet, SignNet
from gnn_lspe.nets.params import PredictorParams
from gnn_lspe.nets.positional import centre_and_normalise, laplacian_eigenvector_loss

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
    """`encoding_width` is that of its encoding, and `positional_width` that of the node features made from it."""

    params_type: ClassVar[type[PredictorParams]]
    reads_bonds: ClassVar[bool] = True
    target_mean: Tensor
    target_deviation: Tensor

    def __init__(self, params: Params, shape: DataShape) -> None:
        super().__init__()
        self.params, self.shape = params, shape
        self.options: Options = params.encoding_options()
        self.encoding_width = shape.encoding_width or ENCODINGS[params.pe_init].width(self.options)
        self.encoding_net: SignNet | PairNet | None = None
        if params.pe_init == "SignNet":
            self.encoding_net = SignNet(params.pos_enc_dim)
        elif ENCODINGS[params.pe_init].on == "pairs":
            self.encoding_net = PairNet(self.encoding_width)
        self.positional_width = self.encoding_net.width if self.encoding_net else self.encoding_width
        if shape.scales_targets:
            self.register_buffer("target_mean", torch.zeros(shape.outputs))
            self.register_buffer("target_deviation", torch.ones(shape.outputs))

    def add_encoding_maps(self, out_dim: int, p_dim: int, edge_dim: int) -> None:
        """Make the maps of the last p, of its join with h, and of the edges' encoding. No edges have width 0."""
        params, k = self.params, self.positional_width
        if params.projects_p:
            self.p_out = nn.Linear(p_dim, k)
        self.fuses = params.encoding_use in ("lspe", "output") and params.fusion != "none"
        if self.fuses:
            self.Whp = nn.Linear(out_dim + k, out_dim)
        encoded = edge_dim and params.edge_pe != "no_pe"
        self.edge_pe_map = EdgeEncodingMap(params.edge_pe, params.edge_pe_dim, edge_dim) if encoded else None

    def edges(self, g: Batch, encoder: Encoder | None) -> EdgeTable | None:
        e = encoder.edges(g) if encoder and self.reads_bonds else None
        return self.edge_pe_map.added_to(g, e) if e and self.edge_pe_map else e

    def positional(self, g: Batch, pos_enc: Tensor | None) -> Tensor | None:
        """The node features from `pos_enc`, or else from the graphs' own encoding. None if the net has none."""
        if not self.params.encoding_use:
            return None
        pos_enc = self.encoding(g) if pos_enc is None else pos_enc
        return self.encoding_net(g, pos_enc) if self.encoding_net else pos_enc

    def encoding(self, g: Batch) -> Tensor:
        """The graphs' `pos_enc`, computed here if they carry none."""
        encoding, pos_enc, k = ENCODINGS[self.params.pe_init], g.graphs.pos_enc, self.encoding_width
        if pos_enc is None or encoding.on != "nodes":
            pos_enc = encoding.compute(g.graphs, replace(self.options, device=str(g.device)))
        if pos_enc.shape[1:] != (k,):
            raise UserError(f"The graph's pos_enc has shape {pos_enc.shape}, but the net takes {k} columns.")
        return g.tensor(pos_enc)

    @property
    def readout_head(self) -> nn.Module:
        raise NotImplementedError

    def pooled(self, g: Batch, h: Tensor) -> Tensor:
        return pool(g, h, self.params.readout)

    def read_out(self, g: Batch, h: Tensor) -> Tensor:
        scores: Tensor = self.readout_head(h if self.shape.on_nodes else self.pooled(g, h))
        return scores * self.target_deviation + self.target_mean if self.shape.scales_targets else scores

    def output(self, g: Batch, h: Tensor, p: Any, positional: Tensor | None, rate: float = 0.0) -> Output:
        """From the last layer's h and p. `rate` is the dropout before each linear map."""
        params = self.params
        if params.projects_p:
            p = self.p_out(dropout(g, p, rate, self.training))
            p = centre_and_normalise(g, p, params.normalise_eps) if params.normalise_p else p
        elif params.encoding_use == "output":
            p = positional
        if self.fuses:
            h = self.Whp(dropout(g, torch.cat([h, p], dim=1), rate, self.training))
            # A centred p cancels in a sum or a mean unless something non-linear comes first.
            h = h.relu() if params.fusion == "relu" else h
        return Output(self.read_out(g, h), h, p)

    def target_state(self) -> dict[str, Tensor]:
        """The part of the state dict that is particular to the targets: the last layer, and their scale."""
        last = [module for module in self.readout_head.modules() if isinstance(module, nn.Linear)][-1]
        prefix = next(name for name, module in self.named_modules() if module is last)
        return {name: x for name, x in self.state_dict().items() if name.startswith((f"{prefix}.", "target_"))}

    def penalty(self, g: Batch, output: Output) -> Tensor | None:
        """What the net adds to its task's loss."""
        if self.params.use_lapeig_loss and output.p is not None:
            return self.params.alpha_loss * laplacian_eigenvector_loss(g, output.p, self.params)
        return None
