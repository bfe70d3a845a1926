"""The routes that submit, check, list, show and cancel jobs."""

from __future__ import annotations

from dataclasses import asdict

import orjson
from aiohttp import web

from orchestrator import intake
from orchestrator.api.guards import CONTEXT
from orchestrator.api.parameters import flag, offset, parameter
from orchestrator.api.responses import ConfigValue, JobConfig
from orchestrator.records import JobRecord
from orchestrator.spec.parsers import values
from orchestrator.status import State

LAST_EVENT = "Berth-Last-Event-ID"
_attempt = values.whole_number(1)
_limit = values.whole_number(1, 1000)
_state = values.one_of(*State)


def json_response(body: bytes, status: int = 200, **headers: str) -> web.Response:
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


async def submit(request: web.Request) -> web.Response:
    key = parameter(request.headers, "Idempotency-Key", values.idempotency_key, "") or None
    dry_run = flag(request.query, "dryRun")
    body = await request.read()
    accepted = await intake.submit_job(request[CONTEXT], body, key=key, dry_run=dry_run)
    job, status = accepted.job, 201 if accepted.is_new else 200
    return json_response(_as_seen_by(request, job), status, Location=f"/v1/jobs/{job.id}")


async def check(request: web.Request) -> web.Response:
    report = await intake.check_request(request[CONTEXT], await request.read())
    return json_response(orjson.dumps(report.to_json()))


async def list_jobs(request: web.Request) -> web.Response:
    query, store = request.query, request[CONTEXT].store
    limit = parameter(query, "limit", _limit, 100)
    last_event = await store.last_event_id()  # First, so that the page is no older.
    jobs = await store.list_jobs(
        limit + 1,
        states=parameter(query, "state", _states, []),
        queue=parameter(query, "queue", values.one_line, ""),
        before=parameter(query, "cursor", offset, 0),
    )
    items = [orjson.Fragment(_as_seen_by(request, job)) for job in jobs[:limit]]
    cursor = str(jobs[limit - 1].number) if len(jobs) > limit else None
    body = orjson.dumps({"items": items, "next": cursor})
    return json_response(body, 200, **{LAST_EVENT: str(last_event)})


async def show(request: web.Request) -> web.Response:
    job = await intake.with_queue_position(request[CONTEXT], await job_of(request))
    return json_response(_as_seen_by(request, job))


async def show_config(request: web.Request) -> web.Response:
    attempt = parameter(request.query, "attempt", _attempt, 0) or None
    plan = await intake.job_plan(request[CONTEXT], job := await job_of(request), attempt)
    answer = JobConfig(
        name=job.name,
        values=[ConfigValue(**asdict(each)) for each in plan.origins],
        attempt=plan.attempt,
        stored=plan.is_stored,
        pods_differ=plan.pods_differ,
    )
    return json_response(answer.model_dump_json().encode())


async def cancel(request: web.Request) -> web.Response:
    """Answer 200 once nothing of the job runs, or 202 if that takes a while."""
    job = await intake.cancel_job(request[CONTEXT], await job_of(request))
    return json_response(_as_seen_by(request, job), 200 if job.state.is_final else 202)


async def job_of(request: web.Request) -> JobRecord:
    """Return the job that the path names."""
    job_id = parameter(request.match_info, "id", values.one_line, "")
    return await request[CONTEXT].store.get_job(job_id)


def _as_seen_by(request: web.Request, job: JobRecord) -> bytes:
    return request[CONTEXT].caller.view_of(job).to_public_json()


def _states(listed: str) -> list[State]:
    return [State(_state(name)) for name in listed.split(",")]
