import numpy as np
import pytest

from tests.conftest import ROOT
from tests.helpers import run

RECORDINGS = ROOT / "tests/recordings"


@pytest.mark.parametrize("path", sorted(RECORDINGS.glob("*.npz")), ids=lambda path: path.stem)
def test_every_backend_agrees_with_the_original(path, capsys):
    assert run("compare", "--recorded", RECORDINGS, "--config", path.stem) == 0
    assert "fast/64   fast/32    dgl/64    dgl/32  torch/64  torch/32" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "change", "named"),
    [
        *(
            (key, lambda x: x + 1e-7, key)
            for key in ("eval_output", "train_node_p", "grad/layers.1.C2.weight", "adam_losses")
        ),
        ("adam_eval_output", lambda x: x + 1e-6, "adam_eval_output"),
        ("train_node_h", lambda x: x * np.nan, "train_node_h"),
        ("train_output", lambda x: x[:, 0], "train_output"),
        ("pe", lambda x: x + 1e-3, "pe"),
        ("grad_none", lambda x: str(x).replace("[", '["Whp.bias", '), "grad/Whp.bias"),
    ],
)
def test_a_planted_difference_is_named(tmp_path, capsys, key, change, named):
    with np.load(RECORDINGS / "GatedGCN_ZINC_LSPE.npz") as recording:
        np.savez(tmp_path / "changed.npz", **(dict(recording) | {key: change(recording[key])}))
    assert run("compare", "--recorded", tmp_path) == 1
    assert f": {named} differs" in capsys.readouterr().out


def test_the_paper_parts_from_the_recording():
    assert run("compare", "--recorded", RECORDINGS / "GatedGCN_MOLTOX21_LSPE.npz", "--follow", "paper") == 1


def test_an_empty_folder_or_a_foreign_file_is_an_error_not_a_pass(tmp_path, capsys):
    assert run("compare", "--recorded", tmp_path) == 2
    np.savez(tmp_path / "other.npz", x=1)
    assert run("compare", "--recorded", tmp_path) == 2
    assert "other.npz is not a whole recording" in capsys.readouterr().err
