"""What admission is told, and what it answers."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from simulator.gang.gang import Gang
from simulator.gang.placement import Placement

JOB_LABEL = "berth.dev/job-id"
ROLE_LABEL = "spark-role"

Action: TypeAlias = Literal["launch", "hold", "refuse"]


@dataclass(frozen=True)
class QueueRules:
    weight: float = 1
    limits: Mapping[str, str] = field(default_factory=dict)
    """Kubernetes quantities, by resource name."""


@dataclass(frozen=True, slots=True)
class Waiting:
    id: str
    queue: str
    priority: int
    number: int
    """The order of submission."""
    since: float
    """When it joined the queue, in seconds."""
    gang: Gang
    shape: Hashable
    """Jobs of an equal shape have interchangeable gangs: the same pods, and as many."""


@dataclass(frozen=True, slots=True)
class Live:
    """A job that was launched and has not ended."""

    id: str
    queue: str
    gang: Gang
    shape: Hashable
    endless: bool = False
    """A streaming job: nobody is held back to wait for its room."""


class Decision(NamedTuple):
    id: str
    action: Action
    cause: str
    """A verdict's value, `queue_limit`, `reserved` or `behind`."""
    placement: Placement | None
    """For a launch by placement, and for `never`."""
    detail: str
    """A sentence for the user, which stays the same for as long as the situation does."""
    driver_node: str | None = None
    """For a launch: a node that the driver must be made to prefer, for its executors' sake."""
