"""A demonstration for each finding on GNN-LSPE. The faulty formulas that some need live here, not in the nets."""

import warnings
from dataclasses import replace
from statistics import pstdev, stdev

import networkx as nx
import numpy as np
import torch
from torch.nn import functional

from gnn_lspe.api import load_config
from gnn_lspe.audit.bench import SIDES, Case, Numbers, batch, drug_like, full_size_parameters, gap, structures, switched
from gnn_lspe.data.data import Dataset
from gnn_lspe.data.encodings.diffusion import diffusion_kernel
from gnn_lspe.data.encodings.laplacian import laplacian_eigenvectors
from gnn_lspe.data.graphs import Array, Graphs
from gnn_lspe.nets.load_net import count_parameters, gnn_model
from gnn_lspe.nets.positional import centre_and_normalise
from gnn_lspe.train.experiment import training_indices
from gnn_lspe.train.optimiser import Optimiser
from gnn_lspe.train.passes import Pass
from gnn_lspe.train.task import masked_mean
from gnn_lspe.train.train_ZINC_graph_regression import ZincRegression

WITH_LOSS = "GatedGCN_ZINC_LSPE_withLapEigLoss"


def _laplacian(graph: Graphs) -> Array:
    adjacency = np.zeros((graph.num_nodes[0],) * 2)
    adjacency[graph.src, graph.dst] = 1
    scale = adjacency.sum(axis=1).clip(min=1) ** -0.5
    return np.eye(len(scale)) - scale[:, None] * adjacency * scale  # type: ignore[no-any-return]


def l1() -> Numbers:
    def moved(side: str) -> float:
        return gap(*(Case("GatedGCN_MOLTOX21_LSPE", side, residual=flag).scores() for flag in (True, False)))

    return {f"Change in a prediction when `residual` is switched off, {side}": moved(side) for side in SIDES}


def l2() -> Numbers:
    numbers: Numbers = {}
    for side in SIDES:
        case = Case("PNA_MOLTOX21_LSPE", side, small=False)
        total = count_parameters(case.net)
        idle = total - sum(x.numel() for x in case.gradients().values())
        numbers |= {
            f"Parameters with no gradient at full size, {side}": idle,
            f"As a percentage of {total:,}, {side}": 100 * idle / total,
        }
    return numbers


def l3() -> Numbers:
    cases = {side: Case("GatedGCN_ZINC_LSPE", side) for side in SIDES}
    return {
        f"Change in a prediction when the final p is redrawn, {side}": case.moved_by(case.net.p_out.reset_parameters)
        for side, case in cases.items()
    }


def l4() -> Numbers:
    graphs, numbers = structures("CCO", "ClC(Cl)(Cl)Cl", "C=CC(N)=O", "c1ccccc1"), {}
    for side in SIDES:
        config = load_config("GatedGCN_MOLTOX21_NoPE", {"follow": side})
        kept = training_indices(config, Dataset(config.info, graphs, {"train": np.arange(4)}))
        numbers[f"Trained on, of ethanol, CCl4, acrylamide and benzene, {side}"] = len(kept)
    return dict(numbers)


def l5() -> Numbers:
    flags = {
        f"graph_norm in GatedGCN_ZINC_{pe}": int(Case(f"GatedGCN_ZINC_{pe}").params.graph_norm)
        for pe in ("NoPE", "LSPE")
    }
    return flags | switched("GatedGCN_ZINC_LSPE", "graph_norm", False)


def l6() -> Numbers:
    def moved(side: str) -> float:
        one, other = (Case(WITH_LOSS, side, lambda_loss=weight).gradients() for weight in (0.0, 1.0))
        return max(gap(one[name], other[name]) for name in one)

    return {f"Largest change in a gradient from λ = 0 to λ = 1, {side}": moved(side) for side in SIDES}


def l7() -> Numbers:
    return {
        f"The loss that the schedule sees, at λ = {x}": Case(WITH_LOSS, lambda_loss=x).loss().item() for x in (0, 1)
    }


def l8() -> Numbers:
    numbers = {}
    for side in SIDES:
        case = Case(WITH_LOSS, side)
        for copies in (1, 2):
            g = batch(Graphs.concatenate([case.g.graphs] * copies))
            numbers[f"Positional loss of 8 molecules × {copies}, {side}"] = case.net.penalty(g, case.net(g)).item()
    return numbers


