"""Training on a user's file, and predicting with the run."""

import json
import os
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem
from rdkit.Chem import Descriptors
from sklearn.metrics import accuracy_score, roc_auc_score

import gnn_lspe
from gnn_lspe.data.dgl_import import import_dgl
from gpse.weight_files import SMALL
from tests.helpers import STEREO_AND_RINGS, run, write_smiles, write_tu

QUICK = ("--epochs", 2, "--L", 2)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "mols.csv"
    smiles = write_smiles(path, 300).read_text().split()
    molecules = list(map(Chem.MolFromSmiles, smiles))
    columns = {
        "smiles": smiles,
        "mass": [1000 * Descriptors.MolWt(x) for x in molecules],
        "tiny": [1e-9 * Descriptors.TPSA(x) if i % 5 else None for i, x in enumerate(molecules)],
        "sulphur": [int("s" in x.lower()) for x in smiles],
        "halogen": ["chlorine" if "Cl" in x else "fluorine" if "F" in x else "neither" for x in smiles],
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def train(out, *flags):
    assert run("train", "--out_dir", out, *flags) == 0
    (folder,) = out.iterdir()
    return folder, json.loads((folder / "result.json").read_text())


def predict(folder, source, out):
    assert run("predict", folder, source, "--out", out) == 0
    return pd.read_csv(out)


def held_out(folder, predictions):
    split = pd.read_csv(folder / "split.csv")
    return predictions.loc[split.row[split.split == "test"] - 2]


def rmse(rows, name):
    return np.sqrt(((rows[name] - rows[f"{name}_pred"]) ** 2).mean())


@pytest.fixture(scope="module")
def regressor(table, tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), "--data", table, "--target", "mass", "tiny", "--epochs", 20)[0]


def test_a_moved_run_predicts_in_the_targets_units_and_as_it_was_scored(regressor, table, tmp_path):
    shutil.copytree(regressor, tmp_path / "elsewhere/run")
    hidden = table.rename(tmp_path / "new.csv")
    try:
        rows = held_out(regressor, predict(tmp_path / "elsewhere", hidden, tmp_path / "out.csv"))
    finally:
        hidden.rename(table)
    assert list(rows) == ["smiles", "mass", "tiny", "sulphur", "halogen", "mass_pred", "tiny_pred", "error"]
    assert all(rmse(rows, name) < 0.7 * rows[name].std() for name in ("mass", "tiny"))
    logged = json.loads((regressor / "result.json").read_text())["test"]
    assert (rmse(rows, "mass") + rmse(rows, "tiny")) / 2 == pytest.approx(logged, rel=1e-4)


def test_awkward_molecules(shared, regressor, tmp_path):
    source = shared / "awkward/molecules.csv"
    rows = predict(regressor, source, tmp_path / "out.csv")
    assert rows.name.tolist() == pd.read_csv(source).name.replace("=1+1", "'=1+1").tolist() and rows.y[3] == -5.99
    assert rows.error.dropna().to_dict() == {7: "RDKit cannot read the SMILES", 8: "the SMILES is empty"}
    assert np.isfinite(rows.mass_pred).tolist() == rows.error.isna().tolist()
    model = gnn_lspe.load_model(regressor)
    alone = [model.predict(smiles).mass_pred[0] for smiles in rows.smiles.fillna("")]
    np.testing.assert_allclose(alone, rows.mass_pred, atol=1e-5 * rows.mass_pred.std(), rtol=0)
    folder, result = train(tmp_path / "run", "--data", source, "--batch_size", 1, *QUICK)
    assert pd.read_csv(folder / "left_out.csv").row.tolist() == [9, 10, 12] and result["rows_left_out"] == 3


@pytest.mark.parametrize(
    "flags",
    [
        "--pe_init lappe", "--pe_init eigenpairs", "--pe_init rand", "--pe_init allpse",
        "--config PNA_ZINC_LSPE", "--config GatedGCN_MOLTOX21_LapPE", "--config SAN_MOLTOX21_LSPE",
        "--config GraphiT_ZINC_LSPE", "--config zinc-GPS+smallGPSE", "--config tox21-GINE+RWSE",
    ],
)  # fmt: skip
def test_any_config_or_encoding_trains_and_ignores_how_a_smiles_is_written(table, tmp_path, flags):
    folder, result = train(tmp_path / "run", "--data", table, "--target", "mass", *QUICK, *flags.split())
    assert result["follow"] == "paper" and result["original"] is None
    model = gnn_lspe.load_model(folder)
    rewritten = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(x), 1, 7)[0] for x in STEREO_AND_RINGS]
    rewritten = [Chem.MolToSmiles(Chem.MolFromSmiles(x), kekuleSmiles=True, canonical=False) for x in rewritten]
    together = model.predict(STEREO_AND_RINGS).mass_pred
    np.testing.assert_allclose([model.predict(x).mass_pred[0] for x in rewritten], together, rtol=1e-5)
    assert together.std() > 1e-4 * together.mean()
    rows = held_out(folder, predict(folder, table, tmp_path / "out.csv"))
    assert rmse(rows, "mass") == pytest.approx(result["test"], rel=1e-4)


