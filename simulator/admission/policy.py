"""One cycle of admission: takes waiting jobs in order, and checks queue limits and then room."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from simulator.admission.driver_preference import node_to_prefer, with_preferred_node
from simulator.admission.jobs import Action, Decision, Live, QueueRules, Waiting
from simulator.admission.ledger import Ledger
from simulator.admission.lookahead import Lookahead
from simulator.admission.reservations import Reservations
from simulator.admission.shares import Shares
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.placement import Placement, Verdict, may_ever_launch, may_launch, place
from simulator.model.labels import JOB_LABEL

OVERDUE_AFTER = 120.0
"""Once a job has waited this many seconds, later jobs may not take room that it needs."""

_DETAILS: Mapping[str, str] = {
    Verdict.FITS: "The driver and all executors have a place.",
    Verdict.PARTIAL: "The driver and the minimum of executors have a place; the rest must wait.",
    Verdict.SCALE_UP: "The job has a place once a node pool grows.",
    Verdict.UNKNOWN: "The job has no place now, but something that is not modelled may make one.",
    Verdict.WAIT: "The cluster has no room now for the driver and the minimum of executors.",
    Verdict.NEVER: "The driver and the minimum of executors have no place even on an idle cluster.",
    "reserved": "The room that the job needs is reserved for the pods of jobs launched before it.",
    "behind": "Room is being kept for a larger job that is ahead of this one and has waited.",
}

_NO_ROOM = (Verdict.WAIT.value, "reserved")
_DISPLACING = "kube-scheduler may put the driver where its executors need to go."
_UNTIL_JOBS_END = "That will not be so once other jobs have ended."


class _Answer(NamedTuple):
    """A `Decision` without its job's id, so that jobs of one shape can share it."""

    action: Action
    cause: str
    placement: Placement | None
    detail: str
    driver_node: str | None = None


_UNPLACED = _Answer("launch", Verdict.UNKNOWN.value, None, "Placement is off.")
_FITS = _Answer("launch", Verdict.FITS.value, None, _DETAILS[Verdict.FITS])
_BEHIND = _Answer("hold", "behind", None, _DETAILS["behind"])


def decide(
    cluster: Cluster | None,
    waiting: Sequence[Waiting],
    live: Sequence[Live] | Ledger,
    *,
    queues: Mapping[str, QueueRules],
    pools: Sequence[NodePool] = (),
    slots: int,
    now: float,
    job_label: str = JOB_LABEL,
    all_fit: bool = False,
) -> list[Decision]:
    """Decide on the waiting jobs, by fair share and priority, until `slots` of them launch.

    `live` is in launch order. If it is a `Ledger`, that is brought up to date, and nothing else is
    changed. With no `cluster`, only order, shares and queue limits apply. The same goes with
    `all_fit`, by which the caller vouches that the cluster has room for every job.
    """
    if not waiting or slots < 1:
        return []
    ledger = live if isinstance(live, Ledger) else Ledger(live, job_label)
    defaults = cluster or Cluster()
    usage = ledger.usage(defaults) if all_fit else ledger.catch_up(cluster, pools)
    shares = Shares(defaults, usage, queues)
    limits = _QueueLimits(shares)
    capacity = _Capacity(Lookahead(cluster, ledger, pools)) if cluster and not all_fit else None
    unchecked = _FITS if all_fit else _UNPLACED
    decisions = []
    for job in shares.in_order(waiting):
        is_overdue = now - job.since >= OVERDUE_AFTER
        answer = limits.answer_for(job, is_overdue) if job.queue in shares.limits else None
        answer = answer or (capacity.answer_for(job, is_overdue) if capacity else unchecked)
        decisions.append(Decision(job.id, *answer))
        if answer.action == "launch":
            if (slots := slots - 1) == 0 or len(decisions) == len(waiting):
                break
            limits.charge(job)
    return decisions


