"""What a replay found. Times are in seconds from its start."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulator.model.node import Node
from simulator.model.types import Vector
from simulator.replay.scenario import Submission


class Phase(StrEnum):
    """Where a replayed job is. The last five are the OUTCOMES, which end its timeline."""

    QUEUED = "queued"
    STARTING = "starting"
    STARVED = "starved"  # Launched, but its driver or the executors that it needs are Pending.
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    REFUSED = "refused"
    STUCK = "stuck"
    REPLACED = "replaced"  # Cancelled for a later slot of its schedule.


OUTCOMES = (Phase.FINISHED, Phase.STUCK, Phase.REFUSED, Phase.FAILED, Phase.REPLACED)


class Change(NamedTuple):
    """An entry of a job's timeline: it entered a phase, or has a new cause for being in it."""

    at: float
    phase: Phase
    cause: str = ""
    detail: str = ""


class Dispatch(NamedTuple):
    """The cluster that one attempt went to, when, and why."""

    at: float
    cluster: str
    detail: str

    @property
    def ground(self) -> str:
        """The detail without its figures, such as `the cluster east, which has the most room`."""
        return self.detail.removeprefix("The job goes to ").partition(":")[0].removesuffix(".")


@dataclass(frozen=True)
class JobResult:
    """What happened to one job."""

    name: str
    queue: str
    attempts: int
    fell_back: bool
    timeline: tuple[Change, ...]
    schedule: str | None = None
    dispatches: tuple[Dispatch, ...] = ()
    """One for each attempt, if the clusters have names."""

    @property
    def cluster(self) -> str | None:
        """The cluster of its last attempt, if it had one and that has a name."""
        return self.dispatches[-1].cluster if self.dispatches else None

    @property
    def submitted(self) -> float:
        return self.timeline[0].at

    @property
    def outcome(self) -> Change:
        return self.timeline[-1]

    @cached_property
    def wait(self) -> float | None:
        """The time from submission until it first ran, or None if it never did."""
        for change in self.timeline:
            if change.phase is Phase.RUNNING:
                return change.at - self.submitted
        return None


class Level(NamedTuple):
    """What a node's pods request from this moment on, in the scheduler's units."""

    at: float
    cpu: float
    memory: float


class SpanColumns(NamedTuple):
    """A node's spans, as arrays. A replay has two for each pod."""

    start: Vector
    stop: Vector
    cpu: Vector
    memory: Vector


@dataclass
class NodeResult:
    """When a node was added and removed, and what its pods requested meanwhile."""

    node: Node
    added: float
    removed: float | None = None
    levels: list[Level] = field(default_factory=list)
    pool: str | None = None
    """The pool that it came from, whether in the replay or before the snapshot."""
    price: float | None = None
    """For an hour, if the catalogue of instance types says."""
    is_consolidated: bool = False
    """Whether its pool removed it for being empty. Any other node that is `removed` was lost."""
    cluster: str = ""

    def hours(self, start: float, end: float) -> float:
        """Return how long it was there between two times.

        If the replay added it, and its pool removed it only after `end`, it counts until then.
        """
        if self.removed is not None:
            lingered = self.is_consolidated and self.node.pool is not None
            end = self.removed if lingered else min(end, self.removed)
        return max(end - max(start, self.added), 0) / 3600

    def spans(self, end: float) -> Iterator[tuple[Level, float]]:
        """Yield each level that begins before `end`, with the time at which it ends."""
        rows = np.transpose(span_columns(self, end)).tolist()
        return ((Level(start, cpu, memory), stop) for start, stop, cpu, memory in rows)


def span_columns(record: NodeResult, end: float) -> SpanColumns:
    end = end if record.removed is None else min(end, record.removed)
    values = np.fromiter(itertools.chain.from_iterable(record.levels), np.float64)
    start, cpu, memory = values.reshape(-1, 3).T
    stop = np.full(len(start), end, np.float64)
    np.minimum(start[1:], end, out=stop[:-1])
    lasts = stop > start
    return SpanColumns(start[lasts], stop[lasts], cpu[lasts], memory[lasts])


