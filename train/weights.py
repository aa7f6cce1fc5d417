"""Loading weights: the original's `state_dict` files, or our checkpoints."""

from pathlib import Path

from torch import Tensor

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.torch_file import load_tensors
from gnn_lspe.nets.load_net import Net
from gnn_lspe.train.checkpoint import Checkpoint, Tensors
from gnn_lspe.train.config import Config


def read_weights(path: Path) -> Tensors:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give one of the original's epoch_N.pkl files, or a checkpoint.")
    if path.suffix == ".safetensors":
        return Checkpoint.read(path).best
    state = load_tensors(path, str(path))
    if not isinstance(state, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in state.items()):
        raise UserError(f"{path} is not a state_dict. Save one with torch.save(model.state_dict(), path).")
    return dict(state)


def fit_chirality_rows(config: Config, state: Tensors) -> Config:
    """OGB's chirality table grew from 4 rows to 5, so take its size from the weights."""
    rows = [len(table) for name, table in state.items() if name.endswith("atom_embedding_list.1.weight")]
    if rows not in ([4], [5]):
        return config
    return config.model_copy(update={"net_params": config.net_params.model_copy(update={"chirality_rows": rows[0]})})


def load_weights(net: Net, state: Tensors, origin: object) -> None:
    own = net.state_dict()
    for name in (*own, *state):
        ours, theirs = (tuple(side[name].shape) if name in side else "absent" for side in (own, state))
        if ours != theirs:
            raise UserError(
                f"{origin} does not fit this config: {name} is {theirs} there and {ours} here. "
                "Use the config and flags that it was trained with."
            )
    net.load_state_dict(state)
