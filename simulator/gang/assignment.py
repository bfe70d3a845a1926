"""Assigns nodes to a driver and to as many executors as fit, without growing any pool."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from simulator import framework
from simulator.apiserver.policies import Allowance
from simulator.cluster import Cluster
from simulator.interruption import allow_interruption
from simulator.model.labels import HOSTNAME
from simulator.model.node import Node
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.inter_pod_affinity import required_affinity

Role: TypeAlias = Literal["driver", "executor"]

_NAME_PREFIX = "gang #"  # No real pod has a space in its name.


class Pods(NamedTuple):
    """A job's two pods, parsed."""

    driver: Candidate
    executor: Candidate

    def by_role(self) -> dict[Role, Candidate]:
        return {"driver": self.driver, "executor": self.executor}

    def allowances(self, cluster: Cluster) -> dict[Role, Allowance]:
        allowance, state = cluster.policies.allowance, cluster.state
        return {
            "driver": allowance(state, self.driver),
            "executor": allowance(state, self.executor, self.driver),
        }

    def admissible(self, cluster: Cluster, executors: int) -> int | None:
        """Count the executors that the API server would create. None if it refuses the driver."""
        may_refuse = cluster.policies.may_refuse
        if not (may_refuse(self.driver) or may_refuse(self.executor)):
            return executors
        allowances = self.allowances(cluster)
        return min(executors, allowances["executor"].pods) if allowances["driver"].pods else None


@dataclass
class Assignment:
    """One try at placing the pods, which binds them in its own copy of the cluster."""

    cluster: Cluster
    pods: Pods
    driver_node: str | None = None
    executor_nodes: list[str] = field(default_factory=list)
    new_nodes: list[Node] = field(default_factory=list)
    # kube-scheduler's choice for the driver, if that leaves room for fewer executors.
    scheduler_choice: str | None = None
    victims: list[Pod] = field(default_factory=list)  # Preempted, and so no longer in `cluster`.

    @property
    def size(self) -> int:
        """The number of executors, or -1 without even a driver."""
        return -1 if self.driver_node is None else len(self.executor_nodes)

    def bind_driver(self, node: str) -> None:
        self.driver_node = node
        self._bind(self.pods.driver, node)

    def bind_executor(self, node: str) -> None:
        self.executor_nodes.append(node)
        self._bind(self.pods.executor, node)

    def bind_executors(self, wanted: int) -> None:
        """Bind executors where kube-scheduler would, until there are `wanted` or none fits."""
        nodes = framework.best_nodes(self.cluster.state, self.pods.executor)
        for node in itertools.islice(nodes, max(wanted - self.size, 0)):
            self.bind_executor(node)

    def copy(self) -> "Assignment":
        return replace(
            self,
            cluster=self.cluster.copy(),
            executor_nodes=self.executor_nodes.copy(),
            new_nodes=self.new_nodes.copy(),
            victims=self.victims.copy(),
        )

    def _bind(self, pod: Candidate, node: str) -> None:
        allow_interruption()
        name = f"{_NAME_PREFIX}{len(self.cluster.state.pods) + len(self.victims)}"
        self.cluster.state.add_pod(pod.bound(name, node))


def assign(cluster: Cluster, pods: Pods, wanted: int) -> Assignment:
    """Place the pods as kube-scheduler would, but move the driver if more executors then fit."""
    allowed = pods.admissible(cluster, wanted)
    first_choice = framework.best_node(cluster.state, pods.driver)
    if allowed is None or first_choice is None:
        return Assignment(cluster.copy(), pods)

    def with_driver_on(driver_node: str) -> Assignment:
        assignment = Assignment(cluster.copy(), pods)
        assignment.bind_driver(driver_node)
        state = assignment.cluster.state
        if allowed and (first_node := _first_executor_node(state, pods, allowed)):
            assignment.bind_executor(first_node)
        assignment.bind_executors(allowed)
        return assignment

    best = with_driver_on(first_choice)
    if best.size < allowed:
        room = executor_room(cluster.state, pods)
        for node, most_executors in _other_driver_nodes(cluster.state, pods, room):
            if min(most_executors, allowed) <= best.size or node == first_choice:
                continue
            capacity = _executor_capacity(cluster, pods, node)
            if capacity is None or capacity > best.size:
                other = with_driver_on(node)
                if other.size > best.size:
                    best, other.scheduler_choice = other, first_choice
    return best


def is_assigned(pod: Pod) -> bool:
    """Whether it is one of the pods that an Assignment has bound."""
    return pod.name.startswith(_NAME_PREFIX)


