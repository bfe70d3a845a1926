"""Keeps the live jobs, their queues' usage and their reservations from one cycle to the next.

A ledger takes no locks: only one thread may use it at a time. It never changes the cluster that it
is given.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from simulator.admission.denials import Denials
from simulator.admission.job_pods import JobPods, PodsByJob
from simulator.admission.jobs import Live, Waiting
from simulator.admission.reservations import Reservations
from simulator.admission.shares import Usage
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.model.journal import Checkpoint
from simulator.model.labels import JOB_LABEL
from simulator.model.pod import Pod

# Fresh bookings predict kube-scheduler best, so while there are few, all are made afresh in each
# cycle. That gains nothing beyond 100 nodes, where kube-scheduler scores only a sample of them.
_FEW_BOOKINGS, _FEW_NODES = 256, 100


def prepare(cluster: Cluster) -> None:
    """Make the next `decide` with a `Ledger` incremental, so that it need not read every pod.

    Call it before each cycle. If the cycle gets a copy of the cluster, call it before copying.
    """
    cluster.state.take_checkpoint()
    cluster.at_rest()


class Ledger:
    """The live jobs. With one, `decide` works only on what has changed since the last cycle."""

    def __init__(self, live: Iterable[Live] = (), job_label: str = JOB_LABEL) -> None:
        self._job_label = job_label
        self._live: dict[str, Live] = {}
        self._launch_numbers: dict[str, int] = {}
        self._numbers = itertools.count()
        # The jobs that were added, resized or removed since the last cycle, as that cycle saw them.
        self._changed_jobs: dict[str, Live | None] = {}
        self._uncounted: dict[str, Live | None] = {}  # The same, since usage was last counted.
        self._usage: Usage | None = None
        self._cluster = Cluster()
        self._pools: Sequence[NodePool] = ()
        self._layout: object = None
        self._checkpoint: Checkpoint | None = None
        self._pods_by_job = PodsByJob(job_label)
        self._incomplete: dict[str, JobPods] = {}  # The jobs that have unbound pods.
        self._reservations: Reservations | None = None
        self._with_launches: Reservations | None = None  # As the last cycle left them.
        self._expected: dict[str, Waiting] = {}
        self._drained: Cluster | None = None
        self._unreserved: Cluster | None = None
        self._is_given_copies = True
        self.denials = Denials()
        self._version: object = None
        for job in live:
            self.add(job)

    def add(self, job: Live) -> None:
        """Add a job that has launched. Add jobs in the order of their launch."""
        self._note_change(job.id)
        self._live[job.id], self._launch_numbers[job.id] = job, next(self._numbers)

    @property
    def count(self) -> int:
        return len(self._live)

    def get(self, job_id: str) -> Live | None:
        return self._live.get(job_id)

    def resize(self, job_id: str, executors: int) -> None:
        """Count and reserve this many executors for a live job, which keeps its place in order."""
        if (job := self._live.get(job_id)) and job.gang.executors != executors:
            self._note_change(job_id)
            self._live[job_id] = replace(job, gang=job.gang.with_executors(executors))

    def remove(self, job_id: str) -> None:
        if job_id in self._live:
            self._note_change(job_id)
            del self._live[job_id], self._launch_numbers[job_id]
            for changes in (self._changed_jobs, self._uncounted):
                if changes[job_id] is None:
                    del changes[job_id]

    def usage(self, cluster: Cluster) -> Usage:
        """Return what the queues use, with the cluster's LimitRanges. It reads no pods."""
        # Should this fail half way, the next call finds nothing to build on, and starts afresh.
        usage, uncounted, self._usage, self._uncounted = self._usage, self._uncounted, None, {}
        if usage is None or not usage.is_valid_for(cluster):
            usage, uncounted = Usage(cluster), dict.fromkeys(self._live)
        for job_id, previous in uncounted.items():
            for job, sign in ((previous, -1), (self._live.get(job_id), 1)):
                if job:
                    usage.count(job, sign)
        self._usage = usage
        return usage

    def catch_up(self, cluster: Cluster | None, pools: Sequence[NodePool]) -> Usage:
        """Apply all that has changed since the last cycle, and return what the queues use."""
        # As in `usage`, a failure leaves nothing to build on.
        changed_jobs, checkpoint = self._changed_jobs, self._checkpoint
        self._changed_jobs, self._checkpoint = {}, None
        if cluster:
            self._apply_changes(cluster, pools, checkpoint, changed_jobs)
            self._checkpoint, self._version = cluster.state.checkpoint, cluster.version
        return self.usage(cluster or Cluster())

    def reservations(self) -> Reservations:
        """Return the room that is booked for live jobs' unbound pods."""
        if self._reservations is None:
            incomplete = self._in_launch_order(self._incomplete)
            self._reservations = Reservations.of(self._cluster, incomplete, self._pools)
        return self._reservations

    def expect(self, job: Waiting, with_job: Reservations) -> None:
        """Note that a cycle chose the job, and how `reservations` will be once it has launched."""
        self._with_launches = with_job
        if job.id not in self._live:  # Or its last attempt's bookings are among them.
            self._expected[job.id] = job

    def unreserved(self) -> Cluster:
        """Return the cluster as it is.

        A cycle's copy would have to count again the pods that each rule or quota selects, so this
        is one that lasts.
        """
        if self._unreserved is None and self._is_given_copies:
            self._unreserved = self._cluster.copy()
        return self._unreserved or self._cluster

    def drained(self) -> Cluster:
        """Return the cluster as it will be once every live job that can end has ended."""
        if self._drained is None:
            self._drained = self._cluster.keeping(self._outlasts_jobs)
            self._drained.policies = self._cluster.policies.with_quotas_freed()
        return self._drained

    def claim_when_drained(self, job: Live | Waiting) -> JobPods:
        """Return the pods that the job has in `drained`: none, unless it is endless."""
        keeps_pods = isinstance(job, Live) and job.endless
        return self._incomplete[job.id] if keeps_pods else JobPods(job)

    def _note_change(self, job_id: str) -> None:
        before = self._live.get(job_id)
        self._changed_jobs.setdefault(job_id, before)
        self._uncounted.setdefault(job_id, before)

    def _apply_changes(
        self,
        cluster: Cluster,
        pools: Sequence[NodePool],
        checkpoint: Checkpoint | None,
        jobs: Collection[str],
    ) -> None:
        state = cluster.state
        changed = state.checkpoint.since(checkpoint) if state.checkpoint else None
        if changed is None or cluster.layout is not self._layout or pools != self._pools:
            self._reservations = self._drained = self._unreserved = None
            self.denials.clear()
        elif jobs or cluster.version is not self._version:
            self.denials.follow(cluster, pools, changed)
        self._is_given_copies = cluster is not self._cluster
        self._cluster, self._layout, self._pools = cluster, cluster.layout, pools
        if changed is None:
            self._pods_by_job, self._incomplete = PodsByJob(self._job_label), {}
            changed, jobs = list(state.pods.values()), self._live

        affected = set(jobs)
        for job_id in self._pods_by_job.update(state, changed).union(jobs):
            before, job = self._incomplete.get(job_id), self._live.get(job_id)
            if job and (now := self._pods_by_job.summarize(job)).missing:
                self._incomplete[job_id] = now
                if not before or before.bound != now.bound:
                    affected.add(job_id)
            elif self._incomplete.pop(job_id, None):
                affected.add(job_id)

        if not self._is_given_copies:
            self._unreserved = None
        elif self._unreserved:
            self._unreserved.follow_quotas(cluster)
            self._unreserved.follow_pods(cluster, changed)
        if self._drained:
            of_jobs = (pod for job_id in jobs for pod in self._pods_by_job.pods_of(job_id))
            self._update_drained(self._drained, itertools.chain(changed, of_jobs))
        if self._reservations and not self._update_reservations(
            self._reservations, changed, affected
        ):
            self._reservations = None
        self._with_launches, self._expected = None, {}

    def _update_drained(self, drained: Cluster, changed: Iterable[Pod]) -> None:
        for pod in changed:
            now = self._cluster.state.pods.get((pod.namespace, pod.name))
            if now and self._outlasts_jobs(now):
                drained.add_pod(now)
            else:
                drained.remove_pod(pod.namespace, pod.name)

    def _update_reservations(
        self, reservations: Reservations, changed: list[Pod], affected: set[str]
    ) -> bool:
        """Rebook the jobs that a change affects. Return False if all should be booked afresh."""
        few = _FEW_BOOKINGS if len(self._cluster.nodes) <= _FEW_NODES else 0
        sample = itertools.islice(self._incomplete.values(), few + 1)  # Each lacks a pod or more.
        if sum(it.missing for it in sample) <= few:
            return False
        if self._with_launches:
            chosen, disturbed = reservations.adopt(self._with_launches)
            kept = {job.id for job in self._expected.values() if self._is_as_expected(job)}
            affected = ((affected | chosen) - kept) | disturbed
        pods, others = self._cluster.state.pods, []
        events = Counter((pod.namespace, pod.name) for pod in changed)
        for pod in changed:
            if not pod.node and (job_id := pod.labels.get(self._job_label)) in self._incomplete:
                is_new = events[key := (pod.namespace, pod.name)] == 1 and key in pods
                if is_new and reservations.hand_over(job_id, pod):
                    continue
                affected.add(job_id)
            others.append(pod)
        return reservations.update(self._cluster, others, affected, self._in_launch_order)

    def _is_as_expected(self, job: Waiting) -> bool:
        """Whether the job has launched with these pods, and none of them is bound yet."""
        if not (now := self._incomplete.get(job.id)) or any(now.bound):
            return False
        ours, theirs = job.gang, now.job.gang
        is_same_size = (ours.executors, ours.needed) == (theirs.executors, theirs.needed)
        return is_same_size and ours.pods(self._cluster) == theirs.pods(self._cluster)

    def _in_launch_order(self, jobs: Iterable[str]) -> list[JobPods]:
        incomplete = (job_id for job_id in jobs if job_id in self._incomplete)
        in_order = sorted(incomplete, key=self._launch_numbers.__getitem__)
        return [self._incomplete[job_id] for job_id in in_order]

    def _outlasts_jobs(self, pod: Pod) -> bool:
        job = self._live.get(pod.labels.get(self._job_label, ""))
        return job is None or job.endless
