"""What a replay found. Times are in seconds from its start."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from simulator.model.node import Node

METERED = ("cpu", "memory")


class Phase(StrEnum):
    QUEUED = "queued"
    STARTING = "starting"
    STARVED = "starved"  # Launched, with a driver or needed executors that have no place.
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    REFUSED = "refused"
    STUCK = "stuck"


OUTCOMES = (Phase.FINISHED, Phase.STUCK, Phase.REFUSED, Phase.FAILED)


class Change(NamedTuple):
    at: float
    phase: Phase
    cause: str = ""
    detail: str = ""


@dataclass(frozen=True)
class JobResult:
    name: str
    queue: str
    attempts: int
    fell_back: bool
    timeline: tuple[Change, ...]

    @property
    def submitted(self) -> float:
        return self.timeline[0].at

    @property
    def outcome(self) -> Change:
        return self.timeline[-1]

    @property
    def wait(self) -> float | None:
        """From submission until it first ran, if it did."""
        starts = (it.at for it in self.timeline if it.phase is Phase.RUNNING)
        return next((at - self.submitted for at in starts), None)


class Level(NamedTuple):
    """What a node's pods request from this moment on, in the scheduler's units."""

    at: float
    cpu: float
    memory: float


@dataclass
class NodeResult:
    node: Node
    added: float
    removed: float | None = None
    levels: list[Level] = field(default_factory=list)

    def spans(self, end: float) -> Iterator[tuple[Level, float]]:
        """Each level that begins before `end`, and when it stops holding."""
        end = end if self.removed is None else min(end, self.removed)
        stops = [*(min(level.at, end) for level in self.levels[1:]), end]
        return ((it, stop) for it, stop in zip(self.levels, stops, strict=True) if stop > it.at)


@dataclass(frozen=True)
class Result:
    jobs: tuple[JobResult, ...]
    """In the order of submission."""
    nodes: tuple[NodeResult, ...]
    end: float
    """When the last job ended, or when nothing more could happen to those that are stuck."""

    def ending(self, phase: Phase) -> list[JobResult]:
        return [job for job in self.jobs if job.outcome.phase is phase]

    @property
    def start(self) -> float:
        return self.jobs[0].submitted if self.jobs else 0

    @property
    def makespan(self) -> float:
        """From the first submission to the last job that finished or failed."""
        ended = self.ending(Phase.FINISHED) + self.ending(Phase.FAILED)
        return max((job.outcome.at - self.start for job in ended), default=0)

    def utilisation(self, resource: str) -> float:
        """The share of the nodes' cpu or memory that pods requested, from `start` to `end`."""
        used = offered = 0.0
        for record in self.nodes:
            for level, stop in record.spans(self.end):
                seconds = max(stop - max(level.at, self.start), 0)
                used += getattr(level, resource) * seconds
                offered += record.node.allocatable.get(resource, 0) * seconds
        return used / offered if offered else 0
