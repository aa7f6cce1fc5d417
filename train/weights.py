"""Loading weights: the originals' `state_dict` files, or our checkpoints."""

from pathlib import Path

from torch import Tensor, nn

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.torch_file import load_tensors
from gnn_lspe.nets.graphgym_names import from_graphgym
from gnn_lspe.train.checkpoint import Checkpoint
from gnn_lspe.train.config import Config
from gnn_lspe.train.tensor_file import Tensors


def read_state_dict(path: Path) -> tuple[Tensors, bool]:
    """The tensors in a file that `torch.save` wrote, and whether it is a checkpoint of GraphGym's."""
    state = load_tensors(path, str(path))
    wrapped = isinstance(state, dict) and "model_state" in state
    state = state["model_state"] if wrapped else state
    if not isinstance(state, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in state.items()):
        raise UserError(f"{path} is not a state_dict. Save one with torch.save(model.state_dict(), path).")
    return dict(state), wrapped


def read_weights(path: Path) -> Tensors:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give one of the original's epoch_N.pkl files, or a checkpoint.")
    if path.suffix == ".safetensors":
        return Checkpoint.read(path).best
    state, from_study = read_state_dict(path)
    return from_graphgym(state) if from_study else state


def fit_chirality_rows(config: Config, state: Tensors) -> Config:
    """OGB's chirality table grew from 4 rows to 5, so take its size from the weights."""
    rows = [len(table) for name, table in state.items() if name.endswith("atom_embedding_list.1.weight")]
    if rows not in ([4], [5]):
        return config
    return config.model_copy(update={"net_params": config.net_params.model_copy(update={"chirality_rows": rows[0]})})


def load_weights(net: nn.Module, state: Tensors, origin: object, assign: bool = False) -> None:
    own = net.state_dict()
    for name in (*own, *state):
        ours, theirs = (tuple(side[name].shape) if name in side else "absent" for side in (own, state))
        if ours != theirs:
            raise UserError(
                f"{origin} does not fit this config: {name} is {theirs} there and {ours} here. "
                "Use the config and flags that it was trained with."
            )
    net.load_state_dict(state, assign=assign)
