"""Declares `berth usage` and `berth advise`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from orchestrator.cli.options import Output, Server
from orchestrator.cli.program import JOBS, app, run_async


@app.command(group=JOBS, sort_key=12)
def usage(
    *,
    by: str = "queue",
    since: str | None = None,
    until: str | None = None,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Sum the core-hours and GiB-hours that jobs requested and used.

    Example: `berth usage --by label:team --since 7d`

    Parameters
    ----------
    by
        queue, user, or label:KEY.
    since
        2026-01-31, 2026-01-31T09:00, or 7d for a week ago. By default, all that is kept.
    until
        By default, now.
    """
    from orchestrator.cli.handlers import sizing as handler

    return run_async(handler.usage(server, by, since, until, output))


@app.command(group=JOBS, sort_key=13)
def advise(
    name: Annotated[str, Parameter(help="A job's name, or its id.")],
    /,
    *,
    queue: Annotated[str | None, Parameter(help="By default, that of its latest run.")] = None,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Give a size for a job, from its recent runs.

    Example: `berth advise nightly-etl`
    """
    from orchestrator.cli.handlers import sizing as handler

    return run_async(handler.advise(server, name, queue, output))
