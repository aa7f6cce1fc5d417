"""Recording the `NodeOps` of many layers, and running them as one operation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch._utils import _unflatten_dense_tensors
from torch.autograd.function import once_differentiable

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings.adjacency import require_dense_size
from gnn_lspe.data.graphs import Array
from gnn_lspe.data.jit import workers
from gnn_lspe.layers.edge_table import EdgeTable
from gnn_lspe.layers.ops import program_kernels as pk
from gnn_lspe.layers.ops.fused import chunks, dropout_seed, require_dtype, require_shape, view, workspace
from gnn_lspe.layers.ops.node_ops import NodeOps, PlainOps, loop_scale
from gnn_lspe.layers.ops.product import STRIP
from gnn_lspe.layers.ops.program_plan import Step, lay_out

NODES_PER_CHUNK = 140  # And as many for every 512 columns, as a wide layer's weights do not stay in the cache.


class Recorder(NodeOps[int]):
    """A matrix is the index of the step that makes it. Kernels check no bounds, so every shape is checked here."""

    def __init__(self, g: Batch, dim: int) -> None:
        self.g, self.steps = g, [Step(pk.READ, dim)]
        self.parameters: list[Tensor] = []
        self.tensors: list[Tensor] = []  # Also the running statistics. The kernel reads them where they are.
        self.counters: list[Any] = []
        self.edge_kinds: Tensor | None = None

    def _use(self, parameter: Tensor, *shape: int) -> None:
        require_shape("A parameter", parameter, *shape)
        self.parameters.append(parameter)
        self.tensors.append(parameter.contiguous())

    def _record(self, code: int, *inputs: int, dim: int = 0, **settings: Any) -> int:
        own = self.steps[inputs[0]].dim
        if any(self.steps[matrix].dim != own for matrix in inputs[1:]):
            raise ValueError(f"Features of widths {[self.steps[matrix].dim for matrix in inputs]} cannot be combined.")
        self.steps.append(Step(code, dim or own, inputs, **settings))
        return len(self.steps) - 1

    def linear(self, x: int, weight: Tensor, bias: Tensor | None, relu: bool = False) -> int:
        outputs = weight.shape[0]
        self._use(weight, outputs, self.steps[x].dim)
        if bias is not None:
            self._use(bias, outputs)
        flags = pk.WITH_RELU * relu | pk.WITH_BIAS * (bias is not None) | pk.BF16 * self.g.bf16
        return self._record(pk.LINEAR, x, dim=outputs, flags=flags)

    def add(self, x: int, y: int) -> int:
        return self._record(pk.ADD, x, y)

    def tanh(self, x: int) -> int:
        self._record(pk.MEASURE, x, flags=pk.WITH_TANH)
        return self._record(pk.FINISH, x, flags=pk.WITH_TANH)

    def neighbour_sum(self, x: int, normalised: bool = False) -> int:
        return self._record(pk.NEIGHBOURS, x, flags=pk.NORMALISED * normalised)

    def edge_sum(self, x: int, e: EdgeTable) -> int:
        if self.edge_kinds is not None and self.edge_kinds is not e.index:
            raise ValueError("Layers that run together must index their edge tables alike.")
        if self.edge_kinds is None and not ((e.index >= 0) & (e.index < len(e.rows))).all():
            raise ValueError("An edge names a row that its table lacks.")
        self._use(e.rows, e.rows.shape[0], self.steps[x].dim)
        self.edge_kinds = e.index
        return self._record(pk.EDGES, x, size=len(e.rows))

    def gated_sum(self, key: int, query: int, value: int) -> int:
        return self._record(pk.GATED, key, query, value)

    def attend(self, query: int, key: int, value: int, heads: int, dropout: float) -> int:
        require_dense_size(self.g.graphs, "attention")
        return self._record(pk.ATTEND, query, key, value, size=heads, numbers=(dropout, 0.0, 0.0))

    def finish(
        self, x: int, norm: nn.BatchNorm1d | None = None, relu: bool = False, dropout: float = 0.0,
        unit: bool = False, skip: int | None = None,
    ) -> int:  # fmt: skip
        flags, numbers = pk.WITH_RELU * relu | pk.WITH_UNIT * unit, (dropout, 0.0, 0.0)
        if norm:
            self._use(norm.weight, self.steps[x].dim)
            self._use(norm.bias, self.steps[x].dim)
            self.tensors += [norm.running_mean, norm.running_var]  # type: ignore[list-item]
            flags, numbers = flags | pk.WITH_NORM, (dropout, norm.momentum or 0.0, norm.eps)
            if norm.training and self.g.num_nodes > 1:  # One row has no variance.
                flags |= pk.BATCH_STATISTICS
                self.counters.append(norm.num_batches_tracked)
        self._record(pk.MEASURE, x, flags=flags)
        return self._record(pk.FINISH, x, *(() if skip is None else (skip,)), flags=flags, numbers=numbers)


def _chunked(g: Batch, edge_kinds: Tensor | None, widest: int) -> tuple[Array, pk.Graph]:
    """`chunks` with their first and last-plus-one graphs, and the graph with its edges counted within chunks."""
    spans, starts = chunks(g, workers(), NODES_PER_CHUNK * (1 + widest // 512)), g.graphs.node_offsets
    tops = np.repeat(spans[..., 0].ravel(), (spans[..., 3] - spans[..., 2]).ravel())
    src, dst = (ends - tops for ends in g.endpoints)
    graph = (src, dst, src if edge_kinds is None else view(edge_kinds), view(g.derived(loop_scale)[:, 0]), starts)
    return np.concatenate([spans, np.searchsorted(starts, spans[..., :2])], axis=2), graph


class _Program(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, recorded: Recorder, keep: bool, x: Tensor, *parameters: Tensor) -> Tensor:
        steps = tuple(recorded.steps)
        layout = lay_out(steps, keep)
        spans, graph = _chunked(recorded.g, recorded.edge_kinds, layout.widest)
        height = int((spans[..., 1] - spans[..., 0]).max())
        # Attention may read a strip past the end of a matrix.
        shared = workspace(x, layout.columns[0] * len(x) + STRIP)
        own = workspace(x, len(spans), layout.columns[1] * height + STRIP)
        addresses = np.array([tensor.data_ptr() for tensor in recorded.tensors], np.int64)
        seed, out = dropout_seed(layout.plan[1][:, pk.RATE].max()), x.new_empty(len(x), steps[-1].dim)
        packed, moments = workspace(x, layout.packed_size), np.zeros((len(spans), 2, layout.widest))

        ctx.layout, ctx.moments, ctx.shape = layout, moments, x.shape
        ctx.setting = (spans, graph, shared, own, height, seed, addresses, packed)
        ctx.tensors = recorded.tensors  # Keeps the addresses valid.
        ctx.save_for_backward(*parameters)
        no_gradients = workspace(x, 0), workspace(x, len(spans), 0)
        pk.run(layout.plan, False, *ctx.setting, (view(x), view(out)), moments, *no_gradients)
        if recorded.counters:
            torch._foreach_add_(recorded.counters, 1)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        parameters = ctx.saved_tensors
        dx, d_flat = grad.new_empty(ctx.shape), grad.new_empty(ctx.layout.gradient_size)
        d_packed = workspace(grad, len(ctx.moments), ctx.layout.packed_size)
        pk.run(ctx.layout.plan, True, *ctx.setting, (view(dx), view(grad)), ctx.moments, view(d_flat), d_packed)
        return None, None, dx, *(_unflatten_dense_tensors(d_flat, parameters) if parameters else ())


def run_equations(g: Batch, equations: Callable[[NodeOps[Any], Any], Any], x: Tensor) -> Tensor:
    """`equations(ops, x)`, in one kernel on the fast backend and one operation at a time on the others."""
    require_shape("h", x, g.num_nodes, x.shape[-1])
    if not g.fast:
        return equations(PlainOps(g), x)  # type: ignore[no-any-return]
    recorded = Recorder(g, x.shape[1])
    recorded._record(pk.WRITE, equations(recorded, 0))
    require_dtype(g, x, *recorded.tensors)
    keep = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (x, *recorded.parameters))
    return _Program.apply(recorded, keep, x, *recorded.parameters)  # type: ignore[no-any-return]
