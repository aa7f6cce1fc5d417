"""GPSE's weights: the published checkpoints, our small encoders, and what `pretrain` writes."""

import re
from pathlib import Path

import torch
from pydantic import ValidationError

from gnn_lspe.data.download import download, find
from gnn_lspe.data.encodings.combined import NODE_COLUMNS
from gnn_lspe.data.errors import UserError, suggest
from gnn_lspe.data.files import default_data_dir
from gnn_lspe.nets.graphgym_names import from_graphgym
from gnn_lspe.nets.study_params import GPSEParams
from gnn_lspe.train import checkpoint
from gnn_lspe.train.run_folder import RunFolder
from gnn_lspe.train.tensor_file import Tensors, read_tensor_file, write_tensor_file
from gnn_lspe.train.weights import load_weights, read_state_dict
from gpse.heads import GPSENet

URL = "https://zenodo.org/record/8145095/files/gpse_model_{}_1.0.pt"
PUBLISHED = ("molpcba", "zinc", "pcqm4mv2", "geom", "chembl")
SMALL = {
    name: Path(__file__).parent / "weights" / f"{name}.safetensors" for name in ("small", "small-minus", "small-plus")
}
ENCODER_FILE, FORMAT, FORMAT_VERSION = "encoder.safetensors", "gnn-lspe encoder", 1
HEAD = re.compile(r"post_mp\.(?:node_post_mps\.(\d+)|graph_post_mp)\.model\.([01])\..*\.(weight|bias)")


def fetch(url: str, data_dir: Path | None) -> Path:
    """A published file, from the data folder or else from its publisher."""
    folder, name = Path(data_dir or default_data_dir()).expanduser(), url.rsplit("/", 1)[1]
    return find(url, folder) or download(url, folder, name)


def locate(weights: str | None, data_dir: Path | None) -> Path:
    """The file for a name, a path or a pre-training run. The default is the published MolPCBA encoder."""
    weights = weights or PUBLISHED[0]
    if weights.lower() in SMALL:
        return SMALL[weights.lower()]
    if weights.lower() in PUBLISHED:
        try:
            return fetch(URL.format(weights.lower()), data_dir)
        except UserError as error:
            raise UserError(f"{error} Or use the small bundled encoder, whose weights are named 'small'.") from error
    path = Path(weights).expanduser()
    if path.is_dir():
        run = RunFolder.find(path).path
        if not (run / ENCODER_FILE).exists():
            raise UserError(f"{run} has no {ENCODER_FILE}. Give a finished run of `pretrain`, or its checkpoint file.")
        return run / ENCODER_FILE
    if not path.is_file():
        raise UserError(
            f"There are no GPSE weights at {path}, and none of that name. Give a file, the run folder of "
            f"`gnn-lspe pretrain`, or a name. {suggest(weights, [*PUBLISHED, *SMALL])}"
        )
    return path


def from_published(state: Tensors) -> Tensors:
    """Our names for the original's tensors, or their gradients. Its 51 node heads become one."""
    ours, heads = {}, dict[str, dict[int, torch.Tensor]]()
    for name, tensor in from_graphgym(state).items():
        if found := HEAD.fullmatch(name):
            key = f"{'node' if found[1] else 'graph'}_heads.{('first', 'second')[int(found[2])]}.{found[3]}"
            heads.setdefault(key, {})[int(found[1] or 0)] = tensor
        else:
            ours[name] = tensor
    return ours | {key: torch.cat([parts[index] for index in sorted(parts)]) for key, parts in heads.items()}


def published_params(state: Tensors) -> GPSEParams:
    """The settings of a net in the original's form, from the shapes of its tensors under our names."""
    hidden_dim, input_dim = state["body.input_layer.conv.lin.weight"].shape
    shapes = {
        "L": sum(name.endswith("lin_key.weight") for name in state),
        "hidden_dim": hidden_dim,
        "input_dim": input_dim,
        "head_dim": len(state["node_heads.first.weight"]) // NODE_COLUMNS,
    }
    return GPSEParams.model_validate(GPSEParams().code_options() | shapes)


def read_encoder(path: Path) -> tuple[GPSEParams, Tensors]:
    try:
        if path.suffix != ".safetensors":
            state = from_published(read_state_dict(path)[0])
            return published_params(state), state
        kind, state, settings = read_tensor_file(
            path, {FORMAT: FORMAT_VERSION, checkpoint.FORMAT: checkpoint.FORMAT_VERSION}
        )
        if kind == FORMAT:
            return GPSEParams.model_validate(settings), state
        saved = checkpoint.Checkpoint.of(state, settings)
        return GPSEParams.model_validate(saved.config.net_params), saved.best
    except (KeyError, ValueError, RuntimeError, ValidationError) as error:
        raise UserError(f"{path} does not hold a GPSE net. Give a published file, or a run of `pretrain`.") from error


def load_encoder(path: Path) -> GPSENet:
    """The net with its heads, in evaluation mode."""
    params, state = read_encoder(path)
    with torch.device("meta"):  # Sizes from a file allocate nothing until its tensors are seen to fit them.
        net = GPSENet(params)
    load_weights(net, {name: x.float() if x.is_floating_point() else x for name, x in state.items()}, path, assign=True)
    return net.eval().requires_grad_(False)


def write_encoder(path: Path, net: GPSENet) -> None:
    tensors = checkpoint.copy_to_host(net.state_dict())
    write_tensor_file(path, FORMAT, FORMAT_VERSION, tensors, net.params.model_dump(mode="json"))
