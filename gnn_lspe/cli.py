"""The command line's entry points."""

import argparse
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gnn_lspe.arguments import Parser, add_pretrain, add_train, build_parser
from gnn_lspe.data.errors import UserError


def main(argv: Sequence[str] | None = None) -> int:
    return _run(build_parser(), argv)


def train_main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(description="Train a config, or resume a run.")
    add_train(parser)
    return _run(parser, argv)


def pretrain_main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(description="Pre-train a GPSE encoder, or resume that.")
    add_pretrain(parser)
    return _run(parser, argv)


@contextmanager
def _logging(level: int) -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("gnn_lspe", "gpse")]
    for log in loggers:
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(level)
    try:
        yield
    finally:
        for log in loggers:
            log.handlers, log.propagate = [], True
            log.setLevel(logging.NOTSET)


def _run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    args = parser.parse_args(sys.argv[1:] if argv is None else argv)
    try:
        from gnn_lspe import commands
        from gnn_lspe.train import team

        with _logging(logging.INFO if team.leads() else logging.ERROR):
            return getattr(commands, args.command)(args) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As after `| head`. Python would report it again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except UserError as error:
        message = str(error)
    except OSError as error:
        message = f"Cannot use {error.filename}: {error.strerror}. Check the path, its permissions and free space."
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in ("out of memory", "allocate")):
            raise
        message = (
            "Out of memory. Take each batch in pieces, with --set params.micro_batch_size=N, or use a smaller net."
        )
    print(f"error: {message}", file=sys.stderr)
    return 2
