"""`berth run`: submits a file's jobs, follows them to their end, and exits with their result."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.cli import console
from orchestrator.cli.config_file import live_clusters
from orchestrator.cli.following import exit_status
from orchestrator.cli.job_files import for_a_slot_now, pack_jobs
from orchestrator.cli.options import JobOverrides, ServeOptions
from orchestrator.cli.running import choose_server, run_jobs
from orchestrator.cli.submission import submit_all
from orchestrator.spec import Config


async def run(
    file: str,
    args: Sequence[str],
    overrides: JobOverrides,
    options: ServeOptions,
    server: str | None,
    idempotency_key: str | None,
    output: str,
) -> int:
    target = choose_server(server, options)
    if server and options.isolate:
        overrides = replace(overrides, master="local-cluster")
    skip = [options.data_dir.resolve()] if options.data_dir else []
    packed = list(map(for_a_slot_now, pack_jobs(file, args, overrides, skip)))
    if (
        isinstance(target, Config)
        and live_clusters(target)
        and any(each.job.cleanup_after for each in packed)
    ):
        console.warn("This command ends before `cleanupAfter`, so it leaves the job's pods behind.")

    submit = functools.partial(submit_all, packed=packed, key=idempotency_key)
    ended = await run_jobs(submit, target, options, idempotency_key, output)
    if output != "text":
        console.print_json(ended.jobs)
    return 128 + ended.signal if ended.signal else exit_status(ended.jobs)
