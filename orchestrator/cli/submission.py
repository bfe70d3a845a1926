"""Sends a file's jobs and their bundles to a server, for `submit` and `run`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence

from orchestrator.cli import console
from orchestrator.cli.job_files import PackedJob
from orchestrator.cli.progress import progress_bar
from orchestrator.client import Client
from orchestrator.client.requests import idempotency_header
from orchestrator.status import JobStatus


async def submit_all(
    client: Client, packed: Sequence[PackedJob], key: str | None
) -> AsyncIterator[JobStatus]:
    """Upload the bundles, submit the jobs in order, and yield each as it is accepted.

    Several jobs are all dry-run first, so that if the server refuses one, none is queued. `key` is
    the first job's idempotency key, and later jobs get `KEY/1`, `KEY/2` and so on.
    """
    idempotency_header(key)  # Refuses a bad key before anything is uploaded.
    await upload_bundles(client, packed)
    for dry_run in (True, False) if len(packed) > 1 else (False,):
        for number, each in enumerate(packed):
            job_key = f"{key}/{number}" if key and number else key
            with each.document.locating():
                job = await client.submit(
                    each.job.to_json(), idempotency_key=job_key, dry_run=dry_run
                )
            if not dry_run:
                print_new_warnings(job.warnings, each)
                yield job


async def upload_bundles(client: Client, packed: Sequence[PackedJob]) -> None:
    for each in packed:
        if each.bundle:
            with progress_bar("Uploading", in_bytes=True) as advance:
                await client.upload(each.bundle.data, on_progress=advance)


def print_new_warnings(warnings: Sequence[str], packed: PackedJob) -> None:
    """Print the server's warnings, except those that reading the file has already printed."""
    for warning in warnings:
        if not any(fault.problem in warning for fault in packed.warnings):
            console.warn(warning)
