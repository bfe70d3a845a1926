"""What Berth stores of a job: its public status, and what it needs to carry on after a crash.

The fields of the records are a stored format. A new one needs a default, and a renamed one
would silently fall back to its own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, TypeAdapter

from orchestrator.errors import Reason
from orchestrator.status import Action, AttemptStatus, Event, Executors, JobStatus, Links, State
from orchestrator.usage import OutOfMemory
from simulator.rules.retries import Blame

ACTIONS_KEPT = 20
# As a job's `waits_for`: the jobs that it replaces must end first.
PREDECESSORS = "predecessors"
# And this one: its schedule runs one job at a time, and admission doesn't see it until its turn.
TURN = "turn"
NO_LINE = ("", PREDECESSORS, TURN)
_ABOVE_EVERY_PRIORITY = 2**32

_PUBLIC = TypeAdapter(JobStatus)
_PUBLIC_EVENT = TypeAdapter(Event)
# The first release stored one message. With these codes it holds only Berth's own words, figures,
# and the names of a cluster's objects.
_PUBLIC_CODES = frozenset(
    {"application_deleted", "cancelled", "driver_lost", "evicted", "executors_lost", "image_pull"}
    | {"missing_config_map", "missing_secret", "no_operator", "node_lost", "pod_deleted"}
    | {"start_timeout", "suspended", "timeout", "unschedulable"}
    | {"behind", "never", "no_room", "queue_limit", "reserved", "wait"}
    | {"insufficient_resources", "node_cordoned", "node_label_mismatch", "untolerated_taint"}
)
_WITHHELD = "Only the job's owner and admins can read the details."
# Its remedy for any obstacle could set one of these fields to whole containers of the config's.
_CONTAINER_FIELDS = ("containers:", "initContainers:", "sidecars:")


def _with_private_message(stored: Any) -> Any:
    """Treat the message of a reason that was stored with no `private_message` as private."""
    if not isinstance(stored, dict) or "private_message" in stored:
        return stored
    if any(field in stored["remedy"] for field in _CONTAINER_FIELDS):
        stored = stored | {"remedy": "`berth check` says what to change."}
    if stored["code"] in _PUBLIC_CODES:
        return stored
    return stored | {"message": _WITHHELD, "private_message": stored["message"]}


# A reason with its private message, which every other kind of JSON leaves out.
StoredReason = Annotated[Reason, BeforeValidator(_with_private_message), PlainSerializer(asdict)]


class Pause(StrEnum):
    """Why an attempt's deadlines stand still."""

    OUTAGE = "outage"  # Berth cannot tell how it is doing. It may well be running.
    HELD = "held"  # Another system, such as Kueue, has it wait.


@dataclass(frozen=True)
class ExecutorPods:
    """The executors that a driver with dynamic allocation has created and not given back."""

    total: int
    gated: int  # Those of them that wait for room in the job's queue.
    has_had_initial: bool  # The driver has created those that it starts with, or has stopped short.


@dataclass(frozen=True)
class Observation:
    """What a backend sees of an attempt now. With a state that isn't final, a reason is a stall."""

    state: State
    reason: Reason | None = None
    blame: Blame = Blame.JOB
    exit_code: int | None = None
    driver_node: str | None = None
    executors: Executors | None = None
    links: Links | None = None
    starved: Blame | None = None  # The driver, or an executor that it needs, cannot start.
    awaits_node: bool = False  # What it is starved of is on its way.
    has_autoscalers_answer: bool = False  # The reason is the autoscaler's own.
    pause: Pause | None = None
    recheck_at: datetime | None = None  # When this may change, with no word from the backend.
    reclaimed: int = 0  # Executors that were taken away.
    api_server: str | None = None  # The address at which this was seen.
    executor_pods: ExecutorPods | None = None  # Only with dynamic allocation, on Kubernetes.
    warning: str | None = None  # For the job to keep.
    is_reachable: bool = False  # The driver runs, at an address where its UI may be.
    # By id, the executors whose pods are done with, each with how it failed, if it did.
    spent_executors: Mapping[int, str | None] = field(default_factory=dict)
    out_of_memory: OutOfMemory | None = None  # The attempt may have outlived it.
    failed_executor: int | None = None  # The one whose output may say more than the reason.


@dataclass(frozen=True)
class StallHistory:
    """The causes of a job's latest stall, each of which is notified once."""

    causes: tuple[str, ...]
    ended_at: datetime | None = None
    unschedulable_at: datetime | None = None  # When that became one of the causes.


