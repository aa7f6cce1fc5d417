"""A run as GNN-LSPE's original can load it: a `state_dict`, and a config in its form."""

import json
from pathlib import Path
from typing import Any

import torch

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.files import atomic_write
from gnn_lspe.nets.params import NetParams
from gnn_lspe.train.checkpoint import Checkpoint
from gnn_lspe.train.config import Config, resolve

DATASETS = ("ZINC", "OGBG-MOLTOX21", "OGBG-MOLPCBA")
ORIGINAL_PARAMS = "seed epochs batch_size init_lr lr_reduce_factor lr_schedule_patience min_lr weight_decay"
# The original has no such settings, and its nets compute what these are under `follow: code`.
FIXED = "pe_use first_step fusion normalise_p normalise_eps lspe_residual own_p_update paired_towers self_attention"
NOT_IN_PREDICTIONS = "orthogonality_gradient lapeig_scale chirality_rows"
OURS_ALONE = "laplacian cycles_twice isolated_zeroes pe_weights graphlog_as_ported edge_pe edge_pe_dim"


def _obstacles(config: Config, params: Any, fixed: set[str]) -> list[str]:
    """The settings with which the original would crash, or silently compute something else (L36, L37, L39-L41)."""
    raw, ogb = config.effective(), config.info.family == "OGBMOL"
    own = raw["net_params"]
    coded = dict(
        resolve(raw | {"follow": "code", "net_params": {k: v for k, v in own.items() if k not in fixed}}).net_params
    )
    needed = {key: coded[key] for key in fixed & own.keys()} | {"edge_pe": "no_pe"}
    if params.pe_init not in ("no_pe", "rand_walk", "lap_pe" if config.model == "GatedGCN" else None):
        needed["pe_init"] = "rand_walk"
    if config.model == "GraphiT":
        needed |= {"full_graph": True, "adaptive_edge_PE": True}
    if config.model in ("SAN", "GraphiT"):
        needed["out_dim"] = params.hidden_dim
    if ogb and config.model == "GatedGCN":
        needed["edge_feat"] = True
    if config.model == "PNA":
        needed["gru"] = False  # Ours has other parameter names.
        needed |= {} if ogb else dict.fromkeys(("divide_input_first", "divide_input_last"), True)
        if "moment" in params.aggregators:
            needed["aggregators"] = "mean max min std"
        if ogb and len(params.scalers.split()) == 1:
            needed["scalers"] = "identity"
    return [
        f"{key} = {own[key]} (it needs {value})"
        for key, value in sorted(needed.items())
        if own.get(key, value) != value
    ]


def export_run(checkpoint: Checkpoint, out: Path) -> Path:
    """Write the best epoch's weights to `out`. Returns the path of the config, which is beside it."""
    config, params = checkpoint.config, checkpoint.config.net_params
    if not isinstance(params, NetParams) or config.dataset not in DATASETS:
        raise UserError(
            f"The original has only GatedGCN, PNA, SAN and GraphiT, on {', '.join(DATASETS)}. Export such a run."
        )
    fixed = {*FIXED.split(), *["graph_norm"] * (config.model == "GatedGCN")}
    if obstacles := _obstacles(config, params, fixed):
        raise UserError(
            f"The original would not give this run's predictions, as it has {', '.join(obstacles)}. "
            "Train with --follow code and those values."
        )
    beside = out.with_suffix(".json")
    if out.suffix.lower() not in (".pkl", ".pt", ".pth"):
        raise UserError("--out must end in .pkl, .pt or .pth.")
    raw = config.model_dump(mode="json", include={"gpu", "model", "dataset"}) | {
        "out_dir": f"{config.out_dir.rstrip('/')}/",
        "params": config.params.model_dump(include=set(ORIGINAL_PARAMS.split()))
        | {"max_time": config.params.max_time or 1e6, "print_epoch_interval": 5},
        "net_params": params.model_dump(exclude=fixed | {*NOT_IN_PREDICTIONS.split(), *OURS_ALONE.split()}),
    }
    text = json.dumps(raw, indent=2).encode() + b"\n"
    # The same config without weights is what a killed export leaves.
    if out.exists() or (beside.exists() and beside.read_bytes() != text):
        raise UserError(f"{out if out.exists() else beside} exists already. Remove it, or choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as weights, atomic_write(beside) as file:
        file.write(text)
        torch.save(checkpoint.best, weights)
    return beside
