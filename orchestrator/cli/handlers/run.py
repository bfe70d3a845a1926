"""`berth run`: submits a file's jobs, follows them to their end, and exits with their result.

The first signal cancels the jobs and waits for them to stop, and a second one exits at once.
After an error, jobs on the command's private server are cancelled; those on another carry on.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.cli import console
from orchestrator.cli.cluster_notices import unused_flags_warning, with_kubectl_flags
from orchestrator.cli.config_file import load_config
from orchestrator.cli.following import copy_log, exit_status, follow_events
from orchestrator.cli.job_files import pack_jobs
from orchestrator.cli.options import JobOverrides, ServeOptions
from orchestrator.cli.signals import stop_signal
from orchestrator.cli.submission import submit_all
from orchestrator.client import Client
from orchestrator.errors import InvalidInput
from orchestrator.status import JobStatus
from orchestrator.timing import cancel_all


async def run(
    file: str,
    args: Sequence[str],
    overrides: JobOverrides,
    options: ServeOptions,
    server: str | None,
    idempotency_key: str | None,
    output: str,
) -> int:
    if server and (options.backend or options.context):
        flag = "--backend" if options.backend else "--context"
        problem = f"{flag} is for a server of this command's own, and {server} was given."
        raise InvalidInput.of(problem, f"Drop {flag}, or drop --server and BERTH_SERVER.")
    if server and (options.config or options.cluster or options.kubeconfig):
        console.warn(f"The job goes to {server}, whose own config and cluster hold.")
    if server and options.isolate:
        overrides = replace(overrides, master="local-cluster")
    config = None if server else load_config(options)
    if config and (warning := unused_flags_warning(config, options)):
        console.warn(warning)
    packed = pack_jobs(
        file, args, overrides, [options.data_dir.resolve()] if options.data_dir else []
    )

    if (
        config
        and config.backend in ("direct", "operator")
        and any(each.job.cleanup_after for each in packed)
    ):
        console.warn("This command ends before `cleanupAfter`, so it leaves the job's pods behind.")

    async with contextlib.AsyncExitStack() as stack:
        interrupted = stack.enter_context(stop_signal())
        if config:
            # Imported here, so that `run --server` loads none of the server's libraries.
            from orchestrator.cli.private_server import private_server

            server = await stack.enter_async_context(
                private_server(config, options, idempotency_key)
            )
        client = await stack.enter_async_context(Client(server))
        ids: list[str] = []
        following: asyncio.Task[list[JobStatus]] | None = None
        try:
            async for job in submit_all(client, packed, idempotency_key):
                ids.append(job.id)
            edit_remedy = functools.partial(with_kubectl_flags, options=options) if config else str
            following = asyncio.create_task(_follow(client, ids, output, edit_remedy))
            await asyncio.wait([following, interrupted], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not following.done():
                console.note("Cancelling. Interrupt again to leave at once.")
                await asyncio.gather(*map(client.cancel, ids))
            ended = await following
        except BaseException:
            if following:
                await cancel_all(following)
            if config:  # The private server ends with this command, so its jobs must end first.
                await asyncio.gather(*map(client.cancel, ids), return_exceptions=True)
            raise
        if output != "text":
            console.print_json(ended)
        return 128 + interrupted.result() if interrupted.done() else exit_status(ended)


async def _follow(
    client: Client, ids: list[str], output: str, edit_remedy: Callable[[str], str]
) -> list[JobStatus]:
    """Print events as they come, and each job's whole log in turn. Return the ended jobs."""
    stream = sys.stdout if output == "text" else sys.stderr
    copied = [asyncio.get_running_loop().create_future() for _ in ids]

    async def copy_logs() -> None:
        for job_id, done in zip(ids, copied, strict=True):
            await copy_log(client, job_id, stream, follow=True)
            done.set_result(None)

    copying = asyncio.create_task(copy_logs())
    watching = [
        asyncio.create_task(follow_events(client, job_id, done, edit_remedy))
        for job_id, done in zip(ids, copied, strict=True)
    ]
    try:
        await asyncio.gather(copying, *watching)
        return [task.result() for task in watching]
    finally:
        await cancel_all(copying, *watching)
