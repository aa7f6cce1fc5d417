"""Runs vijaydwivedi75/gnn-lspe, in a process started in its checkout. The checkout is not changed.

Only its data loading is replaced: graphs come from a file of plain arrays. Encodings, complete
graphs, batching, nets, losses and the training pass are its own.
"""

from __future__ import annotations

import json
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

sys.modules["outdated"] = None  # type: ignore[assignment]  # Keeps ogb from going online.

import dgl  # noqa: E402, TID251
import numpy as np  # noqa: E402
import torch  # noqa: E402


def restore_old_dgl_names() -> None:
    if not hasattr(dgl.DGLGraph, "adj_external"):  # Its own DGL needs nothing.
        return

    def adjacency(graph: Any, transpose: bool = False, scipy_fmt: str | None = None) -> Any:
        return graph.adj_external(transpose=transpose, scipy_fmt=scipy_fmt)

    dgl.DGLGraph.adjacency_matrix = adjacency
    dgl.DGLGraph.adjacency_matrix_scipy = lambda graph, **_: adjacency(graph, scipy_fmt="csr")
    dgl.function.src_mul_edge, dgl.function.copy_edge = dgl.function.u_mul_e, dgl.function.copy_e


def plain(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy().copy()


class Worker:
    def load(self, config: str, graphs: str, threads: int, loader_workers: int = 0) -> dict[str, str]:
        restore_old_dgl_names()
        torch.set_num_threads(threads)
        self.config, self.loader_workers = json.loads(Path(config).read_bytes()), loader_workers
        self.zinc = self.config["dataset"] == "ZINC"
        self.task = "ZINC_graph_regression" if self.zinc else "OGBMOL_graph_classification"
        self.data = import_module("data.molecules" if self.zinc else "data.ogb_mol")
        with np.load(graphs) as archive:
            arrays = {name: torch.from_numpy(array) for name, array in archive.items()}
        self.graphs = []
        for index in range(len(arrays["num_nodes"])):
            nodes, edges = (slice(*arrays[key][index : index + 2].tolist()) for key in ("node_offsets", "edge_offsets"))
            ends = tuple(arrays[key][edges].long() for key in ("src", "dst"))
            graph = dgl.graph(ends, num_nodes=nodes.stop - nodes.start)
            graph.ndata["feat"] = arrays["node_feat"][nodes].long().squeeze(1)
            graph.edata["feat"] = arrays["edge_feat"][edges].long().squeeze(1)
            self.graphs.append(graph)
        # ZINC's labels must be scalars. With an axis, current NumPy makes the loss broadcast silently (L30).
        self.labels = list(arrays["labels"][:, 0].numpy() if self.zinc else arrays["labels"])
        self.outputs, self.mean_log_degree = arrays["labels"].shape[1], arrays["mean_log_degree"].item()
        self.collate = partial((self.data.MoleculeDataset if self.zinc else self.data.OGBMOLDataset).collate, None)
        return {"Python": sys.version.split()[0], "torch": str(torch.__version__), "dgl": dgl.__version__}

    def prepare(self) -> None:
        """Encodings and complete graphs. The eigenvectors that it computes only for plots are left out."""
        params, model = self.config["net_params"], self.config["model"]
        graphs = self.graphs
        if params["pe_init"] == "rand_walk":
            graphs = [self.data.init_positional_encoding(g, params["pos_enc_dim"], "rand_walk") for g in graphs]
        elif params["pe_init"] == "lap_pe":
            graphs = [self.data.lap_positional_encoding(g, params["pos_enc_dim"]) for g in graphs]
        if model in ("SAN", "GraphiT"):
            kernel = (params["p_steps"], params["gamma"]) if model == "GraphiT" else None
            complete = self.data.make_full_graph
            graphs = [complete(g, kernel) if self.zinc else complete((g, None), kernel)[0] for g in graphs]
        self.samples = list(zip(graphs, self.labels))

    def build(self, **changes: Any) -> None:
        params = self.config["params"]
        added = {"device": torch.device("cpu"), "num_atom_type": 28, "num_bond_type": 4, "n_classes": self.outputs}
        settings = {**self.config["net_params"], **added, "avg_d": {"log": self.mean_log_degree}, **changes}
        torch.manual_seed(params["seed"])
        self.net = import_module(f"nets.{self.task}.load_net").gnn_model(self.config["model"], settings)
        self.net.to(torch.get_default_dtype())
        self.optimizer = torch.optim.Adam(self.net.parameters(), params["init_lr"], weight_decay=params["weight_decay"])

    def train(self, count: int) -> None:
        evaluators = {12: "ogbg-moltox21", 128: "ogbg-molpcba"}
        extra = {} if self.zinc else {"evaluator": self.data.Evaluator(evaluators[self.outputs])}
        samples: Any = self.samples[:count]
        settings: Any = {"shuffle": True, "num_workers": self.loader_workers, "collate_fn": self.collate}
        loader = torch.utils.data.DataLoader(samples, self.config["params"]["batch_size"], **settings)
        import_module(f"train.train_{self.task}").train_epoch_sparse(
            self.net, self.optimizer, "cpu", loader, 0, **extra
        )

    def _forward(self, step: int, size: int, found: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
        graph, labels, size_norm = self.collate(self.samples[step * size : (step + 1) * size])
        for frame in (graph.ndata, graph.edata):
            for key in [key for key in ("pos_enc", "k_RW") if key in frame]:
                frame[key] = frame[key].double()
        pos_enc = graph.ndata.get("pos_enc")
        found.update(
            {f"size_norm/{step}": plain(size_norm)}, **({} if pos_enc is None else {f"pos_enc/{step}": plain(pos_enc)})
        )
        scores = self.net(graph, graph.ndata["feat"], pos_enc, graph.edata["feat"], size_norm.double())[0]
        known = torch.isfinite(labels)
        pair = (scores, labels.double()) if self.zinc else (scores[known], labels[known].double())
        return scores, self.net.loss(*pair)

    def trace(self, out: str, steps: int, size: int, weights: str | None) -> None:
        """Take `steps` batches in float64 without dropout, and save what there is to compare."""
        torch.set_default_dtype(torch.float64)
        self.build(**{key: 0.0 for key in self.config["net_params"] if "dropout" in key})
        if weights:
            with np.load(weights) as archive:
                self.net.load_state_dict({name: torch.from_numpy(array) for name, array in archive.items()})
        found = {f"state/{name}": plain(tensor) for name, tensor in self.net.state_dict().items()}
        self.net.eval()
        with torch.no_grad():
            found["eval_scores"] = plain(self._forward(0, size, found)[0])

        def note(name: str, streams: Any) -> None:
            found.update({f"{name}/{key}": plain(x) for key, x in zip("hp", streams) if x is not None})

        hooks = [self.net.layers[0].register_forward_pre_hook(lambda _, given: note("input", given[1:]))]
        for index, layer in enumerate(self.net.layers):
            hooks.append(layer.register_forward_hook(lambda _, __, made, index=index: note(f"layers.{index}", made)))
        self.net.train()
        for step in range(steps):
            self.optimizer.zero_grad()
            scores, loss = self._forward(step, size, found)
            loss.backward()
            found[f"loss/{step}"] = plain(loss)
            if step == 0:
                found["scores"] = plain(scores)
                found.update(
                    {f"grad/{name}": plain(x.grad) for name, x in self.net.named_parameters() if x.grad is not None}
                )
                for hook in hooks:
                    hook.remove()
            self.optimizer.step()
        np.savez(out, **found)
