"""The API's description. Its schemas come from the models that the routes really use."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import orjson
from pydantic.json_schema import models_json_schema

from orchestrator.spec import Job
from orchestrator.spec.fields import Json
from orchestrator.status import Event, JobStatus, State

_TEXT, _FLAG, _OFFSET = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}
_PROBLEM = {
    "type": "object",
    "required": ["status", "code", "message", "remedy"],
    "properties": {
        "status": {"type": "integer"},
        **dict.fromkeys(("type", "title", "detail", "code", "message", "remedy"), _TEXT),
        "errors": {"type": "array", "items": {"type": "object"}},
    },
}


@functools.cache
def openapi_json() -> bytes:
    models: Any = [(Job, "validation"), (JobStatus, "serialization"), (Event, "serialization")]
    schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")[1]["$defs"]
    return orjson.dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "Berth", "version": metadata.version("spark-berth")},
            "security": [{"token": []}, {}],
            "paths": _paths(),
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": {**schemas, "Problem": _PROBLEM},
            },
        }
    )


def _paths() -> Json:
    job, job_id = _json(_ref("JobStatus")), _parameter("id", "path")
    job_file = {f"application/{form}": {"schema": _ref("Job")} for form in ("json", "yaml")}
    stream = {"text/event-stream": {"schema": _TEXT}}
    resume = [_parameter("Last-Event-ID", "header", _OFFSET), _parameter("after", "query", _OFFSET)]
    digest = [_parameter("sha256", "path", {**_TEXT, "pattern": "^[0-9a-f]{64}$"})]
    archive = {"application/octet-stream": {"schema": {**_TEXT, "format": "binary"}}}
    items = {
        "items": {"type": "array", "items": _ref("JobStatus")},
        "next": {"type": ["string", "null"]},
    }
    filters = [
        _parameter("state", "query", {"enum": list(State)}),
        _parameter("queue", "query"),
        _parameter("limit", "query", {"type": "integer", "minimum": 1, "maximum": 1000}),
        _parameter("cursor", "query"),
    ]
    submission = [_parameter("Idempotency-Key", "header"), _parameter("dryRun", "query", _FLAG)]
    in_log = [job_id, _parameter("follow", "query", _FLAG), _parameter("offset", "query", _OFFSET)]
    thing = _json({"type": "object"})
    return {
        "/v1/jobs": {
            "post": _route("Queue a job", submission, {201: job, 200: job}, job_file),
            "get": _route("List jobs, newest first", filters, {200: _json({"properties": items})}),
        },
        "/v1/jobs/{id}": {"get": _route("Show a job", [job_id], {200: job})},
        "/v1/jobs/{id}/cancel": {"post": _route("Stop a job", [job_id], {200: job, 202: job})},
        "/v1/jobs/{id}/events": {
            "get": _route("Follow a job's events, each an Event", [job_id, *resume], {200: stream})
        },
        "/v1/jobs/{id}/logs": {
            "get": _route("Read the driver's output", in_log, {200: {"text/plain": {}}})
        },
        "/v1/events": {"get": _route("Follow the events of all jobs", resume, {200: stream})},
        "/v1/check": {"post": _route("Say where a job would land", [], {200: thing}, job_file)},
        "/v1/bundles/{sha256}": {
            "put": _route("Upload a tar.gz", digest, {201: thing, 200: thing}, archive),
            "head": _route("Say whether a bundle is there", digest, {200: {}}),
        },
        "/healthz": {"get": _route("The process is up", [], {200: thing})},
        "/readyz": {"get": _route("The database answers", [], {200: thing})},
        "/openapi.json": {"get": _route("This description", [], {200: thing})},
    }


def _route(
    summary: str, parameters: list[Json], answers: dict[int, Json], body: Json | None = None
) -> Json:
    problem = {"application/problem+json": {"schema": _ref("Problem")}}
    responses = {
        str(code): {"description": summary, "content": each} for code, each in answers.items()
    }
    responses["default"] = {"description": "A cause and a remedy", "content": problem}
    request = {"requestBody": {"required": True, "content": body}} if body else {}
    return {"summary": summary, "parameters": parameters, "responses": responses, **request}


def _parameter(name: str, place: str, schema: Mapping[str, Any] = _TEXT) -> Json:
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
