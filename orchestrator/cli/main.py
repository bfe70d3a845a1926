"""The entry point: runs a command, and turns its result or its error into an exit status."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError, UnknownOptionError

from orchestrator.cli.commands import app
from orchestrator.cli.console import note, print_error
from orchestrator.cli.options import JOB_ARGUMENT, STDIN
from orchestrator.errors import BerthError

_SPARK_SUBMIT = "spark-submit"
_JOB_COMMANDS = ("check", "render", "rerun", "run", "submit")
_COMMAND_GROUPS = ("cluster", "queue", "schedule", "token")
_TAKE_NO_VALUE = ("--dry-run", "--isolate")


def main(argv: Sequence[str] | None = None) -> None:
    """Run `berth` with `argv`, or with the process's own arguments, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # YAML and JSON are UTF-8 in every locale.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    tokens = _move_command_first(sys.argv[1:] if argv is None else list(argv))
    command = tokens[0] if tokens else ""
    if command == "rerun" and "--" in tokens:
        end = tokens.index("--")
        tokens[end:] = (f"{JOB_ARGUMENT}={argument}" for argument in tokens[end + 1 :])
    bad_input = 1 if command == _SPARK_SUBMIT else 2
    try:
        exit_status = app(_replace_stdin_dash(tokens), exit_on_error=False) or 0
        sys.stdout.flush()
    except CycloptsError as error:  # cyclopts has already printed it.
        if isinstance(error, UnknownOptionError) and command in _JOB_COMMANDS:
            if error.token.value.partition("=")[0] == "--cluster":
                note("To choose a job's cluster, write `--set cluster=NAME`.")
            else:
                _point_to_the_jobs_arguments(command)
        exit_status = bad_input
    except BerthError as error:
        print_error(error)
        exit_status = bad_input if 400 <= error.status < 500 and error.code != "no_place" else 1
    except KeyboardInterrupt:
        exit_status = 130
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        exit_status = 141
    sys.exit(exit_status)


def spark_submit() -> None:
    """Run `berth spark-submit`, for programs that can be given only one word to run."""
    main([_SPARK_SUBMIT, *sys.argv[1:]])


def _move_command_first(tokens: list[str]) -> list[str]:
    """Move the command's name to the front, so that flags may precede it, as with kubectl."""
    for index, token in enumerate(tokens):
        if token == _SPARK_SUBMIT and not _is_value(tokens, index):  # What follows is not Berth's.
            return [token, *tokens[:index], "--", *tokens[index + 1 :]]
        if token in app and not token.startswith("-") and not _follows_flag(tokens, index):
            end = index + (2 if token in _COMMAND_GROUPS else 1)
            return [*tokens[index:end], *tokens[:index], *tokens[end:]]
    return tokens


def _replace_stdin_dash(tokens: list[str]) -> list[str]:
    """Replace a positional `-` with the path of stdin, since cyclopts would take it for a flag."""
    options_end = tokens.index("--") if "--" in tokens else len(tokens)
    return [
        STDIN if token == "-" and index < options_end and not _is_value(tokens, index) else token
        for index, token in enumerate(tokens)
    ]


def _is_value(tokens: list[str], index: int) -> bool:
    return _follows_flag(tokens, index) and tokens[index - 1] not in _TAKE_NO_VALUE


def _follows_flag(tokens: list[str], index: int) -> bool:
    return index > 0 and tokens[index - 1].startswith("-") and "=" not in tokens[index - 1]


def _point_to_the_jobs_arguments(command: str) -> None:
    if command == "rerun":
        note("The job's own arguments go after `--`, as in `berth rerun ID -- --day 1`.")
        return
    if command == "check":
        note("A check needs none of the job's own arguments, which `berth run` takes after `--`.")
    else:
        note(f"The job's own arguments go after `--`, as in `berth {command} FILE -- --day 1`.")
    note("To run a spark-submit command line as it is, use `berth spark-submit`.")
