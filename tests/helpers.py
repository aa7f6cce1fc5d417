import gzip
from dataclasses import replace

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies

from gnn_lspe.cli import main
from gnn_lspe.data.graphs import Graphs
from gnn_lspe.data.readers.ogb import ATOM_CATEGORIES, BOND_CATEGORIES
from gnn_lspe.nets.load_net import gnn_model
from gnn_lspe.train.config import resolve

MODELS = ("GatedGCN", "PNA", "SAN", "GraphiT")
STEREO_AND_RINGS = [
    "N[C@@H](C)C(=O)O", "C[C@H]1CC[C@@H](O)CC1", "O[C@H](C)[C@@H](C)O", r"C/C=C\C(F)=C(/Cl)C", "Cc1ccccc1O",
    "c1ccc2c(c1)ccc1ccccc12", "Cn1cnc2c1c(=O)[nH]c(=O)n2C", "C[S@](=O)c1ccc[nH]1", "C12C3C4C1C5C2C3C45",
    "CN1[C@H]2CC[C@@H]1[C@@H](C(=O)[O-])[C@@H](O)C2",
]  # fmt: skip


def from_networkx(*networks, seed=None):
    """Graphs with ZINC's kind of features: random ones given a seed, else all carbon and single bonds."""
    parts = []
    random = np.random.default_rng(seed)
    for network in networks:
        network = nx.convert_node_labels_to_integers(network)
        ends = np.array(list(network.to_directed().edges()), np.int32).reshape(-1, 2)
        nodes, edges = np.zeros((len(network), 1), np.uint8), np.ones((len(ends), 1), np.uint8)
        if seed is not None:
            ends = random.permutation(ends)
            nodes, edges = random.integers(28, size=nodes.shape), random.integers(4, size=edges.shape)
        sizes = np.array([len(network)]), np.array([len(ends)])
        parts.append(Graphs(*sizes, *ends.T.copy(), nodes, edges, random.normal(size=(1, 1)).astype(np.float32)))
    return Graphs.concatenate(parts)


def with_ogb_features(graphs, seed=0):
    random = np.random.default_rng(seed)
    return replace(
        graphs,
        node_feat=random.integers(np.minimum(ATOM_CATEGORIES, 4), size=(len(graphs.node_feat), 9)),
        edge_feat=random.integers(BOND_CATEGORIES, size=(len(graphs.src), 3)),
        labels=random.integers(2, size=(len(graphs), 12)).astype(np.float32),
    )


@strategies.composite
def networks(draw, max_nodes=12, directed=False):
    size, density = draw(strategies.integers(1, max_nodes)), draw(strategies.sampled_from([0.0, 0.15, 0.3, 0.8]))
    return nx.gnp_random_graph(size, density, seed=draw(strategies.integers(0, 999)), directed=directed)


def make_net(model, dataset="ZINC", follow="paper", dtype=torch.float64, **net_params):
    """A small net whose weights are all of ordinary size, which PNA's initial ones are not."""
    settings = {"L": 2, "hidden_dim": 24, "pe_init": "rand_walk", "pos_enc_dim": 5} | net_params
    config = resolve({"model": model, "dataset": dataset, "follow": follow, "net_params": settings})
    torch.manual_seed(0)
    net = gnn_model(model, config.net_params, config.info, 1.1).to(dtype)
    with torch.no_grad():
        for parameter in net.parameters():
            if parameter.dim() == 2:
                parameter.normal_(std=parameter.shape[1] ** -0.5)
            elif len(parameter) > 1:
                parameter.add_(torch.randn_like(parameter) / 10)
    return net


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(",".join("" if x != x else f"{x:g}" for x in np.atleast_1d(row)) + "\n" for row in rows)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def write_ogb(folder, count=70):
    """Trees of 1 to 12 atoms with 12 tasks, a fifth of the labels missing."""
    random = np.random.default_rng(0)
    sizes = 1 + np.arange(count) * 5 % 12
    bonds = [(random.integers(atom), atom) for size in sizes for atom in range(1, size)]
    tables = {
        "raw/num-node-list": sizes,
        "raw/num-edge-list": sizes - 1,
        "raw/edge": bonds,
        "raw/node-feat": random.integers(np.minimum(ATOM_CATEGORIES, 4), size=(sizes.sum(), 9)),
        "raw/edge-feat": random.integers(BOND_CATEGORIES, size=(len(bonds), 3)),
        "raw/graph-label": random.choice([0, 1, np.nan], (count, 12), p=[0.4, 0.4, 0.2]),
        "split/scaffold/train": range(count - 40),
        "split/scaffold/valid": range(count - 40, count - 20),
        "split/scaffold/test": range(count - 20, count),
    }
    for name, rows in tables.items():
        write_table(folder / f"{name}.csv.gz", rows)


def write_tu(folder, count=40):
    """Paths in class -1 and cliques in class 1. Every edge is listed twice each way, as in IMDB."""
    graphs = [(nx.complete_graph if index % 2 else nx.path_graph)(4 + index % 5) for index in range(count)]
    edges = np.array(nx.disjoint_union_all(graphs).to_directed().edges) + 1
    write_table(folder / f"{folder.name}_A.txt", edges.repeat(2, axis=0))
    write_table(folder / f"{folder.name}_graph_indicator.txt", np.repeat(np.arange(count) + 1, list(map(len, graphs))))
    write_table(folder / f"{folder.name}_graph_labels.txt", np.arange(count) % 2 * 2 - 1)


def run(*arguments):
    return main([str(argument) for argument in arguments])


class Payload:
    """Creates a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def write_superpixels(path):
    """A small file in the layout that PyG's GNNBenchmarkDataset reads. Each node points to the next two."""
    torch.manual_seed(0)

    def record(size):
        src = torch.arange(size).repeat(2)
        dst = (src + 1 + torch.arange(2 * size) // size) % size
        features = {"x": torch.rand(size, 3), "pos": torch.rand(size, 2), "edge_attr": torch.rand(2 * size)}
        return features | {"edge_index": torch.stack([src, dst]), "y": torch.tensor([size % 10])}

    splits = [[record(5 + index) for index in range(count)] for count in (12, 4, 4)]
    torch.save(splits, path)
    return splits


def relabelled(graphs, seed=0):
    """The same graphs with their nodes in another order, and the old row of each new one."""
    first_node = np.repeat(graphs.node_offsets[:-1], graphs.num_nodes)
    order = np.lexsort((np.random.default_rng(seed).random(len(first_node)), first_node))
    place = (order.argsort() - first_node).astype(np.int32)
    src, dst = graphs.endpoints()
    return replace(graphs, src=place[src], dst=place[dst], node_feat=graphs.node_feat[order]), order


def write_smiles(path, count=150):
    """The first of the drug-like molecules that ship with RDKit."""
    from gnn_lspe.data.readers.demo import demo_file

    rows = demo_file().read_text().splitlines()[:count]
    path.write_text("".join(row.split(",")[0].strip('"') + "\n" for row in rows))
    return path
