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


def _add_machine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where data sets are, or are downloaded to")
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: the config's GPU if there is one)")
    parser.add_argument("--backend", choices=["fast", "dgl", "torch"], help="default: fast on a CPU, torch on a GPU")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: torch's choice)")


def _add_config(parser: argparse.ArgumentParser, weights_help: str) -> None:
    parser.add_argument("--config", metavar="NAME|FILE", help="a JSON or YAML file, or the name of a bundled config")
    parser.add_argument(
        "--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help="such as net_params.L=4"
    )
    parser.add_argument("--follow", choices=["code", "paper"], help="the side to take where the two disagree")
    parser.add_argument("--weights", type=Path, metavar="FILE", help=weights_help)
    _add_machine(parser)
    original = parser.add_argument_group("the original's flags")
    for name, key in CONFIG_FLAGS.items():
        original.add_argument(f"--{name}", metavar="X", help=f"sets {key}")
    for name in IDLE_FLAGS:
        original.add_argument(f"--{name}", help=argparse.SUPPRESS)


def add_train(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command="train")
    parser.add_argument("--resume", type=Path, metavar="RUN", help="continue this run from its last epoch")
    _add_config(parser, "start from a state_dict of the original, or from a checkpoint")


def build_parser() -> Parser:
    parser = Parser(prog="gnn-lspe", description="Train and check GNN-LSPE's models.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    add_train(command("train", "Train a config, or resume a run."))

    evaluate = command("evaluate", "Score a run, or the original's weights, on the validation and test splits.")
    evaluate.add_argument(
        "run", nargs="?", type=Path, metavar="RUN", help="a run folder; or use --config and --weights"
    )
    _add_config(evaluate, "a state_dict of the original, or a checkpoint")

    compare = command("compare", "Replay recordings of the original. Exits 1 on a mismatch.")
    compare.add_argument("--recorded", type=Path, required=True, metavar="DIR", help="a folder of recordings, or one")
    compare.add_argument("--config", metavar="NAME", help="replay only this recording")
    compare.add_argument("--follow", choices=["code", "paper"], default="code", help="paper shows where the two part")

    draw = command("draw", "Draw a run's learned positional features beside the Laplacian eigenvectors.")
    draw.add_argument("run", type=Path, metavar="RUN")
    draw.add_argument("--split", choices=["train", "valid", "test"], default="test")
    draw.add_argument("--index", type=int, nargs="+", default=[0, 1, 2], metavar="N", help="positions in the split")
    draw.add_argument("--columns", type=int, default=4, metavar="K", help="how many features of each kind (default 4)")
    draw.add_argument("--out_dir", type=Path, metavar="DIR", help="default: RUN/viz")
    draw.add_argument("--data-dir", type=Path, metavar="DIR", help="default: the one that the run used")

    command("configs", "List the bundled configs.")
    return parser
