import json

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

import gnn_lspe
from gnn_lspe.data.dgl_import import import_dgl
from tests.helpers import run

WIDTHS = {
    "none": 0, "rand": 16, "lappe": 16, "eigenpairs": 16, "RWSE": 16, "elstaticpe": 7, "hkdiagse": 20, "cyclese": 7,
    "lappe+rwse": 24, "allpse": 62, "gpse --weights small": 96,
}  # fmt: skip


@pytest.fixture
def encode(tmp_path):
    def encode(source, flags):
        if isinstance(source, list):
            (tmp_path / "in.smi").write_text("\n".join(source))
            source = tmp_path / "in.smi"
        assert run("encode", source, "--out", tmp_path / "new/out.npz", "--pse", *flags.split()) == 0
        with np.load(tmp_path / "new/out.npz", allow_pickle=False) as archive:
            return dict(archive)

    return encode


@pytest.mark.parametrize(("flags", "width"), WIDTHS.items())
def test_awkward_molecules_keep_their_rows(shared, encode, capsys, flags, width):
    out = encode(shared / "awkward/molecules.csv", flags)
    assert out["row"].tolist() == [0, 1, 2, 3, 4, 5, 6, 9, 10, 11, 12, 13] and out["unread_row"].tolist() == [7, 8]
    assert out["num_nodes"].tolist() == [6, 6, 1, 2, 2, 3, 5, 8, 6, 3, 13, 5]
    assert out["encoding"].shape == (60, width) and np.isfinite(out["encoding"]).all()
    assert "Data row 8 (counting from 0) is left out: the SMILES is empty" in capsys.readouterr().err


def test_values_by_hand(encode):
    out = encode(["C1CC1", "c1ccccc1"], "rwse --dim 6")
    assert out["encoding"][:3, 5].tolist() == [0.34375] * 3
    assert json.loads(str(out["settings"])) == {"pse": "rand_walk", "pos_enc_dim": 6, "first_step": 1}
    vectors = encode(["c1ccccc1"], "lappe --dim 8")["encoding"]
    np.testing.assert_allclose(vectors.T @ vectors, np.diag([1] * 5 + [0] * 3), atol=1e-6)
    assert encode(["C1CC1"], "cyclese --dim 2 --set cycles_twice=true")["encoding"].tolist() == [[3, 2]] * 3


def test_python_takes_each_kind_of_graph_in_one_call():
    from torch_geometric.data import Batch, InMemoryDataset
    from torch_geometric.transforms import AddRandomWalkPE
    from torch_geometric.utils import from_networkx

    smiles, dgl = ["C1CC1CO", "CC"], import_dgl()
    molecules = list(map(Chem.MolFromSmiles, smiles))
    networks = [nx.Graph(Chem.GetAdjacencyMatrix(molecule)) for molecule in molecules]
    in_pyg, in_dgl = list(map(from_networkx, networks)), list(map(dgl.from_networkx, networks))
    expected, dataset = [AddRandomWalkPE(5)(data).random_walk_pe for data in in_pyg], InMemoryDataset()
    dataset._data, dataset.slices = dataset.collate(in_pyg)
    for things in (smiles, iter(molecules), networks, in_pyg, in_dgl, dataset):
        for ours, theirs in zip(gnn_lspe.encode(things, "rwse", 5), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6)
    for batch in (Batch.from_data_list(in_pyg), dgl.batch(in_dgl), ".".join(smiles)):
        np.testing.assert_allclose(gnn_lspe.encode(batch, "rwse", 5), np.concatenate(expected), atol=1e-6)
    with pytest.raises(gnn_lspe.UserError, match="input 1 .* cannot read"):
        gnn_lspe.encode(["C", "C1"], "rwse")


def test_gpse_follows_the_atoms_however_the_smiles_is_written(encode):
    molecule = Chem.MolFromSmiles("O[C@H](C)c1ccc(N)cc1Cl")
    other = Chem.MolToSmiles(molecule, rootedAtAtom=6, kekuleSmiles=True)
    first = encode(["O[C@H](C)c1ccc(N)cc1Cl"], "gpse --weights small")["encoding"]
    second = encode([other, *["CCCCCCCCCCCC"] * 200], "gpse --weights small")["encoding"]
    np.testing.assert_allclose(second[list(Chem.MolFromSmiles(other).GetSubstructMatch(molecule))], first, atol=1e-5)


def test_a_space_does_not_cut_a_molecule_short(encode, tmp_path):
    (tmp_path / "in.csv").write_text("smiles,y\nCC O,1\nCCO |$;;$|,2\n")
    assert encode(tmp_path / "in.csv", "rwse")["unread_row"].tolist() == [0]


def test_huge_rows_are_left_out(encode):
    out = encode(["CC", "C" * 2001, "CC", "C" * 20_000, "CC"], "rwse")
    assert out["row"].tolist() == [0, 2, 4] and all("over" in reason for reason in out["unread_reason"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--pse rwes", "Did you mean 'RWSE'"),
        ("--pse rwse --dim 0", "pos_enc_dim cannot be '0'"),
        ("--pse allpse --dim 4", "AllPSE has no setting"),
        ("--pse rwse --weights small", "has no setting 'pe_weights'"),
        ("--pse gpse --weights smal", "Did you mean 'small'"),
        ("--pse gpse", "'small'"),
        ("--pse rwse --out in.smi", "other than the input"),
        ("--pse rwse --smiles-column mol", "has no column 'mol'"),
    ],
)
def test_a_mistake_loses_nothing(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.smi").write_text("CCO\n")
    (tmp_path / "out.npz").write_text("old")
    assert run("encode", "in.smi", "--out", "out.npz", *flags.split()) == 2 and message in capsys.readouterr().err
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["CCO\n", "old"]
