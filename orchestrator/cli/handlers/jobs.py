"""`berth list`, `status`, `watch`, `logs`, `ui` and `release`: act on a server's jobs."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import webbrowser
from collections.abc import Sequence

import orjson

from orchestrator.cli import console, status_text
from orchestrator.cli.filters import filter_arguments
from orchestrator.cli.following import copy_log, exit_status, follow_events
from orchestrator.cli.options import NO_FILTERS, Filters
from orchestrator.cli.origins import origins_table
from orchestrator.client import Client
from orchestrator.errors import Forbidden, InvalidInput
from orchestrator.status import JobStatus, State
from orchestrator.text_table import table


async def list_jobs(server: str | None, filters: Filters, limit: int | None, output: str) -> int:
    async with Client(server) as client:
        jobs = [job async for job in client.jobs(**filter_arguments(filters), limit=limit)]
    if not jobs:
        console.note("There are no jobs." if filters == NO_FILTERS else "There are no such jobs.")
    elif output == "text":
        print(table(status_text.job_rows(jobs)))
    else:
        console.print_json(jobs)
    return 0


async def status(server: str | None, ids: Sequence[str], output: str) -> int:
    async with Client(server) as client:
        jobs = [await client.get(job_id) for job_id in ids]
    console.print_result(jobs, "\n\n".join(map(status_text.job_text, jobs)), output)
    return 0


async def explain(server: str | None, ids: Sequence[str], output: str) -> int:
    async with Client(server) as client:
        plans = {job_id: await client.explain(job_id) for job_id in ids}
    if output == "text":
        print("\n\n".join(map(origins_table, plans.values())))
    else:
        print("\n".join(orjson.dumps({"id": it, "values": plans[it]}).decode() for it in plans))
    return 0


async def watch(server: str | None, ids: Sequence[str], output: str) -> int:
    async with Client(server) as client:
        for job_id in ids:  # A wrong id is reported now, not after the others have ended.
            await client.get(job_id)
        jobs = await asyncio.gather(*(follow_events(client, job_id) for job_id in ids))
    console.print_states(jobs, output)
    return exit_status(jobs)


async def logs(server: str | None, job_id: str, executor: int | None, *, follow: bool) -> int:
    async with Client(server) as client:
        await copy_log(client, job_id, sys.stdout, follow=follow, executor=executor)
    return 0


async def ui(server: str | None, job_id: str, output: str) -> int:
    async with Client(server) as client:
        link = await client.ui(job_id)
    console.print_result([link], link.url, output)
    if output == "text" and sys.stdout.isatty() and _has_browser():
        await asyncio.to_thread(webbrowser.open, link.url)
    return 0


async def release(server: str | None, ids: Sequence[str], output: str, *, every: bool) -> int:
    if bool(ids) == every:
        raise InvalidInput.of("Say which jobs to release.", "Give either their ids or --all.")
    async with Client(server) as client:
        if every:
            held = [job.id async for job in client.jobs(states=[State.QUEUED]) if _is_held(job)]
            ids = held[::-1]
        jobs = []
        for job_id in ids:
            with contextlib.suppress(*[Forbidden] if every else []):  # Another user's stays held.
                jobs.append(await client.release(job_id))
    if jobs:
        console.print_states(jobs, output)
    else:
        console.note("No job of yours is held.")
    return 0


def _has_browser() -> bool:
    """Tell whether a browser is chosen or has a display. One in the terminal runs no scripts."""
    return sys.platform == "darwin" or any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    )


def _is_held(job: JobStatus) -> bool:
    return job.reason is not None and job.reason.code == "database_restored"
