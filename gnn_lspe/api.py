"""The functions that `gnn_lspe` exports."""

from dataclasses import replace
from pathlib import Path

from gnn_lspe.data.data import load_dataset
from gnn_lspe.data.encodings import ENCODINGS, add_encoding
from gnn_lspe.data.errors import UserError
from gnn_lspe.encode import AddEncoding
from gnn_lspe.nets.load_net import Net
from gnn_lspe.nets.params import EncodingParams
from gnn_lspe.train.config_files import load_config
from gnn_lspe.train.experiment import build_net
from gnn_lspe.train.run_folder import RunFolder
from gpse.encodings import LEARNED_ENCODINGS
from gpse.weight_files import PUBLISHED

__all__ = ["AddEncoding", "UserError", "add_encoding", "build_net", "load_config", "load_dataset", "load_net"]

ENCODINGS.update(LEARNED_ENCODINGS)  # They need nets, so `data` cannot import them.


def require_same_encoder(folder: RunFolder) -> None:
    """A run names its encoder's file and does not hold it. Another in its place would give wrong predictions."""
    params = folder.config().net_params
    if isinstance(params, EncodingParams) and params.pe_weights and params.pe_weights.lower() not in PUBLISHED:
        version = ENCODINGS[params.pe_init].version(params.encoding_options())
        if not folder.origin().data_digest.endswith(version or ""):
            raise UserError(f"The weights '{params.pe_weights}' are not those that {folder.path} used. Restore them.")


def load_net(run: Path | str) -> Net:
    """The net of a run's best validation epoch, in evaluation mode."""
    folder = RunFolder.find(run)
    checkpoint = folder.checkpoint()
    require_same_encoder(folder)
    net = checkpoint.best_net()
    net.options = replace(net.options, data_dir=folder.data_dir(None))
    return net
