"""Input encoders: node or edge features to vectors."""

import numpy as np
import torch
from torch import Tensor, nn

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.catalogue import Features
from gnn_lspe.data.checks import invalid_features
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, offsets
from gnn_lspe.layers.edge_table import EdgeTable


class Encoder(nn.Module):
    """Maps rows of a data set's features, as an array, to (rows, width)."""

    features: Features

    def encode(self, g: Batch, array: Array) -> Tensor:
        raise NotImplementedError

    def _check(self, array: Array, what: str) -> None:
        bad = invalid_features(array, self.features)
        if bad.any():
            expected = (
                f"{self.features} finite number(s)"
                if isinstance(self.features, int)
                else f"categories below {self.features}"
            )
            raise UserError(f"The net takes {what} features of {expected}, but got {array[bad.argmax()].tolist()}.")

    def nodes(self, g: Batch) -> Tensor:
        self._check(g.graphs.node_feat, "node")
        return self.encode(g, g.graphs.node_feat)

    def edges(self, g: Batch) -> EdgeTable:
        """Row 0 of the table encodes all-zero features, which the original gives to pairs with no edge."""
        array = g.graphs.edge_feat
        self._check(array, "edge")
        if isinstance(self.features, int):
            rows, index = np.pad(array, ((1, 0), (0, 0))), np.arange(1, len(array) + 1)
        else:
            rows = np.indices(self.features).reshape(len(self.features), -1).T
            index = np.ravel_multi_index(tuple(array.T.astype(np.int64)), self.features)
        return EdgeTable(self.encode(g, rows), g.tensor(index))


def _sum_of_rows(g: Batch, tables: list[Tensor], array: Array) -> Tensor:
    # As a product with a multi-hot matrix, whose backward pass is far quicker than an embedding's.
    starts = offsets(np.array([len(table) for table in tables]))
    hot = tables[0].new_zeros(len(array), starts[-1]).scatter_(1, g.tensor(array.astype(np.int64) + starts[:-1]), 1)
    return hot @ torch.cat(tables)


class CategoryEncoder(nn.Embedding, Encoder):
    """One column of categories."""

    def __init__(self, categories: int, width: int) -> None:
        super().__init__(categories, width)
        self.features = (categories,)

    def encode(self, g: Batch, array: Array) -> Tensor:
        return _sum_of_rows(g, [self.weight], array)


class MoleculeEncoder(Encoder):
    """The sum of one embedding per column, named and initialised as OGB's. `kind` is `atom` or `bond`."""

    def __init__(self, kind: str, categories: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.features, tables = categories, nn.ModuleList()
        for size in categories:
            tables.append(table := nn.Embedding(size, width))
            nn.init.xavier_uniform_(table.weight)
        self.add_module(f"{kind}_embedding_list", tables)

    def encode(self, g: Batch, array: Array) -> Tensor:
        return _sum_of_rows(g, list(self.parameters()), array)


class RealEncoder(nn.Linear, Encoder):
    """Real-valued features."""

    def __init__(self, columns: int, width: int) -> None:
        super().__init__(columns, width)
        self.features = columns

    def encode(self, g: Batch, array: Array) -> Tensor:
        return self.forward(g.tensor(array).to(g.dtype))


class RawEncoder(Encoder):
    """Real-valued features as they are."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.features = columns

    def encode(self, g: Batch, array: Array) -> Tensor:
        return g.tensor(array).to(g.dtype)


class ConstantEncoder(RealEncoder):
    """One learned vector for every edge, whatever its features."""

    def __init__(self, width: int) -> None:
        super().__init__(1, width)

    def edges(self, g: Batch) -> EdgeTable:
        return EdgeTable(self.encode(g, np.ones((1, 1))), torch.zeros_like(g.src))


def encoder(kind: str, features: Features, width: int) -> Encoder:
    if isinstance(features, int):
        return RealEncoder(features, width)
    return CategoryEncoder(features[0], width) if len(features) == 1 else MoleculeEncoder(kind, features, width)
