"""CIFAR10 as superpixel graphs (Krizhevsky 2009; Dwivedi et al. 2020), in PyG's `CIFAR10_v2.pt`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import SPLITS, Graphs, Split, join_splits
from gnn_lspe.data.readers.source import open_member
from gnn_lspe.data.torch_file import load_tensors

URL = "https://data.pyg.org/datasets/benchmarking-gnns/CIFAR10_v2.zip"
FILE = "CIFAR10_v2.pt"


def _graphs(records: list[dict[str, Any]]) -> Graphs:
    def joined(key: str, dim: int = 0) -> torch.Tensor:
        return torch.cat([record[key] for record in records], dim)

    src, dst = joined("edge_index", dim=1).int().numpy()
    return Graphs(
        np.array([len(record["x"]) for record in records]),
        np.array([record["edge_index"].shape[1] for record in records]),
        src,
        dst,
        torch.cat([joined("x"), joined("pos")], dim=1).float().numpy(),
        joined("edge_attr").float().reshape(len(src), 1).numpy(),
        np.array([[int(record["y"])] for record in records], np.float32),
    )


def read_superpixels(source: Path) -> tuple[Graphs, Split]:
    """A node's features are its colour and position. Edges keep their direction."""
    with open_member(source.parent if source.name == FILE else source, FILE) as file:
        splits = load_tensors(file, str(source))
    try:
        return join_splits([_graphs(records) for _, records in zip(SPLITS, splits, strict=True)])
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, RuntimeError) as error:
        raise UserError(
            f"{source} must hold three lists of graphs with x, pos, edge_index, edge_attr and y. Replace it with {URL}."
        ) from error
