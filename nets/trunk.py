"""The one net behind GNN-LSPE's models: encoders, a stack of layers, the positional head and the readout."""

from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch, as_batch
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.mlp_readout_layer import MLPReadout
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.nets.encoders import Encoder, encoder
from gnn_lspe.nets.params import NetParams
from gnn_lspe.nets.positional import centre_and_normalise, laplacian_eigenvector_loss
from gnn_lspe.nets.predictor import DataShape, Output, Predictor

Params = TypeVar("Params", bound=NetParams)


class Trunk(Predictor[Params]):
    """Modules have the original's names and are created in its order, so a seed gives its initial weights."""

    encoder_names: ClassVar[tuple[str, str]] = ("embedding_h", "embedding_e")

    def __init__(self, params: Params, shape: DataShape) -> None:
        super().__init__(params, shape)
        k, hidden, out = self.encoding_width, params.hidden_dim, params.out_dim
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

    @property
    def readout_head(self) -> nn.Module:
        return self.MLP_layer

    def edge_encoder(self) -> Encoder | None:
        return encoder("bond", self.shape.edge_features, self.params.hidden_dim)

    def make_layers(self, out_dims: list[int]) -> list[nn.Module]:
        raise NotImplementedError

    def run_layers(self, g: Batch, h: Tensor, p: Any, e: EdgeTable | None) -> tuple[Tensor, Any]:
        for layer in self.layers:
            h, p, e = layer(g, h, p, e)
        return h, p

    def penalty(self, g: Batch, output: Output) -> Tensor | None:
        if self.params.use_lapeig_loss and output.p is not None:
            return self.params.alpha_loss * laplacian_eigenvector_loss(g, output.p, self.params)
        return None

    def inputs(self, g: Batch, pos_enc: Tensor | None) -> tuple[Tensor, Any, Any]:
        """h, p and e, as the first layer takes them."""
        params, (node_encoder, edge_encoder) = self.params, (getattr(self, name) for name in self.encoder_names)
        h, p = dropout(g, node_encoder.nodes(g), params.in_feat_dropout, self.training), None
        if params.encoding_use == "input":
            h = h + self.embedding_p(pos_enc)
        elif params.lspe:
            p = self.embedding_p(pos_enc)
        return h, p, edge_encoder and edge_encoder.edges(g)

    def forward(self, graph: Any, pos_enc: Tensor | None = None) -> Output:
        """`graph` is a `DGLGraph`, batched or not, or a `Batch`. `pos_enc` takes the place of its encoding."""
        g, params = as_batch(graph, next(self.parameters())), self.params
        if params.encoding_use and pos_enc is None:
            pos_enc = self.encoding(g)
        h, p = self.run_layers(g, *self.inputs(g, pos_enc))

        if params.projects_p:
            p = self.p_out(dropout(g, p, params.dropout_2, self.training))
            p = centre_and_normalise(g, p, params.normalise_eps) if params.normalise_p else p
        elif params.encoding_use == "output":
            p = pos_enc
        if self.fuses and p is not None:
            h = self.Whp(dropout(g, torch.cat([h, p], dim=1), params.dropout_2, self.training))
            # A centred p cancels in a sum or a mean unless something non-linear comes first.
            h = h.relu() if params.fusion == "relu" else h
        return Output(self.read_out(g, h), h, p)
