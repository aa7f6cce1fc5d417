"""The command line's flags. Nothing heavy is imported here, so that `--help` is quick."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from gnn_lspe.data.errors import suggest

# The original's flags, and the config key that each sets.
CONFIG_FLAGS = {
    **{name: name for name in ("model", "dataset", "out_dir")},
    "gpu_id": "gpu.id",
    **{
        name: f"params.{name}"
        for name in [
            "seed",
            "epochs",
            "batch_size",
            "init_lr",
            "lr_reduce_factor",
            "lr_schedule_patience",
            "min_lr",
            "weight_decay",
            "max_time",
        ]
    },
    **{
        name: f"net_params.{name}"
        for name in [
            "L",
            "hidden_dim",
            "out_dim",
            "residual",
            "edge_feat",
            "readout",
            "in_feat_dropout",
            "dropout",
            "layer_norm",
            "batch_norm",
            "pos_enc_dim",
            "alpha_loss",
            "lambda_loss",
            "pe_init",
            "n_heads",
        ]
    },
}
DATA_FLAGS = {name: f"data.{name}" for name in ("target", "task", "split", "folds", "smiles_column", "sheet")}
DATA_FLAGS["seeds"] = "params.seeds"
FORMATS = "CSV, TSV, .smi, SDF or graph6, gzipped or not; .xlsx; a DGL file; a TU folder"
# The original takes these and does nothing with them.
IDLE_FLAGS = [
    "print_epoch_interval",
    "pos_enc",
    "kernel",
    "gated",
    "sage_aggregator",
    "data_mode",
    "num_pool",
    "gnn_per_block",
    "embedding_dim",
    "pool_ratio",
    "linkpred",
    "cat",
    "self_loop",
]


class Parser(argparse.ArgumentParser):
    """Takes `-` or `_` in any flag, and suggests the right one for a slip."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        flags = {flag.replace("_", "-"): flag for flag in self._option_string_actions}

        def spelled(match: re.Match[str]) -> str:
            return flags.get(match[0].replace("_", "-"), match[0])

        parsed, unknown = super().parse_known_args([re.sub(r"^--[\w-]+", spelled, word) for word in args], namespace)
        if unknown:
            self.error(f"'{unknown[0]}' is not an argument. {suggest(unknown[0].partition('=')[0], flags.values())}")
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee {self.prog} --help\n")


def _add_table(parser: Any) -> None:
    parser.add_argument("--smiles-column", metavar="NAME", help="default: found from the header or the content")
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook in which several hold SMILES")


def _add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where data and weights are, or are downloaded to")


def _add_machine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: the config's GPU if there is one)")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: torch's choice)")


def _add_config(parser: argparse.ArgumentParser, weights_help: str) -> None:
    parser.add_argument("--config", metavar="NAME|FILE", help="a JSON or YAML file, or the name of a bundled config")
    parser.add_argument(
        "--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help="such as net_params.L=4"
    )
    parser.add_argument("--follow", choices=["code", "paper"], help="the side to take where the two disagree")
    parser.add_argument("--weights", type=Path, metavar="RUN|FILE", help=weights_help)
    parser.add_argument("--backend", choices=["fast", "dgl", "torch"], help="default: fast on a CPU, torch on a GPU")
    _add_data_dir(parser)
    _add_machine(parser)
    original = parser.add_argument_group("the original's flags")
    for name, key in CONFIG_FLAGS.items():
        original.add_argument(f"--{name}", metavar="X", help=f"sets {key}")
    for name in IDLE_FLAGS:
        original.add_argument(f"--{name}", help=argparse.SUPPRESS)


def _add_run(parser: argparse.ArgumentParser, command: str) -> None:
    parser.set_defaults(command=command)
    parser.add_argument("--resume", type=Path, metavar="RUN", help="continue this run from its last epoch")
    parser.add_argument("--precision", metavar="NAME", help="of products in training: float32 (the default) or bf16")
    _add_config(parser, "start from a run, a checkpoint, or a state_dict of the original")


