"""Gives out one cluster's room during one cycle of admission."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from simulator.admission.driver_preference import node_to_prefer, with_preferred_node
from simulator.admission.jobs import Action, Answer, Waiting
from simulator.admission.lookahead import Lookahead
from simulator.admission.reservations import Reservations
from simulator.gang.placement import Placement, Verdict, may_ever_launch, may_launch, place
from simulator.gang.room import room_for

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
BEHIND = Answer("hold", "behind", None, _DETAILS["behind"])


class Offer(NamedTuple):
    """An answer and, for a launch, the job as it is booked and the reservations with it."""

    answer: Answer
    booking: tuple[Waiting, Reservations] | None = None


class Capacity:
    """The room only shrinks during a cycle, so a shape that is denied is not tried again."""

    def __init__(self, lookahead: Lookahead, *, places_refused: bool) -> None:
        """With `places_refused`, a refusal has a placement."""
        self._places_refused = places_refused
        self._lookahead, self._lasting = lookahead, lookahead.ledger.denials
        self._lasting.begin_cycle()
        self._denied: dict[Hashable, Answer] = {}
        self._overdue: dict[Hashable, Waiting] = {}
        self._has_launched = False

    @cached_property
    def _reservations(self) -> Reservations:
        return self._lookahead.ledger.reservations()

    def known_denial(self, job: Waiting) -> Answer | None:
        if (answer := self._denied.get(job.shape)) is None and (answer := self._lasting.get(job)):
            self._denied[job.shape] = answer
        return answer

    def room_for(self, job: Waiting) -> int:
        """Count the executors like the job's that fit beside what is bound and reserved."""
        return room_for(self._reservations.cluster, job.gang)

    def offer(self, job: Waiting) -> Offer:
        """Answer for a job that has no known denial. Nothing is booked until `accept`."""
        offer = self._evaluate(job)
        if not offer.booking:
            self._denied[job.shape] = offer.answer
            rests_on_cycle = offer.answer is BEHIND or (
                self._has_launched and offer.answer.cause == "reserved"
            )
            if not rests_on_cycle:
                self._lasting.add(job, offer.answer)
        return offer

    def accept(self, job: Waiting, with_job: Reservations) -> None:
        self._reservations, self._has_launched = with_job, True
        self._lookahead.ledger.expect(job, with_job)

    def keep_room_for(self, overdue: Waiting, answer: Answer) -> None:
        """Keep later jobs from the room that an overdue one waits for, if it waits for room."""
        if answer.cause in _NO_ROOM:
            self._overdue.setdefault(overdue.shape, overdue)

    def _evaluate(self, job: Waiting) -> Offer:
        lookahead, before = self._lookahead, self._reservations
        is_likely_to_fit = self._has_launched and not self._denied  # Then `place` alone costs less.
        if not (is_likely_to_fit or may_launch(before.cluster, job.gang, lookahead.pools)):
            return Offer(self._deny(job))
        if any(lookahead.would_delay(job, held, before.cluster) for held in self._overdue.values()):
            return Offer(BEHIND)
        placement = place(before.cluster, job.gang, lookahead.pools)
        if not placement.verdict.launches:
            return Offer(self._deny(job))
        if node := node_to_prefer(placement):
            job = replace(job, gang=with_preferred_node(job.gang, node), shape=(job.shape, node))
        after, all_fit = before.including(job)
        if placement.verdict is Verdict.UNKNOWN or (placement.victims and not all_fit):
            if not lookahead.can_launch_unbooked(job, before.below_minimum):
                return Offer(answer_with("hold", "reserved"))
        elif not all_fit and not before.is_empty:
            # kube-scheduler would put the driver in room that is booked for executors. It won't
            # once they are bound.
            return Offer(answer_with("hold", "reserved"))
        elif not all_fit and lookahead.fits_once_drained(job):
            detail = f"{_DISPLACING} {_UNTIL_JOBS_END}"
            return Offer(Answer("hold", Verdict.WAIT.value, None, detail))
        answer = answer_with("launch", placement.verdict.value, placement)
        if placement.tempting_node and not all_fit:
            answer = answer._replace(detail=f"{answer.detail} {_DISPLACING}")
        return Offer(answer._replace(driver_node=node), (job, after))

    def _deny(self, job: Waiting) -> Answer:
        """Return the hold or refusal for a job that has no place among the reservations."""
        cluster, pools = self._lookahead.cluster, self._lookahead.pools
        ledger = self._lookahead.ledger
        if not self._reservations.is_empty and may_launch(ledger.unreserved(), job.gang, pools):
            return answer_with("hold", "reserved")
        if may_ever_launch(cluster, job.gang, pools):
            return answer_with("hold", Verdict.WAIT.value)
        placement = place(cluster, job.gang, pools) if self._places_refused else None
        return answer_with("refuse", Verdict.NEVER.value, placement)


def answer_with(action: Action, cause: str, placement: Placement | None = None) -> Answer:
    return Answer(action, cause, placement, _DETAILS[cause])
