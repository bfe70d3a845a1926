"""Starts and cancels the jobs of a task, which its retry key finds."""

from __future__ import annotations

import asyncio
import contextlib
import math
from dataclasses import dataclass

from orchestrator.client import Client
from orchestrator.errors import BerthError
from orchestrator.status import UNFINISHED_STATES, JobStatus
from orchestrator.workflows.identity import KEY_LABEL
from orchestrator.workflows.outages import Warn, with_retries
from orchestrator.workflows.preparing import PreparedJob

# Long enough for a server to restart, and short enough to report a wrong address.
_START_SECONDS = 120
# Airflow gives a trigger 30 s to clean up.
_CANCEL_SECONDS = 25


@dataclass(frozen=True)
class TaskJobs:
    client: Client
    key: str
    warn: Warn
    only: str | None = None  # The id of the one job that may be cancelled.

    async def start(self, job: PreparedJob) -> JobStatus:
        """Return the key's job, or queue this one if it has none that runs or has succeeded.

        If the call is cancelled, a submission that is on its way is completed first, so that
        `cancel` finds the job.
        """
        while True:
            started = await with_retries(lambda: self._submit(job), _START_SECONDS, self.warn)
            if not started.cancel_requested or started.state.is_final:
                return started
            self.warn(f"Waiting for the job {started.id} to stop, as it has been cancelled.")
            await self._wait(started)

    async def cancel(self) -> list[JobStatus]:
        """Cancel the key's unfinished jobs, and return them once nothing of them runs.

        Raise TimeoutError if that takes too long. The cancellation may be on record all the same.
        """
        async with asyncio.timeout(_CANCEL_SECONDS):
            return await with_retries(self._cancel, math.inf, self.warn)

    async def cancel_without_timeout(self) -> list[JobStatus]:
        """Cancel as `cancel` does, but wait however long the jobs take to stop."""
        return await with_retries(self._cancel, _START_SECONDS, self.warn)

    async def _submit(self, job: PreparedJob) -> JobStatus:
        if job.archive:
            await self.client.upload(job.archive)
        sending = asyncio.create_task(self.client.submit(job.content, retry_key=self.key))
        try:
            with job.document.locating():
                return await asyncio.shield(sending)
        except asyncio.CancelledError:
            with contextlib.suppress(BerthError):
                await sending
            raise

    async def _cancel(self) -> list[JobStatus]:
        found = self.client.jobs(states=UNFINISHED_STATES, labels={KEY_LABEL: self.key})
        # `berth rerun` copies the label, but its job is not the task's.
        own = [job async for job in found if not job.rerun_of and self.only in (None, job.id)]
        return [await self.client.cancel(job.id) for job in own]

    async def _wait(self, job: JobStatus) -> None:
        await with_retries(lambda: self.client.wait(job.id), math.inf, self.warn)