def add_train(parser: argparse.ArgumentParser) -> None:
    own = parser.add_argument_group("your own data")
    own.add_argument("--data", metavar="FILE", help=FORMATS)
    own.add_argument("--target", action="extend", nargs="+", metavar="COLUMN", help="default: all, if they are alike")
    own.add_argument("--task", metavar="KIND", help="regression, binary or multiclass (default: told from the labels)")
    own.add_argument("--split", metavar="RULE|COLUMN", help="scaffold (the default), random, kfold, or a column")
    own.add_argument("--folds", metavar="K", help="for --split kfold (default 5)")
    _add_table(own)
    parser.add_argument("--seeds", nargs="+", metavar="N", help="train an ensemble: how many seeds, or a list of them")
    _add_run(parser, "train")


def add_pretrain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", metavar="FILE|DIR", help="molecules to take the skeletons from")
    _add_run(parser, "pretrain")


def _add_reproduce(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="a name or your own file. With none, list them")
    parser.add_argument("--rows", **several, metavar="PATTERN", help="such as 'zinc-GIN+*'")
    parser.add_argument("--seeds", **several, type=int, metavar="N", help="how many of the table's, or a list")
    parser.add_argument("--quick", action="store_true", help="a shortened protocol, labelled as such")
    parser.add_argument(
        "--small", action="store_true", help="use the small bundled encoders for GPSE, labelled as such"
    )
    parser.add_argument("--epochs", metavar="N", help="sets params.epochs")
    parser.add_argument("--set", **several, metavar="KEY=VALUE", help="for every row")
    parser.add_argument("--follow", choices=["code", "paper"], help="the side to take where the two disagree")
    parser.add_argument("--out_dir", type=Path, default=Path("out/reproduce"), metavar="DIR")
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: one a core, or one on a GPU)")
    parser.add_argument("--slurm", nargs="*", metavar="KEY=VALUE", help="submit the runs, such as with partition=gpu")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--dry-run", action="store_true", help="list the runs to do, and estimate their time")
    only.add_argument("--no-train", action="store_true", help="print the table from the runs that are done")
    _add_data_dir(parser)
    _add_machine(parser)


