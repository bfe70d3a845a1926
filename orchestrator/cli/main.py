"""Runs a command, and turns however it ends into an exit status."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import textwrap
from collections.abc import Sequence

from cyclopts import CycloptsError

from orchestrator.cli.commands import app
from orchestrator.cli.options import STDIN
from orchestrator.errors import BerthError, InvalidInput


def main(argv: Sequence[str] | None = None) -> None:
    gc.set_threshold(50_000)  # Loading modules makes many objects, and next to no garbage.
    atexit.register(gc.freeze)  # Else Python walks every object on its way out, to no purpose.
    try:
        tokens = _with_stdin_named(_command_first(sys.argv[1:] if argv is None else list(argv)))
        exit_status = app(tokens, exit_on_error=False) or 0
        sys.stdout.flush()
    except CycloptsError:  # It has been printed.
        exit_status = 2
    except BerthError as error:
        exit_status = _report(error)
    except KeyboardInterrupt:
        exit_status = 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        exit_status = 141
    sys.exit(exit_status)


def _command_first(tokens: list[str]) -> list[str]:
    """Let shared flags come before the command too, as kubectl's do."""
    for index, token in enumerate(tokens):
        if token in app and not token.startswith("-") and not _follows_flag(tokens, index):
            end = index + (2 if token == "token" else 1)
            return [*tokens[index:end], *tokens[:index], *tokens[end:]]
    return tokens


def _with_stdin_named(tokens: list[str]) -> list[str]:
    """cyclopts would take a bare `-` for a flag."""
    own = tokens.index("--") if "--" in tokens else len(tokens)
    return [
        STDIN if token == "-" and index < own and not _follows_flag(tokens, index) else token
        for index, token in enumerate(tokens)
    ]


def _follows_flag(tokens: list[str], index: int) -> bool:
    return index > 0 and tokens[index - 1].startswith("-") and "=" not in tokens[index - 1]


def _report(error: BerthError) -> int:
    if isinstance(error, InvalidInput):
        pairs = [(fault.summary, fault.fix) for fault in error.faults]
    else:
        pairs = [(error.message, error.remedy)]
    for problem, fix in pairs:
        print(f"error: {problem}\n" + textwrap.indent(fix, "  "), file=sys.stderr)
    return 2 if 400 <= error.status < 500 and error.code != "no_place" else 1
