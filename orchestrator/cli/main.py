"""The entry point: runs a command, and turns its result or its error into an exit status."""

from __future__ import annotations

import io
import os
import sys
import textwrap
from collections.abc import Sequence

from cyclopts import CycloptsError

from orchestrator.cli.commands import app
from orchestrator.cli.options import STDIN
from orchestrator.errors import BerthError, InvalidInput


def main(argv: Sequence[str] | None = None) -> None:
    """Run `berth` with `argv`, or with the process's own arguments, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # YAML and JSON are UTF-8 in every locale.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        tokens = _replace_stdin_dash(
            _move_command_first(sys.argv[1:] if argv is None else list(argv))
        )
        exit_status = app(tokens, exit_on_error=False) or 0
        sys.stdout.flush()
    except CycloptsError:  # cyclopts has already printed it.
        exit_status = 2
    except BerthError as error:
        exit_status = _print_error(error)
    except KeyboardInterrupt:
        exit_status = 130
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        exit_status = 141
    sys.exit(exit_status)


def _move_command_first(tokens: list[str]) -> list[str]:
    """Move the command's name to the front, so that flags may precede it, as with kubectl."""
    for index, token in enumerate(tokens):
        if token in app and not token.startswith("-") and not _follows_flag(tokens, index):
            end = index + (2 if token == "token" else 1)
            return [*tokens[index:end], *tokens[:index], *tokens[end:]]
    return tokens


def _replace_stdin_dash(tokens: list[str]) -> list[str]:
    """Replace a positional `-` with the path of stdin, since cyclopts would take it for a flag."""
    options_end = tokens.index("--") if "--" in tokens else len(tokens)
    return [
        STDIN
        if token == "-" and index < options_end and not _follows_flag(tokens, index)
        else token
        for index, token in enumerate(tokens)
    ]


def _follows_flag(tokens: list[str], index: int) -> bool:
    return index > 0 and tokens[index - 1].startswith("-") and "=" not in tokens[index - 1]


def _print_error(error: BerthError) -> int:
    """Print each problem with its fix. Return 2 if the input was wrong, and otherwise 1."""
    if isinstance(error, InvalidInput):
        pairs = [(fault.summary, fault.fix) for fault in error.faults]
    else:
        pairs = [(error.message, error.remedy)]
    for problem, fix in pairs:
        print(f"error: {problem}\n" + textwrap.indent(fix, "  "), file=sys.stderr)
    return 2 if 400 <= error.status < 500 and error.code != "no_place" else 1
