"""What each command does."""

import json
import logging
import math
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from gnn_lspe import training
from gnn_lspe.api import load_config
from gnn_lspe.arguments import CONFIG_FLAGS, DATA_FLAGS, IDLE_FLAGS
from gnn_lspe.audit.findings import find, findings, touching
from gnn_lspe.data.errors import UserError
from gnn_lspe.data.graphs import SPLITS
from gnn_lspe.encoding import choose_encoding, encode_file
from gnn_lspe.train import runs, team
from gnn_lspe.train.config import Gpu
from gnn_lspe.train.config_files import bundled_configs
from gnn_lspe.train.loop import Result, shown
from gnn_lspe.train.machine import Machine, keep_freed_memory
from gnn_lspe.train.metrics import METRIC_NAMES
from gnn_lspe.train.passes import NonFiniteLoss
from gnn_lspe.train.run_folder import RunFolder

log = logging.getLogger(__name__)


def _settings(pairs: list[str], flag: str = "--set", example: str = "net_params.L=4") -> dict[str, Any]:
    settings = {}
    for setting in pairs:
        key, equals, value = setting.partition("=")
        if not equals:
            raise UserError(f"{flag} takes KEY=VALUE, such as {example}, but got '{setting}'.")
        settings[key.strip()] = None if value.strip() == "null" else value.strip()
    return settings


def _overrides(args: Namespace) -> dict[str, Any]:
    overrides = {
        key: value
        for name, key in (CONFIG_FLAGS | DATA_FLAGS | {"follow": "follow", "precision": "params.precision"}).items()
        if (value := getattr(args, name, None)) is not None
    }
    if args.data and args.dataset:
        raise UserError("--data and --dataset both say what to read. Leave out one.")
    if args.data or args.dataset:
        overrides["dataset"] = training.data_name(args.data or args.dataset, prefer_path=bool(args.data))
    if "params.seeds" in overrides:
        overrides["params.seeds"] = " ".join(args.seeds)
    if args.gpu_id is not None:
        overrides["gpu.use"] = True
    overrides |= _settings(args.set)
    for name in IDLE_FLAGS:
        if getattr(args, name) is not None:
            log.warning("--%s is accepted, but has no effect here or in the original.", name)
    return overrides


def _machine_flags(args: Namespace) -> dict[str, Any]:
    return {"device": args.device, "backend": args.backend, "threads": args.threads}


def _print_result(result: Result) -> None:
    if not team.leads():
        return

    def scores(row: Result) -> str:
        spread = {split: f" ± {shown(value)}" for split, value in row.get("std", {}).items()}
        return "  ".join(f"{split} {shown(row[split])}{spread.get(split, '')}" for split in SPLITS)

    name = METRIC_NAMES[result["metric"]] + " on the demo set" * (result["dataset"] == "DEMO")
    name += f" with the encoder '{result['pe_weights']}'" if result.get("pe_weights") else ""
    for member, row in result.get("members", {}).items():
        print(f"  {member}:  {scores(row)}")
    name += " of the ensemble" * ("members" in result)
    if "folds" in result:
        folds = len(result["folds"]["test"])
        print(f"{name} over {folds} folds, each at its best validation epoch:  {scores(result)}")
    elif "members" in result:
        print(f"{name}, each net at its best validation epoch:  {scores(result)}")
    else:
        epoch = f"{result['best_epoch']} of 0-{result['epochs'] - 1}"
        print(f"{name} at the best validation epoch ({epoch}):  {scores(result)}")
    if original := result.get("original"):
        print(f"As the original reports it ({original['protocol']}):  {scores(original)}")
    for family in result.get("parts", {}).get("valid", ()):
        print(f"  {family:<10}  {scores({split: parts[family] for split, parts in result['parts'].items()})}")
    for split, count in result.get("skipped_tasks", {}).items():
        if count and result["graphs"][split]:
            print(f"Tasks skipped on {split}, for want of labels or of a second class: {count}")
    print(f"Result: {Path(result['run']) / 'result.json'}")


def train(args: Namespace) -> None:
    if args.resume and args.weights:
        raise UserError("--resume takes the weights from the run. Leave out --weights.")
    if args.resume:
        kind = training.learner(RunFolder.find(args.resume).config())
        _print_result(
            runs.resume(kind, args.resume, _overrides(args), args.data_dir, args.config, **_machine_flags(args))
        )
    elif args.config or args.data or args.dataset:
        overrides = _overrides(args)
        _print_result(training.start(args.config, overrides, args.data_dir, args.weights, **_machine_flags(args)))
    else:
        raise UserError("Give --data FILE, --config NAME|FILE, or --resume RUN. `gnn-lspe configs` lists the configs.")


def pretrain(args: Namespace) -> None:
    if not (args.config or args.resume):
        raise UserError("Give --config NAME|FILE, such as gpse_small, or --resume RUN.")
    if args.config and not (config := load_config(args.config, _overrides(args))).pretrains:
        raise UserError(f"That is a config of {config.model}, not of GPSE. Use `gnn-lspe train`, or gpse_small.")
    train(args)


