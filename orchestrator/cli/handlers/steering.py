"""`berth cancel`, `rerun` and `priority`: steer a server's jobs."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

from orchestrator.cli import console, status_text
from orchestrator.cli.filters import filter_arguments
from orchestrator.cli.options import NO_FILTERS, Filters
from orchestrator.cli.program import run_async
from orchestrator.client import Client
from orchestrator.errors import Forbidden, InvalidInput
from orchestrator.spec.assignments import read_assignment
from orchestrator.status import JobStatus, State
from orchestrator.text_table import table

_JOBS_SHOWN = 50
_SILENT_SECONDS = 3
_CANCELS_AT_ONCE = 100


def cancel(
    server: str | None, ids: Sequence[str], filters: Filters, output: str, *, is_confirmed: bool
) -> int:
    """Cancel the jobs with these ids, or those that matched the filters when the user was asked."""
    if ids and filters != NO_FILTERS:
        raise InvalidInput.of("Both ids and filters were given.", "Give one or the other.")
    if not ids and filters == NO_FILTERS:
        fix = "Give their ids, or at least one filter, such as --name, --label or --queue."
        raise InvalidInput.of("Say which jobs to cancel.", fix)
    if not ids:
        if not (jobs := run_async(_cancellable(server, filter_arguments(filters)))):
            console.note("There are no such jobs to cancel.")
            return 0
        if not is_confirmed and not _confirm(jobs):
            console.note("Nothing was cancelled.")
            return 1
        # Queued ones go first, or they would start in the room that live ones leave.
        ids = [job.id for job in sorted(jobs, key=lambda job: job.state.is_live)]
    ended = run_async(_cancel_all(server, ids))
    for job in ended:
        if job.state is not State.CANCELLED:
            console.note(f"{job.id} had already {job.state}.")
    console.print_states(ended, output)
    return 0


async def rerun(
    server: str | None,
    ids: Sequence[str],
    args: Sequence[str],
    assignments: Sequence[str],
    key: str | None,
    output: str,
) -> int:
    changes = dict(map(read_assignment, assignments))
    async with Client(server) as client:
        for job_id in ids:  # A wrong id is reported before any job is queued.
            await client.get(job_id)
        for job_id in ids:
            own_key = f"{key}/{job_id}" if key and ids[1:] else key
            job = await client.rerun(
                job_id, args=args or None, set=changes, idempotency_key=own_key
            )
            console.warn(*job.warnings)
            console.print_result([job], job.id, output)
    return 0


async def set_priority(server: str | None, job_id: str, priority: int, output: str) -> int:
    async with Client(server) as client:
        job = await client.set_priority(job_id, priority)
    text = f"{job.id} has priority {job.priority}, and position {job.position} in {job.queue}"
    console.print_result([job], text, output)
    return 0


async def _cancellable(server: str | None, filters: dict[str, Any]) -> list[JobStatus]:
    """Return the unfinished jobs that match and that the caller may cancel, and note the rest."""
    async with Client(server) as client:
        jobs = await client.cancel_matching(**filters, dry_run=True)
        states = [it for it in map(State, filters["states"] or State) if not it.is_final]
        filters = filters | {"states": states}
        matching = client.jobs(**filters)
        users = {job.user async for job in matching if job.args is None} if states else set()
    if users:
        message = f"The jobs of {', '.join(sorted(map(str, users)))} are not yours to cancel."
        if not jobs:
            raise Forbidden(message, remedy="Ask their owners, or an admin.")
        console.note(message)
    return jobs


def _confirm(jobs: Sequence[JobStatus]) -> bool:
    console.note(table(status_text.job_rows(jobs[:_JOBS_SHOWN])))
    if more := len(jobs[_JOBS_SHOWN:]):
        console.note(f"and {more:,} more")
    these = "this job" if len(jobs) == 1 else f"these {len(jobs):,} jobs"
    return console.confirm(f"Cancel {these}?", otherwise="nothing was cancelled")


async def _cancel_all(server: str | None, ids: Sequence[str]) -> list[JobStatus]:
    turns = asyncio.Semaphore(_CANCELS_AT_ONCE)
    async with Client(server) as client:

        async def cancel_one(job_id: str) -> JobStatus:
            async with turns:
                cancelling = asyncio.ensure_future(client.cancel(job_id))
                if not (await asyncio.wait([cancelling], timeout=_SILENT_SECONDS))[0]:
                    _say_why_it_goes_on(await client.get(job_id))
                return await cancelling

        return await asyncio.gather(*map(cancel_one, ids))


def _say_why_it_goes_on(job: JobStatus) -> None:
    if job.cancel_requested and job.state.is_live and job.reason:
        summary = f"The cancel of {job.id} is on record, and holds even if you interrupt this."
        console.note(f"{summary}\n{status_text.reason_text(job.reason)}")
