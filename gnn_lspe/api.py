"""The functions that `gnn_lspe` exports."""

from pathlib import Path

from gnn_lspe.data.data import load_dataset
from gnn_lspe.data.encodings import ENCODINGS, add_encoding
from gnn_lspe.data.errors import UserError
from gnn_lspe.encode import AddEncoding
from gnn_lspe.nets.load_net import Net
from gnn_lspe.train.config_files import load_config
from gnn_lspe.train.experiment import build_net
from gnn_lspe.train.run_folder import RunFolder
from gpse.encodings import LEARNED_ENCODINGS

__all__ = ["AddEncoding", "UserError", "add_encoding", "build_net", "load_config", "load_dataset", "load_net"]

ENCODINGS.update(LEARNED_ENCODINGS)  # They need nets, so `data` cannot import them.


def load_net(run: Path | str) -> Net:
    """The net of a run's best validation epoch, in evaluation mode."""
    return RunFolder.find(run).checkpoint().best_net()
