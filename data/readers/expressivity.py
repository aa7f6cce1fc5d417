"""The sets that test what a net can tell apart: CSL, EXP, CEXP, TRI and TRIX."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import Array, Graphs, Split
from gnn_lspe.data.readers.source import open_member

EXP_URL = "https://raw.githubusercontent.com/G-Taxonomy-Workgroup/GPSE/554a11dcc25a/data/Abboud2020/{}/GRAPHSAT.txt"
CSL_NODES, CSL_SKIPS, CSL_COPIES = 41, (2, 3, 4, 5, 6, 9, 11, 12, 13, 16), 15
TRI_GRAPHS, TRI_NODES, TRIX_NODES = 1000, 20, 100


def with_constant_feature(graphs: Graphs) -> Graphs:
    return replace(graphs, node_feat=np.ones((graphs.node_offsets[-1], 1), np.float32))


def make_csl() -> tuple[Graphs, Split]:
    """Circulant skip-link graphs (Murphy et al. 2019): a ring with chords of one length, which is the class."""
    import networkx as nx

    rng = np.random.default_rng(0)
    rings = (nx.circulant_graph(CSL_NODES, (1, skip)) for skip in CSL_SKIPS for _ in range(CSL_COPIES))
    graphs = Graphs.from_networkx(nx.relabel_nodes(ring, dict(enumerate(rng.permutation(CSL_NODES)))) for ring in rings)
    classes = np.arange(len(CSL_SKIPS), dtype=np.float32).repeat(CSL_COPIES)[:, None]
    return replace(with_constant_feature(graphs), labels=classes), {}


def make_tri(extrapolate: bool) -> tuple[Graphs, Split]:
    """Random 3-regular graphs, labelled by whether each node lies in a triangle (Sato et al. 2021).

    With `extrapolate`, larger ones are added as the test set. The generator is networkx's, which is not
    uniform, because the class balance depends on it (G33).
    """
    import networkx as nx

    sizes = [TRI_NODES] * TRI_GRAPHS + [TRIX_NODES] * TRI_GRAPHS * extrapolate
    drawn = [nx.random_regular_graph(3, size, seed) for seed, size in enumerate(sizes)]
    labels = [[count > 0] for graph in drawn for _, count in sorted(nx.triangles(graph).items())]
    graphs = replace(with_constant_feature(Graphs.from_networkx(drawn)), node_labels=np.array(labels, np.float32))
    return graphs, {"test": np.arange(TRI_GRAPHS, len(sizes))} if extrapolate else {}


def read_exp(source: Path) -> tuple[Graphs, Split]:
    """Abboud et al. 2021. The graph count; per graph `nodes label`; per node `tag degree neighbours...`."""
    folder, name = (source, "GRAPHSAT.txt") if source.is_dir() else (source.parent, source.name)
    name += ".gz" * (not (folder / name).exists() and (folder / f"{name}.gz").exists())
    with open_member(folder, name) as file:
        lines = ((number, line.split()) for number, line in enumerate(file.read().splitlines(), 1) if line.strip())
    number = 0

    def take(what: str, count: int = 0) -> list[int]:
        nonlocal number
        number, words = next(lines, (number + 1, []))
        numbers = [int(word) for word in words if word.isdigit() and len(word) < 9]
        if len(numbers) != len(words) or len(numbers) != (count or 2 + sum(numbers[1:2])):
            raise UserError(f"{folder / name}, line {number}: expected {what}, separated by spaces. Restore the file.")
        return numbers

    sizes, labels, nodes = [], [], []
    for _ in range(take("the number of graphs", 1)[0]):
        size, label = take("a graph's node count and label", 2)
        sizes.append(size)
        labels.append([label])
        nodes.append([take("a node's tag, its degree and that many neighbours") for _ in range(size)])
    if (extra := next(lines, None)) or not sizes:
        raise UserError(
            f"{folder / name}, line {extra[0] if extra else 1}: the number of graphs is not as line 1 says."
        )
    edges = [[(i, j) for i, row in enumerate(graph) for j in row[2:]] for graph in nodes]
    ends: Array = np.array([edge for graph in edges for edge in graph]).reshape(-1, 2)
    graphs = Graphs.of_edges(sizes, list(map(len, edges)), *ends.T.copy())
    tags = np.array([row[:1] for graph in nodes for row in graph], np.int32).reshape(-1, 1)
    return replace(graphs, node_feat=tags, labels=np.array(labels, np.float32)), {}
