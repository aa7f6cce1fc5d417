"""Time RWSE, GPSE and the study's backbones beside PyG and DGL.

    python -m benchmarks.against_pyg --data-dir DIR [--only rwse encode pretrain zinc-GIN+RWSE ...]

All sides share one process, the same graphs and the same threads, in float32, and take turns.
The ratio is to the fastest of the others. The bound is the ratio if only the layers' matrix products took time.
"""

import argparse
import copy
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn.models import gpse as pyg_gpse
from torch_geometric.transforms import AddGPSE, AddRandomWalkPE, VirtualNode

from benchmarks.pyg_nets import PyGNet
from gnn_lspe import AddEncoding, load_config, load_dataset
from gnn_lspe.comparing.timing import Timing
from gnn_lspe.data.dgl_import import import_dgl
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.train.config import Config
from gnn_lspe.train.experiment import Experiment
from gnn_lspe.train.machine import Machine, keep_freed_memory
from gpse.pretraining import Pretraining
from gpse.weight_files import load_encoder

BACKBONES = (
    "zinc-GCN+RWSE", "zinc-GatedGCN+RWSE", "zinc-GIN+RWSE", "tox21-GINE+RWSE", "zinc-GPS+RWSE", "zinc-Transformer+RWSE"
)  # fmt: skip
PRODUCT_REPEATS = 60
ENCODING_BATCH_SIZE = 16
Side = Callable[[], object]


def product_seconds(operations: float) -> float:
    """How long this much arithmetic takes as large float32 products, by the faster of torch's BLAS and oneDNN."""
    a, b = torch.ones(2048, 512), torch.ones(512, 512)
    pairs = [(a, b)] + ([(a.to_mkldnn(), b.to_mkldnn())] if torch.backends.mkldnn.is_available() else [])
    seconds = min(timeit(partial(torch.nn.functional.linear, *pair), number=PRODUCT_REPEATS) for pair in pairs)
    return seconds * operations / (PRODUCT_REPEATS * 2 * a.numel() * len(b))


def operations_per_node(net: Any) -> int:
    """In the linear maps of a forward pass through the layers."""
    return 2 * sum(x.numel() for x in net.body.parameters() if x.dim() == 2)


def race(work: str, count: int, ours: Side, others: dict[str, Side], rounds: int, operations: float = 0) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in (*others, "ours", "products")}
    for _ in range(rounds):
        for name, side in (others | {"ours": ours}).items():
            started = time.perf_counter()
            side()
            seconds[name].append(time.perf_counter() - started)
        seconds["products"].append(product_seconds(operations))
    timing = Timing(list(zip(min((seconds[name] for name in others), key=median), seconds["ours"], strict=True)))
    theirs = ", ".join(f"{name} {median(seconds[name]):.2f}" for name in others)
    bound = f"{timing.seconds[0] / median(seconds['products']):.1f}x" if operations else ""
    print(f"| {work} | {count:,} | {theirs} | {timing.seconds[1]:.3f} | {timing.ratio} | {bound} |", flush=True)


def to_pyg(graphs: Graphs) -> list[Any]:
    def convert(graph: Graphs) -> Any:
        arrays = {"x": graph.node_feat, "edge_attr": graph.edge_feat, "edge_index": np.stack([graph.src, graph.dst])}
        data = Data(**{key: torch.from_numpy(array).long() for key, array in arrays.items()})
        data.pos_enc, data.y = (
            None if graph.pos_enc is None else torch.from_numpy(graph.pos_enc),
            torch.from_numpy(graph.targets),
        )
        return data

    return [convert(graphs.select([index])) for index in range(len(graphs))]


def optimizer_for(net: torch.nn.Module, config: Config) -> Callable[[torch.Tensor], None]:
    params = config.params
    kind = torch.optim.AdamW if params.optimizer == "adamw" else torch.optim.Adam
    optimizer = kind(net.parameters(), params.init_lr, weight_decay=params.weight_decay, fused=True)

    def step(loss: torch.Tensor) -> None:
        optimizer.zero_grad()
        loss.backward()
        if params.clip_grad_norm:
            torch.nn.utils.clip_grad_norm_(net.parameters(), params.clip_grad_norm)
        optimizer.step()

    return step


def rwse(args: argparse.Namespace) -> None:
    graphs, dgl = load_dataset("ZINC", args.data_dir).train, import_dgl()
    for_dgl, for_pyg, transform = [graph for graph, _ in graphs], to_pyg(graphs), AddEncoding("RWSE", 20)
    others: dict[str, Side] = {
        "DGL": lambda: [dgl.random_walk_pe(graph, 20) for graph in for_dgl],
        "PyG": lambda: list(map(AddRandomWalkPE(20), for_pyg)),
    }
    transform(for_dgl[0])
    race(
        "RWSE, 20 steps",
        len(graphs),
        lambda: ENCODINGS["rand_walk"].compute(graphs, transform.options),
        others,
        args.rounds,
    )
    race("RWSE, a transform on each graph", len(graphs), lambda: list(map(transform, for_dgl)), others, 1)


def _with_compiled(net: Any, part: str, args: argparse.Namespace) -> dict[str, Any]:
    nets = {"PyG": net}
    if not args.eager_only:
        nets["compiled"] = copy.deepcopy(net)
        getattr(nets["compiled"], part).compile(dynamic=True)
    return nets


class _Layers(torch.nn.Module):
    """The stack of PyG's GPSE on plain tensors, which compile as one graph where its batch object does not."""

    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.stage = stage

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        for layer in self.stage.children():
            x = x + torch.nn.functional.normalize(layer.post_layer(layer.layer.model(x, edge_index)))
        return torch.nn.functional.normalize(x)


