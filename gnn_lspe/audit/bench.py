"""What the demonstrations share: a few molecules, and small nets with random weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import torch
from rdkit import Chem
from torch import Tensor

from gnn_lspe.api import load_config
from gnn_lspe.data.batch import Batch
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.inputs.opening import open_source
from gnn_lspe.data.molecules import molecule_graphs
from gnn_lspe.data.readers.demo import demo_file, penalised_logp
from gnn_lspe.data.zinc_vocabulary import zinc_graph
from gnn_lspe.nets.load_net import count_parameters, gnn_model
from gnn_lspe.train.experiment import objective, task_for
from gnn_lspe.train.optimiser import Optimiser

Numbers = dict[str, float]  # By label, in the order in which they are printed.
SIDES = ("code", "paper")
SMALL = {"L": 3, "hidden_dim": 40, "out_dim": 40, "pe_dim": 8, "dropout": 0.0, "dropout_2": 0.0}


@cache
def drug_like(count: int) -> tuple[str, ...]:
    """The first of the molecules that ship with RDKit."""
    return tuple(row.structure for row in islice(open_source(demo_file()).rows(), count))


def structures(*smiles: str) -> Graphs:
    return molecule_graphs([Chem.MolFromSmiles(text) for text in smiles], features=False)


def batch(graphs: Graphs) -> Batch:
    """On the plain path, which needs no compiling, and in float64, where a zero is plain to see."""
    return Batch(graphs, "torch", dtype=torch.float64)


class Case:
    """A bundled config, by default shrunk, with a seeded net and eight molecules in its data set's terms."""

    def __init__(self, name: str, follow: str = "code", small: bool = True, **changes: Any) -> None:
        self.config = config = load_config(name, {"follow": follow})
        own = type(config.net_params).model_fields
        shrunk = {key: value for key, value in SMALL.items() if small and key in own}
        self.params: Any = config.net_params.model_copy(update=shrunk | changes)
        torch.manual_seed(0)
        self.net: Any = gnn_model(config.model, self.params, config.info).double()
        self.g = batch(self.molecules(*drug_like(8)))

    def molecules(self, *smiles: str) -> Graphs:
        """On OGB, they have labels of 0 and 1 in turn."""
        parsed, info = [Chem.MolFromSmiles(text) for text in smiles], self.config.info
        if info.family == "ZINC":
            candidates = (zinc_graph(one, penalised_logp(one)) for one in parsed)
            return Graphs.concatenate([graph for graph in candidates if isinstance(graph, Graphs)])
        graphs = molecule_graphs(parsed, features=True)
        labels = (np.arange(len(parsed))[:, None] + np.arange(info.outputs)).astype(np.float32) % 2
        return replace(graphs, labels=labels)

    @torch.no_grad()
    def scores(self, g: Batch | None = None) -> Tensor:
        """With the batch's own statistics, as the running ones of an untrained net mean nothing."""
        return self.net.train()(g or self.g).scores  # type: ignore[no-any-return]

    def moved_by(self, change: Callable[[], object]) -> float:
        before = self.scores()
        with torch.no_grad():
            change()
        return gap(before, self.scores())

    def loss(self, g: Batch | None = None) -> Tensor:
        return objective(self.net, task_for(self.config.info), g or self.g, self.net(g or self.g))

    def gradients(self) -> dict[str, Tensor]:
        self.net.zero_grad()
        self.loss().backward()
        return {name: x.grad.clone() for name, x in self.net.named_parameters() if x.grad is not None}

    def train(self, steps: int, after_step: Callable[[], object] = lambda: None) -> None:
        optimizer = Optimiser(self.net, self.config.params.model_copy(update={"init_lr": 3e-3}))
        for _ in range(steps):
            self.net.train()
            self.gradients()
            optimizer.step()
            after_step()

    def losses_in_both_modes(self) -> Numbers:
        self.train(30)
        with torch.no_grad():
            during = float(np.mean([self.loss().item() for _ in range(20)]))
            for module in self.net.modules():  # Running statistics would add an error of their own.
                module.training = isinstance(module, torch.nn.BatchNorm1d)
            return {
                "Training loss after 30 steps, with dropout on": during,
                "The same weights and BatchNorm statistics, with dropout off": self.loss().item(),
            }


def gap(one: Tensor, other: Tensor) -> float:
    return float((one - other).detach().abs().max())


def switched(name: str, key: str, value: Any) -> Numbers:
    """How far the code's net moves when one option changes and its weights do not."""
    moved = gap(Case(name).scores(), Case(name, **{key: value}).scores())
    return {f"Largest change in a prediction with {key} = {str(value).lower()}": moved}


def full_size_parameters(name: str, follow: str = "code", **changes: Any) -> int:
    config = load_config(name, {"follow": follow})
    with torch.device("meta"):
        return count_parameters(gnn_model(config.model, config.net_params.model_copy(update=changes), config.info))
