"""`run`."""

from __future__ import annotations

import asyncio
import contextlib
import sys
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.cli import console, jobs
from orchestrator.cli.hosting import interruption, private_server
from orchestrator.cli.loading import load_config, pack_jobs
from orchestrator.cli.options import Changes, Serving
from orchestrator.cli.submitting import submit_all
from orchestrator.client import Client
from orchestrator.errors import InvalidInput
from orchestrator.status import JobStatus
from orchestrator.timing import cancel_all


async def run(
    file: str,
    args: Sequence[str],
    changes: Changes,
    options: Serving,
    server: str | None,
    key: str | None,
    output: str,
) -> int:
    if server and options.backend:
        problem = f"--backend is for a server of this command's own, and {server} was given."
        raise InvalidInput.of(problem, "Drop --backend, or drop --server and BERTH_SERVER.")
    if server and (options.config or options.cluster or options.kubeconfig):
        console.warn(f"The job goes to {server}, whose own config and cluster hold.")
    if server and options.isolate:
        changes = replace(changes, master="local-cluster")
    config = None if server else load_config(options)
    packed = pack_jobs(
        file, args, changes, [options.data_dir.resolve()] if options.data_dir else []
    )

    if (
        config
        and config.backend in ("direct", "operator")
        and any(each.job.cleanup_after for each in packed)
    ):
        console.warn("This command ends before `cleanupAfter`, so it leaves the job's pods behind.")

    async with contextlib.AsyncExitStack() as stack:
        interrupted = stack.enter_context(interruption())
        if config:
            server = await stack.enter_async_context(private_server(config, options, key))
        client = await stack.enter_async_context(Client(server))
        ids: list[str] = []
        following: asyncio.Task[list[JobStatus]] | None = None
        try:
            async for job in submit_all(client, packed, key):
                ids.append(job.id)
            following = asyncio.create_task(_follow(client, ids, output))
            await asyncio.wait([following, interrupted], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not following.done():
                console.note("Cancelling. Interrupt again to leave at once.")
                await asyncio.gather(*map(client.cancel, ids))
            ended = await following
        except BaseException:
            if following:
                await cancel_all(following)
            if config:  # Whatever went wrong, such as a closed pipe, no one else would stop them.
                await asyncio.gather(*map(client.cancel, ids), return_exceptions=True)
            raise
        if output != "text":
            jobs.print_json(ended)
        return 128 + interrupted.result() if interrupted.done() else jobs.exit_status(ended)


async def _follow(client: Client, ids: list[str], output: str) -> list[JobStatus]:
    """Events show as they come. Each job's output shows whole, in the order of the file."""
    stream = sys.stdout if output == "text" else sys.stderr
    copied = [asyncio.get_running_loop().create_future() for _ in ids]

    async def copy_logs() -> None:
        for job_id, done in zip(ids, copied, strict=True):
            await jobs.copy_log(client, job_id, stream, follow=True)
            done.set_result(None)

    copying = asyncio.create_task(copy_logs())
    watching = [
        asyncio.create_task(jobs.follow_events(client, job_id, done))
        for job_id, done in zip(ids, copied, strict=True)
    ]
    try:
        await asyncio.gather(copying, *watching)
        return [task.result() for task in watching]
    finally:
        await cancel_all(copying, *watching)