def can_assign(cluster: Cluster, pods: Pods, count: int) -> bool:
    """Whether `assign` would place the driver and `count` executors.

    For most jobs, arithmetic on free resources settles it without binding a pod.
    """
    if pods.admissible(cluster, count) != count:
        return False
    state = cluster.state
    room = executor_room(state, pods)
    if (total := room.sum()) < count:
        return False
    if not np.count_nonzero(driver_nodes := framework.feasible_nodes(state, pods.driver)):
        return False
    if any(framework.is_filtered_by_pods(state, pod) for pod in pods):
        return _can_assign_with_rules(cluster, pods, count, room)
    if total - room[driver_nodes].min() >= count:  # Even if the driver took a whole node.
        return True
    displaced = room - executor_room(state, pods, beside_driver=True)
    return bool(total - displaced[driver_nodes].min() >= count)


def _can_assign_with_rules(cluster: Cluster, pods: Pods, count: int, room: Vector) -> bool:
    """Try the driver where `assign` would, and ask the executors' filter how many then fit."""
    first_choice = str(framework.best_node(cluster.state, pods.driver))
    others = (
        node for node, most in _other_driver_nodes(cluster.state, pods, room) if most >= count
    )
    for node in itertools.chain([first_choice], others):
        if (capacity := _executor_capacity(cluster, pods, node)) is None:
            return assign(cluster, pods, count).size == count
        if capacity >= count:
            return True
    return False


def _executor_capacity(cluster: Cluster, pods: Pods, driver_node: str) -> float | None:
    """Return exactly how many executors fit, or None if only binding them would tell."""
    trial = Assignment(cluster.copy(), pods)
    trial.bind_driver(driver_node)
    state = trial.cluster.state
    filters = [it for it in framework.active_filters(state, pods.executor) if it.reads_pods]
    if len(filters) > 1:
        return None
    room = executor_room(state, pods)
    return filters[0].capacity(state, pods.executor, room) if filters else float(room.sum())


def executor_room(state: ClusterState, pods: Pods, *, beside_driver: bool = False) -> Vector:
    """Return an upper bound on the executors that each node can take.

    It is exact unless an active filter reads pods. With `beside_driver`, it is the room that each
    node would have if the driver were on it.
    """
    executor, taken = pods.executor, pods.driver.footprint.requests if beside_driver else {}
    by_resource = [
        (state.free(name) - taken[name] if name in taken else state.free(name)) / amount
        for name, amount in executor.footprint.requests.items()
    ]
    room: Vector = np.floor(functools.reduce(np.minimum, by_resource))
    room[(room < 0) | framework.unsuitable_nodes(state, executor)] = 0
    for active in framework.active_filters(state, executor):
        for cause, nodes in active.run(state, executor):
            if not active.reads_pods or isinstance(cause, active.lasting_causes):
                room[nodes] = 0
    return room


def _first_executor_node(state: ClusterState, pods: Pods, wanted: int) -> str | None:
    """Choose the first executor's node if executors have a required pod affinity, else None.

    The rest may have to follow it, so it goes to the domain with the most room.
    """
    terms = required_affinity(pods.executor)
    if not terms or not (feasible := framework.feasible_nodes(state, pods.executor)).any():
        return None
    room = executor_room(state, pods) * feasible
    nearby = np.min([state.nodes.topology(it.topology_key).shared(room) for it in terms], axis=0)
    scores = framework.scores(state, pods.executor, feasible)
    best_first = np.lexsort((-scores, -np.minimum(nearby, wanted), ~feasible))
    return state.nodes.names[int(best_first[0])]


def _other_driver_nodes(state: ClusterState, pods: Pods, room: Vector) -> Iterator[tuple[str, int]]:
    """Yield a few nodes to try the driver on, each with a bound on the executors that then fit.

    Each domain gives up to three: where the driver displaces the fewest executors; where the fewest
    could go, in case they must avoid its node; and where the most fit beside it, in case they must
    share its node.
    """
    feasible = framework.feasible_nodes(state, pods.driver)
    beside = executor_room(state, pods, beside_driver=True)
    displaced = room - beside
    preference = -framework.scores(state, pods.driver, feasible)
    for domain in _domains(state, pods, feasible):
        rows = np.flatnonzero(domain)
        picks = (
            int(rows[np.lexsort((preference[rows], displaced[rows], measure[rows]))[0]])
            for measure in (displaced, room, -beside)
        )
        for row in dict.fromkeys(picks):
            yield state.nodes.names[row], int(room.sum() - displaced[row])


def _domains(state: ClusterState, pods: Pods, nodes: Mask) -> Iterator[Mask]:
    """Split nodes into groups that the job's active filters cannot tell apart, except by host."""
    keys = {
        key
        for pod in pods
        for active in framework.active_filters(state, pod)
        for key in active.topology_keys(pod)
    }
    columns = [state.nodes.topology(key).domain for key in sorted(keys - {HOSTNAME})]
    return (domain for group in state.nodes.grouped_by(columns) if (domain := group & nodes).any())