def test_an_ensemble_gives_the_mean_and_spread_of_its_nets(table, tmp_path, capsys):
    folder, result = train(tmp_path / "run", "--data", table, "--target", "sulphur", "--seeds", 3, *QUICK)
    assert list(result["members"]) == ["seed_41", "seed_42", "seed_43"]
    each = [predict(folder / name, table, tmp_path / "one.csv").sulphur_pred for name in result["members"]]
    rows = predict(tmp_path / "run", table, tmp_path / "all.csv")
    np.testing.assert_allclose(rows.sulphur_pred, np.mean(each, axis=0), atol=1e-6)
    np.testing.assert_allclose(rows.sulphur_std, np.std(each, axis=0, ddof=1), atol=1e-6)
    assert rows.sulphur_std.min() > 0 and rows.sulphur_pred.between(0, 1).all()
    assert roc_auc_score(*held_out(folder, rows)[["sulphur", "sulphur_pred"]].T.values) == pytest.approx(result["test"])

    shutil.rmtree(folder / "seed_43")
    assert run("predict", folder, table, "--out", tmp_path / "x.csv") == 2 and "--resume" in capsys.readouterr().err
    moved = shutil.copy(table, tmp_path / "moved.csv")
    assert run("train", "--resume", folder, "--data", moved) == 0
    assert predict(folder, table, tmp_path / "again.csv").equals(rows)
    moved.write_text(moved.read_text().replace(",0,", ",1,", 1))
    assert run("train", "--resume", folder) == 2 and "not the data" in capsys.readouterr().err


def test_classes_by_name_over_folds(table, tmp_path):
    flags = ("--target", "halogen", "--split", "k-fold", "--folds", 3, "--epochs", 15, "--L", 2, "--batch_size", 8)
    folder, result = train(tmp_path / "run", "--data", table, *flags)
    assert result["metric"] == "accuracy" and result["test"] > 0.75 and len(result["folds"]["test"]) == 3
    assert pd.read_csv(table).halogen.value_counts(normalize=True).max() == pytest.approx(0.7)
    rows = predict(folder / "fold_1", table, tmp_path / "out.csv")
    np.testing.assert_allclose(rows.filter(like="halogen_prob_").sum(axis=1), 1, atol=1e-6)
    rows = held_out(folder / "fold_1", rows)
    assert accuracy_score(rows.halogen, rows.halogen_pred) == result["folds"]["test"][1]
    both = gnn_lspe.load_model(folder).predict(pd.Series(["Clc1ccccc1Cl", "?"], index=[5, 9]))
    assert both.halogen_pred[5] == "chlorine" and both.halogen_std_chlorine[5] > 0 and pd.isna(both.halogen_pred[9])


def test_fine_tuning_keeps_the_net_and_renews_its_last_layer_only_for_other_targets(regressor, table, tmp_path):
    before = gnn_lspe.load_net(regressor).state_dict()
    for name, targets in (("same", ("mass", "tiny")), ("other", ("sulphur",))):
        flags = ("--weights", regressor, "--target", *targets, "--epochs", 1, "--init_lr", 1e-12)
        net = gnn_lspe.load_net(train(tmp_path / name, "--data", table, *flags)[0])
        changed = {key for key, x in net.named_parameters() if not torch.allclose(x, before[key], atol=1e-6)}
        assert changed == (set(net.target_state()) if name == "other" else set())


def test_a_zinc_model_names_the_atom_types_that_it_lacks_and_can_be_fine_tuned(table, tmp_path):
    folder, _ = train(tmp_path / "demo", "--config", "demo", "--epochs", 1, "--L", 1)
    tuned, _ = train(tmp_path / "tuned", "--data", table, "--target", "mass", "--weights", folder, "--epochs", 1)
    for model in map(gnn_lspe.load_model, (folder, tuned)):
        rows = model.predict(["Cc1ccccc1O", "CC1=C(O)C=CC=C1", "CC1=CC=CC=C1O", "CC(=O)[O-].[Na+]"])
        assert rows.error.tolist() == ["", "", "", "ZINC has no atom type 'Na +'"]
        assert np.ptp(rows.iloc[:3, 0]) <= 1e-6 * abs(rows.iloc[0, 0])


def test_a_run_holds_its_own_encoder(table, tmp_path):
    weights = shutil.copy(SMALL["small"], tmp_path / "mine.safetensors")
    flags = ("--pe_init", "gpse", "--set", f"net_params.pe_weights={weights}", "--seeds", 2)
    folder, _ = train(tmp_path / "run", "--data", table, "--target", "mass", *QUICK, *flags)
    expected = gnn_lspe.load_model(folder).predict("CCO")
    shutil.copy(SMALL["small-plus"], weights)
    assert gnn_lspe.load_model(folder.rename(tmp_path / "moved")).predict("CCO").equals(expected)
    weights.unlink()
    assert run("train", "--resume", tmp_path / "moved", "--epochs", 3) == 0


