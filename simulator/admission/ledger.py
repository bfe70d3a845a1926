"""The live jobs, and what follows from them, kept from one cycle to the next."""

import itertools
from collections.abc import Collection, Iterable, Sequence

from simulator.admission.claims import Attendance, Claim
from simulator.admission.jobs import JOB_LABEL, Live, Waiting
from simulator.admission.reservations import Reservations
from simulator.admission.shares import Usage
from simulator.cluster import Cluster
from simulator.gang.pools import NodePool
from simulator.model.journal import Mark
from simulator.model.pod import Pod

# Fresh bookings foretell kube-scheduler best, so a few are made afresh in each cycle. That is
# of no use beyond 100 nodes, where it scores only a sample of them.
_FEW_BOOKINGS, _FEW_NODES = 256, 100


def prepare(cluster: Cluster) -> None:
    """Call this before each `decide`, or each copy for it, lest it look at every pod again."""
    cluster.state.take_mark()
    cluster.at_rest()


class Ledger:
    """With one of these, a cycle costs as much as has changed since the last, and no more.

    It may be in one thread's hands at a time.
    """

    def __init__(self, live: Iterable[Live] = (), job_label: str = JOB_LABEL) -> None:
        self._job_label = job_label
        self._live: dict[str, Live] = {}
        self._turns: dict[str, int] = {}
        self._numbers = itertools.count()
        self._were: dict[
            str, Live | None
        ] = {}  # Jobs that came or went, as the last cycle saw them.
        self._usage: Usage | None = None
        self._cluster = Cluster()
        self._pools: Sequence[NodePool] = ()
        self._layout: object = None
        self._mark: Mark | None = None
        self._attendance = Attendance(job_label)
        self._claims: dict[str, Claim] = {}
        self._reservations: Reservations | None = None
        self._drained: Cluster | None = None
        for job in live:
            self.add(job)

    def add(self, job: Live) -> None:
        """Jobs are added in the order of their launch."""
        self._were.setdefault(job.id, self._live.get(job.id))
        self._live[job.id], self._turns[job.id] = job, next(self._numbers)

    def remove(self, job_id: str) -> None:
        if job := self._live.pop(job_id, None):
            del self._turns[job_id]
            if self._were.setdefault(job_id, job) is None:
                del self._were[job_id]

    def catch_up(self, cluster: Cluster | None, pools: Sequence[NodePool]) -> Usage:
        """Begin a cycle, and return what the queues use."""
        # Should this fail half way, the next cycle finds nothing to build on, and starts afresh.
        were, usage, mark = self._were, self._usage, self._mark
        self._were, self._usage, self._mark = {}, None, None
        usage = self._recount(usage, were, cluster or Cluster())
        if cluster:
            self._follow(cluster, pools, mark, were)
            self._mark = cluster.state.mark
        self._usage = usage
        return usage

    def reservations(self) -> Reservations:
        if self._reservations is None:
            claims = self._in_turn(self._claims)
            self._reservations = Reservations.of(self._cluster, claims, self._pools)
        return self._reservations

    def drained(self) -> Cluster:
        """The cluster once the jobs that can end have ended."""
        if self._drained is None:
            state = self._cluster.keeping(self._outlasts_jobs).state
            self._drained = Cluster(state, self._cluster.policies.with_quotas_freed())
        return self._drained

    def claim_when_drained(self, job: Live | Waiting) -> Claim:
        keeps_pods = isinstance(job, Live) and job.endless
        return self._claims[job.id] if keeps_pods else Claim(job)

    def _recount(self, usage: Usage | None, were: dict[str, Live | None], now: Cluster) -> Usage:
        if usage is None or not usage.holds_for(now):
            usage, were = Usage(now), dict.fromkeys(self._live)
        for job_id, was in were.items():
            for job, sign in ((was, -1), (self._live.get(job_id), 1)):
                if job:
                    usage.count(job, sign)
        return usage

    def _follow(
        self, cluster: Cluster, pools: Sequence[NodePool], mark: Mark | None, jobs: Collection[str]
    ) -> None:
        state = cluster.state
        changed = state.mark.since(mark) if state.mark else None
        if changed is None or cluster.layout is not self._layout or pools != self._pools:
            self._reservations = self._drained = None
        self._cluster, self._layout, self._pools = cluster, cluster.layout, pools
        if changed is None:
            self._attendance, self._claims = Attendance(self._job_label), {}
            changed, jobs = list(state.pods.values()), self._live

        affected = self._attendance.follow(state, changed).union(jobs)
        for job_id in affected:
            job = self._live.get(job_id)
            if job and (claim := self._attendance.claim_of(job)).missing:
                self._claims[job_id] = claim
            else:
                self._claims.pop(job_id, None)

        if self._drained:
            of_jobs = (pod for job_id in jobs for pod in self._attendance.pods_of(job_id))
            self._follow_drained(self._drained, itertools.chain(changed, of_jobs))
        if self._reservations and not self._keep(self._reservations, changed, affected):
            self._reservations = None

    def _follow_drained(self, drained: Cluster, changed: Iterable[Pod]) -> None:
        for pod in changed:
            now = self._cluster.state.pods.get((pod.namespace, pod.name))
            if now and self._outlasts_jobs(now):
                drained.add_pod(now)
            else:
                drained.remove_pod(pod.namespace, pod.name)

    def _keep(self, reservations: Reservations, changed: list[Pod], affected: set[str]) -> bool:
        few = _FEW_BOOKINGS if len(self._cluster.nodes) <= _FEW_NODES else 0
        if sum(claim.missing for claim in itertools.islice(self._claims.values(), few + 1)) <= few:
            return False
        has_any_ended = any(job_id not in self._live for job_id in affected)
        if has_any_ended and reservations.has_grown(self._cluster):
            return False
        released = reservations.release(self._cluster, changed, affected)
        return released is not None and reservations.rebook(self._in_turn(released))

    def _in_turn(self, jobs: Iterable[str]) -> list[Claim]:
        claiming = (job_id for job_id in jobs if job_id in self._claims)
        return [self._claims[it] for it in sorted(claiming, key=self._turns.__getitem__)]

    def _outlasts_jobs(self, pod: Pod) -> bool:
        job = self._live.get(pod.labels.get(self._job_label, ""))
        return job is None or job.endless