def l9() -> Numbers:
    def largest_mean(case: Case) -> float:
        return float(case.net(case.g).p.detach()[: case.g.graphs.num_nodes[0]].mean(dim=0).abs().max())

    names = [f"{model}_{data}_LSPE" for data in ("ZINC", "MOLTOX21") for model in ("GatedGCN", "SAN")]
    return {f"Largest column mean of a molecule's final p, {name}": largest_mean(Case(name)) for name in names}


def l10() -> Numbers:
    return switched("PNA_ZINC_LSPE", "paired_towers", True)


def l11() -> Numbers:
    names = [f"{model}_ZINC_{pe}" for model in ("PNA", "SAN") for pe in ("NoPE", "LSPE")]
    rates = {f"Learning rate, {name}": load_config(name).params.init_lr for name in names[2:]}
    return {f"Parameters, {name}": full_size_parameters(name) for name in names} | rates


def l13() -> Numbers:
    counts = [full_size_parameters("GatedGCN_ZINC_LSPE", **changes) for changes in ({}, {"fusion": "none"})]
    return {"Parameters, as published": counts[0], "Without the two maps": counts[1]}


def l14() -> Numbers:
    case = Case("GatedGCN_ZINC_LSPE")

    def exchange() -> None:
        for layer in case.net.layers:
            layer.B1, layer.B2 = layer.B2, layer.B1

    return {"Change in a prediction when B1 and B2 are exchanged": case.moved_by(exchange)}


def l15() -> Numbers:
    return switched("GraphiT_ZINC_NoPE", "self_attention", True)


def l16() -> Numbers:
    def gradient(scale: float) -> float:
        case = Case("SAN_ZINC_NoPE")
        name, weight = next(item for item in case.net.named_parameters() if item[0].endswith(".Q.weight"))
        weight.data *= scale
        return float(case.gradients()[name].norm())

    return {"Gradient of the first query map": gradient(1), "The same, once all its logits pass ±5": gradient(1e9)}


def l17() -> Numbers:
    cases = {gamma: Case("SAN_ZINC_NoPE", init_gamma=gamma) for gamma in (0.1, -0.01)}
    return {f"Gradient of γ at {gamma}": case.gradients()["gamma"].item() for gamma, case in cases.items()}


def l18() -> Numbers:
    case = Case("GraphiT_MOLTOX21_NoPE")
    bonds = case.net.inputs(batch(case.molecules("CC")), None)[2]
    kernel = diffusion_kernel(structures("C" * 20), case.params.gamma, case.params.p_steps)
    return {
        "Distance between the embeddings of ethane's bond and of no bond": gap(
            bonds.rows[0], bonds.rows[bonds.index[0]]
        ),
        **{f"GraphiT's kernel at {distance} bonds": float(kernel[distance]) for distance in (16, 17)},
    }


def l19() -> Numbers:
    weight = next(x for name, x in Case("PNA_MOLTOX21_NoPE", small=False).net.named_parameters() if "posttrans" in name)
    return {
        "Largest initial weight of an update map": float(weight.detach().abs().max()),
        "torch's default": weight.shape[1] ** -0.5,
    }


def l20() -> Numbers:
    errors = (np.arange(1000) >= 992).astype(np.float32)[:, None]
    coded = ZincRegression("mae").original_score(errors, 0 * errors, 32) or 0
    return {
        "MAE of 1,000 molecules, the last 8 wrong by 1": float(errors.mean()),
        "As the code reports it, at batch 32": coded,
    }


def l21() -> Numbers:
    done = Pass(None, list(torch.tensor([0.0, 0, 0, 1])), [256, 256, 256, 14])
    return {"Share of the last 14 of 782 molecules, code": done.loss(4), "The same, pooled": done.loss()}


def l22() -> Numbers:
    case, errors = Case("GatedGCN_ZINC_NoPE"), list[float]()
    held_out = batch(case.molecules(*drug_like(40)[8:]))
    case.train(60, lambda: errors.append(case.net.eval() and case.loss(held_out).item()))
    return {"Held-out MAE after the last of 60 steps on 8 molecules": errors[-1], "After the best step": min(errors)}


