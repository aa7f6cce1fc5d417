"""Nothing is lost or silently wrong after a kill, a full disk, a file cut short, or two writers at once."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from gnn_lspe import UserError, load_dataset
from gnn_lspe.data.download import download
from gnn_lspe.data.files import atomic_write
from gnn_lspe.train.run_folder import RunFolder
from tests.conftest import KERNELS, ROOT
from tests.helpers import Payload, run, write_ogb, write_smiles

TINY = ("--L", 1, "--hidden_dim", 8, "--out_dim", 8, "--epochs", 2, "--device", "cpu")
COMMANDS = {
    "encode": ("encode", "in.smi", "--pse", "rwse", "--out", "work/out.npz"),
    "predict": ("predict", "run", "in.smi", "--out", "work/out.csv"),
    "download": ("evaluate", "run", "--data-dir", "work/data"),
    "report": ("report", "run", "--out_dir", "work"),
    "table": ("reproduce", "lspe-rwpe-csl", "--out_dir", "work"),
    "export": ("export", "run", "--out", "work/run.pkl"),
    "draw": ("draw", "run", "--index", 1, "--columns", 1, "--out_dir", "work"),
}


def train(*flags):
    return run("train", "--config", "GatedGCN_MOLTOX21_LSPE", *TINY, *flags)


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory):
    assert train("--data-dir", toy_data, "--out_dir", out := tmp_path_factory.mktemp("trained")) == 0
    return RunFolder.find(out).path


@pytest.fixture
def work(served, trained, toy_data, tmp_path, monkeypatch):
    """The folder that a command writes to, which also holds its cache."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained, "run")
    shutil.make_archive(served / "tox21", "zip", toy_data, "ogbg_moltox21")
    write_smiles(tmp_path / "in.smi", 20)
    (tmp_path / "work/cache").mkdir(parents=True)
    (tmp_path / "work/cache/kernels").symlink_to(KERNELS)
    monkeypatch.setenv("GNN_LSPE_CACHE", str(tmp_path / "work/cache"))
    return tmp_path / "work"


def content(folder):
    def read(path):
        if path.suffix != ".npz":
            return path.read_bytes()
        with np.load(path) as arrays:  # A zip file also holds the time.
            return {name: array.tobytes() for name, array in arrays.items()}

    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".lock", ".partial"))
    return {path.relative_to(folder): read(path) for path in files}