def evaluate(args: Namespace) -> None:
    overrides, data_dir, weights = _overrides(args), args.data_dir, args.weights
    if args.run and not (args.config or weights):
        folder = RunFolder.find(args.run)
        folder.checkpoint()
        config, weights, data_dir = folder.config(overrides), folder.checkpoint_path, folder.data_dir(data_dir)
    elif args.config and weights and not args.run:
        config, weights = training.settled(load_config(args.config, overrides)), training.weights_file(weights)
    else:
        raise UserError("Give either a run folder, or both --config and --weights.")
    if config.info.folds and config.params.fold is None:
        raise UserError(f"{config.dataset} has no fixed split. Name the fold with --set params.fold=N.")
    experiment = runs.prepare(
        training.learner(config), config, Machine.choose(config.gpu, **_machine_flags(args)), data_dir, weights
    )
    if args.run and config.own_data and experiment.data_digest() != folder.origin().data_digest:
        raise UserError(f"{config.dataset} is not the data and split of this run. For other rows, use `predict`.")
    try:
        done = {split: experiment.evaluate(split) for split in ("valid", "test")}
    except NonFiniteLoss as error:
        raise UserError(f"{weights} gives NaN or infinite predictions. Use the weights of an earlier epoch.") from error
    report: Result = {"metric": config.info.metric} | {split: done[split].score.value for split in done}
    report["original"] = {split: done[split].original_score for split in done}
    if config.pretrains:
        report["parts"] = {split: dict(done[split].score.parts) for split in done}
    print(json.dumps(report, indent=2))


def encode(args: Namespace) -> None:
    name, options = choose_encoding(
        args.pse, {"pos_enc_dim": args.dim, "pe_weights": args.weights} | _settings(args.set), args.follow
    )
    machine = Machine.choose(Gpu(), args.device, None, args.threads)
    torch.set_num_threads(machine.threads)
    options = replace(options, device=machine.device, data_dir=args.data_dir)
    print(encode_file(args.file.expanduser(), args.out.expanduser(), name, options, args.smiles_column, args.sheet))


def predict(args: Namespace) -> None:
    from gnn_lspe.prediction import Model
    from gnn_lspe.prediction_file import check_output, predict_file

    path, out = args.file.expanduser(), args.out.expanduser()
    check_output(path, out)
    torch.set_num_threads(Machine.choose(Gpu(), args.device, None, args.threads).threads)
    keep_freed_memory()
    print(predict_file(Model(args.run, args.device), path, out, args.smiles_column, args.sheet))


def compare(args: Namespace) -> int:
    from gnn_lspe.comparing.checkout import Checkout
    from gnn_lspe.comparing.live import Request, compare_original
    from gnn_lspe.comparing.recorded import compare_recorded

    given = {key: value for key in Request.__dataclass_fields__ if (value := getattr(args, key)) is not None}
    if args.original:
        return 0 if compare_original(Checkout.open(args.original, args.python), args.config, Request(**given)) else 1
    if args.python or given.keys() - {"follow"}:
        raise UserError("--recorded takes only --config and --follow. Leave out the other flags.")
    return 0 if compare_recorded(args.recorded, args.config, args.follow) else 1


def audit(args: Namespace) -> None:
    from gnn_lspe.audit import report

    if (args.follow and not args.config) or (args.markdown and args.json):
        raise UserError("--follow needs --config, and --markdown takes no other flag.")
    config, overrides = None, {"follow": args.follow} if args.follow else {}
    if args.config:
        is_run = Path(args.config).expanduser().is_dir()
        config = RunFolder.find(args.config).config(overrides) if is_run else load_config(args.config, overrides)
    if args.markdown:
        print(report.docs_page())
    elif args.id and args.json:
        numbers = {label: x if math.isfinite(x) else str(x) for label, x in report.demonstrate(find(args.id)).items()}
        print(json.dumps(report.as_json(find(args.id)) | {"demonstration": numbers}, indent=2))
    elif args.id:
        print(report.description(find(args.id)), flush=True)
        if shown_numbers := report.demonstrate(find(args.id)):
            print(report.numbers_table(shown_numbers))
    elif args.json:
        sides = touching(config) if config else dict.fromkeys(findings())
        listed = [report.as_json(find(key)) | ({"follows": side} if config else {}) for key, side in sides.items()]
        print(json.dumps({"caveat": report.CAVEAT, "findings": listed}, indent=2))
    else:
        print(report.listing(config))


def reproduce(args: Namespace) -> int:
    from gnn_lspe.studies import command

    given = {
        key: value for key, value in (("follow", args.follow), ("params.epochs", args.epochs)) if value is not None
    }
    return command.reproduce(args, given | _settings(args.set), _settings(args.slurm or [], "--slurm", "partition=gpu"))


def report(args: Namespace) -> None:
    from gnn_lspe.studies.report import write_report

    print(*write_report([path.expanduser() for path in args.runs], args.out_dir.expanduser()), sep="\n")


def export(args: Namespace) -> None:
    from gnn_lspe.comparing.export import export_run

    config_path = export_run(RunFolder.find(args.run).checkpoint(), args.out.expanduser())
    print(f"Wrote the weights to {args.out}, and the original's config for them to {config_path}.")


def draw(args: Namespace) -> None:
    from gnn_lspe.pictures import draw_run

    for path in draw_run(RunFolder.find(args.run), args.split, args.index, args.columns, args.data_dir, args.out_dir):
        print(path)


def configs(_: Namespace) -> None:
    print(*bundled_configs(), sep="\n")