def l23() -> Numbers:
    return Case("GatedGCN_MOLTOX21_NoPE", dropout=0.4).losses_in_both_modes()


def l24() -> Numbers:
    optimizer, epochs = Optimiser(torch.nn.Linear(1, 1), load_config("GatedGCN_ZINC_LSPE").params), 0
    while not optimizer.exhausted:
        optimizer.end_epoch(1.0)
        epochs += 1
    return {
        "Epochs of GatedGCN_ZINC_LSPE if it never improves": epochs,
        "The rate at which it stops": optimizer.schedule.lr,
    }


def l25() -> Numbers:
    def askew(vectors: Array) -> bool:
        return not np.allclose(vectors.T @ vectors, np.eye(8), atol=1e-4)

    graphs, coded, ours = structures(*drug_like(300)), 0, 0
    for graph in (graphs.select([index]) for index in np.flatnonzero(graphs.num_nodes > 8)):
        values, vectors = np.linalg.eig(_laplacian(graph))
        coded += askew(vectors.real[:, values.argsort()[1:9]])
        ours += askew(laplacian_eigenvectors(graph, 8))
    return {"Of 300 molecules, those whose 8 columns are not orthonormal, code": coded, "The same, ours": ours}


def l26() -> Numbers:
    graphs = {"octanol": structures("CCCCCCCCO"), "ethylammonium acetate": structures("CC[NH3+].CC(=O)[O-]")}
    firsts = {name: laplacian_eigenvectors(graph, 1)[:, 0] for name, graph in graphs.items()}
    return {
        f"Eigenvalue of the first column, {name}": float(x @ _laplacian(graphs[name]) @ x) for name, x in firsts.items()
    }


def l27() -> Numbers:
    case = Case("GatedGCN_ZINC_LapPE")
    flipped = batch(replace(case.g.graphs, pos_enc=-case.net.encoding(case.g).numpy()))
    return {"Change in a prediction when every sign is flipped": gap(case.scores(), case.scores(flipped))}


def l29() -> Numbers:
    g, p = batch(Graphs.from_networkx([nx.cycle_graph(6)])), torch.full((6, 1), 0.5, dtype=torch.float64)
    centred = p - p.mean(dim=0)
    return {
        "A constant p on benzene, normalised, code": float((centred / centred.norm())[0]),
        "Ours": float(centre_and_normalise(g, p, 0)[0]),
    }


def l30() -> Numbers:
    labels = Case("GatedGCN_ZINC_NoPE").g.labels
    with warnings.catch_warnings(action="ignore"):
        broadcast = functional.l1_loss(labels, labels[:, :, None]).item()
    return {
        "MAE of perfect predictions, with the extra axis": broadcast,
        "Ours": ZincRegression("mae").loss(labels, labels).item(),
    }


def l31() -> Numbers:
    name = "GatedGCN_MOLTOX21_LSPE"
    return {
        f"Parameters of {name} with {rows} rows": full_size_parameters(name, chirality_rows=rows) for rows in (4, 5)
    }


def l33() -> Numbers:
    scores, labels, loss = (
        torch.zeros(2, 12),
        torch.full((2, 12), torch.nan),
        functional.binary_cross_entropy_with_logits,
    )
    known = ~labels.isnan()
    return {
        "Loss of a batch with no labels, code": loss(scores[known], labels[known]).item(),
        "Ours": masked_mean(loss, scores, labels).item(),
    }


def l34() -> Numbers:
    case = Case("PNA_ZINC_NoPE")
    other = gnn_model("PNA", case.params, case.config.info, mean_log_degree=1.2).double()
    other.load_state_dict(case.net.state_dict())
    return {
        "Change in a prediction when the statistic is 1.2, not 1": gap(case.scores(), other(case.g).scores.detach())
    }


def l35() -> Numbers:
    return {"Deviation of 1, 2, 3 and 4, over n": pstdev(range(4)), "Over n - 1": stdev(range(4))}


def l45() -> Numbers:
    return {"Gain from 0.755 to 0.761, in percent": 100 * (0.761 / 0.755 - 1)}
