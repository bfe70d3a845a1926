"""Lists a job's executors and reads their output: what was saved, and then what runs now."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

from orchestrator.access.redacted_log import RedactedLog
from orchestrator.access.redaction import Redactor
from orchestrator.errors import NotFound, Unavailable
from orchestrator.intake.context import RequestContext
from orchestrator.records import JobRecord
from orchestrator.status import ExecutorStatus, State
from orchestrator.store import signals
from orchestrator.store.plans import StoredPlan
from orchestrator.timing import wait_for

_RETRY_SECONDS = 2  # A pod's log sends no signal when it can be read again.


async def list_executors(context: RequestContext, job: JobRecord) -> list[ExecutorStatus]:
    """Return the executors whose output can be read, by attempt and id."""
    context.caller.require_reader(job)
    found = {
        (it.attempt, it.executor): ExecutorStatus(
            id=it.executor, attempt=it.attempt, failure=it.failure
        )
        for it in await context.store.executor_logs.list_saved(job)
    }
    if job.state is State.RUNNING:
        backend, number = await context.platform.backend_of(job.attempt), job.attempt.number
        for each in await backend.executor_logs(job.id, job.attempt).list_running():
            found.setdefault((number, each), ExecutorStatus(id=each, attempt=number, running=True))
    return [found[key] for key in sorted(found)]


async def require_executor(
    context: RequestContext, job: JobRecord, executor: int, *, may_wait: bool
) -> None:
    """Raise NotFound unless there is output of that executor's or, with `may_wait`, may yet be."""
    saved = await context.store.executor_logs.list_saved(job)
    if any(it.executor == executor for it in saved) or (may_wait and not job.state.is_final):
        return
    if executor in (ids := sorted({each.id for each in await list_executors(context, job)})):
        return
    remedy = "Read the driver's log. On `local` tasks print there, unless isolated."
    if ids:
        remedy = f"There is output of these: {', '.join(map(str, ids[:20]))}."
    elif not job.state.is_final:
        remedy = "To wait for it, use `--follow`. On `local`, tasks print in the driver's log."
    raise NotFound(
        f"The job has no output from executor {executor}. Berth has that of executors which "
        "run now, which failed, or whose tasks did.",
        remedy=remedy,
        code="no_executor_log",
    )


@dataclass
class ExecutorLog:
    """One reading of the output of the executors that had one id, over all of a job's attempts."""

    context: RequestContext
    job: JobRecord
    executor: int
    _attempt: int = 0  # Of the output that was sent last.
    _live: RedactedLog | None = None  # Set if that came from the executor itself.
    _cursor: str = ""  # Where that carries on from.
    _ends_line: bool = True

    async def read(self, *, follow: bool) -> AsyncGenerator[bytes, None]:
        """Yield what there is now or, with `follow`, all there is until the job ends."""
        store = self.context.store
        with store.signals.listen(signals.job_changed(self.job.id)) as changed:
            while True:
                changed.clear()
                job = await store.get_job(self.job.id)
                for attempt, data in (await store.executor_logs.read(job, self.executor)).items():
                    if attempt > self._attempt:
                        yield self._begin(attempt, None) + self._noted(data)
                if job.state is State.RUNNING and (
                    self._live or job.attempt.number > self._attempt
                ):
                    with contextlib.suppress(NotFound, *[Unavailable] * follow):
                        async for data in self._read_live(job, follow=follow):
                            yield data
                if not follow or job.state.is_final:
                    break
                await wait_for(changed, _RETRY_SECONDS if job.state.is_live else None)
        if self._live:
            yield self._live.finish()

    async def _read_live(self, job: JobRecord, *, follow: bool) -> AsyncIterator[bytes]:
        number = job.attempt.number
        is_new = self._live is None or number > self._attempt
        log = self._live if self._live and not is_new else await self._redacted_log(job)
        backend = await self.context.platform.backend_of(job.attempt)
        source = backend.executor_logs(job.id, job.attempt)
        start = "" if is_new else self._cursor
        async for data, cursor in source.read(self.executor, start, follow=follow):
            self._cursor = cursor
            heading, is_new = self._begin(number, log) if is_new else b"", False
            yield heading + self._noted(await asyncio.to_thread(log.feed, data, ""))

    async def _redacted_log(self, job: JobRecord) -> RedactedLog:
        encoded = (await self.context.store.plans.get_encoded([job])).get(job.number)
        if encoded is None:  # The attempt has just ended. With no plan, its secrets are not known.
            raise NotFound("The attempt has no stored plan.", remedy="Read the log again.")

        def make() -> RedactedLog:
            stored = StoredPlan.decode(encoded)
            return RedactedLog(Redactor.for_plan(stored.plan, stored.local_secrets, os.environ), "")

        return await asyncio.to_thread(make)

    def _begin(self, attempt: int, live: RedactedLog | None) -> bytes:
        """Return what goes between the last attempt's output and this one's."""
        rest = self._noted(self._live.finish()) if self._live else b""
        heading = b"" if attempt == 1 else f"--- attempt {attempt} ---\n".encode()
        self._attempt, self._live = attempt, live
        return rest + self._noted(heading if self._ends_line else b"\n" + heading)

    def _noted(self, data: bytes) -> bytes:
        self._ends_line = data.endswith(b"\n") if data else self._ends_line
        return data
