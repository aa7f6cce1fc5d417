import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gnn_lspe.data.cache import cached_arrays
from gnn_lspe.data.files import atomic_write
from tests.conftest import KERNELS


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("GNN_LSPE_CACHE", str(tmp_path / "cache"))

    def compute():
        fetch.computed += 1
        time.sleep(0.05)
        return {"x": np.arange(1000)}

    def fetch():
        assert cached_arrays("things", "key", compute)["x"].tolist() == list(range(1000))

    fetch.computed = 0
    return fetch


def test_concurrent_callers_compute_once(fetch):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fetch(), range(4)))
    assert fetch.computed == 1


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:999] + b"!" + b[1000:]])
def test_a_damaged_entry_is_computed_again(fetch, tmp_path, damage):
    fetch()
    (entry,) = tmp_path.glob("cache/things/*.npz")
    entry.write_bytes(damage(entry.read_bytes()))
    fetch()
    fetch()
    assert fetch.computed == 2


def test_work_goes_on_when_the_cache_cannot_be_written(fetch, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    fetch()
    fetch()
    assert fetch.computed == 2


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_compiled_kernel_is_kept_in_the_cache_folder():
    from gnn_lspe.data.encodings.canonical import _row_hashes

    _row_hashes(np.zeros((1, 1), np.uint64))
    assert list(KERNELS.rglob("canonical._row_hashes*.nbi"))
