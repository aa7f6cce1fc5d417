"""A demonstration for each finding on GPSE and the study. The faulty formulas that some need live here."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import torch
from rdkit import Chem, rdBase

from gnn_lspe.api import load_config, load_dataset
from gnn_lspe.audit.bench import SIDES, Case, Numbers, batch, drug_like, full_size_parameters, gap, structures, switched
from gnn_lspe.audit.findings import settings
from gnn_lspe.audit.theory import gated_imitation_error
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.encodings.combined import FAMILIES, all_pse
from gnn_lspe.data.encodings.cycles import cycle_counts
from gnn_lspe.data.encodings.electrostatic import electrostatic
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.encodings.laplacian import eigenpairs
from gnn_lspe.data.graphs import Graphs, random_split
from gnn_lspe.nets.load_net import count_parameters
from gnn_lspe.train.experiment import with_split
from gnn_lspe.train.optimiser import Optimiser
from gpse.graphlog import GraphLog
from gpse.heads import GPSENet, Targets
from gpse.loss import mean_absolute_error, pretraining_loss
from gpse.targets import targets


def _gpse(side: str) -> Any:
    return load_config("gpse_molpcba", {"follow": side}).net_params


def _on_both_sides(name: str, *keys: str) -> Numbers:
    sides = {side: settings(load_config(name, {"follow": side})) for side in SIDES}
    return {f"{key} of {name}, {side}": sides[side][key] for key in keys for side in SIDES}


def _truth(graphs: Graphs) -> Targets:
    return Targets(*(torch.from_numpy(x).double() for x in targets(graphs, _gpse("code").encoding_options())))


def g1() -> Numbers:
    def moved(case: Case) -> float:
        graphs = replace(case.g.graphs, pos_enc=case.net.encoding(case.g).numpy())
        return gap(*(case.scores(batch(replace(graphs, node_feat=graphs.node_feat * keep))) for keep in (1, 0)))

    return {
        f"Change in a prediction when every atom is carbon, {side}": moved(Case("zinc-GIN+rand", side))
        for side in SIDES
    }


def g2() -> Numbers:
    benzene = structures("c1ccccc1")
    return {
        f"6-cycles in benzene, {who}": cycle_counts(benzene, 5, twice)[0, 4]
        for who, twice in (("study", True), ("paper", False))
    }


def g3() -> Numbers:
    changes = {}
    for encoding in ("RWSE", "smallGPSE"):
        during, without = Case(f"zinc-GIN+{encoding}").losses_in_both_modes().values()
        changes[f"How far the training loss moves without dropout, {encoding}"] = abs(during - without)
    return changes


def g4() -> Numbers:
    cells = (("RWSE", "code"), ("LapPE", "code"), ("LapPE", "paper"))
    return {f"Parameters of GPS with {pe}, {side}": full_size_parameters(f"zinc-GPS+{pe}", side) for pe, side in cells}


@torch.no_grad()
def g5() -> Numbers:
    g, net = Case("tox21-GINE+none").g, GraphLog().double()
    pair, rows = batch(g.graphs.select([0, 1])), slice(g.graphs.num_nodes[0])
    numbers = {}
    for who, training in (("ours", False), ("code", True)):
        net.train(training)
        numbers[f"Change in a molecule's encoding in another batch, {who}"] = gap(net(g)[rows], net(pair)[rows])
    net.eval()
    return numbers | {"Change from the misplaced ReLU and row, with random weights": gap(net(g, True), net(g, False))}


def g6() -> Numbers:
    return _on_both_sides("muv-GINE+GPSE", "pe_dim", "pe_dropout_in", "init_lr")


def g7() -> Numbers:
    rng = np.random.default_rng(0)
    drawn = [
        nx.gnp_random_graph(int(size), 3.3 / size, seed) for seed, size in enumerate(rng.choice([10, 15, 20, 30], 500))
    ]
    counts = np.concatenate([list(nx.triangles(graph).values()) for graph in drawn])
    rows = rng.permutation(len(drawn))[: len(drawn) // 2]
    return {
        "Deviation of triangle counts, on 500 stand-in graphs": counts.std(ddof=1),
        "From the node rows that the code picks": counts[rows].std(ddof=1),
    }


def g8() -> Numbers:
    graphs = Graphs.of_edges(np.ones(12_000), np.zeros(12_000), [], [])
    split, numbers = (
        {"train": np.arange(10_000), "valid": np.arange(10_000, 11_000), "test": np.arange(11_000, 12_000)},
        {},
    )
    for resplit in (False, True):
        config = load_config("zinc-GPS+none", {"params.resplit": resplit})
        train = with_split(config, Dataset(config.info, graphs, split)).split["train"]
        numbers[f"ZINC's training graphs, resplit = {resplit}".lower()] = len(train)
        numbers[f"Standard test graphs among them, resplit = {resplit}".lower()] = int((train >= 11_000).sum())
    return dict(numbers)


def g10() -> Numbers:
    numbers = {}
    for size, groups in ((4, "graph"), (4, "shifted"), (16, "shifted"), (256, "shifted")):
        g = batch(structures(*drug_like(size)))
        true = _truth(g.graphs)
        rescaled = Targets(true.nodes * (1 + 4 * (g.graph_index[:, None] % 2)), true.graphs)
        loss = pretraining_loss(g, rescaled, true, _gpse("code").model_copy(update={"cosine_groups": groups}))
        label = f"Cosine loss of the truth, rescaled in each of {size} graphs, cosine_groups = {groups}"
        numbers[label] = float(loss - mean_absolute_error(rescaled, true))
    return numbers


def g11() -> Numbers:
    laplacians = 4 * np.eye(24) - [nx.to_numpy_array(nx.random_regular_graph(4, 24, seed)) for seed in range(300)]
    numbers = {}
    for dtype in (torch.float32, torch.float64):
        zeros = torch.linalg.eigh(torch.from_numpy(laplacians).to(dtype)).eigenvalues[:, 0]
        numbers[f"Largest zero eigenvalue of 300 4-regular graphs, in {dtype}"] = float(zeros.abs().max())
        numbers[f"Those that are taken for non-zero, in {dtype}"] = int((zeros >= 1e-6).sum())
    return numbers


def g12() -> Numbers:
    salt = structures("CC(=O)[O-].[Na+]")
    return {
        f"Column 6 of sodium acetate's first atom, {side}": electrostatic(salt, side == "code")[0, 6] for side in SIDES
    }


def g14() -> Numbers:
    by_graph = np.where(np.arange(1000)[:, None] < 62, 1.0, np.zeros((1000, 62)))
    return {
        "Mean R² if the first 62 of 1,000 graphs score 1 and the rest 0, study": np.mean(
            [by_graph[i].mean() for i in range(62)]
        ),
        "The same, over all graphs": by_graph.mean(axis=0).mean(),
    }


def g16() -> Numbers:
    with rdBase.BlockLogs():
        in_carbon = {"a sulfone": "CC(C)(C)C", "an SF5 group": "CC(C)(C)(C)(C)C"}
        return {
            f"Whether the skeleton of {name} is kept": int(bool(Chem.MolFromSmiles(x))) for name, x in in_carbon.items()
        }


def g18() -> Numbers:
    numbers = {}
    for side in SIDES:
        optimizer = Optimiser(torch.nn.Linear(1, 1), load_config("gpse_molpcba", {"follow": side}).params)
        optimizer.start_epoch(0)
        numbers[f"Rate of pre-training's first epoch, {side}"] = optimizer.schedule.lr
    return numbers


def g19() -> Numbers:
    toluene, first = structures("Cc1ccccc1"), FAMILIES["EigValSE"].start
    numbers = {
        f"Toluene's first eigenvalue as a target, {side}": all_pse(toluene, _gpse(side).encoding_options())[0, first]
        for side in SIDES
    }
    return numbers | {"In the LapPE baseline": eigenpairs(toluene, 1)[0, 1]}


def g20() -> Numbers:
    return switched("zinc-GIN+none", "l2_norm", False)


def g21() -> Numbers:
    with torch.device("meta"):
        nets = {side: GPSENet(_gpse(side)) for side in SIDES}
    return {
        f"Parameters of the heads, {side}": count_parameters(net) - count_parameters(net.body)
        for side, net in nets.items()
    }


def g22() -> Numbers:
    g = batch(structures(*drug_like(64)))
    true, numbers = _truth(g.graphs), {}
    for side in SIDES:
        # Doubling adds only absolute error. Negating adds twice as much, and the cosine.
        doubled, negated = (
            pretraining_loss(g, Targets(k * true.nodes, true.graphs), true, _gpse(side)) for k in (2, -1)
        )
        base = pretraining_loss(g, true, true, _gpse(side))
        numbers[f"The cosine's share of the loss of negated node targets, {side}"] = float(
            1 - 2 * (doubled - base) / (negated - base)
        )
    return numbers


def g23() -> Numbers:
    graphs = structures(*drug_like(256))
    squares = np.add.reduceat(_truth(graphs).nodes.square().numpy(), graphs.node_offsets[:-1])
    deviations = np.sqrt(squares / graphs.num_nodes[:, None])
    return {
        "Percentage of 256 molecules' columns that are zero": 100 * (deviations == 0).mean(),
        "Least deviation of the others": deviations[deviations > 0].min(),
    }


def g24() -> Numbers:
    columns = all_pse(structures("CCCCCC"), Options())[0]
    return {
        "Hexane's first cycle count": columns[FAMILIES["CycleSE"]][0],
        "Its end atom's first RWSE": columns[FAMILIES["RWSE"]][0],
    }


def g25() -> Numbers:
    coded = np.abs(np.linalg.eigh(nx.normalized_laplacian_matrix(nx.cycle_graph(6)).toarray()).eigenvectors[:, 1])
    ours = all_pse(structures("c1ccccc1"), _gpse("code").encoding_options())[:, FAMILIES["LapPE"].start]
    return {"Range of the first LapPE target over benzene's equal atoms, code": np.ptp(coded), "Ours": np.ptp(ours)}


def g26() -> Numbers:
    return switched("zinc-GPS+none", "readout", "mean")


def g28() -> Numbers:
    return _on_both_sides("tri-GIN+GPSE", "weight_decay", "pe_dim", "input_batch_norm")


def g29() -> Numbers:
    molecules = 323_555
    plain, added = (random_split(molecules + more, 0.9, 0.95) for more in (0, 1000))
    return {
        "Added graphs that reach training": int((added["train"] >= molecules).sum()),
        "Percentage of GPSE's test skeletons that GPSE+ trains on": 100 * np.isin(plain["test"], added["train"]).mean(),
    }


def g32() -> Numbers:
    return {
        f"Relative error at α = {alpha}, after {layers} GIN layers": gated_imitation_error(alpha, layers)
        for alpha in (0.1, 0.001)
        for layers in (1, 5)
    }


def g33() -> Numbers:
    triangles = cycle_counts(load_dataset("TRIX").graphs, 2)[:, 1]
    return {"Triangles in a graph of TRI": triangles[:1000].mean(), "In a test graph of TRIX": triangles[1000:].mean()}


def g40() -> Numbers:
    case = Case("zinc-GPS+none", small=False)
    return {
        "Parameters of GPS with no gradient": count_parameters(case.net)
        - sum(x.numel() for x in case.gradients().values())
    }


def g41() -> Numbers:
    configs = {name: settings(load_config(f"zinc-{name}+RWSE")) for name in ("GPS", "GIN")}
    return {f"{key} with {name}": own[key] for name, own in configs.items() for key in ("first_step", "pe_dim")}
