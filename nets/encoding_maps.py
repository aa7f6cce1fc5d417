"""The study's maps from a raw encoding to the columns that join the atoms'."""

import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.layers.batch_norm import BatchNorm
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.nets.study_params import StudyParams


def _two_layers(in_dim: int, out_dim: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_dim, 2 * out_dim), nn.ReLU(), nn.Linear(2 * out_dim, out_dim), nn.ReLU())


class EncodingMap(nn.Module):
    """Dropout, BatchNorm, a linear map or two layers, and dropout."""

    def __init__(self, width: int, params: StudyParams) -> None:
        super().__init__()
        self.rates = params.pe_dropout_in, params.pe_dropout_out
        self.raw_norm = BatchNorm(width) if params.pe_batch_norm else nn.Identity()
        self.pe_encoder = (_two_layers if params.pe_map == "mlp" else nn.Linear)(width, params.pe_dim)

    def forward(self, g: Batch, pos_enc: Tensor) -> Tensor:
        mapped = self.pe_encoder(self.raw_norm(dropout(g, pos_enc, self.rates[0], self.training)))
        return dropout(g, mapped, self.rates[1], self.training)


class EigenpairMap(nn.Module):
    """A DeepSet: two layers on each pair of an eigenvector's entry and its eigenvalue, summed over the pairs."""

    def __init__(self, params: StudyParams) -> None:
        super().__init__()
        self.pair_encoder = _two_layers(2, params.pe_dim)

    def forward(self, g: Batch, pos_enc: Tensor) -> Tensor:
        vectors, values = pos_enc.chunk(2, dim=1)
        mapped: Tensor = self.pair_encoder(torch.stack([vectors, values], dim=2))
        return (mapped * (values >= 0)[:, :, None]).sum(dim=1)
