"""Submits jobs and follows them to their end, for `run` and `spark-submit`.

The first signal cancels the jobs and waits for them to stop, and a second one exits at once.
After an error, jobs on the command's private server are cancelled; those on another carry on.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace

from orchestrator.cli import console
from orchestrator.cli.cluster_notices import unused_flags_warning, with_kubectl_flags
from orchestrator.cli.config_file import live_clusters, load_config, options_for_cluster
from orchestrator.cli.following import copy_log, follow_events
from orchestrator.cli.options import ServeOptions
from orchestrator.cli.signals import stop_signal
from orchestrator.client import Client
from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.status import Event, JobStatus
from orchestrator.timing import cancel_all


@dataclass(frozen=True)
class Ended:
    jobs: list[JobStatus]
    signal: int | None  # The one that cancelled them.


def choose_server(server: str | None, options: ServeOptions) -> str | Config:
    """Return the server's URL or, if there is none, the config of a private one."""
    if not server:
        config = load_config(options)
        if options.backend in ("local", "simulated") and (live := live_clusters(config)):
            # Whoever gives this flag means to keep the job off the real clusters.
            problem = (
                f"--backend {options.backend} does not apply to the config's `clusters`, "
                f"so the job could run on {', '.join(live)}."
            )
            raise InvalidInput.of(problem, "Drop --backend, or give a config with no `clusters`.")
        if warning := unused_flags_warning(config, options):
            console.warn(warning)
        return config
    if options.backend or options.context:
        flag = "--backend" if options.backend else "--context"
        problem = f"{flag} is for a server of this command's own, and {server} was given."
        raise InvalidInput.of(problem, f"Drop {flag}, or drop --server and BERTH_SERVER.")
    if options.config or options.cluster or options.kubeconfig:
        console.warn(f"The job goes to {server}, whose own config and cluster hold.")
    return server


async def run_jobs(
    submit: Callable[[Client], AsyncIterator[JobStatus]],
    server: str | Config,
    options: ServeOptions,
    idempotency_key: str | None,
    output: str = "text",
) -> Ended:
    """Follow the jobs that `submit` yields, on the server that `choose_server` gave."""
    is_private = isinstance(server, Config)
    edit = functools.partial(_for_kubectl, server, options) if isinstance(server, Config) else None
    async with contextlib.AsyncExitStack() as stack:
        interrupted = stack.enter_context(stop_signal())
        if isinstance(server, Config):
            # Imported here, so that `run --server` loads none of the server's libraries.
            from orchestrator.cli.private_server import private_server

            server = await stack.enter_async_context(
                private_server(server, options, idempotency_key)
            )
        client = await stack.enter_async_context(Client(server))
        ids: list[str] = []
        following: asyncio.Task[list[JobStatus]] | None = None
        try:
            async for job in submit(client):
                ids.append(job.id)
            following = asyncio.create_task(_follow(client, ids, output, edit))
            await asyncio.wait([following, interrupted], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not following.done():
                console.note("Cancelling. Interrupt again to leave at once.")
                await asyncio.gather(*map(client.cancel, ids))
            ended = await following
        except BaseException:
            if following:
                await cancel_all(following)
            if is_private:  # The server ends with this command, so its jobs must end first.
                await asyncio.gather(*map(client.cancel, ids), return_exceptions=True)
            raise
        return Ended(ended, interrupted.result() if interrupted.done() else None)


def _for_kubectl(config: Config, options: ServeOptions, event: Event) -> Event:
    """Have the kubectl commands in an event's remedy act on the cluster that the job is on."""
    if not event.reason or (config.clusters and not event.cluster):
        return event
    own = options_for_cluster(config, event.cluster, options) if event.cluster else options
    remedy = with_kubectl_flags(event.reason.remedy, own)
    return event.model_copy(update={"reason": replace(event.reason, remedy=remedy)})


async def _follow(
    client: Client, ids: list[str], output: str, edit: Callable[[Event], Event] | None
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
        asyncio.create_task(follow_events(client, job_id, done, edit))
        for job_id, done in zip(ids, copied, strict=True)
    ]
    try:
        await asyncio.gather(copying, *watching)
        return [task.result() for task in watching]
    finally:
        await cancel_all(copying, *watching)
