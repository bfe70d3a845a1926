"""Declares `berth schedule` and its subcommands."""

from __future__ import annotations

from typing import Annotated

from cyclopts import App, Parameter, validators

from orchestrator.cli.options import (
    NO_OVERRIDES,
    IdempotencyKey,
    JobOverrides,
    Output,
    PathText,
    Server,
)
from orchestrator.cli.program import JOBS, app, run_async

schedule_app = App(name="schedule", help="Run jobs on a schedule.", group=JOBS)
app.command(schedule_app)


@schedule_app.command(sort_key=0)
def apply(
    file: PathText,
    /,
    *more_files: Annotated[PathText, Parameter(name="FILE", help="Further files or folders.")],
    dry_run: bool = False,
    server: Server = None,
    output: Output = "text",
    overrides: JobOverrides = NO_OVERRIDES,
) -> int:
    """Create or change the schedules in files, and print each with its next five times.

    Example: `berth schedule apply nightly.yaml --set schedule.timeZone=Europe/Paris`

    Parameters
    ----------
    file
        Jobs that have a `schedule`, ScheduledSparkApplications, or a folder of such files.
    dry_run
        Check them, and change nothing.
    """
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.apply([file, *more_files], overrides, server, output, dry_run=dry_run))


@schedule_app.command(name="list", sort_key=1)
def list_schedules(*, server: Server = None, output: Output = "text") -> int:
    """List schedules, with what came of their latest slots."""
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.list_schedules(server, output))


@schedule_app.command(sort_key=2)
def show(
    name: str,
    /,
    *,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 20,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Show a schedule, its next times, and whether each of its slots ran, or why not.

    Parameters
    ----------
    limit
        How many of its latest slots to show.
    """
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.show(server, name, limit, output))


@schedule_app.command(sort_key=3)
def pause(name: str, /, *, server: Server = None, output: Output = "text") -> int:
    """Skip a schedule's slots until it is resumed. Its unfinished jobs carry on."""
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.set_paused(server, name, output, is_paused=True))


@schedule_app.command(sort_key=4)
def resume(name: str, /, *, server: Server = None, output: Output = "text") -> int:
    """Let a paused schedule run again, from its next slot."""
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.set_paused(server, name, output, is_paused=False))


@schedule_app.command(sort_key=5)
def run(
    name: str,
    /,
    *,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
) -> int:
    """Queue a schedule's job now, even in a pause, and print its id.

    Example: `berth watch $(berth schedule run nightly)`
    """
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.run(server, name, idempotency_key, output))


@schedule_app.command(sort_key=6)
def backfill(
    name: str,
    /,
    *,
    start: Annotated[str, Parameter(name="--from")],
    end: Annotated[str, Parameter(name="--to")],
    dry_run: bool = False,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Queue a job for each past slot in a range that has had none, and print their ids.

    Example: `berth schedule backfill nightly --from 2026-01-01 --to 2026-01-31`

    Parameters
    ----------
    start
        A date, or a time such as 2026-01-31T09:00. With no offset, it is in the schedule's zone.
    end
        It counts too, and a date counts whole.
    dry_run
        Print the slots, and queue nothing.
    """
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.backfill(server, name, start, end, output, dry_run=dry_run))


@schedule_app.command(sort_key=7)
def delete(name: str, /, *, server: Server = None, output: Output = "text") -> int:
    """Delete a schedule and the record of its slots. Its unfinished jobs carry on."""
    from orchestrator.cli.handlers import schedules as handler

    return run_async(handler.delete(server, name, output))
