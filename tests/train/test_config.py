import json

import numpy as np
import pytest

from gnn_lspe import UserError, load_config
from gnn_lspe.train.config_files import bundled_configs
from tests.conftest import ROOT

RECORDINGS = sorted((ROOT / "tests/recordings").glob("*.npz"))
SHRUNK = {"L", "hidden_dim", "out_dim", "dropout", "dropout_2"}


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_file_in_the_originals_form_gives_our_published_config(path, tmp_path):
    with np.load(path) as recording:
        original = json.loads(str(recording["config"])) | {"gpu": {"use": True, "id": 0}, "out_dir": f"out/{path.stem}"}
    ours = load_config(path.stem)
    for added in ("num_atom_type", "num_bond_type", "n_classes", "avg_d"):
        original["net_params"].pop(added, None)
    original["net_params"] |= ours.net_params.model_dump(include=SHRUNK)
    (tmp_path / "original.json").write_text(json.dumps(original))
    assert load_config(tmp_path / "original.json").effective() == ours.effective()
    assert ours.follow == "code"


@pytest.mark.parametrize("file", {file.path: None for file in bundled_configs().values()}, ids=lambda path: path.stem)
def test_a_resolved_config_gives_itself_again(file, tmp_path):
    for name in (name for name, found in bundled_configs().items() if found.path == file):
        resolved = load_config(name, {"dataset": "a.csv"} if name == "default" else {}).effective()
        (tmp_path / "config.json").write_text(json.dumps(resolved))
        assert load_config(tmp_path / "config.json").effective() == resolved


@pytest.fixture
def load(tmp_path):
    def load(text, overrides=None, name="mine.yaml"):
        (tmp_path / name).write_text(text)
        return load_config(tmp_path / name, overrides)

    return load


def test_yaml_inherits_and_reads_exponents_as_numbers(load):
    config = load("extends: GatedGCN_ZINC_LSPE\nparams: {min_lr: 1e-7}", {"net_params.residual": "true"})
    assert (config.params.min_lr, config.params.batch_size, config.net_params.residual) == (1e-7, 128, True)


def test_a_users_own_config_takes_the_corrected_form(load):
    config = load("dataset: ogbg-moltox21\nnet_params: {pe_init: rand_walk}")
    assert (config.follow, config.net_params.lspe_residual, config.params.drop_small) == ("paper", True, False)


def test_choices_take_any_letter_case(load):
    config = load("model: pna\ndataset: Zinc\nnet_params: {pe_init: ' Rand_Walk', aggregators: MEAN  Max}")
    assert (config.model, config.net_params.pe_init, config.net_params.aggregators) == ("PNA", "rand_walk", "mean max")


def test_an_option_wins_over_follow():
    params = load_config("GatedGCN_MOLTOX21_LSPE", {"net_params.lspe_residual": True}).net_params
    assert (params.lspe_residual, params.fusion) == (True, "linear")


def test_inherited_settings_may_lapse():
    assert not load_config("GatedGCN_ZINC_LSPE", {"net_params.pe_init": "no_pe"}).net_params.lspe
    assert load_config("SAN_ZINC_NoPE", {"model": "GatedGCN"}).model == "GatedGCN"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "net_params: {pe_init: rand_wlak}",
            "net_params.pe_init: There is no encoding 'rand_wlak'. Did you mean 'rand_walk'",
        ),
        ("net_params: {hiden_dim: 3}", "unknown key 'net_params.hiden_dim'. Did you mean 'net_params.hidden_dim'"),
        ("epochs: 3", "unknown key 'epochs'. Did you mean 'params.epochs'"),
        ("model: gatedgnc", "Did you mean 'GatedGCN'"),
        ("dataset: OGBG-TOX21", "Did you mean 'OGBG-MOLTOX21'"),
        ("params: {epochs: 0}", "params.epochs cannot be 0"),
        ("params: {epochs: yes}", "params.epochs cannot be 'True'"),
        ("params: {init_lr: .nan}", "params.init_lr cannot be nan"),
        ("params: {valid_loss: pool}", "Did you mean 'pooled'"),
        ("params: {seed: [1, 2]}", "params.seed takes a single value"),
        ("params: 3", "params must hold keys and values"),
        ("params: {fold: 1}", "params.fold would have no effect: ZINC has one fixed split"),
        ("net_params: {alpha_loss: 1}", "alpha_loss would have no effect: .* Set use_lapeig_loss"),
        ("net_params: {pos_enc_dim: 4}", "pos_enc_dim would have no effect: .* Set pe_init"),
        ("net_params: {n_heads: 4}", "n_heads would have no effect: GatedGCN on ZINC has no such setting"),
        ("net_params: {use_lapeig_loss: true}", "no learned positional stream"),
        ("net_params: {pe_init: lap_pe, pe_use: output, fusion: none}", "would ignore its encoding"),
        ("model: SAN", r"n_heads \(8\) must divide hidden_dim \(78\)"),
        ("model: PNA\nnet_params: {aggregators: mean mx}", "'mx' is unknown. Did you mean 'max'"),
        ("model: GraphiT\nnet_params: {n_heads: 2, p_steps: many}", "net_params.p_steps cannot be 'many'"),
        ("extends: mine.yaml", "goes round in a circle"),
        ("extends: GatedGCN_ZINC_LPSE", "Did you mean 'GatedGCN_ZINC_LSPE'"),
        ("model: !!python/object/apply:os.getcwd []", "Cannot parse"),
        ("model: [", "Cannot parse .* line 2"),
        ("params: {seed: 1}\nparams: {epochs: 2}", "'params' is set twice"),
    ],
)
def test_a_faulty_config_is_explained(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text if "extends" in text else "extends: GatedGCN_ZINC_NoPE\n" + text)


def test_a_key_set_twice_in_json_is_an_error(load):
    with pytest.raises(UserError, match="'seed' is set twice"):
        load('{"dataset": "ZINC", "params": {"seed": 1, "seed": 2}}', name="mine.json")


def test_an_override_with_no_effect_is_an_error():
    with pytest.raises(UserError, match="net_params.lambda_loss would have no effect"):
        load_config("GatedGCN_ZINC_LSPE", {"net_params.lambda_loss": 2})