class AttemptRecord(AttemptStatus):
    reason: StoredReason | None = None
    # Its target. Only that backend follows it, and no other cluster's word counts against it.
    backend: str
    api_server: str | None = None
    plan_digest: str
    instances: int
    preferred_node: str | None = None
    timeout: float | None = None
    cleanup_after: float = 0
    # The config's, when it was admitted. An attempt from schema 0001 has none.
    config_digest: str | None = None
    start_timeout: float | None = None
    spot_fallback_after: float | None = None
    launched_at: datetime | None = None  # Once set, nothing of this attempt is ever created again.
    starved: Blame | None = None  # As in Observation.
    starved_since: datetime | None = None  # Moved later by each pause, as is the next.
    stage_since: datetime | None = None  # Of starting or running, if a pause has moved that.
    pause: Pause | None = None
    paused_at: datetime | None = None
    awaits_node_since: datetime | None = None
    awaited_nodes_for: float = 0  # In seconds, before that, since it began to start or to starve.
    reclaimed: int = 0
    # What it counts for against its queue's limits now, by resource: cores, bytes or a count.
    requests: dict[str, float] = Field(default_factory=dict)
    # The executors in `requests`, once dynamic allocation has moved on from `instances`.
    allowance: int | None = None
    ui_port: int | None = 4040  # Of the driver's pod. None if the UI is off, or takes any port.
    counted_at: datetime | None = None  # Up to when `usage` has its pods' time.
    has_other_cluster: bool = False  # The job may use another, which has not refused its launch.
    has_spot_elsewhere: bool = False  # The job has yet to try another cluster's spot nodes.
    blame: Blame | None = None
    removed: bool = False  # Nothing of it exists outside the database any more.


class JobRecord(JobStatus):
    reason: StoredReason | None = None
    attempts: tuple[AttemptRecord, ...] = ()  # The latest ones.
    retries: int | None = 0  # None is unlimited.
    retry_delay: float = 0
    failures: dict[Blame, int] = Field(default_factory=dict)
    failures_in_a_row: int = 0
    reclaimed: int = 0
    on_demand: bool = False
    refused_by: tuple[str, ...] = ()  # The clusters that have refused its launch, since a retry.
    spot_tried: tuple[str, ...] = ()  # The clusters whose spot nodes it has given up on.
    not_before: datetime | None = None  # The end of a retry's backoff.
    config_digest: str | None = None  # Of the config that accepted it.
    grant: dict[str, Any] | None = None  # What its token allowed, for checking it after an edit.
    held_by_config: str | None = None  # The digest of another, which its reason and backoff blame.
    is_parked: bool = False  # The present config can't take it, so admission passes over it.
    is_restored: bool = False  # This record is from a backup, and the job may have run since.
    is_hidden: bool = False  # From Livy's routes, where a batch that is deleted must be gone.
    private_args: tuple[str, ...] = ()  # Without secrets. `Grant.view_of` makes them its `args`.
    waits_for: str = ""  # One of `NO_LINE`, or the key of the line that it is set aside in.
    lined_by_config: str | None = None  # The digest of the config under which it joined a line.
    has_replaced: bool = False  # It has stopped a live job, and takes that job's turn.
    stall: StallHistory | None = None

    @property
    def attempt(self) -> AttemptRecord:
        return self.attempts[-1]

    @property
    def is_open(self) -> bool:
        """Tell whether something of the job may exist outside the database."""
        return bool(self.attempts) and (self.state.is_live or not self.attempt.removed)

    @property
    def effective_priority(self) -> int:
        """The priority by which admission orders it."""
        return _ABOVE_EVERY_PRIORITY if self.has_replaced and not self.attempts else self.priority

    @property
    def token_clusters(self) -> Sequence[str]:
        """The clusters to which its token narrowed it, if any."""
        return tuple(self.grant.get("clusters", ())) if self.grant else ()

    @property
    def cancellation(self) -> Action | None:
        """Who asked for the job to stop, if that is on record."""
        return next((it for it in self.actions if it.type in ("cancel", "replace")), None)

    def with_action(self, action: Action, **changes: Any) -> JobRecord:
        actions = [*self.actions, action]
        if len(actions) > ACTIONS_KEPT:  # No number of reruns may push out the cancellation.
            del actions[1 if actions[0] is self.cancellation else 0]
        return self.model_copy(update={"actions": tuple(actions), **changes})

    def to_public_json(self) -> bytes:
        return _PUBLIC.dump_json(self)


class EventRecord(Event):
    reason: StoredReason | None = None

    def to_public_json(self) -> bytes:
        return _PUBLIC_EVENT.dump_json(self)
