"""Ways to split a user's rows into training, validation and test."""

import numpy as np

from gnn_lspe.data.graphs import SPLITS, Array, Split
from gnn_lspe.data.own.columns import Column

PARTS = {"train": 0, "training": 0, "valid": 1, "val": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}
TENTHS = 10


def _split(parts: Array) -> Split:
    return {name: np.flatnonzero(parts == place) for place, name in enumerate(SPLITS)}


def scaffold_split(scaffolds: Array) -> Split:
    """OGB's rule: the largest groups go first, to training while it stays within 80%, and then to validation."""
    _, first, group_of, sizes = np.unique(scaffolds, return_index=True, return_inverse=True, return_counts=True)
    parts, train, valid = np.full(len(sizes), 2), 0, 0
    for group in np.lexsort((first, sizes))[::-1]:
        if train + sizes[group] <= 0.8 * len(scaffolds):
            parts[group], train = 0, train + sizes[group]
        elif train + valid + sizes[group] <= (0.8 + 0.1) * len(scaffolds):
            parts[group], valid = 1, valid + sizes[group]
    return _split(parts[group_of])


def dealt_split(identities: Array, strata: Array, folds: int, fold: int, seed: int) -> Split:
    """Deal the rows into `folds` parts. Part `fold` tests, and the next validates.

    Rows of one identity stay together, or a repeated molecule would be tested on after it was trained on.
    Each stratum is spread evenly.
    """
    _, first, group_of = np.unique(identities, return_index=True, return_inverse=True)
    ranks = np.lexsort((np.random.default_rng(seed).random(len(first)), strata[first])).argsort()
    dealt = (ranks[group_of] - fold) % folds
    return _split(np.select([dealt == 0, dealt == 1], [2, 1], 0))


def column_parts(column: Column) -> Array:
    """Each row's place in `SPLITS`, or -1 if its cell is empty."""
    parts = np.array([PARTS.get(key, -1) for key in column.keys])
    if (unknown := (parts < 0) & column.is_present).any():
        column.refuse(unknown, "is not train, valid or test. Correct it, or choose another --split.")
    return parts[column.codes]


def column_split(parts: Array, identities: Array, strata: Array, seed: int = 0) -> Split:
    """If no row is marked for validation, a tenth of those for training are taken."""
    split = _split(parts)
    if len(split["valid"]):
        return split
    train = split["train"]
    taken = train[dealt_split(identities[train], strata[train], TENTHS, 0, seed)["test"]]
    return split | {"train": np.setdiff1d(train, taken), "valid": taken}
