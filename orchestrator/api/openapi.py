"""The API's description. Its schemas come from the models that the routes really use."""

from __future__ import annotations

import functools
from importlib import metadata
from typing import Any

import orjson
from pydantic.json_schema import models_json_schema

from orchestrator.api import livy
from orchestrator.api.describing import FLAG, OFFSET, TEXT, as_json, parameter, ref, route
from orchestrator.spec import Job
from orchestrator.spec.fields import Json
from orchestrator.status import Event, JobStatus, State

_PROBLEM = {
    "type": "object",
    "required": ["status", "code", "message", "remedy"],
    "properties": {
        "status": {"type": "integer"},
        **dict.fromkeys(("type", "title", "detail", "code", "message", "remedy"), TEXT),
        "errors": {"type": "array", "items": {"type": "object"}},
    },
}


@functools.cache
def openapi_json() -> bytes:
    models: Any = [(Job, "validation"), (JobStatus, "serialization"), (Event, "serialization")]
    models += livy.MODELS
    schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")[1]["$defs"]
    return orjson.dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "Berth", "version": metadata.version("spark-berth")},
            "security": [{"token": []}, {}],
            "paths": _paths() | livy.paths(),
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": {**schemas, "Problem": _PROBLEM},
            },
        }
    )


def _paths() -> Json:
    job, job_id = as_json(ref("JobStatus")), parameter("id", "path")
    job_file = {f"application/{form}": {"schema": ref("Job")} for form in ("json", "yaml")}
    stream = {"text/event-stream": {"schema": TEXT}}
    resume = [parameter("Last-Event-ID", "header", OFFSET), parameter("after", "query", OFFSET)]
    digest = [parameter("sha256", "path", {**TEXT, "pattern": "^[0-9a-f]{64}$"})]
    archive = {"application/octet-stream": {"schema": {**TEXT, "format": "binary"}}}
    items = {
        "items": {"type": "array", "items": ref("JobStatus")},
        "next": {"type": ["string", "null"]},
    }
    filters = [
        parameter("state", "query", {"enum": list(State)}),
        parameter("queue", "query"),
        parameter("limit", "query", {"type": "integer", "minimum": 1, "maximum": 1000}),
        parameter("cursor", "query"),
    ]
    submission = [parameter("Idempotency-Key", "header"), parameter("dryRun", "query", FLAG)]
    in_log = [job_id, parameter("follow", "query", FLAG), parameter("offset", "query", OFFSET)]
    thing = as_json({"type": "object"})
    return {
        "/v1/jobs": {
            "post": route("Queue a job", submission, {201: job, 200: job}, job_file),
            "get": route("List jobs, newest first", filters, {200: as_json({"properties": items})}),
        },
        "/v1/jobs/{id}": {"get": route("Show a job", [job_id], {200: job})},
        "/v1/jobs/{id}/cancel": {"post": route("Stop a job", [job_id], {200: job, 202: job})},
        "/v1/jobs/{id}/events": {
            "get": route("Follow a job's events, each an Event", [job_id, *resume], {200: stream})
        },
        "/v1/jobs/{id}/logs": {
            "get": route("Read the driver's output", in_log, {200: {"text/plain": {}}})
        },
        "/v1/events": {"get": route("Follow the events of all jobs", resume, {200: stream})},
        "/v1/check": {"post": route("Say where a job would land", [], {200: thing}, job_file)},
        "/v1/bundles/{sha256}": {
            "put": route("Upload a tar.gz", digest, {201: thing, 200: thing}, archive),
            "head": route("Say whether a bundle is there", digest, {200: {}}),
        },
        "/healthz": {"get": route("The process is up", [], {200: thing})},
        "/readyz": {"get": route("The database answers", [], {200: thing})},
        "/openapi.json": {"get": route("This description", [], {200: thing})},
    }
