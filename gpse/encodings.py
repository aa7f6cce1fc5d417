"""GPSE and GraphLog as encodings."""

import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.data import content_digest
from gnn_lspe.data.encodings.interface import Encoding, Options
from gnn_lspe.data.encodings.noise import noise
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.data.progress import progress
from gnn_lspe.train.weights import load_weights, read_state_dict
from gpse import graphlog
from gpse.weight_files import PUBLISHED, SMALL, fetch, load_encoder, locate

NODES_PER_BATCH = 16_000
MIN_FUSED_NODES = 2_000  # Fewer do not repay compiling the kernel or laying out its weights.
PUBLISHED_WIDTH = 512
log = logging.getLogger(__name__)


@lru_cache(maxsize=4)
def _opened(load: Callable[[Path], Any], path: Path, device: str, _stamp: tuple[int, int]) -> tuple[Any, str]:
    if path in SMALL.values():
        log.info("Using the bundled GPSE encoder '%s', not the published one.", path.stem)
    return load(path).to(device), content_digest(path)


def _open(load: Callable[[Path], Any], path: Path, options: Options) -> tuple[Any, str]:
    """The net in a file and a hash of it, kept until the file changes."""
    status = path.stat()
    return _opened(load, path.resolve(), options.device, (status.st_size, status.st_mtime_ns))


def _gpse_file(options: Options) -> Path:
    return options.encoder_file or locate(options.pe_weights, options.data_dir)


def _gpse(options: Options) -> tuple[Any, str]:
    return _open(load_encoder, _gpse_file(options), options)


def _load_graphlog(path: Path) -> graphlog.GraphLog:
    with torch.random.fork_rng(devices=[]):
        net = graphlog.GraphLog()
    load_weights(net, read_state_dict(path)[0], path)
    return net.eval()


def _graphlog_file(options: Options) -> Path:
    given = options.encoder_file or options.pe_weights
    path = Path(given).expanduser() if given else fetch(graphlog.URL, options.data_dir)
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give GraphLoG's graphlog.pth, or no weights to have it downloaded.")
    return path


def _graphlog(options: Options) -> tuple[Any, str]:
    return _open(_load_graphlog, _graphlog_file(options), options)


@torch.no_grad()
def _in_batches(graphs: Graphs, width: int, device: str, run: Callable[[Batch, slice], Tensor]) -> Array:
    out, done = np.empty((graphs.node_offsets[-1], width), np.float32), 0
    with progress("Encoding", "graph", log, total=len(graphs)) as bar:
        for block in filter(len, graphs.blocks(NODES_PER_BATCH)):
            rows = slice(done, done := done + int(block.node_offsets[-1]))
            g = Batch(block, "fast" if block.node_offsets[-1] >= MIN_FUSED_NODES else "torch", torch.device(device))
            out[rows] = run(g, rows).cpu().numpy()
            bar.update(len(block))
    if not np.isfinite(out).all():
        raise UserError("The encoder's weights give NaN or infinite values. Use those of an earlier epoch.")
    return out


def _encode_gpse(graphs: Graphs, options: Options) -> Array:
    net = _gpse(options)[0]
    x = None if net.params.constant_input else noise(graphs, net.params.input_dim, options.draw)

    def run(g: Batch, rows: slice) -> Tensor:
        simple = Batch(g.graphs.simple(), g.backend, g.device)
        return net.encode(simple, None if x is None else g.tensor(x[rows]))[0]  # type: ignore[no-any-return]

    return _in_batches(graphs, net.params.hidden_dim, options.device, run)


def _gpse_width(options: Options) -> int:
    published = (options.pe_weights or PUBLISHED[0]).lower() in PUBLISHED
    return PUBLISHED_WIDTH if published else int(_gpse(options)[0].params.hidden_dim)


def _encode_graphlog(graphs: Graphs, options: Options) -> Array:
    net = _graphlog(options)[0]
    return _in_batches(graphs, graphlog.WIDTH, options.device, lambda g, _: net(g, options.graphlog_as_ported))


LEARNED_ENCODINGS = {
    "GPSE": Encoding(
        _encode_gpse,
        _gpse_width,
        ("pe_weights", "draw"),
        reads_features=True,
        version=lambda o: _gpse(o)[1],
        file=_gpse_file,
    ),
    "GraphLog": Encoding(
        _encode_graphlog,
        lambda _: graphlog.WIDTH,
        ("pe_weights", "graphlog_as_ported"),
        reads_features=True,
        version=lambda o: _graphlog(o)[1],
        file=_graphlog_file,
    ),
}
