"""The models of the API's responses, other than a job's status and its events."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from orchestrator.access.identity import AccessRole
from orchestrator.api_model import ApiModel
from orchestrator.errors import Reason
from orchestrator.schedule_status import ScheduleStatus, Slot
from orchestrator.spec.fields import RoleName
from orchestrator.status import ClusterStatus, ExecutorStatus, JobStatus, QueueStatus
from simulator import Verdict
from simulator.autoscaling.provider import PoolKind


class JobList(ApiModel):
    """One page of jobs, newest first."""

    items: list[JobStatus]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class CancelledJobs(JobList):
    """One page of the jobs that a filter has cancelled. Live ones may still be stopping."""

    skipped: int = Field(description="How many more on this page the caller may not cancel.")


class ExecutorList(ApiModel):
    """A job's executors whose output can be read, by attempt and id."""

    items: list[ExecutorStatus]


class QueueList(ApiModel):
    """Every queue, by name."""

    items: list[QueueStatus]


class ClusterList(ApiModel):
    """Every cluster, in the config's order."""

    items: list[ClusterStatus]


class ScheduleList(ApiModel):
    """One page of schedules, by name."""

    items: list[ScheduleStatus]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class SlotList(ApiModel):
    """One page of a schedule's slots, newest first."""

    items: list[Slot]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class Caller(ApiModel):
    """Whose token this is, and what it allows."""

    user: str | None = Field(description="Null on a server that has no tokens.")
    role: AccessRole
    queues: list[str] = Field(description="Those that it may submit to. With none, any.")
    clusters: list[str] = Field(description="Those that its jobs may run on. With none, any.")
    shared_queues: list[str] = Field(description="Those in which it may steer other users' jobs.")
    expires_at: datetime | None


class ConfigValue(ApiModel):
    """One value of a plan. A list gives one for each of its items."""

    path: str
    value: Any = Field(description="Any JSON, with `[redacted]` in place of a secret.")
    source: str = Field(description="`job`, `berth`, `spark`, or a path in the config file.")


class JobConfig(ApiModel):
    """The plan that an attempt was launched with, or that a queued job would get now."""

    name: str
    values: list[ConfigValue]
    attempt: int | None = Field(description="Its number, or null if it has not been launched.")
    stored: bool = Field(description="False if the values come from the config as it is now.")
    pods_differ: bool = Field(description="They do, and the attempt had other pod templates.")


class DriverPlace(ApiModel):
    """Where the driver would land."""

    node: str | None


class ExecutorPlaces(ApiModel):
    """Where the executors would land."""

    wanted: int
    placed: int
    nodes: dict[str, int] = Field(description="How many land on each node.")
    after_scale_up: int | None = Field(
        description="For `partial`, how many have a place once pools have grown."
    )


class NewNodes(ApiModel):
    """Nodes of one kind that a pool would add for the job."""

    pool: str
    count: int
    instance_type: str | None = Field(description="The likeliest, where the pool has a choice.")
    instance_types: list[str] = Field(description="Some of those that would serve.")
    zone: str | None
    roles: list[RoleName] = Field(description="Whose pods land on them.")


class ClusterReport(ApiModel):
    """Whether a job would run now on one cluster, and if not, what to change."""

    name: str
    verdict: Verdict
    summary: str = Field(description="The count of executors, in words.")
    driver: DriverPlace
    executors: ExecutorPlaces
    reasons: list[Reason]
    unmodelled: list[str] = Field(description="What could make the verdict wrong.")
    new_nodes: list[NewNodes]
    victims: list[str] = Field(description="The pods that it preempts, as `namespace/name`.")
    warnings: list[str] = Field(description="Settings that may be mistakes.")
    cluster: str | None = Field(default=None, description="Given if the config has `clusters`.")
    room: int | None = Field(default=None, description="How many such executors fit there.")


class CheckReport(ClusterReport):
    """Whether a job would run now, and if not, what to change. It is of the best cluster."""

    clusters: list[ClusterReport] = Field(default=[], description="Each that the job may use.")


class NodeTaint(ApiModel):
    """A taint. A condition such as NotReady shows as the taint that Kubernetes gives it."""

    key: str
    value: str
    effect: str


class NodeStatus(ApiModel):
    """A node, and how much of it is taken."""

    name: str
    pool: str | None = Field(description="The one of `pools` that it belongs to.")
    labels: dict[str, str]
    taints: list[NodeTaint]
    cordoned: bool
    allocatable: dict[str, float] = Field(description="By resource: cores, bytes or a count.")
    requested: dict[str, float] = Field(description="What its pods request of the same.")


class NodePoolStatus(ApiModel):
    """A pool that an autoscaler may add nodes to."""

    name: str
    kind: PoolKind = Field(description="Where Berth knows it from. `nodePools` is the config.")
    nodes: list[str]
    limits: dict[str, float] = Field(description="By `nodes` or resource: cores, bytes or a count.")
    used: dict[str, float] = Field(description="How much of each limit is taken.")
    labels: dict[str, str] = Field(description="Those that all its nodes get.")
    requirements: list[str] = Field(description="Karpenter's, as for `kubectl --selector`.")
    taints: list[NodeTaint]
    problem: str | None = Field(description="Why Berth counts on no node from it, limits apart.")


class NodeList(ApiModel):
    """Every node and pool that the server sees, by name."""

    cluster: str | None = Field(default=None, description="Null if the config has no `clusters`.")
    items: list[NodeStatus]
    pools: list[NodePoolStatus]
    unseen: dict[str, str] = Field(description="The kinds of object that Berth can't see, and why.")
    unreadable: list[str] = Field(description="The autoscalers' objects that it can't read.")
    reason: Reason | None = Field(description="Why there are none, if it sees no cluster.")


class StoredBundle(ApiModel):
    """A bundle that the server holds."""

    bundle: str = Field(description="Its SHA-256, for a job's `bundle`.")


class Health(ApiModel):
    """The answer of a probe that passes."""

    status: Literal["ok", "degraded"]
    failing_tasks: list[str] = Field(default=[], description="The tasks that make it `degraded`.")


class FieldFault(ApiModel):
    """Something wrong at one place in the request's body."""

    field: str
    path: list[str | int]
    line: int | None = Field(description="In the body. Null for JSON that is all on one line.")
    message: str
    remedy: str


class Problem(ApiModel):
    """An RFC 9457 problem document. With the code `no_place`, it is also a CheckReport."""

    type: str
    title: str
    status: int
    detail: str
    code: str = Field(description="Stable, for programs to tell causes apart.")
    message: str
    remedy: str
    errors: list[FieldFault] = Field(default=[], description="Every fault, for bad input.")
    msg: str = Field(default="", description="On Livy's routes, all of it as one text.")
