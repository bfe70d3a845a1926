"""One cycle of admission: takes waiting jobs in order, and checks queue limits and then room."""

from collections.abc import Mapping, Sequence

from simulator.admission.capacity import Capacity, Offer, answer_with
from simulator.admission.choice import CLOSED, Option, decision_among
from simulator.admission.jobs import Answer, Choice, Decision, Live, QueueRules, Waiting
from simulator.admission.ledger import Ledger
from simulator.admission.lookahead import Lookahead
from simulator.admission.member import NO_SLOT, Member, shares_of
from simulator.admission.queue_limits import QueueLimits
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.placement import Verdict
from simulator.model.labels import JOB_LABEL

OVERDUE_AFTER = 120.0
"""Once a job has waited this many seconds, later jobs may not take room that it needs."""

_UNPLACED = Offer(Answer("launch", Verdict.UNKNOWN.value, None, "Placement is off."))
_FITS = Offer(answer_with("launch", Verdict.FITS.value))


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
    ledger = live if isinstance(live, Ledger) else Ledger(live, job_label)
    only = Member("", cluster, ledger, pools, all_fit=all_fit)
    choices = decide_among([only], [(job,) for job in waiting], queues=queues, slots=slots, now=now)
    return [Decision(*it[:6]) for it in choices]


def decide_among(
    members: Sequence[Member],
    waiting: Sequence[Sequence[Waiting]],
    *,
    queues: Mapping[str, QueueRules],
    slots: int,
    now: float,
) -> list[Choice]:
    """Do as `decide` does for clusters that share the queues, and choose one for each launch.

    Each job comes as it would be on each member that it may use. It goes to the best verdict,
    among equals to the most room, and then to the fewest live jobs. It is refused only if every
    one of them refuses it. A member with a stalled launch gets it only if no other launches it.
    """
    if not waiting or slots < 1:
        return []
    cycle, decisions = _Cycle(members, queues), list[Choice]()
    by_id = {forms[0].id: forms for forms in waiting}
    for job in cycle.shares.in_order([forms[0] for forms in waiting]):
        decisions.append(decision := cycle.decide(by_id[job.id], now - job.since >= OVERDUE_AFTER))
        if decision.action == "launch" and (slots := slots - 1) == 0:
            break
    return decisions


class _Cycle:
    """What one cycle has given out so far."""

    def __init__(self, members: Sequence[Member], queues: Mapping[str, QueueRules]) -> None:
        self.shares = shares_of(members, queues)
        self._limits = QueueLimits(self.shares)
        self._members = {it.name: it for it in members}
        self._launches = dict.fromkeys(self._members, 0)
        self._capacities = {
            it.name: Capacity(
                Lookahead(it.cluster, it.ledger, it.pools), places_refused=not it.name
            )
            for it in members
            if it.cluster and not it.all_fit
        }

    def decide(self, forms: Sequence[Waiting], is_overdue: bool) -> Choice:
        options = [self._option(job, is_overdue) for job in forms]
        self._ask_for_offers([it for it in options if not it.offer])
        best = min((it for it in options if it.offer), key=Option.sort_key)
        if best.answer.action == "launch":
            self._launch(best)
        elif is_overdue:
            for it in options:
                if capacity := self._capacities.get(it.job.cluster):
                    capacity.keep_room_for(it.job, it.answer)
        return decision_among(options, best)

    def _option(self, job: Waiting, is_overdue: bool) -> Option:
        """Return the job's option on its cluster, with an offer if that takes no placement."""
        member, launches = self._members[job.cluster], self._launches[job.cluster]
        option = Option(job, member.ledger.count + launches, member.has_stalled_launch)
        capacity = self._capacities.get(job.cluster)
        if member.closed or (member.slots is not None and launches >= member.slots):
            option.offer = Offer(CLOSED[member.closed or NO_SLOT])
        elif job.queue in self.shares.limits and (at := self._limits.answer_for(job, is_overdue)):
            option.offer = Offer(at)
        elif not capacity:
            option.offer = _FITS if member.all_fit else _UNPLACED
        elif denial := capacity.known_denial(job):
            option.offer = self._as_enforced(job, Offer(denial))
        return option

    def _ask_for_offers(self, options: list[Option]) -> None:
        """Place the job on one cluster after another, from the most room down, until it fits."""
        if len(self._members) > 1:
            for it in options:
                it.room = self._capacities[it.job.cluster].room_for(it.job)
            options.sort(key=lambda it: (it.has_stalled_launch, -(it.room or 0), it.live_jobs))
        for it in options:
            it.offer = self._as_enforced(it.job, self._capacities[it.job.cluster].offer(it.job))
            if it.answer.cause == Verdict.FITS:
                return

    def _as_enforced(self, job: Waiting, offer: Offer) -> Offer:
        if offer.booking or self._members[job.cluster].is_enforced:
            return offer
        return Offer(offer.answer._replace(action="launch"))

    def _launch(self, option: Option) -> None:
        if option.offer and option.offer.booking:
            self._capacities[option.job.cluster].accept(*option.offer.booking)
        self._launches[option.job.cluster] += 1
        self._limits.charge(option.job)
