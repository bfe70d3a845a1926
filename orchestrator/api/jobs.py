"""The routes that submit, list, show and cancel jobs."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass

import orjson
from aiohttp import web

from orchestrator.access.privileges import authorise, with_default_queue
from orchestrator.access.redaction import for_others
from orchestrator.api.guards import CALLER
from orchestrator.api.parameters import flag, offset, parameter
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.errors import Reason
from orchestrator.intake import Intake, read_body
from orchestrator.plan import make_plan
from orchestrator.records import JobRecord, now
from orchestrator.scheduler import lifecycle
from orchestrator.spec import values
from orchestrator.status import State
from orchestrator.store import Store, signals
from orchestrator.store.writer import Transition

LAST_EVENT = "Berth-Last-Event-ID"
_CANCEL_SECONDS = 20
_ADMISSION_SECONDS = 3  # A job with no reason by then is one that admission has not reached.
_limit = values.whole_number(1, 1000)
_state = values.one_of(*State)
_IN_LINE = Reason(
    "in_line",
    "The job is waiting for its turn.",
    "It starts as jobs ahead of it do. `priority` moves a job up; `maxRunning` and "
    "`maxStarting` in the config let more through.",
)


def json_response(body: bytes, status: int = 200, **headers: str) -> web.Response:
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


@dataclass(frozen=True)
class JobRoutes:
    store: Store
    intake: Intake
    checker: PlacementChecker

    async def submit(self, request: web.Request) -> web.Response:
        key = parameter(request.headers, "Idempotency-Key", values.idempotency_key, "") or None
        dry_run = flag(request.query, "dryRun")
        accepted = await self.intake.submit(
            await request.read(), request[CALLER], key=key, dry_run=dry_run
        )
        job, status = accepted.job, 201 if accepted.is_new else 200
        return json_response(job.to_public_json(), status, Location=f"/v1/jobs/{job.id}")

    async def check(self, request: web.Request) -> web.Response:
        caller, config = request[CALLER], self.intake.config
        document, _ = await read_body(await request.read())
        job = with_default_queue(document.job, caller)
        with document.locating():
            # A check dry-runs the pods with Berth's own rights.
            authorise(caller, config, await asyncio.to_thread(make_plan, config, job))
            report = await self.checker.check(job)
        return json_response(orjson.dumps(report.to_json()))

    async def page(self, request: web.Request) -> web.Response:
        query = request.query
        limit = parameter(query, "limit", _limit, 100)
        last_event = await self.store.last_event_id()  # First, so that the page is no older.
        jobs = await self.store.page(
            limit + 1,
            states=parameter(query, "state", _states, []),
            queue=parameter(query, "queue", values.one_line, ""),
            before=parameter(query, "cursor", offset, 0),
        )
        items = [orjson.Fragment(_as_seen_by(request, job)) for job in jobs[:limit]]
        cursor = str(jobs[limit - 1].number) if len(jobs) > limit else None
        body = orjson.dumps({"items": items, "next": cursor})
        return json_response(body, 200, **{LAST_EVENT: str(last_event)})

    async def show(self, request: web.Request) -> web.Response:
        job = await job_of(request, self.store)
        if job.state is State.QUEUED:
            is_overdue = (now() - job.submitted_at).total_seconds() > _ADMISSION_SECONDS
            reason = job.reason or (_IN_LINE if is_overdue else None)
            place = {"position": await self.store.position(job), "reason": reason}
            job = job.model_copy(update=place)
        return json_response(_as_seen_by(request, job))

    async def cancel(self, request: web.Request) -> web.Response:
        """Answer 200 once nothing of the job runs, or 202 if that takes a while."""
        request[CALLER].require_submitter()
        request[CALLER].require_owner(job := await job_of(request, self.store))
        job = await cancel_job(self.store, job.id)
        return json_response(job.to_public_json(), 200 if job.state.is_final else 202)


async def cancel_job(store: Store, job_id: str, also: Transition = lambda job: job) -> JobRecord:
    """Return the job once nothing of it runs, or after a while: the cancel is on disk by then."""
    with store.signals.listen(signals.job_changed(job_id)) as changed:
        job = await store.update(job_id, lambda job: also(lifecycle.cancel(job, now())))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                while not job.state.is_final:
                    await changed.wait()
                    changed.clear()
                    job = await store.get(job_id)
    return job


async def job_of(request: web.Request, store: Store) -> JobRecord:
    return await store.get(parameter(request.match_info, "id", values.one_line, ""))


def _as_seen_by(request: web.Request, job: JobRecord) -> bytes:
    return (job if request[CALLER].may_read(job.user) else for_others(job)).to_public_json()


def _states(listed: str) -> list[State]:
    return [State(_state(name)) for name in listed.split(",")]
