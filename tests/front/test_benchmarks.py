"""The wide benchmark's measures, on work of a known size. No test judges a speed."""

import subprocess
import sys

import pytest

from tests.conftest import ROOT

SCRIPT = """
import time
from benchmarks.wide.measuring import apart, of_call

def fail():
    raise ValueError("no such graph")

print(round(apart(lambda: of_call(int, lambda: b"x" * 2**27)).megabytes / 128))
print(apart(fail))
print(apart(lambda: of_call(int, lambda: time.sleep(30), limit=1)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_a_failure_and_a_time_limit_are_each_reported():
    output = subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["1", "ValueError: no such graph", "out of time"]
