"""The routes that apply, show, steer and delete schedules."""

from __future__ import annotations

from aiohttp import web

from orchestrator import intake
from orchestrator.api.bodies import BackfillRange, read_body
from orchestrator.api.filters import page_size
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import key_of, model_response
from orchestrator.api.parameters import flag, offset, parameter, parse_parameter, refuse_unknown
from orchestrator.api.responses import ScheduleList, SlotList
from orchestrator.schedules.records import ScheduleRecord
from orchestrator.spec.parsers import values
from orchestrator.store.schedule_rows import to_milliseconds

_PAGING = ("limit", "cursor")


async def list_schedules(request: web.Request) -> web.Response:
    refuse_unknown(query := request.query, _PAGING)
    limit, after = page_size(query), parameter(query, "cursor", values.one_line, "")
    found = await request[CONTEXT].store.schedules.list_schedules(limit + 1, after)
    items = await intake.describe_schedules(request[CONTEXT], found[:limit])
    return model_response(ScheduleList(items=items, next=items[-1].name if found[limit:] else None))


async def apply(request: web.Request) -> web.Response:
    name, dry_run = _name_of(request, "dryRun"), flag(request.query, "dryRun")
    body = await request.read()
    schedule, is_new = await intake.apply_schedule(request[CONTEXT], name, body, dry_run=dry_run)
    return await _described(request, schedule, 201 if is_new else 200)


async def show(request: web.Request) -> web.Response:
    return await _described(request, await request[CONTEXT].store.schedules.get(_name_of(request)))


async def delete(request: web.Request) -> web.Response:
    return model_response(await intake.delete_schedule(request[CONTEXT], _name_of(request)))


async def pause(request: web.Request) -> web.Response:
    schedule = await intake.set_schedule_paused(request[CONTEXT], _name_of(request), is_paused=True)
    return await _described(request, schedule)


async def resume(request: web.Request) -> web.Response:
    context, name = request[CONTEXT], _name_of(request)
    return await _described(
        request, await intake.set_schedule_paused(context, name, is_paused=False)
    )


async def run(request: web.Request) -> web.Response:
    slot, is_new = await intake.run_now(request[CONTEXT], _name_of(request), key_of(request))
    return model_response(slot, 201 if is_new else 200, Location=f"/v1/jobs/{slot.job_id}")


async def backfill(request: web.Request) -> web.Response:
    name, dry_run = _name_of(request, "dryRun"), flag(request.query, "dryRun")
    span = await read_body(request, BackfillRange)
    done = await intake.backfill(request[CONTEXT], name, span.start, span.end, dry_run=dry_run)
    return model_response(done, 201 if done.items and not dry_run else 200)


async def list_slots(request: web.Request) -> web.Response:
    context, name, query = request[CONTEXT], _name_of(request, *_PAGING), request.query
    limit, before = page_size(query), parameter(query, "cursor", offset, None)
    schedule = await context.store.schedules.get(name)
    found = await context.store.schedules.list_slots(schedule, limit + 1, before)
    items = [intake.slot_as_seen_by(context.caller, schedule, slot) for slot in found[:limit]]
    cursor = str(to_milliseconds(items[-1].slot)) if found[limit:] else None
    return model_response(SlotList(items=items, next=cursor))


def _name_of(request: web.Request, *known: str) -> str:
    """Return the name in the path, of a request that may have only the known parameters."""
    refuse_unknown(request.query, known)
    return parse_parameter("name", request.match_info["name"], values.one_line)


async def _described(
    request: web.Request, schedule: ScheduleRecord, status: int = 200
) -> web.Response:
    (described,) = await intake.describe_schedules(request[CONTEXT], [schedule])
    return model_response(described, status)