def after_each_kill(work, monkeypatch, command):
    """Run `command`, then put `work` back to what a kill in the middle of each of its writes would have left."""
    copies = []

    def copy_instead(_):
        copies.append(shutil.copytree(work, work.with_name(f"killed{len(copies)}"), symlinks=True))
        for draft in copies[-1].rglob("*.partial"):
            os.truncate(draft, draft.stat().st_size // 2)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", copy_instead)
        assert command() == 0
    assert copies
    whole = work.rename(work.with_name("whole"))
    for copy in copies:
        copy.rename(work)
        yield whole
        shutil.rmtree(work)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_during_any_write_leaves_only_whole_files_and_a_retry_finishes(work, monkeypatch, name):
    for whole in after_each_kill(work, monkeypatch, lambda: run(*COMMANDS[name])):
        assert content(work).items() <= content(whole).items()
        assert run(*COMMANDS[name]) == 0
        assert content(work) == content(whole) and not list(work.rglob("*.partial"))


def test_a_run_that_is_killed_during_any_write_ends_with_the_same_weights(work, toy_data, monkeypatch):
    flags = ("--data-dir", toy_data, "--out_dir", "work/out")
    for whole in after_each_kill(work, monkeypatch, lambda: train(*flags)):
        started = list(work.glob("out/*/run.json"))
        assert (run("train", "--resume", "work/out") if started else train(*flags)) == 0
        ours, expected = (RunFolder(next(x.glob("out/*/result.json")).parent).checkpoint() for x in (work, whole))
        assert all(ours.last[key].equal(expected.last[key]) for key in expected.last)


def test_pretraining_that_is_killed_during_any_write_ends_with_the_same_encoder(work, monkeypatch):
    tiny = ("--L", 1, "--hidden_dim", 16, "--epochs", 1, "--device", "cpu", "--out_dir", "work/out")
    start = ("pretrain", "--config", "gpse_small", "--data", write_smiles(work.parent / "in.smi", 60), *tiny)
    for whole in after_each_kill(work, monkeypatch, lambda: run(*start)):
        assert run(*(("pretrain", "--resume", "work/out") if list(work.glob("out/*/run.json")) else start)) == 0
        ours, expected = (load_file(next(x.glob("out/*/encoder.safetensors"))) for x in (work, whole))
        torch.testing.assert_close(ours, expected, rtol=0, atol=0)


def test_of_two_writers_of_one_file_the_later_wins_whole(tmp_path):
    path, later = tmp_path / "out.csv", ExitStack()
    with pytest.raises(OSError, match="another command"), atomic_write(path) as earlier:
        later.enter_context(atomic_write(path)).write(b"later")
        earlier.write(b"the earlier, and longer")
    assert not path.exists()
    later.close()
    assert content(tmp_path) == {Path("out.csv"): b"later"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_is_reported_and_spoils_no_file(work, monkeypatch, capsys, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for _ in range(1 if name in ("download", "export") else 2):  # The second time, there are old results to keep.
        before = content(work)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            assert run(*COMMANDS[name]) == 2
        assert "No space left on device" in capsys.readouterr().err
        assert content(work) == before and not list(work.rglob("*.partial"))
        assert run(*COMMANDS[name]) == 0


@pytest.mark.parametrize("damage", ["nothing", "header", "tensors", "pickle"])
def test_a_damaged_checkpoint_is_refused_and_left_as_it_is(work, tmp_path, capsys, damage):
    path = tmp_path / "run/checkpoint.safetensors"
    if damage == "pickle":
        torch.save({"weights": Payload(tmp_path / "ran")}, path)
    else:
        os.truncate(path, {"nothing": 0, "header": 100, "tensors": path.stat().st_size - 1}[damage])
    before = content(path.parent)
    for command in (("train", "--resume", "run", "--epochs", 3), ("evaluate", "run"), COMMANDS["predict"]):
        assert run(*command) == 2
        assert "checkpoint.safetensors" in capsys.readouterr().err
    assert content(path.parent) == before and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("saved_as", [None, "weights.pt"])
def test_a_download_that_breaks_off_leaves_nothing(tmp_path, monkeypatch, saved_as):
    class BreaksOff(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(b"x" * 500)

    with HTTPServer(("127.0.0.1", 0), BreaksOff) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(UserError, match="download failed"):
            monkeypatch.setenv("GNN_LSPE_MIRROR", mirror := f"http://127.0.0.1:{server.server_port}")
            download(f"{mirror}/set.zip", tmp_path, saved_as)
    assert not content(tmp_path) and not list(tmp_path.glob("*.partial"))


def test_no_member_of_an_archive_is_ever_written_to_disk(tmp_path):
    write_ogb(tmp_path / "clean/ogbg_moltox21")
    (data := tmp_path / "deep/data").mkdir(parents=True)
    with zipfile.ZipFile(shutil.make_archive(data / "tox21", "zip", tmp_path / "clean"), "a") as archive:
        for name in ("../outside.txt", "../../outside.txt", str(tmp_path / "absolute.txt")):
            archive.writestr(name, "text")
    before = content(tmp_path)
    assert load_dataset("OGBG-MOLTOX21", data).digest() == load_dataset("OGBG-MOLTOX21", tmp_path / "clean").digest()
    assert content(tmp_path) == before


FILL_CACHES = """
import sys, time
import numpy as np
from gnn_lspe.data.cache import cached_arrays, cached_table
from gnn_lspe.data.jit import kernel

def slowly(value):
    print("computed", flush=True)
    time.sleep(0.2)
    return value

@kernel
def doubled(x):
    return 2 * x

print("ready", flush=True)
sys.stdin.readline()
for kind in sys.argv[1:]:
    assert doubled(np.arange(3, dtype=kind)).tolist() == [0, 2, 4]
assert cached_arrays("things", "a", lambda: slowly({"x": np.ones(9)}))["x"].sum() == 9
assert cached_table("things", "b", (3, 3), lambda: slowly([np.ones((3, 3))])).sum() == 9
print(f"compiled {len(doubled.stats.cache_misses)}")
"""


def test_processes_share_one_cache_and_mend_what_is_cut_short(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_CACHES)
    environment = os.environ | {"GNN_LSPE_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}

    def together(*arguments):
        processes = [subprocess.Popen([sys.executable, tmp_path / "fill.py", *one], **pipes) for one in arguments]
        assert all(process.stdout.readline() for process in processes)
        for process in processes:
            print(file=process.stdin, flush=True)
        lines = [process.communicate()[0].splitlines() for process in processes]
        assert not any(process.returncode for process in processes)
        return sorted(itertools.chain(*lines))

    assert together(["f4"], ["i8"]) == ["compiled 1", "compiled 1", "computed", "computed"]
    for path in (path for pattern in ("*.nbc", "*.npy") for path in tmp_path.rglob(pattern)):
        os.truncate(path, path.stat().st_size - 9)
    assert together(["f4", "i8"]) == ["compiled 2", "computed"]
    assert together(["f4", "i8"]) == ["compiled 0"]
