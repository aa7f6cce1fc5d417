"""Our net on the weights and batches of an original's trace, value by value."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gnn_lspe.comparing.checks import Check, aligned_signs, check, tensors_under
from gnn_lspe.comparing.gpse_recordings import target_checks
from gnn_lspe.comparing.timing import Job
from gnn_lspe.data.batch import Batch
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.combined import FAMILIES, NODE_COLUMNS
from gnn_lspe.data.encodings.spectrum import Spectra, from_spectra
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.nets.load_net import gnn_model
from gnn_lspe.nets.trunk import Trunk
from gnn_lspe.train.experiment import mean_log_degree, objective, task_for
from gnn_lspe.train.optimiser import Optimiser
from gnn_lspe.train.weights import fit_chirality_rows, load_weights
from gpse.heads import GPSENet, Targets
from gpse.loss import pretraining_loss
from gpse.weight_files import from_published

Trace = dict[str, Array]
TOLERANCE = 1e-8
ROUNDED_TOLERANCE = 1e-6  # For what the original rounds to float32: a term of the positional loss.
ENCODING_TOLERANCE = 1e-5
MIN_GAP = 1e-6  # Closer eigenvalues have no one set of eigenvectors.


@dataclass
class Outcome:
    """`forward` is in the order of the computation. `losses` has the original's and ours for each step."""

    encodings: list[Check] = field(default_factory=list)
    forward: list[Check] = field(default_factory=list)
    gradients: list[Check] = field(default_factory=list)
    losses: list[tuple[float, float, Check]] = field(default_factory=list)

    @property
    def first_failure(self) -> Check | None:
        checks = (*self.encodings, *self.forward, *self.gradients, *(row[2] for row in self.losses))
        return next((check for check in checks if not check.passed), None)


def _train(
    outcome: Outcome, net: nn.Module, job: Job, trace: Trace, gradients: dict[str, Tensor],
    loss: Callable[[int], Tensor], tolerance: float,
) -> None:  # fmt: skip
    optimizer = Optimiser(net.train(), job.config.params)
    for step in range(len(tensors_under(trace, "loss"))):
        optimizer.zero_grad()
        ours, theirs = loss(step), trace[f"loss/{step}"]
        ours.backward()
        outcome.losses.append((float(theirs), ours.item(), check(f"the loss of step {step}", ours, theirs, tolerance)))
        for name, parameter in net.named_parameters() if step == 0 else ():
            recorded = gradients[name].numpy() if name in gradients else None
            outcome.gradients.append(check(f"the gradient of {name}", parameter.grad, recorded, TOLERANCE))
        optimizer.step()


def _simple_eigenvalues(graphs: Graphs, dim: int, skip_zeros: bool) -> Array:
    """(graphs, dim): whether each eigenvector after the first, or after the trivial ones, is unique up to sign."""

    def columns(spectra: Spectra) -> Array:
        spectrum = spectra.normalised
        gaps = np.diff(spectrum.values, prepend=-np.inf, append=np.inf)
        simple = np.pad(np.minimum(gaps[:, 1:], gaps[:, :-1]) > MIN_GAP, ((0, 0), (0, dim + 1)), constant_values=True)
        first = (~spectrum.non_zero).sum(axis=1, keepdims=True) if skip_zeros else np.ones((len(gaps), 1), int)
        return np.repeat(np.take_along_axis(simple, first + np.arange(dim), 1)[:, None], gaps.shape[1] - 1, axis=1)

    return from_spectra(graphs, dim, "LapPE", columns)[graphs.node_offsets[:-1]] > 0


def _lspe_layers(net: Trunk[Any], g: Batch) -> Iterator[tuple[str, Tensor | None]]:
    h, p, e = net.inputs(g, net.positional(g, None))
    for name, layer in (("input", None), *((f"layers.{index}", layer) for index, layer in enumerate(net.layers))):
        h, p, e = layer(g, h, p, e) if layer else (h, p, e)
        yield f"{name}/h", h
        yield f"{name}/p", p


