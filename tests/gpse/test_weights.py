"""The published files are not at hand, so random weights are saved in their layout."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GPSE
from torch_geometric.transforms import VirtualNode

from gnn_lspe import AddEncoding, UserError, load_dataset
from gnn_lspe.data.encodings import ENCODINGS
from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.data.encodings.noise import noise
from gnn_lspe.data.graphs import Graphs
from gpse.pretraining import R2
from gpse.targets import with_targets
from gpse.weight_files import PUBLISHED, SMALL, load_encoder
from tests.conftest import ROOT
from tests.helpers import Payload, from_networkx, run, with_ogb_features

LAYOUT = json.loads((ROOT / "tests/recordings/gpse/checkpoint_layout.json").read_text())
GRAPHS = from_networkx(nx.cycle_graph(6), nx.empty_graph(2), *(nx.lollipop_graph(4, n) for n in range(20, 40)))


def save_published(net, path):
    for name, buffer in net.named_buffers():
        if "running" in name:
            buffer.uniform_(0.01, 0.1)
    state = {f"model.{name}": x for name, x in net.state_dict().items()}
    torch.save({"model_state": state, "optimizer_state": {"state": {}}, "scheduler_state": {"last_epoch": 9}}, path)
    return state


@torch.no_grad()
def test_a_full_size_encoder_is_downloaded_by_name_and_equals_pygs(served, tmp_path):
    torch.manual_seed(0)
    theirs = GPSE(use_repr=False).eval()
    state = save_published(theirs, served / "gpse_model_molpcba_1.0.pt")
    assert {name: list(x.shape) for name, x in state.items()} == LAYOUT["gpse"]
    ours, x = ENCODINGS["GPSE"].compute(GRAPHS, Options(data_dir=tmp_path)), torch.from_numpy(noise(GRAPHS, 20, None))

    listed = []
    for (graph, _), rows in zip(GRAPHS, x.split(GRAPHS.num_nodes.tolist()), strict=True):
        data = Data(x=rows, edge_index=torch.stack(graph.edges()))
        listed.append(VirtualNode()(data).update({"y": torch.zeros(len(rows) + 1, 51), "y_graph": torch.zeros(1, 11)}))
    batch = Batch.from_data_list(listed)
    predicted = theirs(batch)[0]
    states = theirs.mp(theirs.pre_mp(batch)).x.numpy()
    np.testing.assert_allclose(ours, np.delete(states, batch.ptr[1:] - 1, axis=0), atol=1e-5)
    net = load_encoder(tmp_path / "gpse_model_molpcba_1.0.pt")
    torch.testing.assert_close(torch.block_diag(*net(GRAPHS, x)), predicted, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", [*PUBLISHED, None])
def test_missing_published_weights_are_never_replaced(served, tmp_path, name):
    with pytest.raises(
        UserError, match=rf"zenodo.org/record/8145095/files/gpse_model_{name or 'molpcba'}_1.0.pt.*'small'"
    ):
        ENCODINGS["GPSE"].compute(GRAPHS, Options(pe_weights=name, data_dir=tmp_path))


@pytest.mark.parametrize("encoding", ["GPSE", "GraphLog"])
def test_pickled_code_and_foreign_or_damaged_files_are_refused(tmp_path, encoding):
    torch.save({"model_state": Payload(tmp_path / "ran")}, tmp_path / "code.pt")
    torch.save({"weight": torch.zeros(2)}, tmp_path / "other.pt")
    (tmp_path / "cut.safetensors").write_bytes(SMALL["small"].read_bytes()[:-9])
    for path in (*tmp_path.iterdir(), tmp_path / "absent.pt", ROOT / "tests/stored/run_v1/checkpoint.safetensors"):
        with pytest.raises(UserError, match=path.name):
            ENCODINGS[encoding].compute(with_ogb_features(GRAPHS), Options(pe_weights=str(path)))
    assert not (tmp_path / "ran").exists()


def test_new_weights_in_an_old_place_give_new_encodings(tmp_path):
    data, encoded = replace(load_dataset("CSL"), graphs=GRAPHS.select([0])), []
    for _ in range(2):
        save_published(GPSE(dim_inner=16, layers_mp=2, use_repr=False), tmp_path / "mine.pt")
        encoded.append(data.with_encoding("GPSE", pe_weights=str(tmp_path / "mine.pt")).graphs.pos_enc)
    assert encoded[0].shape == (6, 16) and not np.allclose(*encoded)


@pytest.mark.parametrize("name", SMALL)
@torch.no_grad()
def test_a_bundled_encoder_is_small_and_predicts_the_targets_of_other_molecules(name):
    from gnn_lspe.data.batch import Batch

    net, tally = load_encoder(SMALL[name]), R2("cpu")
    g = Batch(with_targets(load_dataset("DEMO").test.bare(), net.params.encoding_options()).select(range(500)))
    torch.manual_seed(0)
    tally.add(g, net(g))
    assert SMALL[name].stat().st_size < 3e6 and net.params.constant_input == (name == "small-minus")
    assert tally.score().parts["RWSE"] > 0.7 and tally.score().parts["HKdiagSE"] > 0.7


def graphlog_by_hand(state, graph: Graphs, as_ported):
    chirality = np.where(graph.node_feat[:, 1] > 2, 0, graph.node_feat[:, 1])
    h = state["x_embedding1.weight"][graph.node_feat[:, 0]] + state["x_embedding2.weight"][chirality]
    edges = [
        *zip(graph.src, graph.dst, graph.edge_feat[:, 0], strict=True),
        *((i, i, 4 + as_ported) for i in range(len(h))),
    ]
    for layer in range(5):
        own = {key.split(".", 2)[2]: x for key, x in state.items() if key.split(".")[1] == str(layer)}
        total = torch.zeros_like(h)
        for j, i, bond in edges:
            total[i] += h[j] + own["edge_embedding1.weight"][bond] + own["edge_embedding2.weight"][0]
        h = (total @ own["mlp.0.weight"].T + own["mlp.0.bias"]).relu() @ own["mlp.2.weight"].T + own["mlp.2.bias"]
        h = (h - own["running_mean"]) / (own["running_var"] + 1e-5).sqrt() * own["weight"] + own["bias"]
        h = h.relu() if (layer == 4 if as_ported else layer < 4) else h
    return h


@pytest.mark.parametrize("as_ported", [False, True])
def test_graphlog_is_downloaded_and_follows_its_equations_in_evaluation_mode(served, tmp_path, as_ported):
    torch.manual_seed(0)
    state = {name: torch.randn(shape) / 20 + ("norms" in name) for name, shape in LAYOUT["graphlog"].items()}
    torch.save(state, served / "graphlog.pth", _use_new_zipfile_serialization=False)
    graphs, options = with_ogb_features(GRAPHS), Options(graphlog_as_ported=as_ported, data_dir=tmp_path)
    expected = graphlog_by_hand(state, graphs.select([0]), as_ported)
    np.testing.assert_allclose(ENCODINGS["GraphLog"].compute(graphs, options)[:6], expected, rtol=1e-3, atol=1e-3)
    with pytest.raises(UserError, match="needs OGB's atom and bond features"):
        AddEncoding("GraphLog", pe_weights=str(tmp_path / "graphlog.pth"))(GRAPHS[0][0])
    (tmp_path / "a.smi").write_text("CCO\n")
    assert (
        run("encode", tmp_path / "a.smi", "--pse", "graphlog", "--data-dir", tmp_path, "--out", tmp_path / "e.npz") == 0
    )
    assert np.load(tmp_path / "e.npz")["encoding"].shape == (3, 300)
