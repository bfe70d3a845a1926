"""The routes that submit, check, find, show and steer jobs."""

from __future__ import annotations

import functools
from dataclasses import asdict

import orjson
from aiohttp import web

from orchestrator import intake
from orchestrator.api.bodies import JobPatch, Rerun, read_body
from orchestrator.api.filters import read_listing
from orchestrator.api.guards import CONTEXT
from orchestrator.api.parameters import flag, parameter, refuse_look_alikes, refuse_unknown
from orchestrator.api.responses import ConfigValue, JobConfig
from orchestrator.api_model import ApiModel
from orchestrator.errors import BadRequest
from orchestrator.intake.finding import Page
from orchestrator.records import JobRecord
from orchestrator.spec.parsers import values

LAST_EVENT = "Berth-Last-Event-ID"
_DRY_RUN = ("dryRun",)
_attempt = values.whole_number(1)


def json_response(body: bytes, status: int = 200, **headers: str) -> web.Response:
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def model_response(answer: ApiModel, status: int = 200, **headers: str) -> web.Response:
    return json_response(answer.model_dump_json().encode(), status, **headers)


async def submit(request: web.Request) -> web.Response:
    refuse_look_alikes(request.query, _DRY_RUN, known=_DRY_RUN)
    key, dry_run, body = key_of(request), flag(request.query, "dryRun"), await request.read()
    context, retry_key = request[CONTEXT], retry_key_of(request)
    submit = functools.partial(intake.submit_job, context, body, dry_run=dry_run)
    accepted = await intake.submit_under_key(
        context, submit, key=key, retry_key=retry_key, dry_run=dry_run
    )
    return _accepted_response(request, accepted)


async def rerun(request: web.Request) -> web.Response:
    refuse_unknown(request.query)
    job, changes = await job_of(request), (await read_body(request, Rerun)).changes
    accepted = await intake.rerun_job(request[CONTEXT], job, changes, key=key_of(request))
    return _accepted_response(request, accepted)


async def check(request: web.Request) -> web.Response:
    report = await intake.check_request(request[CONTEXT], await request.read())
    return json_response(orjson.dumps(report.to_json()))


async def list_jobs(request: web.Request) -> web.Response:
    context, listing = request[CONTEXT], read_listing(request)
    last_event = await context.store.last_event_id()  # First, so that the page is no older.
    page = await intake.find_jobs(context, *listing)
    return json_response(_page_json(request, page), 200, **{LAST_EVENT: str(last_event)})


async def show(request: web.Request) -> web.Response:
    job = await intake.with_queue_position(request[CONTEXT], await job_of(request))
    return json_response(as_seen_by(request, job))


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
    return model_response(answer)


async def cancel(request: web.Request) -> web.Response:
    """Answer 200 once nothing of the job runs, or 202 if that takes a while."""
    refuse_look_alikes(request.query, _DRY_RUN)
    job = await intake.cancel_job(request[CONTEXT], await job_of(request))
    return json_response(as_seen_by(request, job), 200 if job.state.is_final else 202)


async def cancel_matching(request: web.Request) -> web.Response:
    listing, dry_run = read_listing(request, _DRY_RUN), flag(request.query, "dryRun")
    for name, value in request.query.items():
        if not value and name != "cursor":  # An unset variable in a script must not widen it.
            raise BadRequest(f"{name}: This is empty.", remedy="Give a value, or leave it out.")
    if request.query.get("cursor") and listing.before is None:
        raise BadRequest("cursor: No job is before 0.", remedy="Give one that the server sent.")
    if (await request.read()).strip() not in (b"", b"{}"):
        remedy = "Put the filters in the query, as for GET /v1/jobs."
        raise BadRequest("This takes no body.", remedy=remedy)
    page, skipped = await intake.cancel_matching(request[CONTEXT], *listing, dry_run=dry_run)
    return json_response(_page_json(request, page, skipped=skipped))


async def patch(request: web.Request) -> web.Response:
    refuse_unknown(request.query)
    context, job = request[CONTEXT], await job_of(request)
    job = await intake.set_priority(context, job, (await read_body(request, JobPatch)).priority)
    return json_response(as_seen_by(request, await intake.with_queue_position(context, job)))


async def job_of(request: web.Request) -> JobRecord:
    """Return the job that the path names."""
    job_id = parameter(request.match_info, "id", values.one_line, "")
    return await request[CONTEXT].store.get_job(job_id)


def as_seen_by(request: web.Request, job: JobRecord) -> bytes:
    return request[CONTEXT].caller.view_of(job).to_public_json()


def retry_key_of(request: web.Request) -> str | None:
    return parameter(request.headers, "Berth-Retry-Key", values.idempotency_key, "") or None


def _page_json(request: web.Request, page: Page, **more: object) -> bytes:
    items = [orjson.Fragment(as_seen_by(request, job)) for job in page.jobs]
    return orjson.dumps({"items": items, "next": page.next and str(page.next), **more})


def key_of(request: web.Request) -> str | None:
    return parameter(request.headers, "Idempotency-Key", values.idempotency_key, "") or None


def _accepted_response(request: web.Request, accepted: intake.Accepted) -> web.Response:
    job, status = accepted.job, 201 if accepted.is_new else 200
    return json_response(as_seen_by(request, job), status, Location=f"/v1/jobs/{job.id}")
