"""The models of the API's responses, other than a job's status and its events."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from orchestrator.errors import Reason
from orchestrator.status import ApiModel, JobStatus
from simulator import Verdict


class JobList(ApiModel):
    """One page of jobs, newest first."""

    items: list[JobStatus]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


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


class CheckReport(ApiModel):
    """Whether a job would run now, and if not, what to change."""

    name: str
    verdict: Verdict
    driver: DriverPlace
    executors: ExecutorPlaces
    reasons: list[Reason]
    unmodelled: list[str] = Field(description="What could make the verdict wrong.")


class NodeTaint(ApiModel):
    """A taint. A condition such as NotReady shows as the taint that Kubernetes gives it."""

    key: str
    value: str
    effect: str


class NodeStatus(ApiModel):
    """A node, and how much of it is taken."""

    name: str
    labels: dict[str, str]
    taints: list[NodeTaint]
    cordoned: bool
    allocatable: dict[str, float] = Field(description="By resource: cores, bytes or a count.")
    requested: dict[str, float] = Field(description="What its pods request of the same.")


class NodeList(ApiModel):
    """Every node that the server sees, by name."""

    items: list[NodeStatus]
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