def qualified(cluster: str, name: str) -> str:
    """Return a name for a node or a pool that no other cluster's has."""
    return f"{cluster}/{name}" if cluster else name


class NodeUsage(NamedTuple):
    """How long some nodes were there, and what that cost."""

    node_hours: float
    cost: float | None
    """Of the nodes that have a price, or None if none has."""
    priced_node_hours: float


@dataclass(frozen=True)
class Result:
    """The result of `replay`."""

    jobs: tuple[JobResult, ...]
    """In the order of submission."""
    nodes: tuple[NodeResult, ...]
    end: float
    """When the last job ended, or when nothing more could happen to those that are stuck."""
    preempted_pods: int = 0
    """The snapshot's own pods count too."""
    skipped: tuple[Submission, ...] = ()
    """The slots that `overlap` skipped, in order. They have no job."""
    clusters: tuple[str, ...] = ()
    """The names that `replay_among` was given, in order."""

    def ending(self, phase: Phase) -> list[JobResult]:
        """Return the jobs whose outcome is this phase."""
        return list(self._by_outcome.get(phase, ()))

    @cached_property
    def _by_outcome(self) -> dict[Phase, list[JobResult]]:
        jobs = defaultdict(list)
        for job in self.jobs:
            jobs[job.outcome.phase].append(job)
        return jobs

    def nodes_of(self, cluster: str) -> list[NodeResult]:
        return [it for it in self.nodes if it.cluster == cluster]

    @property
    def start(self) -> float:
        return self.jobs[0].submitted if self.jobs else 0

    @property
    def makespan(self) -> float:
        """The time from the first submission until the last job finished or failed."""
        ended = self.ending(Phase.FINISHED) + self.ending(Phase.FAILED)
        return max((job.outcome.at - self.start for job in ended), default=0)

    @property
    def usage(self) -> NodeUsage:
        """The node-hours and the cost of all nodes, from `start` to `end`."""
        return self._usage_of(self.nodes)

    @property
    def usage_by_cluster(self) -> dict[str, NodeUsage]:
        """The same for each of `clusters`."""
        return {name: self._usage_of(self.nodes_of(name)) for name in self.clusters}

    @property
    def usage_by_pool(self) -> dict[str, NodeUsage]:
        """The same for each pool that had a node. A node of no pool is left out.

        The pool of a cluster that has a name is listed as `CLUSTER/POOL`.
        """
        by_pool = defaultdict(list)
        for record in self.nodes:
            if record.pool is not None:
                by_pool[qualified(record.cluster, record.pool)].append(record)
        return {pool: self._usage_of(records) for pool, records in sorted(by_pool.items())}

    def _usage_of(self, records: Sequence[NodeResult]) -> NodeUsage:
        hours = [(it.hours(self.start, self.end), it.price) for it in records]
        priced = [(length, price) for length, price in hours if price is not None]
        cost = sum(length * price for length, price in priced) if priced else None
        return NodeUsage(sum(it for it, _ in hours), cost, sum(it for it, _ in priced))

    def utilisation(self, resource: str, cluster: str | None = None) -> float:
        """Return the share of all cpu or memory that pods requested, from `start` to `end`.

        With a `cluster`, only its nodes count.
        """
        requested = allocatable = 0.0
        for record, (seconds, by_resource) in zip(self.nodes, self._requests, strict=True):
            if cluster in (None, record.cluster):
                requested += by_resource[resource]
                allocatable += record.node.allocatable.get(resource, 0) * seconds
        return allocatable and requested / allocatable

    @cached_property
    def _requests(self) -> list[tuple[float, dict[str, float]]]:
        """For each node, the seconds that it was there, and its pods' requests summed over them."""
        totals = []
        for record in self.nodes:
            spans = span_columns(record, self.end)
            lengths = np.maximum(spans.stop - np.maximum(spans.start, self.start), 0)
            cpu, memory = (float((it * lengths).sum()) for it in (spans.cpu, spans.memory))
            totals.append((float(lengths.sum()), {"cpu": cpu, "memory": memory}))
        return totals
