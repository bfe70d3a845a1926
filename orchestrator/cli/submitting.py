"""`submit`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence

from orchestrator.cli import console
from orchestrator.cli.loading import Packed, pack_jobs
from orchestrator.cli.options import Changes
from orchestrator.cli.progress import progress_bar
from orchestrator.client import Client
from orchestrator.errors import InvalidInput
from orchestrator.status import JobStatus


async def submit(
    file: str,
    args: Sequence[str],
    changes: Changes,
    server: str | None,
    key: str | None,
    output: str,
) -> int:
    packed = pack_jobs(file, args, changes)
    async with Client(server) as client:
        async for job in submit_all(client, packed, key):
            print(job.id if output == "text" else job.model_dump_json(), flush=True)
    return 0


async def submit_all(
    client: Client, packed: Sequence[Packed], key: str | None
) -> AsyncIterator[JobStatus]:
    """Submit all of a file's jobs or, if the server would refuse one, none."""
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidInput.of("The idempotency key is not ASCII text.", "Use letters and digits.")
    for each in packed:
        if each.bundle:
            with progress_bar("Uploading", in_bytes=True) as advance:
                await client.upload(each.bundle.data, on_progress=advance)
    for dry_run in (True, False) if len(packed) > 1 else (False,):
        for number, each in enumerate(packed):
            own_key = f"{key}/{number}" if key and number else key
            with each.document.locating():
                job = await client.submit(
                    each.job.to_json(), idempotency_key=own_key, dry_run=dry_run
                )
            if not dry_run:
                known = [fault.problem for fault in each.warnings]
                console.warn(*(w for w in job.warnings if not any(p in w for p in known)))
                yield job
