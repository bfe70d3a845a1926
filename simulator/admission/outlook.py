"""What is worth waiting for: the room that Berth's own jobs will give back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from simulator import framework
from simulator.admission.jobs import Live, Waiting
from simulator.admission.reservations import Reservations
from simulator.cluster import Cluster
from simulator.gang.growth import Autoscaler, can_seat_grown
from simulator.gang.pools import NodePool
from simulator.model.pod import Candidate
from simulator.model.types import Mask


@dataclass
class Outlook:
    cluster: Cluster
    live: Sequence[Live]
    pools: Sequence[NodePool]
    job_label: str
    _fits_drained: dict[Hashable, bool] = field(default_factory=dict)

    def reserve(self) -> Reservations:
        return Reservations.of(self.cluster, self.live, self.pools, self.job_label)

    def is_safe_gamble(self, job: Waiting, stranded: Sequence[Live | Waiting]) -> bool:
        """Whether a job with no known place can launch and not deadlock, should none turn up.

        It can if it is the only such job on its nodes, or if all of them fit together later.
        """
        executor = job.gang.pods(self.cluster).executor
        rivals = [
            it
            for it in stranded
            if self._share_nodes(it.gang.pods(self.cluster).executor, executor)
        ]
        if not rivals:
            return True
        launched = [Live(it.id, it.queue, it.gang, it.shape) for it in rivals]
        later = Reservations.of(self._drained, launched, self.pools, self.job_label)
        return not later.stranded and later.including(job)[1]

    def lands_well_later(self, job: Waiting) -> bool:
        """Whether kube-scheduler's own choices seat the job once Berth's others have ended."""
        return Reservations(self._drained, self.pools).including(job)[1]

    def would_delay(self, job: Waiting, held: Waiting, now: Cluster) -> bool:
        """Whether `job` could take room that `held` is waiting for, with the cluster as `now`."""
        return self._is_worth_draining_for(held) and self._competes(job, held, now)

    def _competes(self, job: Waiting, held: Waiting, now: Cluster) -> bool:
        ours, theirs, needed = job.gang.pods(now), held.gang.pods(now), held.gang.needed
        is_over_quota = theirs.admissible(now, needed) != needed
        if is_over_quota and ours.driver.namespace == theirs.driver.namespace:
            return True
        if devices := _lacking_devices(now, theirs.executor, needed):
            ours_at_stake = [pod for pod in ours if devices & pod.footprint.requests.keys()]
            return any(self._share_nodes(pod, theirs.executor) for pod in ours_at_stake)
        if any(self._share_nodes(pod, theirs.executor) for pod in ours):
            return True
        lacks_driver = not framework.feasible_nodes(now.state, theirs.driver).any()
        return lacks_driver and any(self._share_nodes(pod, theirs.driver) for pod in ours)

    def _is_worth_draining_for(self, job: Waiting) -> bool:
        """Idling does nothing for a job that waits for a cordon or another tenant's pods."""
        if job.shape not in self._fits_drained:
            fits = can_seat_grown(
                self._drained, job.gang.pods(self.cluster), job.gang.needed, self.pools
            )
            self._fits_drained[job.shape] = fits
        return self._fits_drained[job.shape]

    def _share_nodes(self, one: Candidate, other: Candidate) -> bool:
        alike = one.constraints is other.constraints  # Even if no such node exists yet.
        return alike or bool((_suitable(self._grown, one) & _suitable(self._grown, other)).any())

    @cached_property
    def _drained(self) -> Cluster:
        ending = {job.id for job in self.live if not job.endless}
        drained = self.cluster.keeping(lambda pod: pod.labels.get(self.job_label) not in ending)
        drained.policies = drained.policies.with_quotas_freed()
        return drained

    @cached_property
    def _grown(self) -> Cluster:
        """The nodes, and a sample of each kind that pools could add."""
        if not self.pools:
            return self.cluster
        grown = self.cluster.copy()
        for template in Autoscaler(self.cluster, self.pools).templates:
            template.add_to(grown.state, 1)
        return grown


def _suitable(cluster: Cluster, pod: Candidate) -> Mask:
    return ~framework.unsuitable_nodes(cluster.state.nodes, pod.constraints)


def _lacking_devices(cluster: Cluster, pod: Candidate, count: int) -> set[str]:
    """The extended resources, such as GPUs, of which too few are free for `count` such pods."""
    nodes = _suitable(cluster, pod)
    return {
        name
        for name, amount in pod.footprint.requests.items()
        if "/" in name and (cluster.state.free(name)[nodes] // amount).sum() < count
    }
