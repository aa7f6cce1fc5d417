import json
import math
import re

import pytest
from pytest import approx

from gnn_lspe import load_config
from gnn_lspe.audit import report
from gnn_lspe.audit.findings import findings, touching
from gnn_lspe.train.config import KEYS
from gnn_lspe.train.config_files import bundled_configs
from tests.conftest import ROOT
from tests.helpers import run


class Between:
    def __init__(self, low, high=math.inf):
        self.low, self.high = low, high

    def __eq__(self, value):
        return self.low < value < self.high

    __hash__ = None

    def __repr__(self):
        return f"({self.low}, {self.high})"


ZERO, SOME, NAN = approx(0, abs=1e-12), Between(1e-5), approx(math.nan, nan_ok=True)
# Counts are the originals'. The rest follow by hand, or say only whether a value is zero.
EXPECTED = {
    "L1": [0, SOME],
    "L2": [2_410_240, approx(45, abs=0.1), 0, 0],
    "L3": [ZERO, SOME],
    "L4": [1, 4],
    "L5": [0, 1, SOME],
    "L6": [0, SOME],
    "L7": lambda without, with_term: with_term > without,
    "L8": lambda once, twice, paper, paper_twice: (twice, paper_twice) == approx((once / 2, paper)),
    "L9": [ZERO, SOME, SOME, ZERO],
    "L10": [SOME],
    "L11": [369_235, 503_061, 501_314, 588_066, 3e-4, 7e-4],
    "L13": [522_870, 522_870 - (59 * 20 + 20) - (79 * 59 + 59)],
    "L14": [SOME],
    "L15": [SOME],
    "L16": [SOME, 0],
    "L17": lambda inside, outside: abs(inside) > 1e-5 and outside == 0,
    "L18": [0, Between(0), 0],
    "L19": lambda ours, default: ours < default / 50,
    "L20": approx([8 / 1000, 1 / 32]),
    "L21": approx([1 / 4, 14 / 782]),
    "L22": lambda last, best: last > best,
    "L23": lambda during, after: during > after,
    "L24": approx([1 + 10 * 26, 1e-3 / 2**10]),
    "L25": [Between(10), 0],
    "L26": [approx(1 - math.cos(math.pi / 8)), ZERO],
    "L27": [SOME],
    "L29": [NAN, 0],
    "L30": [Between(0.1), 0],
    "L31": [1_063_821, 1_063_939],
    "L33": [NAN, 0],
    "L34": [Between(1e-9)],
    "L35": approx([1.25**0.5, (5 / 3) ** 0.5]),
    "L45": [approx(0.79, abs=0.01)],
    "G1": [0, SOME],
    "G2": [2, 1],
    "G3": [ZERO, SOME],
    "G4": [257_317, 424_049, Between(250_000, 260_000)],
    "G5": [ZERO, SOME, SOME],
    "G6": [256, 64, 0.5, 0.3, 0.001, 0.003],
    "G7": lambda right, coded: abs(right / coded - 1) > 0.01,
    "G8": [10_000, 0, 9_600, Between(700, 900)],
    "G10": [ZERO, Between(0.01), Between(0.01), approx(0, abs=1e-3)],
    "G11": [Between(1e-7), Between(-1), ZERO, 0],
    "G12": [0, approx(-0.25)],
    "G14": approx([1, 0.062]),
    "G16": [1, 0],
    "G18": approx([0.005e-6, 0.005 / 6]),
    "G19": [Between(0.1, 0.5), approx(2 - 2**0.5), ZERO],
    "G20": [SOME],
    "G21": [22_141_182 - 21_033_984, 62 * (512 * 512 + 512)],
    "G22": lambda code, paper: code > 5 * paper > 0,
    "G23": [Between(5, 15), Between(0.5, 0.9)],
    "G24": [5, 0.5],
    "G25": [Between(0.1), approx(0, abs=1e-6)],
    "G26": [SOME],
    "G28": [5e-4, 0, 64, 128, 1, 0],
    "G29": [Between(850, 950), Between(0)],
    "G32": approx([0.1, 1 - 0.9**5, 0.001, 1 - 0.999**5]),
    "G33": approx([1.75, 1.66], abs=0.1),
    "G40": [10 * 2 * 64],
    "G41": [1, 28, 2, 32],
}


