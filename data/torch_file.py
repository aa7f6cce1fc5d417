"""Reading files that `torch.save` wrote, without running any code that they hold."""

import pickle
import warnings
from pathlib import Path
from typing import IO, Any

import torch
from safetensors import SafetensorError

from gnn_lspe.data.errors import UserError


def load_tensors(file: Path | IO[bytes], name: str) -> Any:
    """The tensors and plain containers in `file`. Anything else in it is an error."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return torch.load(file, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, KeyError, IndexError, ValueError) as error:
        raise UserError(
            f"{name} is damaged, or holds pickled objects other than tensors, which are never loaded. "
            "Use a file with only tensors in lists and dictionaries, such as a state_dict."
        ) from error
