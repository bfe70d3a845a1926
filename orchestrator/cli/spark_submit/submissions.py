"""`--kill` and `--status`, which name a job by its id or, as Spark does, by its driver pod."""

from __future__ import annotations

from orchestrator.cli import console, status_text
from orchestrator.client import Client
from orchestrator.status import JobStatus, State


async def kill(server: str | None, submission: str) -> int:
    async with Client(server) as client:
        for job in await _find(client, submission, [State.STARTING, State.RUNNING]):
            print(job.id, (await client.cancel(job.id)).state)
    return 0


async def status(server: str | None, submission: str) -> int:
    async with Client(server) as client:
        if jobs := await _find(client, submission, []):
            print("\n\n".join(map(status_text.job_text, jobs)))
    return 0


async def _find(client: Client, submission: str, states: list[State]) -> list[JobStatus]:
    """Return the job with this id, or those in `states` that match `[NAMESPACE:]POD[*]`."""
    namespace, _, pod = submission.rpartition(":")
    if not (namespace or pod.endswith(("*", "-driver"))):
        return [await client.get(submission)]

    def is_match(name: str) -> bool:
        return name.startswith(pod[:-1]) if pod.endswith("*") else name == pod

    jobs = [
        job
        async for job in client.jobs(states=states)
        if any(
            namespace in ("", attempt.namespace) and is_match(f"{attempt.name}-driver")
            for attempt in job.attempts
        )
    ]
    if not jobs:  # No error, as in Spark: scripts kill an earlier run whether there is one or not.
        console.note("No applications found.")
    return jobs