class _QueueLimits:
    """Keeps queues within their limits, for one cycle."""

    def __init__(self, shares: Shares) -> None:
        self._shares = shares
        self._kept: dict[str, set[str]] = {}  # By queue, the resources that overdue jobs wait for.
        self._answers: dict[Hashable, _Answer | None] = {}  # Dropped at each launch.

    def answer_for(self, job: Waiting, is_overdue: bool) -> _Answer | None:
        """Return a hold or a refusal, or None if the queue's limits let the job launch."""
        if (kind := (job.queue, job.shape, is_overdue)) not in self._answers:
            self._answers[kind] = self._evaluate(job, is_overdue)
        if (answer := self._answers[kind]) or not (kept := self._kept.get(job.queue)):
            return answer
        return _BEHIND if any(map(self._shares.demand(job).get, kept)) else None

    def charge(self, job: Waiting) -> None:
        self._shares.charge(job.queue, self._shares.demand(job))
        self._answers.clear()

    def _evaluate(self, job: Waiting, is_overdue: bool) -> _Answer | None:
        if excess := self._shares.excess(job):
            return _Answer("refuse", "queue_limit", None, excess)
        if not (figures := self._shares.limits_reached(job.queue, self._shares.demand(job))):
            return None
        if is_overdue:
            self._kept.setdefault(job.queue, set()).update(self._shares.resources_to_keep_for(job))
        detail = f"The job would take the queue {job.queue} past its limit. It asks for {figures}."
        return _Answer("hold", "queue_limit", None, detail)


class _Capacity:
    """Gives out the cluster's room, for one cycle.

    The room only shrinks during a cycle, so a shape that is denied is not tried again.
    """

    def __init__(self, lookahead: Lookahead) -> None:
        self._lookahead = lookahead
        self._denied: dict[Hashable, _Answer] = {}
        self._overdue: dict[Hashable, Waiting] = {}
        self._has_launched = False

    @cached_property
    def _reservations(self) -> Reservations:
        return self._lookahead.ledger.reservations()

    def answer_for(self, job: Waiting, is_overdue: bool) -> _Answer:
        if (answer := self._denied.get(job.shape)) is None:
            answer = self._evaluate(job)
            if answer.action != "launch":
                self._denied[job.shape] = answer
        if is_overdue and answer.cause in _NO_ROOM:
            self._overdue.setdefault(job.shape, job)
        return answer

    def _evaluate(self, job: Waiting) -> _Answer:
        lookahead, before = self._lookahead, self._reservations
        is_likely_to_fit = self._has_launched and not self._denied  # Then `place` alone costs less.
        if not (is_likely_to_fit or may_launch(before.cluster, job.gang, lookahead.pools)):
            return self._deny(job)
        if any(lookahead.would_delay(job, held, before.cluster) for held in self._overdue.values()):
            return _BEHIND
        placement = place(before.cluster, job.gang, lookahead.pools)
        if not placement.verdict.launches:
            return self._deny(job)
        if node := node_to_prefer(placement):
            job = replace(job, gang=with_preferred_node(job.gang, node), shape=(job.shape, node))
        after, all_fit = before.including(job)
        if placement.verdict is Verdict.UNKNOWN or (placement.victims and not all_fit):
            if not lookahead.can_launch_unbooked(job, before.below_minimum):
                return _answer("hold", "reserved")
        elif not all_fit and not before.is_empty:
            # kube-scheduler would put the driver in room that is booked for executors. It won't
            # once they are bound.
            return _answer("hold", "reserved")
        elif not all_fit and lookahead.fits_once_drained(job):
            return _Answer("hold", Verdict.WAIT.value, None, f"{_DISPLACING} {_UNTIL_JOBS_END}")
        self._reservations, self._has_launched = after, True
        lookahead.ledger.expect(job, after)
        answer = _answer("launch", placement.verdict.value, placement)._replace(driver_node=node)
        if placement.tempting_node and not all_fit:
            return answer._replace(detail=f"{answer.detail} {_DISPLACING}")
        return answer

    def _deny(self, job: Waiting) -> _Answer:
        """Return the hold or refusal for a job that has no place among the reservations."""
        cluster, pools = self._lookahead.cluster, self._lookahead.pools
        ledger = self._lookahead.ledger
        if not self._reservations.is_empty and may_launch(ledger.unreserved(), job.gang, pools):
            return _answer("hold", "reserved")
        if may_ever_launch(cluster, job.gang, pools):
            return _answer("hold", Verdict.WAIT.value)
        return _answer("refuse", Verdict.NEVER.value, place(cluster, job.gang, pools))


def _answer(action: Action, cause: str, placement: Placement | None = None) -> _Answer:
    return _Answer(action, cause, placement, _DETAILS[cause])
