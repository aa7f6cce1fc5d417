"""Runs the original, in a process started in its checkout. The checkout is not changed.

Only its data loading is replaced: graphs come from a file of plain arrays. Encodings, complete
graphs, batching, nets and the training pass are its own.
"""

import json
import sys
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import dgl  # noqa: TID251
import numpy as np
import torch

from benchmarks.protocol import serve


def restore_old_dgl_names() -> None:
    def adjacency(graph: Any, transpose: bool = False, scipy_fmt: str | None = None) -> Any:
        return graph.adj_external(transpose=transpose, scipy_fmt=scipy_fmt)

    dgl.DGLGraph.adjacency_matrix = adjacency
    dgl.DGLGraph.adjacency_matrix_scipy = lambda graph, **_: adjacency(graph, scipy_fmt="csr")
    dgl.function.src_mul_edge, dgl.function.copy_edge = dgl.function.u_mul_e, dgl.function.copy_e


class Original:
    def load(self, config: str, graphs: str, threads: int, loader_workers: int) -> None:
        torch.set_num_threads(threads)
        self.config, self.loader_workers = json.loads(Path(f"configs/{config}.json").read_bytes()), loader_workers
        self.zinc = self.config["dataset"] == "ZINC"
        self.data = import_module("data.molecules" if self.zinc else "data.ogb_mol")
        with np.load(graphs) as archive:
            arrays = {name: torch.from_numpy(array) for name, array in archive.items()}
        self.graphs = []
        for nodes, edges in zip(
            pairwise(arrays["node_offsets"].tolist()), pairwise(arrays["edge_offsets"].tolist()), strict=True
        ):
            graph = dgl.graph(
                tuple(arrays[ends][slice(*edges)].long() for ends in ("src", "dst")), num_nodes=nodes[1] - nodes[0]
            )
            graph.ndata["feat"] = arrays["node_feat"][slice(*nodes)].long().squeeze(1)
            graph.edata["feat"] = arrays["edge_feat"][slice(*edges)].long().squeeze(1)
            self.graphs.append(graph)
        # ZINC's labels must be scalars. With an axis, current NumPy makes the loss broadcast silently.
        self.labels = list(arrays["labels"][:, 0].numpy() if self.zinc else arrays["labels"])
        self.degrees = torch.cat([graph.in_degrees() for graph in self.graphs])

    def prepare(self) -> None:
        """Encodings and complete graphs. The eigenvectors that it computes only for plots are left out."""
        params, model = self.config["net_params"], self.config["model"]
        self.prepared = self.graphs
        if params["pe_init"] == "rand_walk":
            self.prepared = [
                self.data.init_positional_encoding(g, params["pos_enc_dim"], "rand_walk") for g in self.graphs
            ]
        elif params["pe_init"] == "lap_pe":
            self.prepared = [self.data.lap_positional_encoding(g, params["pos_enc_dim"]) for g in self.graphs]
        if model in ("SAN", "GraphiT"):
            kernel = (params["p_steps"], params["gamma"]) if model == "GraphiT" else None
            complete = self.data.make_full_graph
            self.prepared = [
                complete(g, kernel) if self.zinc else complete((g, None), kernel)[0] for g in self.prepared
            ]

    def build(self) -> None:
        task, params = "ZINC_graph_regression" if self.zinc else "OGBMOL_graph_classification", self.config["params"]
        added = {
            "device": torch.device("cpu"),
            "num_atom_type": 28,
            "num_bond_type": 4,
            "n_classes": np.size(self.labels[0].tolist()),
            "avg_d": {"log": self.degrees.log1p().mean()},
        }
        torch.manual_seed(params["seed"])
        net = import_module(f"nets.{task}.load_net").gnn_model(self.config["model"], self.config["net_params"] | added)
        optimizer = torch.optim.Adam(net.parameters(), lr=params["init_lr"], weight_decay=params["weight_decay"])
        extra = {} if self.zinc else {"evaluator": self.data.Evaluator(self.config["dataset"].lower())}
        self.epoch = partial(
            import_module(f"train.train_{task}").train_epoch_sparse, net, optimizer, "cpu", epoch=0, **extra
        )

    def train(self, count: int) -> None:
        dataset = self.data.MoleculeDataset if self.zinc else self.data.OGBMOLDataset
        samples: Any = list(zip(self.prepared, self.labels, strict=True))[:count]
        self.epoch(
            torch.utils.data.DataLoader(
                samples,
                self.config["params"]["batch_size"],
                shuffle=True,
                num_workers=self.loader_workers,
                collate_fn=partial(dataset.collate, None),
            )
        )


if __name__ == "__main__":
    # Our top-level folders have the original's names, and would take their place.
    ours = Path(__file__).resolve().parent.parent
    sys.path[:] = [str(Path.cwd()), *(entry for entry in sys.path if Path(entry).resolve() != ours)]
    restore_old_dgl_names()
    original = Original()
    serve({name: getattr(original, name) for name in ("load", "prepare", "build", "train")})