def follow_lspe(job: Job, trace: Trace, size: int) -> Outcome:
    state, outcome = tensors_under(trace, "state"), Outcome()
    config = fit_chirality_rows(job.config, state)
    params: Any = config.net_params
    params = params.model_copy(update={key: 0.0 for key in type(params).model_fields if "dropout" in key})
    net: Any = gnn_model(config.model, params, config.info, mean_log_degree(config, job.data)).double()

    def batch(step: int) -> Batch:
        """With the original's encoding and size factors, whose signs and last bits depend on the libraries."""
        graphs = job.data.graphs.select(job.indices[step * size : (step + 1) * size])
        g = Batch(replace(graphs, pos_enc=trace.get(f"pos_enc/{step}")), dtype=torch.float64)
        g.size_norm = g.tensor(trace[f"size_norm/{step}"])
        return g

    g = batch(0)
    outcome.encodings.append(check("1/√n", Batch(g.graphs).size_norm, trace["size_norm/0"], ENCODING_TOLERANCE))
    if params.encoding_use:
        ours, theirs = ENCODINGS[params.pe_init].compute(g.graphs, params.encoding_options()), trace["pos_enc/0"]
        if params.pe_init == "lap_pe":
            ours, theirs = aligned_signs(g.graphs, ours, theirs, _simple_eigenvalues(g.graphs, ours.shape[1], False))
        outcome.encodings.append(check(params.pe_init, ours, theirs, ENCODING_TOLERANCE))

    load_weights(net, state, "The original's net")
    with torch.no_grad():
        in_evaluation = net.eval()(g).scores
        for name, x in _lspe_layers(net.train(), g):
            if x is not None:
                outcome.forward.append(check(name, x, trace.get(name), TOLERANCE))
        outcome.forward.append(check("the predictions", net(g).scores, trace["scores"], TOLERANCE))
    outcome.forward.append(check("the predictions in evaluation mode", in_evaluation, trace["eval_scores"], TOLERANCE))

    def loss(step: int) -> Tensor:
        g = batch(step)
        return objective(net, task_for(config.info), g, net(g))

    tolerance = ROUNDED_TOLERANCE if params.use_lapeig_loss else TOLERANCE
    _train(outcome, net, job, trace, tensors_under(trace, "grad"), loss, tolerance)
    return outcome


def follow_gpse(job: Job, trace: Trace, size: int) -> Outcome:
    graphs, outcome = job.data.graphs.select(job.indices).bare(), Outcome()
    ill_defined, columns = np.zeros((len(graphs), NODE_COLUMNS), bool), FAMILIES["LapPE"]
    ill_defined[:, columns] = ~_simple_eigenvalues(graphs, columns.stop - columns.start, True)
    outcome.encodings += target_checks(graphs, trace | {"ill_defined": ill_defined}, job.config.follow)

    # The paper's net has other parameters, so it takes only the options that leave them alone.
    params: Any = job.config.net_params
    shapes = {key: params.code_options()[key] for key in ("bias", "head_dim", "shared_graph_head")}
    net = GPSENet(params.model_copy(update=shapes | {"dropout": 0.0})).double()
    load_weights(net, from_published(tensors_under(trace, "state")), "The original's net")
    graphs = replace(graphs, pos_enc=trace["x"], node_labels=trace["node_normalised"], labels=trace["graph_raw"])

    def batch(step: int) -> tuple[Batch, Tensor]:
        chosen = graphs.select(np.arange(step * size, (step + 1) * size))
        return Batch(chosen, dtype=torch.float64), torch.from_numpy(np.asarray(chosen.pos_enc))

    with torch.no_grad():
        joined, h = net.join(*batch(0))
        layers: list[Any] = [net.body.input_layer, *net.body.layers]
        for name, layer in zip(["input_layer", *(f"layers.{i}" for i in range(params.L))], layers, strict=True):
            h = layer(joined, h)
            shown = nn.functional.normalize(h) if layer is layers[-1] and net.body.unit else h
            outcome.forward.append(check(name, shown, trace[name], TOLERANCE))
        outcome.forward.append(check("the predictions", torch.block_diag(*net(*batch(0))), trace["scores"], TOLERANCE))

    def loss(step: int) -> Tensor:
        g, x = batch(step)
        return pretraining_loss(g, net(g, x), Targets(g.labels, g.tensor(g.graphs.labels)), net.params)

    _train(outcome, net, job, trace, from_published(tensors_under(trace, "grad")), loss, TOLERANCE)
    return outcome
