"""What the routes of schedules take and give."""

from __future__ import annotations

from orchestrator.api.openapi.builders import FLAG, PAGE_SIZE, TEXT, as_json, parameter, ref, route
from orchestrator.spec.fields import Json

_NAME = parameter("name", "path", TEXT, "The schedule's name.")
_SCHEDULE = as_json(ref("ScheduleStatus"))
_PAGING = [
    parameter("limit", "query", PAGE_SIZE, "The most items in a page."),
    parameter("cursor", "query", TEXT, "The last page's `next`."),
]
_UNKNOWN = {404: "There is no such schedule."}
_OWNERS_ONLY = {403: "The schedule is another user's, in a queue that is not shared.", **_UNKNOWN}
_STARTS_JOBS = {
    422: "The job is invalid under today's config.",
    429: "The queue is full.",
    **_OWNERS_ONLY,
}


def paths() -> Json:
    listed = route(
        "List schedules",
        _PAGING,
        {200: as_json(ref("ScheduleList"))},
        name="listSchedules",
        description="By name, a page at a time.",
    )
    apply = route(
        "Create or change a schedule",
        [_NAME, parameter("dryRun", "query", FLAG, "Check it, and store nothing.")],
        {201: _SCHEDULE, 200: _SCHEDULE},
        {f"application/{form}": {"schema": ref("Job")} for form in ("json", "yaml")},
        name="applySchedule",
        description="Takes a job with a `schedule`, or a ScheduledSparkApplication.",
        meanings={
            201: "It is new.",
            200: "It has been changed, or this is a dry run.",
            403: "It is another user's, or the caller may not submit its job.",
            409: "A manifest of another namespace has this name.",
            422: "The schedule or its job is invalid.",
        },
    )
    show = route(
        "Show a schedule",
        [_NAME],
        {200: _SCHEDULE},
        name="getSchedule",
        description="With its next five times and its last 20 slots.",
        meanings=_UNKNOWN,
    )
    slots = route(
        "List a schedule's slots",
        [_NAME, *_PAGING],
        {200: as_json(ref("SlotList"))},
        name="listSlots",
        description="Newest first, each as run, skipped or missed.",
        meanings=_UNKNOWN,
    )
    run = route(
        "Run a schedule now",
        [_NAME, parameter("Idempotency-Key", "header", TEXT, "Makes it safe to repeat.")],
        dict.fromkeys((201, 200), as_json(ref("Slot"))),
        name="runSchedule",
        description="Even while it is paused. The job's slot is the present time.",
        meanings={200: "This key has run it before.", **_STARTS_JOBS},
        headers={"Location": "The job's path."},
    )
    backfill = route(
        "Run a schedule's past slots",
        [_NAME, parameter("dryRun", "query", FLAG, "List the slots, and queue nothing.")],
        dict.fromkeys((201, 200), as_json(ref("Backfill"))),
        as_json(ref("BackfillRange")),
        name="backfillSchedule",
        description="Each slot in the range that has had no job gets one. It is safe to repeat.",
        meanings={
            **_STARTS_JOBS,
            200: "Every slot had a job already, or this is a dry run.",
            422: "The range has no slot, too many, or one that is still to come.",
        },
    )

    def steer(verb: str, description: str) -> Json:
        return route(
            f"{verb.title()} a schedule",
            [_NAME],
            {200: _SCHEDULE},
            name=f"{verb}Schedule",
            description=description,
            meanings=_OWNERS_ONLY,
        )

    one = "/v1/schedules/{name}"
    return {
        "/v1/schedules": {"get": listed},
        one: {"put": apply, "get": show, "delete": steer("delete", "Its jobs carry on.")},
        f"{one}/slots": {"get": slots},
        f"{one}/pause": {"post": steer("pause", "Its slots are skipped, and its jobs carry on.")},
        f"{one}/resume": {"post": steer("resume", "It runs from its next slot.")},
        f"{one}/run": {"post": run},
        f"{one}/backfill": {"post": backfill},
    }
