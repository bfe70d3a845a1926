"""The inputs and outputs of admission."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from simulator.gang.gang import Gang
from simulator.gang.placement import Placement

Action: TypeAlias = Literal["launch", "hold", "refuse"]


@dataclass(frozen=True)
class QueueRules:
    """A queue's weight in fair sharing, and the most that its live jobs may request together."""

    weight: float = 1
    limits: Mapping[str, str] = field(default_factory=dict)
    """Kubernetes quantities, by resource name."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """A job in the queue."""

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
    cluster: str = ""
    """Among several clusters, the one whose defaults gave it these pods."""


@dataclass(frozen=True, slots=True)
class Live:
    """A job that was launched and has not ended."""

    id: str
    queue: str
    gang: Gang
    shape: Hashable
    endless: bool = False
    """Whether it is a streaming job. Its room will not come free, so no job is held for it."""


class Decision(NamedTuple):
    """Whether one waiting job launches, is held or is refused, and why."""

    id: str
    action: Action
    cause: str
    """A verdict's value, `queue_limit`, `reserved` or `behind`."""
    placement: Placement | None
    """Set for `never`, and for a launch unless placement is off or all jobs are known to fit."""
    detail: str
    """A sentence for the user, which stays the same for as long as the situation does."""
    driver_node: str | None = None
    """For a launch, a node that the driver must prefer so that it leaves its executors room."""


class Choice(NamedTuple):
    """A `Decision` among clusters. That one was released as a tuple of six, and so cannot grow."""

    id: str
    action: Action
    cause: str
    """As in `Decision`, or why the cluster takes no job."""
    placement: Placement | None
    detail: str
    driver_node: str | None = None
    cluster: str = ""
    """The one where the job launches, or else whose answer is the best."""
    answers: tuple["Choice", ...] = ()
    """For a job that launches on none of them, the answer of each."""


class Answer(NamedTuple):
    """One cluster's `Decision` without the job's id, so that jobs of one shape can share it."""

    action: Action
    cause: str
    placement: Placement | None
    detail: str
    driver_node: str | None = None
