"""`berth submit`: queues a file's jobs on a server, and prints their ids."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.cli import console
from orchestrator.cli.job_files import pack_jobs
from orchestrator.cli.options import JobOverrides
from orchestrator.cli.submission import submit_all
from orchestrator.client import Client


async def submit(
    file: str,
    args: Sequence[str],
    overrides: JobOverrides,
    server: str | None,
    idempotency_key: str | None,
    output: str,
) -> int:
    packed = pack_jobs(file, args, overrides)
    async with Client(server) as client:
        async for job in submit_all(client, packed, idempotency_key):
            console.print_result([job], job.id, output)
    return 0
