"""Our safetensors files, which hold no code and carry their format, its version, settings and a checksum."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write
from gnn_lspe.data.graphs import digest

Tensors = dict[str, Tensor]


def require_version(path: Path, found: object, supported: int) -> None:
    if str(found) != str(supported):
        raise UserError(f"{path} has format version {found}, and this release reads {supported}. Upgrade gnn-lspe.")


def _checksum(tensors: Tensors, state: str) -> str:
    text = torch.frombuffer(bytearray(state.encode()), dtype=torch.uint8)
    return digest(text.numpy(), *(tensors[name].numpy() for name in sorted(tensors)))


def write_tensor_file(path: Path, kind: str, version: int, tensors: Tensors, state: dict[str, Any]) -> None:
    text = json.dumps(state)
    metadata = {"format": kind, "version": str(version), "state": text, "checksum": _checksum(tensors, text)}
    with atomic_write(path) as file:
        file.write(save(tensors, metadata))


def read_tensor_file(path: Path, versions: dict[str, int]) -> tuple[str, Tensors, dict[str, Any]]:
    """The format, which is one of those in `versions`, the tensors and the settings."""
    damaged = UserError(
        f"{path} is damaged or is not a {' or '.join(versions)}. Restore it from a copy, or train again."
    )
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if (kind := metadata.get("format")) not in versions:
                raise damaged
            require_version(path, metadata.get("version"), versions[kind])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise damaged from error
    if metadata.get("checksum") != _checksum(tensors, metadata.get("state", "{}")):
        raise damaged
    return kind, tensors, json.loads(metadata["state"])
