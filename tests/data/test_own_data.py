"""What is decided about a user's table: targets, task and split."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies

from gnn_lspe import UserError, load_dataset
from gnn_lspe.data.own.dataset import read_own
from gnn_lspe.data.own.settings import DataSettings
from gnn_lspe.data.own.splits import dealt_split

SMILES = [f"C1{'C' * ring}C1{'C' * tail}O" for ring in range(1, 11) for tail in range(3)]
QUANTITY = [f"{1.5 * i - 7.25:.2f}" for i in range(30)]
FLAGS = ["0", "1", "1"] * 10
CLEAN = "name,smiles,y\n" + "".join(f"m{i},{x},{'' if i == 4 else QUANTITY[i]}\n" for i, x in enumerate(SMILES))


@pytest.fixture
def read(tmp_path):
    def read(columns, **settings):
        pd.DataFrame({"smiles": SMILES} | columns).to_csv(tmp_path / "a.csv", index=False)
        return read_own(tmp_path / "a.csv", DataSettings(**settings))

    return read


def changed(cells, index, text):
    return [*cells[:index], text, *cells[index + 1 :]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("smiles", "SMILES").replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Solubility, May 2026\n\n" + CLEAN + "\nMeasured by us,,all at 25 °C\n",
        CLEAN.replace("y\n", "y\n,,mol/L\n"),
        CLEAN.replace(",\n", ",NA\n"),
        CLEAN.replace(",\n", ",n/a\n").replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace(",\n", "\n").replace("5\n", "5E0,\n"),
        "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_gives_the_clean_files_labels(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    data = load_dataset(tmp_path / "a.csv")
    assert data.info.targets == ("y",) and data.info.metric == "rmse"
    assert data.graphs.labels[:, 0].tolist() == [float(x) for i, x in enumerate(QUANTITY) if i != 4]


@pytest.mark.parametrize(
    ("cells", "task", "classes", "first"),
    [
        (FLAGS, "binary", (), [0, 1, 1]),
        (["-1.0", "1.0", "1"] * 10, "binary", (), [0, 1, 1]),
        (["Inactive", "active", "ACTIVE"] * 10, "binary", (), [0, 1, 1]),
        (["FALSE", "True", "false"] * 10, "binary", (), [0, 1, 0]),
        (["N", "Y", "N"] * 10, "binary", (), [0, 1, 0]),
        (["2", "1", "2"] * 10, "binary", ("1", "2"), [1, 0, 1]),
        (["mutagen", "nonmutagen", "Mutagen"] * 10, "binary", ("nonmutagen", "mutagen"), [1, 0, 1]),
        (["2", "0", "1.0"] * 10, "multiclass", ("0", "1", "2"), [2, 0, 1]),
        (["none", "low", "High"] * 10, "multiclass", ("High", "low", "none"), [2, 1, 0]),
        (["5", "20", "100"] * 10, "regression", (), [5, 20, 100]),
        (["1,5", "2", "1,250"] * 10, "regression", (), [1.5, 2, 1.25]),
    ],
)
def test_the_task_is_told_from_the_labels(read, cells, task, classes, first):
    data = read({"ID": range(70, 100), "serial": range(1, 31), "comment": [f"x{i}" for i in range(30)], "y": cells})
    assert (data.settings.target, data.settings.task, data.settings.classes) == (("y",), task, classes)
    assert data.dataset.graphs.labels[:3, 0].tolist() == first


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"y": changed(QUANTITY, 6, "1.2o")}, {}, "row 8, column 'y': '1.2o' is not a number"),
        ({"y": changed(QUANTITY, 6, "<0.1")}, {"target": "Y"}, "row 8, column 'y': '<0.1' is not a number"),
        ({"y": changed(QUANTITY, 6, "inf")}, {}, "row 8.* is not a number"),
        ({"y": changed(QUANTITY, 6, "1e99")}, {}, "row 8.* too large"),
        ({"y": changed(QUANTITY, 6, "1,25")}, {}, "row 8.* another decimal mark"),
        ({"y": ["1,250", "980", "2,000"] * 10}, {}, "row 2.* thousands"),
        ({"y": changed(FLAGS, 6, "O")}, {}, "row 8.* is not a number"),
        ({"y": changed(FLAGS, 6, "11")}, {}, "row 8.* unlike the other labels"),
        ({"x": FLAGS, "y": changed(FLAGS, 6, "2")}, {}, "row 8.* unlike the other labels"),
        ({"y": changed(["yes", "no"] * 15, 6, "yse")}, {}, "row 8.* unlike the other labels"),
        ({"y": [">10", ">10", "1.5"] * 10}, {"target": "y"}, "row 2.* is not a number"),
        ({"a": FLAGS, "b": QUANTITY}, {}, r"\(binary: a; regression: b\). Name those to predict with --target"),
        ({"a": FLAGS, "b": changed(FLAGS, 6, "2"), "c": QUANTITY}, {}, "Name those to predict with --target"),
        ({"y": QUANTITY}, {"task": "binary"}, "30 classes"),
        ({"y": ["1"] * 30}, {}, "same label"),
        ({"value": QUANTITY}, {"target": "valeu"}, "Did you mean 'value'"),
        ({}, {}, "nothing to predict"),
        ({"y": [""] * 30}, {"target": "y"}, "no row with a structure and a label"),
        ({"y": QUANTITY, "part": ["train", "tset"] * 15}, {"split": "part"}, "row 3.* is not train, valid or test"),
        ({"y": QUANTITY}, {"split": "scafold"}, "Did you mean 'scaffold'"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, columns, settings, message):
    with pytest.raises(UserError, match=message):
        read(columns, **settings)


def test_decimal_commas_without_quotes_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("smiles,y\nCC,1\nCCC,1,5\n")
    with pytest.raises(UserError, match="row 3 has more cells"):
        load_dataset(tmp_path / "a.csv")


def test_a_split_column_is_followed_and_rows_left_out_are_listed(read):
    parts = ["Train"] * 20 + ["val"] * 5 + ["TEST"] * 4 + [""]
    data = read({"smiles": changed(SMILES, 0, "C1"), "y": changed(QUANTITY, 1, "NA"), "set": parts}, split="SET")
    reasons = [(2, "RDKit cannot read the SMILES"), (3, "it has no label"), (31, "it is in no split")]
    assert [(row, reason) for row, _, reason in data.left_out] == reasons
    assert [(row, part) for row, _, part in data.parts() if part != "train"] == [
        (row, "valid" if row < 27 else "test") for row in range(22, 31)
    ]
    split = read({"y": QUANTITY, "set": ["train"] * 20 + ["test"] * 10}, split="set").dataset.split
    assert [len(part) for part in split.values()] == [18, 2, 10] and split["valid"].max() < 20


def test_one_scaffold_is_split_at_random_with_no_molecule_on_both_sides(read):
    columns = {"smiles": [f"{'C' * size}O" for size in range(1, 16)] + [f"O{'C' * size}" for size in range(1, 16)]}
    data = read(columns | {"y": QUANTITY})
    assert data.settings.split == "random" and "too few scaffolds" in " ".join(data.notes)
    assert all(len(part) and set(part) == set((part + 15) % 30) for part in data.dataset.split.values())
    with pytest.raises(UserError, match="pass --split random"):
        read(columns | {"y": QUANTITY}, split="scaffold")


@given(strategies.integers(3, 8), strategies.integers(0, 99))
def test_folds_test_each_row_once_and_spread_the_classes(folds, seed):
    classes = np.random.default_rng(seed).integers(3, size=60)
    splits = [dealt_split(np.arange(60), classes, folds, fold, seed) for fold in range(folds)]
    assert sorted(np.concatenate([split["test"] for split in splits])) == list(range(60))
    for split in splits:
        assert sorted(np.concatenate(list(split.values()))) == list(range(60))
        assert (abs(np.bincount(classes[split["test"]], minlength=3) - np.bincount(classes) / folds) < 1).all()


@pytest.mark.parametrize(
    ("name", "table", "settings"),
    [
        ("bace", "tables/bace.csv.gz", {"target": "Class"}),
        ("bbbp", "tables/BBBP.csv.gz", {}),
        ("esol", "benchmarks/ogbg_molesol/mapping/mol.csv.gz", {}),
        ("freesolv", "benchmarks/ogbg_molfreesolv/mapping/mol.csv.gz", {}),
    ],
)
def test_the_scaffold_split_is_ogbs(shared, name, table, settings):
    ours = load_dataset(shared / "data" / table, **settings)
    theirs = load_dataset(f"OGBG-MOL{name}", shared / "data/benchmarks")
    np.testing.assert_equal(ours.split, theirs.split)
    assert np.array_equal(ours.graphs.labels, theirs.graphs.labels) and ours.info.metric == theirs.info.metric


@pytest.mark.parametrize(
    ("name", "task", "count", "first"),
    [
        ("HIV", "binary", 1, "HIV_active"), ("clintox", "binary", 2, "FDA_APPROVED"), ("tox21", "binary", 12, "NR-AR"),
        ("sider", "binary", 27, "Hepatobiliary disorders"), ("toxcast", "binary", 617, "ACEA_T47D_80hr_Negative"),
        ("zinc12k", "regression", 4, "y"),
    ],
)  # fmt: skip
def test_real_tables_agree_with_pandas(shared, tmp_path, name, task, count, first):
    lines = gzip.decompress((shared / f"data/tables/{name}.csv.gz").read_bytes()).splitlines(keepends=True)
    (tmp_path / "a.csv").write_bytes(b"".join(lines[:1000]))
    data = read_own(tmp_path / "a.csv", DataSettings())
    assert (data.settings.task, len(data.settings.target), data.settings.target[0]) == (task, count, first)
    table = pd.read_csv(tmp_path / "a.csv", skip_blank_lines=False).loc[[row - 2 for row, _ in data.rows]]
    np.testing.assert_allclose(data.dataset.graphs.labels, table[list(data.settings.target)], rtol=1e-6)
