"""Jobs, their events, queues and clusters, as the API sends them and the client returns them."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from typing import Literal

from orchestrator.api_model import ApiModel
from orchestrator.errors import Reason
from orchestrator.usage import OutOfMemory, Sizing, Usage

Trigger = Literal["cron", "manual", "backfill", "rerun"]


class State(StrEnum):
    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_live(self) -> bool:
        return self in (State.STARTING, State.RUNNING)

    @property
    def is_final(self) -> bool:
        return self in (State.SUCCEEDED, State.FAILED, State.CANCELLED)


UNFINISHED_STATES = tuple(state for state in State if not state.is_final)


class Executors(ApiModel):
    wanted: int
    pending: int = 0
    running: int = 0
    nodes: dict[str, int] = {}


class ExecutorStatus(ApiModel):
    """An executor whose output can be read: it is running, or its last output was saved."""

    id: int
    attempt: int
    running: bool = False
    failure: str | None = None  # Why its output was saved.


class Links(ApiModel):
    spark_ui: str | None = None
    history: str | None = None


class Action(ApiModel):
    """Something that a user, or Berth, did to a job, a queue, a schedule or a cluster."""

    # cancel, replace, rerun, priority, resize, dispatch, run, backfill, apply, pause, resume, drain
    # or declare-lost.
    type: str
    user: str | None = None
    time: datetime
    detail: str = ""


class AttemptStatus(ApiModel):
    number: int
    name: str
    cluster: str | None = None  # None if the config had no `clusters`.
    cluster_choice: str | None = None  # Why it went there.
    namespace: str
    state: State
    reason: Reason | None = None
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    exit_code: int | None = None
    on_spot: bool = False
    driver_node: str | None = None
    executors: Executors | None = None
    links: Links | None = None
    usage: Usage | None = None
    out_of_memory: OutOfMemory | None = None  # Even if the attempt outlived that.
    failed_executor: int | None = None  # The one whose saved output the reason points to.


class JobStatus(ApiModel):
    id: str
    number: int
    name: str
    user: str | None = None
    queue: str
    cluster: str | None = None  # Its latest attempt's. None while it waits, as it belongs to none.
    priority: int
    labels: dict[str, str] = {}
    args: tuple[str, ...] | None = None  # None for those who may not read the job's log.
    rerun_of: str | None = None
    schedule: str | None = None  # These three are set in a job that a schedule started.
    slot: datetime | None = None
    trigger: Trigger | None = None
    state: State
    reason: Reason | None = None
    position: int | None = None  # In its queue, from 1, while it is queued.
    submitted_at: datetime
    finished_at: datetime | None = None
    cancel_requested: bool = False
    warnings: tuple[str, ...] = ()
    executors: Executors | None = None  # These two are the latest attempt's.
    links: Links | None = None
    sizing: Sizing | None = None  # Only under `sizing: auto`.
    attempts: tuple[AttemptStatus, ...] = ()
    actions: tuple[Action, ...] = ()


class Event(ApiModel):
    id: int
    job_id: str
    name: str
    user: str | None = None
    queue: str | None = None
    cluster: str | None = None
    state: State
    time: datetime
    attempt: int | None = None
    reason: Reason | None = None
    executors: Executors | None = None
    action: Action | None = None


class UiLink(ApiModel):
    url: str
    kind: Literal["live", "history"]
    expires_at: datetime | None = None  # None for the history server's.


class QueueStatus(ApiModel):
    name: str
    paused: bool = False
    limits: dict[str, float] = {}  # By resource: cores, bytes or a count.
    used: dict[str, float] = {}
    queued: int = 0
    running: int = 0  # Or starting.
    oldest_wait: float | None = None  # In seconds.
    weight: float = 1
    max_priority: int | None = None
    labels: dict[str, str] = {}
    shared_access: bool = False
    clusters: tuple[str, ...] = ()  # With none, its jobs may use any.
    configured: bool = True  # False for one that the config has lost, while it still has jobs.
    actions: tuple[Action, ...] = ()


class ClusterStatus(ApiModel):
    name: str
    backend: str
    # The first that holds, from the end. `draining` becomes `drained` when its last job ends.
    state: Literal["ready", "drained", "draining", "unreachable", "lost"]
    drained: bool = False  # It gets no new jobs. So does one that is lost.
    reachable: bool = True
    reason: Reason | None = None  # Why it is not reachable.
    address: str | None = None  # Of its API server.
    running: int = 0  # Or starting.
    jobs: tuple[str, ...] = ()  # The ids of the 20 oldest of those.
    leftovers: int = 0  # Attempts that were declared lost, and have yet to be removed there.
    nodes: int | None = None  # None if Berth does not see them.
    allocatable: dict[str, float] = {}  # Of all nodes, by resource: cores, bytes or a count.
    requested: dict[str, float] = {}  # By all pods, Berth's or not.
    actions: tuple[Action, ...] = ()
