"""What is worth waiting for: the room that Berth's own jobs will give back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from simulator import framework
from simulator.admission.jobs import Live, Waiting
from simulator.admission.ledger import Ledger
from simulator.admission.reservations import Reservations
from simulator.cluster import Cluster
from simulator.gang.growth import Autoscaler, can_seat_grown
from simulator.gang.pools import NodePool
from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.types import Mask


@dataclass
class Outlook:
    cluster: Cluster
    ledger: Ledger
    pools: Sequence[NodePool]
    _fits_drained: dict[Hashable, bool] = field(default_factory=dict)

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
        claims = [self.ledger.claim_when_drained(it) for it in rivals]
        later = Reservations.of(self.ledger.drained(), claims, self.pools)
        return not later.stranded and later.including(job)[1]

    def lands_well_later(self, job: Waiting) -> bool:
        """Whether kube-scheduler's own choices seat the job once Berth's others have ended."""
        return Reservations(self.ledger.drained(), self.pools).including(job)[1]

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
            pods = job.gang.pods(self.cluster)
            fits = can_seat_grown(self.ledger.drained(), pods, job.gang.needed, self.pools)
            self._fits_drained[job.shape] = fits
        return self._fits_drained[job.shape]

    def _share_nodes(self, one: Candidate, other: Candidate) -> bool:
        alike = one.constraints is other.constraints  # Even if no such node exists yet.
        return alike or _overlap(self._grown.state.nodes, one.constraints, other.constraints)

    @cached_property
    def _grown(self) -> Cluster:
        """The nodes, and a sample of each kind that pools could add."""
        if not self.pools:
            return self.cluster
        grown = self.cluster.copy()
        for template in Autoscaler(self.cluster, self.pools).templates:
            template.add_to(grown.state, 1)
        return grown


@remembered
def _overlap(nodes: NodeTable, one: Constraints, other: Constraints) -> bool:
    return bool((_suitable(nodes, one) & _suitable(nodes, other)).any())


def _suitable(nodes: NodeTable, pod: Constraints) -> Mask:
    return ~framework.unsuitable_nodes(nodes, pod)


def _lacking_devices(cluster: Cluster, pod: Candidate, count: int) -> set[str]:
    """The extended resources, such as GPUs, of which too few are free for `count` such pods."""
    state = cluster.state
    return {
        name
        for name, amount in pod.footprint.requests.items()
        if "/" in name
        and (state.free(name)[_suitable(state.nodes, pod.constraints)] // amount).sum() < count
    }
