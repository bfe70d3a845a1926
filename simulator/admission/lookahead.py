"""Looks ahead to when live jobs have ended, to judge whether holding a job back would help."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from simulator import framework
from simulator.admission.jobs import Live, Waiting
from simulator.admission.ledger import Ledger
from simulator.admission.reservations import Reservations
from simulator.autoscaling.declared import NodePool
from simulator.causes import AntiAffinityUnmet, Repelled
from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler, can_assign_with_scale_up
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask
from simulator.plugins import inter_pod_affinity


@dataclass
class Lookahead:
    """One cycle's questions about the drained cluster, and about jobs that compete for room."""

    cluster: Cluster
    ledger: Ledger
    pools: Sequence[NodePool]
    _fits_drained: dict[Hashable, bool] = field(default_factory=dict)
    _suitable_pools: dict[Hashable, set[str | None]] = field(default_factory=dict)

    def can_launch_unbooked(self, job: Waiting, below_minimum: Sequence[Live | Waiting]) -> bool:
        """Whether a job that can't be booked can launch with no risk of a deadlock.

        That is one that preempts, or has the verdict `unknown`. It can if no launched job that is
        `below_minimum` wants the same nodes, or if all such jobs would fit together once the others
        have ended.
        """
        executor = job.gang.pods(self.cluster).executor
        rivals = [
            it
            for it in below_minimum
            if self._share_nodes(it.gang.pods(self.cluster).executor, executor)
        ]
        if not rivals:
            return True
        incomplete = [self.ledger.claim_when_drained(it) for it in rivals]
        later = Reservations.of(self.ledger.drained(), incomplete, self.pools)
        return not later.below_minimum and later.including(job)[1]

    def fits_once_drained(self, job: Waiting) -> bool:
        """Whether kube-scheduler's own choices would place the job once the others have ended."""
        return Reservations(self.ledger.drained(), self.pools).including(job)[1]

    def would_delay(self, job: Waiting, held: Waiting, now: Cluster) -> bool:
        """Whether `job` could take room that `held` is waiting for, in the cluster `now`."""
        return self._is_worth_draining_for(held) and self._competes(job, held, now)

    def _competes(self, job: Waiting, held: Waiting, now: Cluster) -> bool:
        ours, theirs, needed = job.gang.pods(now), held.gang.pods(now), held.gang.needed
        is_over_quota = theirs.admissible(now, needed) != needed
        if is_over_quota and ours.driver.namespace == theirs.driver.namespace:
            return True
        if shut_out := [pod for pod in theirs if _is_shut_out(now.state, pod)]:
            return any(_may_shut_out(now.state, one, pod) for one in ours for pod in shut_out)
        if devices := _lacking_devices(now, theirs.executor, needed):
            ours_at_stake = [pod for pod in ours if devices & pod.footprint.requests.keys()]
            return any(self._share_nodes(pod, theirs.executor) for pod in ours_at_stake)
        if any(self._share_nodes(pod, theirs.executor) for pod in ours):
            return True
        lacks_driver = not framework.feasible_nodes(now.state, theirs.driver).any()
        return lacks_driver and any(self._share_nodes(pod, theirs.driver) for pod in ours)

    def _is_worth_draining_for(self, job: Waiting) -> bool:
        """Whether the job would fit once the live jobs have ended.

        If it waits for a cordon or for another tenant's pods, holding others back is of no use.
        """
        if job.shape not in self._fits_drained:
            pods = job.gang.pods(self.cluster)
            autoscaler = Autoscaler(self.ledger.drained(), self.pools)
            self._fits_drained[job.shape] = any(
                can_assign_with_scale_up(drained, pods, job.gang.needed, self.pools)
                for drained in autoscaler.before_and_after_consolidation(self.cluster.state)
            )
        return self._fits_drained[job.shape]

    def _share_nodes(self, one: Candidate, other: Candidate) -> bool:
        """Whether some node, existing or from a pool, suits both pods."""
        if one.constraints is other.constraints:  # Even if no such node exists yet.
            return True
        state = self.cluster.state
        return state.nodes.cached(
            (Lookahead, one.constraints, other.constraints),
            lambda: bool((_suitable(state, one) & _suitable(state, other)).any()),
        ) or not self._pools_for(one).isdisjoint(self._pools_for(other))

    def _pools_for(self, pod: Candidate) -> set[str | None]:
        if (key := framework.equivalence_key(self.cluster.state, pod)) not in self._suitable_pools:
            self._suitable_pools[key] = Autoscaler(self.cluster, self.pools).suitable_pools(pod)
        return self._suitable_pools[key]


def _suitable(state: ClusterState, pod: Candidate) -> Mask:
    return ~framework.unsuitable_nodes(state, pod)


def _is_shut_out(state: ClusterState, pod: Candidate) -> bool:
    """Whether anti-affinity rules out every node that suits the pod, so room would not help it."""
    suitable = _suitable(state, pod)
    left = suitable.copy()
    for cause, nodes in inter_pod_affinity.filter_nodes(state, pod):
        if isinstance(cause, AntiAffinityUnmet | Repelled):
            left &= ~nodes
    return bool(suitable.any() and not left.any())


def _may_shut_out(state: ClusterState, one: Candidate, other: Candidate) -> bool:
    """Whether a required anti-affinity of either pod selects the other."""
    return any(
        term.forbids and term.selects(to.labels, to.namespace, state.namespace_labels(to.namespace))
        for pod, to in ((one, other), (other, one))
        for term in pod.footprint.terms
    )


def _lacking_devices(cluster: Cluster, pod: Candidate, count: int) -> set[str]:
    """Return the extended resources, such as GPUs, that are too scarce for `count` such pods."""
    state = cluster.state
    return {
        name
        for name, amount in pod.footprint.requests.items()
        if "/" in name and (state.free(name)[_suitable(state, pod)] // amount).sum() < count
    }
