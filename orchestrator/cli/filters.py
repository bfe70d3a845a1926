"""Turns the flags that choose jobs into the client's arguments."""

from __future__ import annotations

import contextlib
from datetime import UTC, datetime, timedelta
from typing import Any

from orchestrator.cli.options import Filters
from orchestrator.errors import InvalidInput
from orchestrator.spec.parsers import filters, values
from orchestrator.spec.validation import FaultCollector, InvalidValue

_TIME_FIX = "Write it as 2026-01-31 or 2026-01-31T09:00, or as 30m, 2h or 7d."


def filter_arguments(flags: Filters) -> dict[str, Any]:
    collector, arguments = FaultCollector(), dict[str, Any]()
    for name, text in (("since", flags.since), ("until", flags.until)):
        with collector.at(f"--{name}"):
            arguments[name] = None if text is None else read_time(text, sign=-1)
    if flags.queue is not None:  # An unset variable must not widen a cancel.
        with collector.at("--queue"):
            arguments["queue"] = values.one_line(flags.queue)
    if collector.faults:
        raise InvalidInput(collector.faults)
    if arguments["since"] and arguments["until"] and arguments["since"] > arguments["until"]:
        raise InvalidInput.of("--since is later than --until, so no job could match.", "Swap them.")
    named = {"name": flags.name, "user": flags.user}
    return arguments | named | {"states": flags.state or None, "labels": flags.label or None}


def read_time(text: str, *, sign: int) -> datetime:
    """Read a local time, or a duration from now: into the past if `sign` is negative."""
    if text.strip()[-1:].isalpha():  # A bare number would be seconds, though it may be a year.
        with contextlib.suppress(InvalidValue):
            return datetime.now(UTC) + sign * timedelta(seconds=values.seconds(text))
    return filters.timestamp(text, None, _TIME_FIX)
