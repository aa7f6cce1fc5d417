"""A fast, checkable reproduction of GNN-LSPE and the GPSE study. The public API is imported on first use."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if not (Path(__file__).parent / "layers").is_dir():
    raise SystemExit("This checkout lacks its symbolic links. Clone it with: git clone -c core.symlinks=true URL")

if TYPE_CHECKING:
    from gnn_lspe.api import (
        AddEncoding,
        UserError,
        add_encoding,
        build_net,
        encode,
        fit,
        load_config,
        load_dataset,
        load_model,
        load_net,
    )

__all__ = [
    "AddEncoding", "UserError", "add_encoding", "build_net", "encode", "fit", "load_config", "load_dataset",
    "load_model", "load_net",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gnn_lspe' has no attribute '{name}'")
    return getattr(import_module("gnn_lspe.api"), name)


def __dir__() -> list[str]:
    return __all__
