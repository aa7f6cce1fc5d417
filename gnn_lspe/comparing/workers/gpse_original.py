"""Runs G-Taxonomy-Workgroup/GPSE, in a process started in its checkout. The checkout is not changed.

It needs PyG 2.2.0 and yacs. Only the modules for the targets, the encoder and its loss are imported.
Plain torch stands in for the compiled packages that PyG imports, where they are absent.
"""

from __future__ import annotations

import ast
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

CONFIG = "configs/pretrain/gpse_molpcba.yaml"


def scatter(src: Any, index: Any, dim: int = -1, out: Any = None, dim_size: Any = None, reduce: str = "sum") -> Any:
    shape, dim = list(src.shape), dim % src.dim()
    shape[dim] = int(index.max()) + 1 if dim_size is None else dim_size
    total = (src.new_zeros(shape) if out is None else out).index_add_(dim, index, src)
    if reduce in ("sum", "add"):
        return total
    if reduce != "mean" or out is not None:
        raise NotImplementedError(reduce)
    return total / scatter(torch.ones_like(src), index, dim, None, shape[dim]).clamp(min=1)


class StandIn(ModuleType):
    """A module whose every name can be imported. Only `scatter` and its sum and mean can be used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("scatter", "scatter_add", "scatter_mean"):
            reduce = "mean" if name == "scatter_mean" else "sum"
            return lambda *given, **named: scatter(*given, **{"reduce": reduce, **named})
        setattr(self, name, type(name, (), {}))
        return getattr(self, name)


def import_graphgym() -> Any:
    for name in ("torch_scatter", "torch_scatter.utils", "torch_sparse", "torch_sparse.matmul"):
        if isinstance(sys.modules.get(name.partition(".")[0]), StandIn) or not find_spec(name.partition(".")[0]):
            sys.modules[name] = StandIn(name)
    import_module("yacs")
    if (version := import_module("torch_geometric").__version__) != "2.2.0":
        raise ModuleNotFoundError(name=f"torch_geometric 2.2.0 (it has {version})")
    for name in ("graphgym", "graphgym.train"):  # Their own __init__ would import every model's dependencies.
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [name.replace(".", "/")]

    # Formatting one debug message at every step of the cycle search makes it nine times slower, or worse (G17).
    path, cycles = Path("graphgym/transform/cycle_counts.py"), import_module("graphgym.transform.cycle_counts")
    tree = ast.parse(path.read_bytes())
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        function.body = [line for line in function.body if not ast.unparse(line).startswith("logging.debug(")]
    exec(compile(tree, str(path), "exec"), vars(cycles))

    for name in import_module("graphgym.config").__all__:
        import_module(f"graphgym.config.{name}")
    config = import_module("torch_geometric.graphgym.config")
    config.set_cfg(config.cfg)
    config.cfg.merge_from_file(CONFIG)
    return config.cfg


def plain(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy().copy()


class Worker:
    def load(self, graphs: str, threads: int) -> dict[str, str]:
        torch.set_num_threads(threads)
        self.cfg = cfg = import_graphgym()
        cfg.accelerator, cfg.share.num_node_targets, cfg.share.num_graph_targets = "cpu", 51, 11
        self.kinds = []
        for key, settings in cfg.items():
            if key.startswith(("posenc_", "graphenc_")) and settings.enable:
                self.kinds.append(key.partition("_")[2])
                if "kernel" in settings and settings.kernel.times_func:
                    bounds = settings.kernel.times_func[len("range(") : -1].split(",")
                    settings.kernel.times = list(range(*map(int, bounds)))
        with np.load(graphs) as archive:
            self.arrays = {name: torch.from_numpy(array) for name, array in archive.items()}
        self.stats, self.hashing = (
            import_module(f"graphgym.transform.{name}") for name in ("posenc_stats", "gnn_hash")
        )
        return {"Python": sys.version.split()[0], "torch": str(torch.__version__), "PyG": "2.2.0"}

    def prepare(self, keep_raw: bool = False) -> None:
        """All 62 targets."""
        arrays, normalise = self.arrays, self.hashing.GraphNormalizer()
        self.graphs, self.raw = [], []
        ends = torch.stack([arrays["src"], arrays["dst"]]).long().split(arrays["num_edges"].tolist(), dim=1)
        for size, edges in zip(arrays["num_nodes"].tolist(), ends):
            graph = import_module("torch_geometric.data").Data(
                x=torch.zeros(size, 20), edge_index=edges, num_nodes=size
            )
            graph = self.stats.compute_posenc_stats(graph, self.kinds, True, self.cfg)
            self.raw += [plain(graph.y)] if keep_raw else []
            self.graphs.append(normalise(graph))

    def _batch(self, graphs: list[Any]) -> Any:
        data, join = import_module("torch_geometric.data"), import_module("graphgym.transform.transforms")
        fields = ("edge_index", "x", "y", "y_graph", "num_nodes")
        bare = (data.Data(**{key: graph[key] for key in fields}) for graph in graphs)
        return data.Batch.from_data_list([join.VirtualNodePatchSingleton()(graph) for graph in bare])

    def trace(self, out: str, steps: int, size: int) -> None:
        """Compute the targets, take `steps` batches in float64 without dropout, and save what there is to compare."""
        torch.set_default_dtype(torch.float64)
        torch.manual_seed(self.cfg.seed)
        self.prepare(keep_raw=True)
        for graph in self.graphs:
            graph.x, graph.y, graph.y_graph = torch.randn(graph.num_nodes, 20), graph.y.double(), graph.y_graph.double()
        found: dict[str, Any] = {"node_raw": np.concatenate(self.raw)}
        for key, field in (("x", "x"), ("node_normalised", "y"), ("graph_raw", "y_graph")):
            found[key] = plain(torch.cat([graph[field] for graph in self.graphs]))

        cfg = self.cfg
        cfg.gnn.dropout = 0.0
        for name in ("layer.gatedgcn_layer", "head.inductive_hybrid"):
            import_module(f"graphgym.{name}")
        training, losses = import_module("graphgym.train.custom_train"), import_module("graphgym.loss.cosim")
        net = import_module("torch_geometric.graphgym.models.gnn").GNN(cfg.dim_in, 62)
        found.update({f"state/model.{name}": plain(tensor) for name, tensor in net.state_dict().items()})
        # A layer's result, with its residual, is the next one's input.
        names = ["input_layer", *(f"layers.{index}" for index in range(cfg.gnn.layers_mp))]
        hooks = [
            module.register_forward_pre_hook(lambda _, given, name=name: found.update({name: plain(given[0].x)}))
            for name, module in zip(names, [*net.mp.children(), net.post_mp])
        ]
        optimizer = torch.optim.AdamW(net.parameters(), cfg.optim.base_lr, weight_decay=cfg.optim.weight_decay)
        for step in range(steps):
            batch = self._batch(self.graphs[step * size : (step + 1) * size])
            optimizer.zero_grad()
            predicted, true = net(batch)
            loss = losses.mae_cosim_losses(predicted, true, training.process_batch_idx(batch.batch, true))[0]
            loss.backward()
            found[f"loss/{step}"] = plain(loss)
            if step == 0:
                found["scores"] = plain(predicted)
                found.update({f"grad/model.{name}": plain(x.grad) for name, x in net.named_parameters()})
                for hook in hooks:
                    hook.remove()
            torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimizer.step()
        np.savez(out, **found)
