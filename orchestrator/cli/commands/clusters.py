"""Declares `berth cluster list`, `drain`, `resume` and `declare-lost`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import App, Parameter

from orchestrator.cli.options import Output, Server
from orchestrator.cli.program import JOBS, app, run_async

cluster_app = App(name="cluster", help="See, drain and resume clusters.", group=JOBS, sort_key=10)
app.command(cluster_app)


@cluster_app.command(name="list", sort_key=0)
def list_clusters(*, server: Server = None, output: Output = "text") -> int:
    """List clusters, with their state, their live jobs and their use."""
    from orchestrator.cli.handlers import clusters as handler

    return run_async(handler.list_clusters(server, output))


@cluster_app.command(sort_key=1)
def drain(
    name: str,
    /,
    *,
    wait: bool = False,
    timeout: str | None = None,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Send no more jobs to a cluster. Those that run there carry on.

    Example: `berth cluster drain east --wait --timeout 2h`

    Parameters
    ----------
    wait
        Return once it has no live job. Exit with 1 if it is resumed first.
    timeout
        Exit with 1 after waiting this long, such as 30m. The cluster goes on draining.
    """
    from orchestrator.cli.handlers import clusters as handler

    return run_async(handler.drain(server, name, timeout, output, wait=wait))


@cluster_app.command(sort_key=2)
def resume(name: str, /, *, server: Server = None, output: Output = "text") -> int:
    """Let a cluster that was drained, or declared lost, take jobs again."""
    from orchestrator.cli.handlers import clusters as handler

    return run_async(handler.resume(server, name, output))


@cluster_app.command(sort_key=3)
def declare_lost(
    name: str,
    /,
    *,
    yes: Annotated[bool, Parameter(alias="-y", help="Don't ask first.")] = False,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Give up on a cluster that does not answer, and queue its live jobs again.

    They may still be running there, and so run twice. It takes no job until it is resumed.
    """
    from orchestrator.cli.handlers import clusters as handler

    return handler.declare_lost(server, name, output, is_confirmed=yes)
