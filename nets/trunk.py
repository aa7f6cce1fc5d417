"""The one net behind every model: encoders, a stack of layers, the positional head and the readout."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.data.catalogue import Features
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.errors import UserError
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.mlp_readout_layer import MLPReadout
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.layers.ops.primitives import pool
from gnn_lspe.nets.encoders import Encoder, encoder
from gnn_lspe.nets.params import NetParams
from gnn_lspe.nets.positional import centre_and_normalise

Params = TypeVar("Params", bound=NetParams)


@dataclass(frozen=True)
class DataShape:
    """What a net needs to know of its data. `mean_log_degree` is PNA's, from the training graphs."""

    node_features: Features
    edge_features: Features
    outputs: int
    mean_log_degree: float = 1.0


class Output(NamedTuple):
    """`scores` is (graphs, outputs). `h` is what was pooled, and `p` the positional features that joined it."""

    scores: Tensor
    h: Tensor
    p: Tensor | None


class Trunk(nn.Module, Generic[Params]):
    """Modules have the original's names and are created in its order, so a seed gives its initial weights."""

    params_type: ClassVar[type[NetParams]]
    encoder_names: ClassVar[tuple[str, str]] = ("embedding_h", "embedding_e")

    def __init__(self, params: Params, shape: DataShape) -> None:
        super().__init__()
        self.params, self.shape = params, shape
        k, hidden, out = params.pos_enc_dim, params.hidden_dim, params.out_dim
        if params.encoding_use in ("input", "lspe"):
            self.embedding_p = nn.Linear(k, hidden)
        self.add_module(self.encoder_names[0], encoder("atom", shape.node_features, hidden))
        self.add_module(self.encoder_names[1], self.edge_encoder())
        self.layers = nn.ModuleList(self.make_layers([hidden] * (params.L - 1) + [out]))
        self.MLP_layer = MLPReadout(out, shape.outputs, params.dropout_2)
        if params.projects_p:
            self.p_out = nn.Linear(out, k)
        self.fuses = params.encoding_use in ("lspe", "output") and params.fusion != "none"
        if self.fuses:
            self.Whp = nn.Linear(out + k, out)

    @classmethod
    def code_options(cls, params: NetParams) -> dict[str, Any]:
        """The options that make this net do what the original's does."""
        return {"fusion": "linear", "orthogonality_gradient": False, "lapeig_scale": "batch"}

    def edge_encoder(self) -> Encoder | None:
        return encoder("bond", self.shape.edge_features, self.params.hidden_dim)

    def make_layers(self, out_dims: list[int]) -> list[nn.Module]:
        raise NotImplementedError

    def run_layers(self, g: Batch, h: Tensor, p: Any, e: EdgeTable | None) -> tuple[Tensor, Any]:
        for layer in self.layers:
            h, p, e = layer(g, h, p, e)
        return h, p

    def encoding(self, g: Batch) -> Tensor:
        """The graphs' `pos_enc`, computed here if they carry none."""
        pos_enc, k = g.graphs.pos_enc, self.params.pos_enc_dim
        if pos_enc is None:
            pos_enc = ENCODINGS[self.params.pe_init](g.graphs, k)
        if pos_enc.shape[1:] != (k,):
            raise UserError(f"The graph's pos_enc has shape {pos_enc.shape}, but the net takes {k} columns.")
        return g.tensor(pos_enc)

    def forward(self, graph: Any, pos_enc: Tensor | None = None) -> Output:
        """`graph` is a `DGLGraph`, batched or not, or a `Batch`. `pos_enc` takes the place of its encoding."""
        g, params = as_batch(graph, next(self.parameters())), self.params
        node_encoder, edge_encoder = (getattr(self, name) for name in self.encoder_names)
        if params.encoding_use and pos_enc is None:
            pos_enc = self.encoding(g)

        h, p = dropout(g, node_encoder.nodes(g), params.in_feat_dropout, self.training), None
        if params.encoding_use == "input":
            h = h + self.embedding_p(pos_enc)
        elif params.lspe:
            p = self.embedding_p(pos_enc)
        h, p = self.run_layers(g, h, p, edge_encoder and edge_encoder.edges(g))

        if params.projects_p:
            p = self.p_out(dropout(g, p, params.dropout_2, self.training))
            p = centre_and_normalise(g, p, params.normalise_eps) if params.normalise_p else p
        elif params.encoding_use == "output":
            p = pos_enc
        if self.fuses and p is not None:
            h = self.Whp(dropout(g, torch.cat([h, p], dim=1), params.dropout_2, self.training))
            # A centred p cancels in a sum or a mean unless something non-linear comes first.
            h = h.relu() if params.fusion == "relu" else h
        return Output(self.MLP_layer(pool(g, h, params.readout)), h, p)
