"""Declares `berth queue list`, `pause` and `resume`."""

from __future__ import annotations

from cyclopts import App

from orchestrator.cli.options import Output, Server
from orchestrator.cli.program import JOBS, app, run_async

queue_app = App(name="queue", help="See, pause and resume queues.", group=JOBS, sort_key=10)
app.command(queue_app)


@queue_app.command(name="list")
def list_queues(*, server: Server = None, output: Output = "text") -> int:
    """List queues, with their use against their limits, and their backlog."""
    from orchestrator.cli.handlers import queues as handler

    return run_async(handler.list_queues(server, output))


@queue_app.command
def pause(name: str, /, *, server: Server = None, output: Output = "text") -> int:
    """Start no more of a queue's jobs. It still takes them, and those that run carry on."""
    from orchestrator.cli.handlers import queues as handler

    return run_async(handler.set_paused(server, name, output, is_paused=True))


@queue_app.command
def resume(name: str, /, *, server: Server = None, output: Output = "text") -> int:
    """Let a paused queue start jobs again."""
    from orchestrator.cli.handlers import queues as handler

    return run_async(handler.set_paused(server, name, output, is_paused=False))
