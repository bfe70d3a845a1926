"""What each of Livy's routes takes and gives."""

from __future__ import annotations

from orchestrator.api.livy.views import Batch, BatchState
from orchestrator.api.openapi.builders import TEXT, as_json, parameter, ref, route
from orchestrator.spec.fields import Json
from orchestrator.spec.read.livy import BatchRequest

MODELS: tuple[tuple[type, str], ...] = (
    (BatchRequest, "validation"),
    (Batch, "serialization"),
    (BatchState, "serialization"),
)
_INTEGER = {"type": "integer"}
_NO_BATCH = {404: "There is no such batch, or it was deleted."}
_OWNERS_ONLY = {403: "The batch is another user's.", **_NO_BATCH}


def paths() -> Json:
    batch, one = as_json(ref("Batch")), [parameter("id", "path", TEXT, "Its number, or its name.")]
    window = [
        parameter("from", "query", _INTEGER, "The first to give, from 0. Negative: the last ones."),
        parameter("size", "query", _INTEGER, "How many, 100 unless given. Negative: all."),
    ]
    place = {"from": _INTEGER, "total": _INTEGER}
    submit = route(
        "Queue a batch",
        [
            parameter("Idempotency-Key", "header", TEXT, "As the conf `berth.idempotencyKey`."),
            parameter("Berth-Retry-Key", "header", TEXT, "As the conf `berth.retryKey`."),
            parameter("doAs", "query", TEXT, "Takes the place of `proxyUser`."),
        ],
        {201: batch},
        as_json(ref("BatchRequest")),
        name="submitBatch",
        meanings={
            201: "The batch is on disk, now or from an earlier request with its key.",
            400: "The batch is invalid, or can never run on any of its clusters.",
            409: "This key belongs to a different batch.",
        },
        headers={"Location": "The batch's path."},
    )
    page = route(
        "List batches",
        window,
        {200: _object(**place, sessions={"type": "array", "items": ref("Batch")})},
        name="listBatches",
        description="Oldest first. With neither parameter, the latest 100.",
    )
    show = route("Show a batch", one, {200: batch}, name="getBatch", meanings=_NO_BATCH)
    delete = route(
        "Stop a batch, and hide it",
        one,
        {200: _object(msg=TEXT)},
        name="deleteBatch",
        description="Its job stays under /v1.",
        meanings=_OWNERS_ONLY,
    )
    state = route(
        "Show a batch's state",
        one,
        {200: as_json(ref("BatchState"))},
        name="getBatchState",
        meanings=_NO_BATCH,
    )
    log = route(
        "Read a batch's log",
        [*one, *window],
        {200: _object(id=_INTEGER, **place, log={"type": "array", "items": TEXT})},
        name="getBatchLog",
        description="With no `from`, the last lines. Berth's own start with `berth:`.",
        meanings=_OWNERS_ONLY,
    )
    return {
        "/batches": {"post": submit, "get": page},
        "/batches/{id}": {"get": show, "delete": delete},
        "/batches/{id}/state": {"get": state},
        "/batches/{id}/log": {"get": log},
    }


def _object(**properties: Json) -> Json:
    return as_json({"type": "object", "required": list(properties), "properties": properties})
