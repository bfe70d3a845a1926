"""Keeps a cluster's denials from one cycle to the next, for as long as they are sure to hold.

A waiting job is put to every cluster that it may use, and busy clusters change all the time. So
without this, a cycle would cost a placement for each waiting job on each cluster.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from simulator import framework
from simulator.admission.jobs import Answer, Waiting
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.gang.gang import Gang
from simulator.gang.placement import Verdict
from simulator.gang.pool_budgets import without_pod_rules
from simulator.gang.room import room_on_nodes
from simulator.gang.unmodelled import Unmodelled, caveats
from simulator.model.pod import Candidate, Pod
from simulator.plugins.inter_pod_affinity import required_affinity
from simulator.plugins.node_resources_fit import fits_on
from simulator.preemption import can_preempt


@dataclass(slots=True)
class _Denial:
    answer: Answer
    gang: Gang
    # Set once it is known that only room for this executor, on one of these rows, could help.
    executor: Candidate | None = None
    rows: bytes = b""


class Denials:
    """By shape. Those that a cycle does not ask for are dropped after it."""

    def __init__(self) -> None:
        self._current: dict[Hashable, _Denial] = {}
        self._earlier: dict[Hashable, _Denial] = {}
        self._premises: object = None

    def begin_cycle(self) -> None:
        self._earlier, self._current = self._current, {}

    def get(self, job: Waiting) -> Answer | None:
        if denial := self._earlier.get(job.shape):
            self._current[job.shape] = denial
        return denial.answer if denial else None

    def add(self, job: Waiting, answer: Answer) -> None:
        self._current[job.shape] = _Denial(answer, job.gang)

    def clear(self) -> None:
        self._current = {}

    def follow(self, cluster: Cluster, pools: Sequence[NodePool], changed: Sequence[Pod]) -> None:
        """Drop those that may no longer hold, now that pods or jobs, and no nodes, have changed."""
        if not self._current:
            return
        state = cluster.state
        premises = frozenset(state.priorities), frozenset(state.autoscaler_pods)
        has_same_premises, self._premises = premises == self._premises, premises
        if any(pod.is_permanent for pod in changed):
            self.clear()
            return
        left = (it.node for it in changed if state.pods.get((it.namespace, it.name)) is not it)
        freed = {state.nodes.rows[name] for name in left if name in state.nodes.rows}

        def holds(it: _Denial) -> bool:
            if not (it.executor and has_same_premises):
                return _is_short_of_resources(it, cluster, pools)
            return not any(it.rows[row] and fits_on(state, it.executor, row) for row in freed)

        self._current = {shape: it for shape, it in self._current.items() if holds(it)}


def _is_short_of_resources(denial: _Denial, cluster: Cluster, pools: Sequence[NodePool]) -> bool:
    """Whether its executors lack room, with nothing to make any. If so, note where they need it."""
    state, gang, cause = cluster.state, denial.gang, denial.answer.cause
    pods = gang.pods(cluster)
    if cause not in (Verdict.WAIT, Verdict.NEVER) or room_on_nodes(cluster, gang) >= gang.needed:
        return False
    if denial.answer.placement:  # That tells of the pods as they were.
        return False
    # With these, `wait` and `never` are told apart by more than the nodes.
    if any(pod.volumes or required_affinity(pod) for pod in pods):
        return False
    if any(can_preempt(state, cluster.policies, pod) for pod in pods):
        return False
    if any(caveats(gang.manifests)) or any(Unmodelled(cluster, gang.manifests, pods, pools)):
        return False
    autoscaler = Autoscaler(cluster, pools)
    pools_matter = autoscaler.can_grow if cause == Verdict.WAIT else autoscaler.has_pools
    if pools_matter and autoscaler.suitable_pools(without_pod_rules(pods.executor)):
        return False
    denial.executor = pods.executor
    denial.rows = (~framework.unsuitable_nodes(state, pods.executor)).tobytes()
    return True