def build_parser() -> Parser:
    parser = Parser(prog="gnn-lspe", description="Train and check the models of GNN-LSPE and the GPSE study.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    add_train(command("train", "Train on your own file or a config, or resume a run."))

    predict = command("predict", "Write each row of a file with a run's predictions.")
    predict.add_argument("run", type=Path, metavar="RUN", help="a run folder, or an out_dir that holds one")
    predict.add_argument("file", type=Path, metavar="FILE", help=FORMATS)
    predict.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="or .tsv, gzipped or not")
    _add_table(predict)
    _add_machine(predict)

    add_pretrain(command("pretrain", "Pre-train a GPSE encoder, or resume that."))

    evaluate = command("evaluate", "Score a run, or the original's weights, on the validation and test splits.")
    evaluate.add_argument(
        "run", nargs="?", type=Path, metavar="RUN", help="a run folder; or use --config and --weights"
    )
    evaluate.add_argument("--data", metavar="FILE", help="the run's own file, if it has moved")
    _add_config(evaluate, "a state_dict of the original, or a checkpoint")

    encode = command("encode", "Write a positional or structural encoding of each molecule or graph in a file.")
    encode.add_argument("file", type=Path, metavar="FILE", help=FORMATS)
    encode.add_argument(
        "--pse", required=True, metavar="NAME",
        help="none, rand, lappe, eigenpairs, rwse, elstaticpe, hkdiagse, cyclese, allpse, rings, edgerings, mose, "
        "rrwp, gpse or graphlog; or several, as in rwse+rings",
    )  # fmt: skip
    encode.add_argument("--dim", metavar="K", help="the number of steps, eigenvectors, times or cycle lengths")
    encode.add_argument("--out", type=Path, required=True, metavar="FILE.npz")
    encode.add_argument(
        "--weights", metavar="NAME|PATH",
        help="for gpse: molpcba (the default), zinc, pcqm4mv2, geom or chembl, which are downloaded; "
        "small, small-minus or small-plus, which are bundled; or a file or a pretrain run",
    )  # fmt: skip
    _add_table(encode)
    encode.add_argument(
        "--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help="such as first_step=2"
    )
    encode.add_argument("--follow", choices=["code", "paper"], default="paper", help="where the two disagree")
    _add_data_dir(encode)
    _add_machine(encode)

    compare = command("compare", "Check our numbers against an original's. Exits 1 on a mismatch.")
    source = compare.add_mutually_exclusive_group(required=True)
    source.add_argument("--recorded", type=Path, metavar="DIR", help="replay a folder of recordings, or one")
    source.add_argument("--original", type=Path, metavar="CHECKOUT", help="run this checkout of gnn-lspe or of GPSE")
    compare.add_argument("--config", metavar="NAME", help="only this config or recording")
    compare.add_argument("--follow", choices=["code", "paper"], default="code", help="paper shows where the two part")
    live = compare.add_argument_group("with --original")
    live.add_argument("--python", metavar="PROGRAM", help="the original's interpreter (default: this one)")
    live.add_argument("--data-dir", type=Path, metavar="DIR", help="where data sets are, or are downloaded to")
    live.add_argument("--dataset", metavar="NAME", help="take the molecules from this set, not the config's")
    live.add_argument("--steps", type=int, metavar="N", help="optimiser steps (default 3)")
    live.add_argument("--batch_size", type=int, metavar="N", help="default: the config's, and 32 for GPSE")
    live.add_argument("--weights", type=Path, metavar="FILE", help="start both from these, not from initial weights")
    live.add_argument("--threads", type=int, metavar="N", help="CPU threads of each side")
    live.add_argument("--no-timing", dest="timed", action="store_false", default=None, help="skip time and memory")

    audit = command("audit", "List where the papers and their code disagree, or demonstrate one such place.")
    about = audit.add_mutually_exclusive_group()
    about.add_argument("id", nargs="?", metavar="ID", help="a finding, such as L6 or G1")
    about.add_argument("--config", metavar="NAME|FILE|RUN", help="list those that touch this config, with its side")
    about.add_argument("--markdown", action="store_true", help="print the docs page")
    audit.add_argument("--follow", choices=["code", "paper"], help="with --config: the side to take")
    audit.add_argument("--json", action="store_true", help="print JSON")

    _add_reproduce(command("reproduce", "Run what a table of the papers needs, and print ours beside theirs."))

    report = command("report", "Write runs and reproduced tables as Markdown, CSV, LaTeX and an HTML page.")
    report.add_argument("runs", nargs="+", type=Path, metavar="RUNS", help="runs, or folders that hold them")
    report.add_argument("--out_dir", type=Path, default=Path("out/report"), metavar="DIR")

    export = command("export", "Write a run as a state_dict and a config that GNN-LSPE's original loads.")
    export.add_argument("run", type=Path, metavar="RUN")
    export.add_argument("--out", type=Path, required=True, metavar="FILE.pkl", help="the config is written beside it")

    draw = command("draw", "Draw a run's learned positional features beside the Laplacian eigenvectors.")
    draw.add_argument("run", type=Path, metavar="RUN")
    draw.add_argument("--split", choices=["train", "valid", "test"], default="test")
    draw.add_argument("--index", type=int, nargs="+", default=[0, 1, 2], metavar="N", help="positions in the split")
    draw.add_argument("--columns", type=int, default=4, metavar="K", help="how many features of each kind (default 4)")
    draw.add_argument("--out_dir", type=Path, metavar="DIR", help="default: RUN/viz")
    draw.add_argument("--data-dir", type=Path, metavar="DIR", help="default: the one that the run used")

    command("configs", "List the bundled configs.")
    return parser
