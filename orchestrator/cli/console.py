"""Prints results, notices, warnings and errors, and asks questions."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from orchestrator.errors import BerthError, InvalidInput

if TYPE_CHECKING:
    from orchestrator.api_model import ApiModel
    from orchestrator.status import JobStatus

_COLOURS = {"running": 36, "succeeded": 32, "failed": 31, "cancelled": 33, "warning": 33}


def note(text: str) -> None:
    """Print to stderr, which leaves stdout for results."""
    print(text, file=sys.stderr, flush=True)


def warn(*warnings: object) -> None:
    for warning in warnings:
        note(f"{colour_word('warning', sys.stderr)}: {warning}")


def confirm(question: str, *, otherwise: str) -> bool:
    """Ask on stderr. If there is no input, raise InvalidInput, which ends with `otherwise`."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.buffer.readline() if sys.stdin else b""):
        note("")
        raise InvalidInput.of(f"No one answered, so {otherwise}.", "Add --yes.")
    return answer.strip().lower() in (b"y", b"yes")


def print_error(error: BerthError) -> None:
    """Print each problem with its fix."""
    if isinstance(error, InvalidInput):
        pairs = [(fault.summary, fault.fix) for fault in error.faults]
    else:
        pairs = [(error.message, error.remedy)]
    for problem, fix in pairs:
        note(f"error: {problem}\n" + textwrap.indent(fix, "  "))


def colour_word(word: str, stream: TextIO) -> str:
    """Colour a state or a status, if `stream` is a terminal and NO_COLOR is not set."""
    colour = _COLOURS.get(word) if stream.isatty() and not os.environ.get("NO_COLOR") else None
    return f"\x1b[{colour}m{word}\x1b[0m" if colour else word


def print_json(items: Iterable[ApiModel]) -> None:
    """Print each item as one line of JSON."""
    for item in items:
        print(item.model_dump_json(), flush=True)


def print_result(items: Iterable[ApiModel], text: str, output: str) -> None:
    """Print the text or, for any other `output`, the items as JSON."""
    if output == "text":
        print(text, flush=True)
    else:
        print_json(items)


def print_states(jobs: Sequence[JobStatus], output: str) -> None:
    print_result(jobs, "\n".join(f"{job.id} {job.state}" for job in jobs), output)


def with_column(
    rows: Sequence[Sequence[str]], title: str, cells: Sequence[str]
) -> Sequence[Sequence[str]]:
    """Add a last column to a table and its header, unless all its cells are empty."""
    if not any(cells):
        return rows
    return [(*row, cell or "-") for row, cell in zip(rows, (title, *cells), strict=True)]