@pytest.mark.parametrize("key", EXPECTED)
def test_a_demonstration_shows_what_its_finding_says(key):
    numbers, expected = list(report.demonstrate(findings()[key]).values()), EXPECTED[key]
    assert expected(*numbers) if callable(expected) else numbers == expected


def test_every_finding_is_whole():
    assert findings().keys() == {*(f"L{n}" for n in range(1, 46)), *(f"G{n}" for n in range(1, 42))}
    names = {key.rpartition(".")[2] for key in KEYS} | {"original", "family"}
    for key, finding in findings().items():
        assert bool(report.demonstration(finding)) == (key in EXPECTED) >= finding.changes_numbers, key
        assert bool(finding.on_paper) == (finding.kind == "option") and (
            finding.ran or finding.read or finding.inferred
        )
        assert finding.places or finding.kind == "slip", key
        assert {*finding.on_paper, *re.findall(r"(\w+)=", " ".join(finding.touches))} <= names, key


def test_a_published_config_takes_the_codes_side_everywhere_and_the_flag_switches_it():
    cells = ["zinc-GPS+LapPE", "zinc-GIN+rand", "zinc-GCN+AllPSE", "hiv-GINE+GraphLog", "muv-GINE+GPSE", "exp-GIN+GPSE"]
    seen = set()
    for name in (
        *(name for name, file in bundled_configs().items() if file.path.suffix == ".json"),
        *cells,
        "gpse_plus_molpcba",
    ):
        coded = touching(load_config(name))
        assert set(coded.values()) <= {"code", "both", None}, name
        assert set(touching(load_config(name, {"follow": "paper"})).values()) <= {"paper", "both", None}, name
        seen |= {key for key, side in coded.items() if side == "code"}
    assert seen == {key for key, finding in findings().items() if finding.kind == "option"} - {"G8"}
    assert touching(load_config("GatedGCN_ZINC_LSPE", {"net_params.normalise_eps": 0.5}))["L9"] == "neither"


def test_the_command(capsys, toy_data, tmp_path):
    def output(*flags):
        assert run("audit", *flags) == 0
        return capsys.readouterr().out

    listed = re.findall(r"^  ([LG]\d+) ", output(), re.MULTILINE)
    assert len(listed) == 86 and listed.index("G1") < listed.index("L4") < listed.index("L44")
    assert [entry["id"] for entry in json.loads(output("--json"))["findings"]] == listed
    text = " ".join(output("l2").split())
    assert (
        "gnn-lspe@6b38443 layers/pna_lspe_layer.py:341" in text and "2,410,240" in text and "through a summary" in text
    )
    assert list(json.loads(output("L29", "--json"))["demonstration"].values()) == ["nan", 0]
    assert output("--markdown") == (ROOT / "docs/audit.md").read_text(), (
        "Run: gnn-lspe audit --markdown > docs/audit.md"
    )
    assert run("audit", "L99") == 2 and "L1 to L45" in capsys.readouterr().err

    flags = ("--L", 1, "--epochs", 1, "--backend", "torch", "--set", "net_params.lspe_residual=true")
    assert (
        run("train", "--config", "GatedGCN_MOLTOX21_LSPE", "--data-dir", toy_data, "--out_dir", tmp_path, *flags) == 0
    )
    followed = json.loads(next(tmp_path.glob("*/run.json")).read_text())["followed"]
    assert (followed["L1"], followed["L4"]) == ("paper", "code") and "L2" not in followed
    assert "[follows paper: lspe_residual = true]" in output("--config", tmp_path)
