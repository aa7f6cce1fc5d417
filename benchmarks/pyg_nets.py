"""The study's backbones in PyG's layers, with RWSE as their encoding. They take our weights, and give our outputs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import nn as pyg
from torch_geometric.utils import to_dense_batch

from gnn_lspe.nets.graphgym_names import our_name


def _mlp(dim: int, inner_dim: int) -> nn.Module:
    return nn.Sequential(nn.Linear(dim, inner_dim), nn.ReLU(), nn.Linear(inner_dim, dim))


CONVS = {
    "GCN": lambda dim: pyg.GCNConv(dim, dim, bias=False, normalize=False),
    "ResGatedGCN": lambda dim: pyg.ResGatedGraphConv(dim, dim, bias=False),
    "GIN": lambda dim: pyg.GINConv(_mlp(dim, dim)),
    "GINE": lambda dim: pyg.GINEConv(_mlp(dim, 2 * dim)),
    "input": lambda dim: nn.ModuleDict({"lin": nn.Linear(dim, dim, bias=False)}),
}


class StackLayer(nn.Module):
    def __init__(self, kind: str, params: Any) -> None:
        super().__init__()
        self.conv, self.norm, self.dropout = (
            CONVS[kind](params.hidden_dim),
            nn.BatchNorm1d(params.hidden_dim),
            params.dropout,
        )

    def post(self, x: Tensor) -> Tensor:
        return functional.normalize(functional.dropout(self.norm(x), self.dropout, self.training).relu())

    def forward(self, h: Tensor, edges: tuple[Tensor, ...], dense: Any) -> Tensor:
        return h + self.post(self.conv(h, *edges))


class GPSLayer(nn.Module):
    def __init__(self, kind: str, params: Any) -> None:
        super().__init__()
        dim = params.hidden_dim
        self.local_model = pyg.GINEConv(_mlp(dim, dim)) if kind == "GPS" else None
        settings = (dim, params.heads, params.attention_dropout)
        self.self_attn = nn.MultiheadAttention(*settings, batch_first=True) if params.heads else None
        self.norm1_local, self.norm1_attn, self.norm2 = (nn.BatchNorm1d(dim) for _ in range(3))
        self.ff_linear1, self.ff_linear2 = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)

    def forward(self, h: Tensor, edges: tuple[Tensor, ...], dense: Any) -> Tensor:
        t: Any = self.norm1_local(h + self.local_model(h, *edges)) if self.local_model else 0
        if self.self_attn:
            rows, mask = dense
            x = h.new_zeros(mask.numel(), h.shape[1]).index_copy(0, rows, h).view(*mask.shape, -1)
            attended = self.self_attn(x, x, x, key_padding_mask=~mask, need_weights=False)[0]
            t = t + self.norm1_attn(h + attended.flatten(0, 1)[rows])
        return self.norm2(t + self.ff_linear2(self.ff_linear1(t).relu()))  # type: ignore[no-any-return]


class Body(nn.Module):
    """The part that is compiled. What depends only on the batch is prepared once, outside it."""

    def __init__(self, kind: str, params: Any) -> None:
        super().__init__()
        self.stacked = kind in CONVS
        self.input_layer: Any = StackLayer("input", params) if self.stacked and params.input_layer else None
        self.layers = nn.ModuleList((StackLayer if self.stacked else GPSLayer)(kind, params) for _ in range(params.L))

    def forward(self, h: Tensor, edges: tuple[Tensor, ...], dense: Any) -> Tensor:
        h = self.input_layer.post(self.input_layer.conv["lin"](h)) if self.input_layer else h
        for layer in self.layers:
            h = layer(h, edges, dense)
        return functional.normalize(h) if self.stacked else h


def _embedded(tables: nn.Module, categories: Tensor) -> Tensor:
    weights = list(tables.parameters())
    return sum((functional.embedding(categories[:, c], w) for c, w in enumerate(weights)), weights[0].new_zeros(()))


class PyGNet(nn.Module):
    """A copy of our net `ours`, whose embeddings, encoding map and head are plain torch modules already."""

    def __init__(self, kind: str, ours: Any) -> None:
        super().__init__()
        self.kind, self.params, self.body = kind, ours.params, Body(kind, ours.params)
        self.atoms, self.bonds, self.map, self.head = ours.atom_encoder, ours.bond_encoder, ours.encoding_map, ours.head
        state = ours.body.state_dict()
        self.body.load_state_dict(
            {name: state.get(our_name(f".{name}")[1:], x) for name, x in self.body.state_dict().items()}
        )

    def forward(self, batch: Any) -> Tensor:
        h = torch.cat([_embedded(self.atoms, batch.x), self.map.pe_encoder(self.map.raw_norm(batch.pos_enc))], dim=1)
        edges, dense = (batch.edge_index,), None
        if self.kind == "GCN":
            edges = pyg.conv.gcn_conv.gcn_norm(batch.edge_index, num_nodes=len(h))
        elif self.kind in ("GINE", "GPS"):
            edges += (_embedded(self.bonds, batch.edge_attr),)  # type: ignore[assignment]
        if getattr(self.params, "heads", 0):
            mask = to_dense_batch(batch.batch, batch.batch)[1]
            dense = mask.flatten().nonzero()[:, 0], mask
        pool = pyg.global_add_pool if self.params.readout == "sum" else pyg.global_mean_pool
        return self.head(pool(self.body(h, edges, dense), batch.batch))  # type: ignore[no-any-return]