def test_plain_graphs_train_and_predict_in_every_form(tmp_path):
    write_tu(tmp_path / "T")
    folder, result = train(tmp_path / "run", "--data", tmp_path / "T", "--epochs", 30, "--L", 2, "--batch_size", 8)
    rows = predict(folder, tmp_path / "T", tmp_path / "out.csv")
    assert result["test"] == 1 and ((rows.label_pred > 0.5) == (rows.label == 1)).all()
    networks = [nx.path_graph(4), nx.complete_graph(5)]
    (tmp_path / "a.g6").write_bytes(b"".join(map(nx.to_graph6_bytes, networks)))
    from_file = predict(folder, tmp_path / "a.g6", tmp_path / "g6.csv")
    for other in (from_file, gnn_lspe.load_model(folder).predict(networks)):
        np.testing.assert_allclose(other.label_pred, rows.label_pred[:2], atol=1e-6)


def test_one_unfit_graph_costs_no_other_its_prediction(tmp_path):
    dgl = import_dgl()
    graphs = [dgl.from_networkx(nx.cycle_graph(3 + i % 4)) for i in range(20)]
    for i, graph in enumerate(graphs):
        graph.ndata["feat"] = torch.arange(graph.num_nodes()) % (1 + i % 3)
    dgl.save_graphs(str(tmp_path / "a.bin"), graphs, {"size": torch.arange(20.0) / 3})
    model = gnn_lspe.load_model(train(tmp_path / "run", "--data", tmp_path / "a.bin", *QUICK)[0])
    expected = model.predict(dgl.batch(graphs)).size_pred
    graphs[7].ndata["feat"] += 5
    rows = model.predict(graphs)
    assert "categories below (3,), but got" in rows.error[7]
    np.testing.assert_allclose(rows.size_pred.drop(7), expected.drop(7), rtol=1e-5)
    assert "node features" in model.predict(nx.path_graph(3)).error[0]


def test_sdf_gives_the_predictions_of_its_smiles(regressor, tmp_path):
    with Chem.SDWriter(tmp_path / "a.sdf") as writer:
        for smiles in ("", *STEREO_AND_RINGS):
            writer.write(Chem.MolFromSmiles(smiles))
    rows = predict(regressor, tmp_path / "a.sdf", tmp_path / "out.csv.gz")
    assert rows.error[0] == "the record is empty" and rows.smiles[1:].tolist() == list(
        map(Chem.CanonSmiles, STEREO_AND_RINGS)
    )
    expected = gnn_lspe.load_model(regressor).predict(STEREO_AND_RINGS).mass_pred
    np.testing.assert_allclose(rows.mass_pred[1:], expected, rtol=1e-6)


def test_evaluate_repeats_the_score_and_refuses_other_rows(regressor, table, tmp_path, capsys):
    assert run("evaluate", regressor, "--batch_size", 7) == 0
    logged = json.loads((regressor / "result.json").read_text())["test"]
    assert json.loads(capsys.readouterr().out)["test"] == pytest.approx(logged, rel=1e-5)
    pd.read_csv(table).head(200).to_csv(tmp_path / "a.csv")
    assert run("evaluate", regressor, "--data", tmp_path / "a.csv") == 2 and "predict" in capsys.readouterr().err


def test_output_never_replaces_the_input_or_a_good_file(regressor, tmp_path, capsys):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_bytes(b'smiles,error,name\nCCO,,caf\xe9\nCC,-1.5,"@SUM(A1)"\n')
    os.link(source, tmp_path / "alias.csv")
    assert run("predict", regressor, source, "--out", tmp_path / "alias.csv") == 2
    assert run("predict", regressor, source, "--out", out) == 0
    header, first, second = (good := out.read_bytes()).splitlines()
    assert header == b"smiles,error,name,mass_pred_2,tiny_pred_2,error_2"
    assert first.startswith(b"CCO,,caf\xe9,") and second.startswith(b"CC,-1.5,'@SUM(A1),")
    source.write_text("smiles\n" + "CC\n" * 1500 + '"C')
    assert run("predict", regressor, source, "--out", out) == 2 and "from row 1502" in capsys.readouterr().err
    assert out.read_bytes() == good and len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target mass --folds 4", "Pass --split kfold"),
        ("--target mass --set params.metric=ap", "scored by rmse"),
        ("--target mass --seeds 1 1", "different ones"),
        ("--target mass --task regresion", "Did you mean 'regression'"),
        ("--target mass --weights nowhere", "is not a run"),
        ("--target mass --sheet 1", "no sheets"),
        ("", "Name those to predict with --target"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_run(table, tmp_path, capsys, flags, message):
    assert run("train", "--data", table, "--out_dir", tmp_path, *flags.split()) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_split_with_no_test_rows_and_the_callers_torch_state(table, tmp_path):
    pd.read_csv(table).assign(part=["train", "train", "valid"] * 100).to_csv(tmp_path / "a.csv")
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    settings = {"data.split": "part", "params.epochs": 1, "params.metric": "mae"}
    result = gnn_lspe.fit(None, settings, data=tmp_path / "a.csv", target="mass", out_dir=tmp_path, threads=threads + 1)
    assert (result["metric"], result["test"], result["graphs"]["valid"]) == ("mae", None, 100)
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads
