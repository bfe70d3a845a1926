"""What each of Berth's own routes takes and gives, by tag."""

from __future__ import annotations

from orchestrator.api.jobs import LAST_EVENT
from orchestrator.api.openapi.builders import (
    FLAG,
    OFFSET,
    PAGE_SIZE,
    TEXT,
    as_json,
    parameter,
    ref,
    route,
)
from orchestrator.api.streams import LOG_OFFSET
from orchestrator.spec.fields import Json
from orchestrator.status import State

_ID = parameter("id", "path", TEXT, "The job's id.")
_JOB = as_json(ref("JobStatus"))
_JOB_FILE = {
    f"application/{form}": {"schema": {"anyOf": [ref("Job"), ref("Manifest")]}}
    for form in ("json", "yaml")
}
_NO_JOB = {404: "There is no such job."}
_OWNERS_ONLY = {403: "The job is another user's, in a queue that is not shared.", **_NO_JOB}
_BAD_FILTER = {400: "A parameter, a queue or a time is unknown."}
_KEY = parameter("Idempotency-Key", "header", TEXT, "Makes the request safe to repeat.")
_RETRY_KEY = "A repeat gives the key's job, or queues a new one if that failed or was cancelled."


def _listing() -> list[Json]:
    states = {"type": "array", "items": {"type": "string", "enum": list(State)}}
    time = {**TEXT, "format": "date-time"}
    return [
        parameter("state", "query", states, "Only jobs in these states.") | {"explode": False},
        parameter("queue", "query", TEXT, "Only this queue's jobs."),
        parameter("name", "query", TEXT, "A name, or a glob such as `backfill-*`."),
        parameter("user", "query", TEXT, "Only this user's jobs."),
        parameter("label", "query", {"type": "array", "items": TEXT}, "Each as `KEY=VALUE`."),
        parameter("since", "query", time, "Submitted at or after this. UTC, unless it says."),
        parameter("until", "query", time, "Submitted before this."),
        parameter("limit", "query", PAGE_SIZE, "The most jobs in a page."),
        parameter("cursor", "query", TEXT, "The last page's `next`."),
    ]


def jobs() -> Json:
    submit = route(
        "Queue a job",
        [
            _KEY,
            parameter("Berth-Retry-Key", "header", TEXT, _RETRY_KEY),
            parameter("dryRun", "query", FLAG, "Check the job, and store nothing."),
        ],
        {201: _JOB, 200: _JOB},
        _JOB_FILE,
        name="submitJob",
        description="Takes one job or SparkApplication. Its paths are relative to its `bundle`.",
        meanings={
            201: "The job is on disk.",
            200: "This key has queued this job before, or this is a dry run.",
            409: "This key belongs to a different job.",
            422: "The job is invalid, or can never run on any of its clusters.",
            429: "The queue is full, requests come too fast, or too many checks wait.",
            503: "The database does not answer, or placing the job's pods took too long.",
        },
        headers={"Location": "The job's path."},
    )
    page = route(
        "List jobs",
        _listing(),
        {200: as_json(ref("JobList"))},
        name="listJobs",
        description="Newest first, a page at a time. A job must match every filter.",
        meanings=_BAD_FILTER,
        headers={LAST_EVENT: "Follow `/v1/events` from this id to miss no change to the page."},
    )
    show = route(
        "Show a job",
        [_ID],
        {200: _JOB},
        name="getJob",
        description="With its last 20 attempts, and its position while it is queued.",
        meanings=_NO_JOB,
    )
    cancel = route(
        "Stop a job",
        [_ID],
        {200: _JOB, 202: _JOB},
        name="cancelJob",
        description="A job that has ended stays as it ended.",
        meanings={200: "Nothing of it runs.", 202: "It is still stopping.", **_OWNERS_ONLY},
    )
    cancel_matching = route(
        "Stop the jobs that match a filter",
        [*_listing(), parameter("dryRun", "query", FLAG, "List them, and stop none.")],
        {200: as_json(ref("CancelledJobs"))},
        name="cancelJobs",
        description="A page at a time. It passes over those that the caller may not stop.",
        meanings={400: "There is no filter, or one is unknown.", 403: "The caller is a viewer."},
    )
    rerun = route(
        "Run a job again",
        [_ID, _KEY],
        {201: _JOB, 200: _JOB},
        as_json(ref("Rerun")),
        name="rerunJob",
        description="As a new job of the caller's, with the same bundle. The body may be empty.",
        meanings={
            200: "This key has rerun it before.",
            422: "The job is invalid as changed, or under today's config.",
            **_OWNERS_ONLY,
        },
        headers={"Location": "The new job's path."},
    )
    rerun["requestBody"]["required"] = False
    patch = route(
        "Change a queued job's priority",
        [_ID],
        {200: _JOB},
        as_json(ref("JobPatch")),
        name="patchJob",
        description="Its retries keep the new priority.",
        meanings={409: "It is not queued.", 422: "It is above `maxPriority`.", **_OWNERS_ONLY},
    )
    release = route(
        "Let a restored job run",
        [_ID],
        {200: _JOB},
        name="releaseJob",
        description="It changes only a job that waits with the reason `database_restored`.",
        meanings=_OWNERS_ONLY,
    )
    config = route(
        "Show a job's effective config",
        [_ID, parameter("attempt", "query", {**OFFSET, "minimum": 1}, "By default, the latest.")],
        {200: as_json(ref("JobConfig"))},
        name="getJobConfig",
        description="Each value and its source, without secrets. For those who may read its log.",
        meanings={
            409: "No plan is stored, and the config no longer plans the job.",
            **_OWNERS_ONLY,
        },
    )
    ui = route(
        "Get a link to a job's Spark UI",
        [_ID],
        {200: as_json(ref("UiLink"))},
        name="getJobUi",
        description="For those who may read its log. After the job, it is the history server's.",
        meanings={409: "The job is not running, or its UI cannot be served.", **_OWNERS_ONLY},
    )
    return {
        "/v1/jobs": {"post": submit, "get": page},
        "/v1/jobs/cancel": {"post": cancel_matching},
        "/v1/jobs/{id}": {"get": show, "patch": patch},
        "/v1/jobs/{id}/rerun": {"post": rerun},
        "/v1/jobs/{id}/cancel": {"post": cancel},
        "/v1/jobs/{id}/release": {"post": release},
        "/v1/jobs/{id}/config": {"get": config},
        "/v1/jobs/{id}/ui": {"get": ui},
    }


def queues() -> Json:
    def steer(verb: str, description: str) -> Json:
        post = route(
            f"{verb.title()} a queue",
            [parameter("name", "path", TEXT, "The queue's name.")],
            {200: as_json(ref("QueueStatus"))},
            name=f"{verb}Queue",
            description=f"{description} A repeat changes nothing.",
            meanings={400: "There is no such queue.", 403: "The caller is not an admin."},
        )
        return {"post": post}

    listed = route(
        "List queues",
        [],
        {200: as_json(ref("QueueList"))},
        name="listQueues",
        description="Each with its use, its limits and its backlog.",
    )
    return {
        "/v1/queues": {"get": listed},
        "/v1/queues/{name}/pause": steer("pause", "It takes jobs, and starts none."),
        "/v1/queues/{name}/resume": steer("resume", "It starts jobs again."),
    }


def sizing() -> Json:
    time = {**TEXT, "format": "date-time"}
    usage = route(
        "Sum what jobs requested and used",
        [
            parameter("by", "query", TEXT, "`queue`, which is the default, `user` or `label:KEY`."),
            parameter("since", "query", time, "By default, all that is kept."),
            parameter("until", "query", time, "By default, now."),
        ],
        {200: as_json(ref("UsageReport"))},
        name="getUsage",
        description="The 1,000 groups that requested the most memory, and the total of all.",
        meanings={400: "A parameter or a time is unknown."},
    )
    advice = route(
        "Advise a size",
        [_ID],
        {200: as_json(ref("Advice"))},
        name="getJobAdvice",
        description="From the last 20 runs of this job's name and queue.",
        meanings=_NO_JOB,
    )
    return {"/v1/usage": {"get": usage}, "/v1/jobs/{id}/advice": {"get": advice}}


def streams() -> Json:
    # OpenAPI 3.1 has no word for the items of a stream.
    events = {"text/event-stream": {"schema": TEXT, "x-event-data": ref("Event")}}
    resume = [
        parameter("Last-Event-ID", "header", OFFSET, "Start after this event."),
        parameter("after", "query", OFFSET, "The same, for a client that cannot send the header."),
    ]
    unknown = {409: "There is no event with that id, as after a restore. Start afresh."}
    of_job = route(
        "Follow a job's events",
        [_ID, *resume],
        {200: events},
        name="followJobEvents",
        description="Server-sent events, each an Event, from its first to its final state.",
        meanings=_NO_JOB | unknown,
    )
    of_all = route(
        "Follow the events of all jobs",
        resume,
        {200: events},
        name="followEvents",
        description="Server-sent events, each an Event, from now on. It never ends.",
        meanings=unknown,
    )
    log = route(
        "Read the output of the driver, or of an executor",
        [
            _ID,
            parameter("executor", "query", OFFSET, "An executor's id, in place of the driver."),
            parameter("follow", "query", FLAG, "Go on until the job ends."),
            parameter("offset", "query", OFFSET, "The byte to start from."),
            parameter(
                "tail", "query", {**OFFSET, "minimum": 1}, "Start at most so many bytes back."
            ),
        ],
        {200: {"text/plain": {"schema": TEXT}}},
        name="getJobLogs",
        description="Over all attempts. For its owner, admins, and those who share its queue.",
        meanings=_OWNERS_ONLY | {404: "There is no such job, or no output of that executor's."},
        headers={LOG_OFFSET: "The byte at which the answer starts."},
    )
    executors = route(
        "List the executors whose output can be read",
        [_ID],
        {200: as_json(ref("ExecutorList"))},
        name="listJobExecutors",
        description="Those that run now, and those whose last output was saved.",
        meanings=_OWNERS_ONLY,
    )
    return {
        "/v1/jobs/{id}/events": {"get": of_job},
        "/v1/jobs/{id}/logs": {"get": log},
        "/v1/jobs/{id}/executors": {"get": executors},
        "/v1/events": {"get": of_all},
    }


def placement() -> Json:
    check = route(
        "Say where a job would land",
        [],
        {200: as_json(ref("CheckReport"))},
        _JOB_FILE,
        name="checkJob",
        description="Runs nothing. Every verdict, `never` included, comes with a 200.",
        meanings={
            409: "The server sees no cluster.",
            422: "The job is invalid.",
            429: "Too many checks wait, or requests come too fast.",
            503: "Kubernetes does not answer, or placing the job's pods took too long.",
        },
    )
    nodes = route(
        "List nodes and pools",
        [parameter("cluster", "query", TEXT, "By default, the config's first.")],
        {200: as_json(ref("NodeList"))},
        name="listNodes",
        description="A cluster as checks see it, with its nodes' and pools' use.",
        meanings={400: "There is no such cluster.", 503: "Kubernetes does not answer."},
    )
    return {"/v1/check": {"post": check}, "/v1/nodes": {"get": nodes}}


def bundles() -> Json:
    digest = parameter("sha256", "path", {**TEXT, "pattern": "^[0-9a-f]{64}$"}, "Of the tar.gz.")
    stored = as_json(ref("StoredBundle"))
    upload = route(
        "Upload a bundle",
        [digest],
        {201: stored, 200: stored},
        {"application/octet-stream": {"schema": {**TEXT, "format": "binary"}}},
        name="uploadBundle",
        description="A tar.gz of code, which a job then names in `bundle`.",
        meanings={
            201: "It is stored.",
            200: "It was there already.",
            413: "It is too large.",
            422: "It is not a sound tar.gz, or has another digest.",
        },
    )
    exists = route(
        "Say whether a bundle is there",
        [digest],
        {200: {}, 404: {}},
        name="hasBundle",
        description="Asking also keeps it from retention, as an upload would.",
    )
    return {"/v1/bundles/{sha256}": {"put": upload, "head": exists}}


def server() -> Json:
    def fixed(name: str, summary: str, description: str, answer: Json, *parameters: Json) -> Json:
        get = route(summary, [*parameters], {200: answer}, name=name, description=description)
        return {"get": get}

    health, document = as_json(ref("Health")), as_json({"type": "object"})
    for_editors = "A JSON Schema, for editors."
    file = parameter("file", "path", TEXT, "A script, a style sheet or an image.")
    return {
        "/healthz": fixed("getHealth", "The process is up", "A liveness probe.", health),
        "/readyz": fixed(
            "getReadiness",
            "The database takes writes, and jobs can start",
            "A readiness probe.",
            health,
        ),
        "/v1/whoami": fixed(
            "whoami", "Who the caller is", "And what their token allows.", as_json(ref("Caller"))
        ),
        "/metrics": fixed("getMetrics", "Metrics", "In Prometheus's format.", {"text/plain": {}}),
        "/openapi.json": fixed("getOpenApi", "This description", "As OpenAPI 3.1.", document),
        "/schemas/job.json": fixed("getJobSchema", "The job file", for_editors, document),
        "/schemas/config.json": fixed("getConfigSchema", "The config file", for_editors, document),
        "/": fixed("getPage", "The web page", "It asks for a token itself.", {"text/html": {}}),
        "/assets/{file}": fixed(
            "getAsset", "A file of the page", "Any may change.", {"*/*": {}}, file
        ),
    }
