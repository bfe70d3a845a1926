"""The API's description. Its schemas come from the models that the routes really use."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from importlib import metadata
from typing import Any

import orjson
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from orchestrator.api import bodies, responses
from orchestrator.api.guards import OPEN_PATHS
from orchestrator.api.openapi import clusters, livy, operations, schedules
from orchestrator.schedule_status import Backfill
from orchestrator.spec import Job
from orchestrator.spec.fields import Json
from orchestrator.spec.read.manifest import Manifest
from orchestrator.spec.schema.json_schema import definitions
from orchestrator.status import Event, UiLink
from orchestrator.usage import Advice, UsageReport

_SCHEMAS = "#/components/schemas/"
_TAGS: Mapping[str, tuple[str, Callable[[], Json]]] = {
    "Jobs": ("Submit, find, show and steer jobs.", operations.jobs),
    "Queues": ("See, pause and resume queues.", operations.queues),
    "Clusters": ("See, drain and resume clusters, and declare them lost.", clusters.paths),
    "Schedules": ("Run jobs on a schedule, and see what came of each slot.", schedules.paths),
    "Sizing": ("What jobs requested and used, and the sizes that they need.", operations.sizing),
    "Streams": ("Events and logs, which resume where they were cut.", operations.streams),
    "Placement": ("Where pods would land, and the nodes that there are.", operations.placement),
    "Bundles": ("The code that jobs ship.", operations.bundles),
    "Livy": ("Livy's batch API, for the clients that speak it.", livy.paths),
    "Server": ("Probes, schemas and the web page.", operations.server),
}
_ANSWERS = (
    *(responses.JobList, Event, responses.JobConfig, responses.CheckReport, responses.NodeList),
    *(responses.ExecutorList, UsageReport, Advice),
    *(responses.CancelledJobs, responses.QueueList, responses.ClusterList),
    *(responses.Caller, UiLink),
    *(responses.ScheduleList, responses.SlotList, Backfill),
    *(responses.StoredBundle, responses.Health, responses.Problem),
)
_SECURITY = {
    "token": {"scheme": "bearer", "description": "A token from `berth token create`."},
    "password": {"scheme": "basic", "description": "The token as the password, with any user."},
}
_ABOUT = (
    "Runs Spark jobs on Kubernetes, or on a laptop, and never leaves one in limbo. "
    "A server that has no tokens asks for none, and answers only on loopback. "
    "Every error is a problem document, with a code, a message and a remedy."
)
# The status models say nothing of the API that sends them, so their less obvious fields are here.
_NOTES: Mapping[str, tuple[str, Mapping[str, str]]] = {
    "JobStatus": (
        "A job, as it is now.",
        {
            "number": "Counts jobs from 1. It is the job's id in Livy's API.",
            "user": "Whose token submitted it. Null on a server that had no tokens.",
            "cluster": "Its latest attempt's. Null while it waits, or with no `clusters`.",
            "reason": "Why it waits, stalls or has failed.",
            "position": "Its place in its queue, from 1. Given only for a single, queued job.",
            "executors": "Those of the latest attempt.",
            "attempts": "The last 20, oldest first.",
            "labels": "Those of its driver's pod, without Spark's and Berth's own.",
            "args": "Without secrets. Null for those who may not read the job's log.",
            "rerunOf": "The id of the job that it was rerun from.",
            "schedule": "The name of the schedule that started it, for the time in `slot`.",
            "actions": "Who cancelled it, reran it or changed its priority: the last 20.",
        },
    ),
    "Action": (
        "Something that a user, or Berth, did to a job, a queue, a schedule or a cluster.",
        {
            "type": "`cancel`, `replace`, `rerun`, `priority`, `resize`, `dispatch`, `run`, "
            "`backfill`, `apply`, `pause`, `resume`, `drain` or `declare-lost`."
        },
    ),
    "ScheduleStatus": (
        "A schedule, as it is now.",
        {
            "user": "Who last applied it. Its jobs are theirs.",
            "catchUp": "In seconds, or `latest`.",
            "description": "Its times, in words.",
            "recentSlots": "The last 20, newest first.",
            "reason": "Why a slot that is due has not started, or `no_owner` if none can.",
            "actions": "Who applied, paused and resumed it: the last 20.",
        },
    ),
    "Slot": (
        "One time at which a schedule was due, and what came of it.",
        {
            "jobState": "Null if it had no job, or retention has deleted that.",
            "reason": "Why it was skipped or missed.",
        },
    ),
    "QueueStatus": (
        "A queue, as it is now.",
        {
            "limits": "By resource: cores, bytes or a count.",
            "used": "What its live jobs count for, in the same units.",
            "running": "Jobs that are starting or running.",
            "oldestWait": "In seconds. Null if no job is queued.",
            "clusters": "Those that its jobs may use. With none, any.",
            "configured": "False for a queue that the config has lost.",
            "actions": "Who paused and resumed it: the last 20.",
        },
    ),
    "ClusterStatus": (
        "A cluster, as the replica that answers sees it now.",
        {
            "state": "The last of these that holds. A drain is `drained` once it has no live job.",
            "drained": "It gets no new jobs, since it was drained or declared lost.",
            "reason": "Why it is not reachable.",
            "address": "That of its API server.",
            "running": "Jobs that are starting or running.",
            "jobs": "The ids of the 20 oldest of those.",
            "leftovers": "Attempts that were declared lost, and have yet to be removed there.",
            "nodes": "Null if Berth does not see them.",
            "allocatable": "Of all nodes, by resource: cores, bytes or a count.",
            "requested": "By all pods, Berth's or not, in the same units.",
            "actions": "Who drained it, resumed it or declared it lost: the last 20.",
        },
    ),
    "Rerun": (
        "What the new job is to have that the old one did not.",
        {"set": "New values by their paths, as `--set` names them. Null removes a field."},
    ),
    "AttemptStatus": (
        "One run of a job's driver.",
        {
            "name": "The name of its Kubernetes objects.",
            "cluster": "Null if the config had no `clusters`.",
            "clusterChoice": "Why it went to that cluster.",
            "onSpot": "Its executors need spot nodes.",
            "outOfMemory": "Set even if the attempt outlived that.",
            "failedExecutor": "The executor whose saved output its reason points to.",
        },
    ),
    "Event": (
        "Sent whenever a job's state, reason, executors or priority change.",
        {
            "id": "Follows commit order, over all jobs.",
            "attempt": "The latest attempt's number.",
            "cluster": "The job's. As an attempt starts, a `dispatch` in `action` says why.",
        },
    ),
    "Executors": ("An attempt's executors.", {"nodes": "How many have landed on each node."}),
    "Links": ("Spark's own pages for an attempt.", {}),
    "UiLink": (
        "Where a browser finds a job's Spark UI. A live link needs no token, so keep it private.",
        {"expiresAt": "Null for a link to the history server."},
    ),
    "State": ("`succeeded`, `failed` and `cancelled` never change.", {}),
    "Reason": ("Why a job waits or failed, and what to do about it.", {}),
    "Verdict": ("`wait` and `never` keep a job from launching.", {}),
}


class _Untitled(GenerateJsonSchema):
    """Leaves out titles, since client generators make a class of every field that has one."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@functools.cache
