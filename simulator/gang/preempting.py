"""Places a job's pods by preempting others, one pod at a time."""

from collections.abc import Callable, Iterator

from simulator.apiserver.priorities import Priorities
from simulator.cluster import Cluster
from simulator.gang.assignment import Assignment, Pods, assign, is_assigned
from simulator.model.pod import Candidate, Pod
from simulator.preemption import Preemptor, can_preempt, is_static


def assign_with_preemption(cluster: Cluster, pods: Pods, wanted: int) -> Assignment:
    """Place the pods that `assign` leaves over by preempting others, but none of the job's own."""
    unaided = assign(cluster, pods, wanted)
    preempting = [pod for pod in pods if can_preempt(cluster.state, cluster.policies, pod)]
    if not preempting or (allowed := pods.admissible(cluster, wanted)) is None:
        return unaided
    assignment = unaided.copy()
    if assignment.driver_node is None:
        if pods.driver not in preempting:
            return unaided
        if not (node := next(_preempted_nodes(assignment, pods.driver, is_static), None)):
            return unaided
        assignment.bind_driver(node)
        assignment.bind_executors(allowed)
    if pods.executor in preempting:
        _preempt_for_executors(assignment, allowed, lambda it: is_static(it) or is_assigned(it))
    return assignment if assignment.victims else unaided


def would_preempt_driver(cluster: Cluster, pods: Pods, wanted: int) -> bool:
    """Whether kube-scheduler would evict the job's driver for one of its executors."""
    priorities = Priorities.of_cluster(cluster.state, cluster.policies.priority_classes)
    if priorities.of(pods.executor.footprint) <= priorities.of(pods.driver.footprint):
        return False
    assignment = assign_with_preemption(cluster, pods, 0)
    state, allowed = assignment.cluster.state, pods.admissible(cluster, wanted) or 0
    if assignment.driver_node is None or not can_preempt(state, cluster.policies, pods.executor):
        return False
    _preempt_for_executors(assignment, allowed, is_static)
    return any(map(is_assigned, assignment.victims))


def _preempt_for_executors(
    assignment: Assignment, wanted: int, spares: Callable[[Pod], bool]
) -> None:
    assignment.bind_executors(wanted)
    nodes = _preempted_nodes(assignment, assignment.pods.executor, spares)
    while assignment.size < wanted and (node := next(nodes, None)):
        assignment.bind_executor(node)
        assignment.bind_executors(wanted)


def _preempted_nodes(
    assignment: Assignment, pod: Candidate, spares: Callable[[Pod], bool]
) -> Iterator[str]:
    """Yield node after node from which victims have been removed, each to take one such pod."""
    cluster = assignment.cluster
    preemptor = Preemptor(cluster.state, cluster.policies, pod, spares)
    while preemption := preemptor.make_room():
        assignment.victims += preemption.pods
        yield preemption.node