def _gpse_nets(net: Any, args: argparse.Namespace) -> dict[str, Any]:
    if args.eager_only:
        return {"PyG": net}
    twin = copy.deepcopy(net)
    layers = torch.compile(_Layers(twin.mp), dynamic=True)
    twin.mp.forward = lambda batch: batch.update({"x": layers(batch.x, batch.edge_index)})
    return {"PyG": net, "compiled": twin}


@torch.no_grad()
def encode(args: argparse.Namespace) -> None:
    graphs, net = load_dataset("ZINC", args.data_dir).test.select(range(512)), pyg_gpse.GPSE(use_repr=False).eval()
    with TemporaryDirectory() as scratch:
        torch.save({"model_state": {f"model.{name}": x for name, x in net.state_dict().items()}}, f"{scratch}/gpse.pt")
        net.post_mp, options = pyg_gpse.IdentityHead(), Options(pe_weights=f"{scratch}/gpse.pt")
        listed = to_pyg(graphs.bare())
        joined = [VirtualNode()(Data(x=data.x, edge_index=data.edge_index, y=torch.zeros(1))) for data in listed]

        def theirs(net: Any, count: int) -> Side:
            return lambda: [
                pyg_gpse.gpse_process_batch(net, batch, "NormalSE")
                for batch in DataLoader(joined[:count], ENCODING_BATCH_SIZE)
            ]

        nets = _gpse_nets(net, args)
        for side in nets.values():
            theirs(side, 48)()
        ENCODINGS["GPSE"].compute(graphs.select(range(128)), options)
        others = {name: theirs(side, len(graphs)) for name, side in nets.items()}
        operations = operations_per_node(load_encoder(Path(scratch) / "gpse.pt")) * (graphs.num_nodes + 1).sum()
        ours = partial(ENCODINGS["GPSE"].compute, graphs, options)
        race("Full-size GPSE encoding", len(graphs), ours, others, args.rounds, operations)
        transform, for_dgl = AddEncoding("GPSE", pe_weights=options.pe_weights), [graphs[i][0] for i in range(64)]
        others = {"PyG": lambda: list(map(AddGPSE(net), listed[:64]))}
        race("GPSE, a transform on each graph", 64, lambda: list(map(transform, for_dgl)), others, args.rounds)


def pretrain(args: argparse.Namespace) -> None:
    size = 128
    config = load_config("gpse_molpcba", {"dataset": "ZINC", "params.batch_size": size})
    ours = Pretraining(config, Machine("cpu", "fast", args.threads), args.data_dir)
    ours.train_indices = ours.train_indices[:size]
    graphs = ours.data.graphs.select(ours.train_indices)
    listed = [
        VirtualNode()(Data(x=torch.randn(data.num_nodes, 20), edge_index=data.edge_index, y=data.y)).update(
            {"y_graph": row[None]}
        )
        for data, row in zip(to_pyg(graphs), torch.from_numpy(graphs.labels), strict=True)
    ]

    def theirs(net: Any) -> Side:
        step = optimizer_for(net, config)

        def run() -> None:
            for batch in DataLoader(listed, size, shuffle=True):
                predicted, true = net(batch)
                step(pyg_gpse.gpse_loss(predicted, true, pyg_gpse.process_batch_idx(batch.batch, true))[0])

        return run

    others = {name: theirs(net) for name, net in _gpse_nets(pyg_gpse.GPSE(use_repr=False), args).items()}
    for side in (*others.values(), ours.train_epoch):
        side()
    operations = 3 * operations_per_node(ours.net) * (graphs.num_nodes + 1).sum()
    race("A full-size pre-training step", size, ours.train_epoch, others, args.rounds, operations)


def backbone(name: str, args: argparse.Namespace) -> None:
    config = load_config(name)
    ours, size = Experiment(config, Machine("cpu", "fast", args.threads), args.data_dir), config.params.batch_size
    indices = ours.train_indices[: args.steps and args.steps * size]
    graphs = ours.data.graphs.select(indices)
    listed, net = to_pyg(graphs), PyGNet(config.model, copy.deepcopy(ours.net))
    expected = ours.net.eval()(graphs.select(range(8))).scores
    torch.testing.assert_close(net.eval()(next(iter(DataLoader(listed, 8)))), expected, rtol=1e-4, atol=1e-4)

    def epoch(net: Any, count: int) -> Side:
        step = optimizer_for(net.train(), config)
        return lambda: [
            step(ours.task.loss(net(batch), batch.y)) for batch in DataLoader(listed[:count], size, shuffle=True)
        ]

    nets, ours.train_indices = _with_compiled(net, "body", args), indices[: 3 * size]
    for side in (*(epoch(net, 3 * size) for net in nets.values()), ours.train_epoch):
        side()
    ours.train_indices = indices
    others = {key: epoch(net, len(indices)) for key, net in nets.items()}
    race(
        name,
        len(indices),
        ours.train_epoch,
        others,
        args.rounds,
        3 * operations_per_node(ours.net) * graphs.num_nodes.sum(),
    )


def main() -> None:
    jobs = {"rwse": rwse, "encode": encode, "pretrain": pretrain}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[*jobs, *BACKBONES], help="jobs, or study configs with RWSE")
    parser.add_argument("--steps", type=int, help="train the backbones for this many batches, not a whole epoch")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--eager-only", action="store_true", help="skip torch.compile, which needs a C++ compiler")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    keep_freed_memory()  # Training asks this of the allocator, so every side gets it.
    print("| Work | Graphs | Others, s | Ours, s | Ratio | Bound |\n|---|--:|---|--:|--:|--:|")
    for name in args.only:
        jobs[name](args) if name in jobs else backbone(name, args)


if __name__ == "__main__":
    main()