def openapi_json() -> bytes:
    return orjson.dumps(
        {
            "openapi": "3.1.0",
            "info": {
                "title": "Berth",
                "version": metadata.version("spark-berth"),
                "description": _ABOUT,
            },
            "tags": [{"name": tag, "description": about} for tag, (about, _) in _TAGS.items()],
            "security": [*({name: []} for name in _SECURITY), {}],
            "paths": _paths(),
            "components": {
                "securitySchemes": {name: {"type": "http", **it} for name, it in _SECURITY.items()},
                "schemas": definitions(Job, Manifest, prefix=_SCHEMAS) | _answer_schemas(),
            },
        }
    )


def _paths() -> Json:
    paths: Json = {}
    for tag, (_, described) in _TAGS.items():
        for path, methods in described().items():
            common = {"tags": [tag], **({"security": []} if path in OPEN_PATHS else {})}
            paths[path] = {
                method: {"operationId": _name_of(method, path), **operation, **common}
                for method, operation in methods.items()
            }
    return paths


def _name_of(method: str, path: str) -> str:
    """Make an id for an operation with none: `GET /batches/{id}/log` is `getBatchesByIdLog`."""
    return method + "".join(map(str.title, re.findall(r"\w+", path.replace("{", "by/"))))


def _answer_schemas() -> Json:
    models: Any = [*((model, "serialization") for model in _ANSWERS), *livy.MODELS]
    models += [(it, "validation") for it in (bodies.Rerun, bodies.JobPatch, bodies.BackfillRange)]
    _, found = models_json_schema(
        models, ref_template=_SCHEMAS + "{model}", schema_generator=_Untitled
    )
    schemas: Json = found["$defs"]
    for name, (about, fields) in _NOTES.items():
        schemas[name]["description"] = about
        for field, note in fields.items():
            schemas[name]["properties"][field]["description"] = note
    return schemas
