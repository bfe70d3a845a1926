"""Finding a node for the driver and for as many executors as can be."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from simulator import framework
from simulator.apiserver.policies import Allowance
from simulator.causes import AntiAffinityUnmet, PortTaken, Repelled
from simulator.cluster import Cluster
from simulator.framework import has_peers
from simulator.model.labels import HOSTNAME
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.inter_pod_affinity import required_affinity

Role: TypeAlias = Literal["driver", "executor"]


class Pods(NamedTuple):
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
        """How many of the executors the API server would create, or None if not the driver."""
        if cluster.policies.allow_anything:
            return executors
        allowances = self.allowances(cluster)
        return min(executors, allowances["executor"].pods) if allowances["driver"].pods else None


@dataclass
class Seating:
    """One try at placing the pods, on a copy of the cluster that it is free to change."""

    cluster: Cluster
    pods: Pods
    driver_node: str | None = None
    executor_nodes: list[str] = field(default_factory=list)
    new_nodes: list[Node] = field(default_factory=list)
    # Where kube-scheduler would rather put the driver, at the cost of some executors.
    tempting_node: str | None = None

    @property
    def size(self) -> int:
        """The number of executors, or -1 without even a driver."""
        return -1 if self.driver_node is None else len(self.executor_nodes)

    def seat_driver(self, node: str) -> None:
        self.driver_node = node
        self._bind(self.pods.driver, node)

    def seat_executor(self, node: str) -> None:
        self.executor_nodes.append(node)
        self._bind(self.pods.executor, node)

    def seat_executors(self, wanted: int) -> None:
        nodes = framework.best_nodes(self.cluster.state, self.pods.executor)
        for node in itertools.islice(nodes, max(wanted - self.size, 0)):
            self.seat_executor(node)

    def _bind(self, pod: Candidate, node: str) -> None:
        name = f"gang #{len(self.cluster.state.pods)}"  # No real pod has a space in its name.
        self.cluster.state.add_pod(pod.bound(name, node))


def seat(cluster: Cluster, pods: Pods, wanted: int) -> Seating:
    """Follow kube-scheduler's choices, but move the driver if that makes room for more."""
    allowed = pods.admissible(cluster, wanted)
    first_choice = framework.best_node(cluster.state, pods.driver)
    if allowed is None or first_choice is None:
        return Seating(cluster.copy(), pods)

    def seating_from(driver_node: str) -> Seating:
        seating = Seating(cluster.copy(), pods)
        seating.seat_driver(driver_node)
        if allowed and (founder := _founder_node(seating.cluster.state, pods, allowed)):
            seating.seat_executor(founder)
        seating.seat_executors(allowed)
        return seating

    best = seating_from(first_choice)
    if best.size < allowed:
        room = executor_room(cluster.state, pods)
        for node, most_executors in _other_driver_nodes(cluster.state, pods, room):
            if min(most_executors, allowed) > best.size and node != first_choice:
                other = seating_from(node)
                if other.size > best.size:
                    best, other.tempting_node = other, first_choice
    return best


def can_seat(cluster: Cluster, pods: Pods, count: int) -> bool:
    """Whether `seat` would place the driver and `count` executors. Most jobs need only sums."""
    if pods.admissible(cluster, count) != count:
        return False
    state = cluster.state
    room = executor_room(state, pods)
    if (total := room.sum()) < count:
        return False
    if not np.count_nonzero(driver_nodes := framework.feasible_nodes(state, pods.driver)):
        return False
    if pods.driver.has_hard_rules or pods.executor.has_hard_rules:
        return seat(cluster, pods, count).size == count
    if total - room[driver_nodes].min() >= count:  # Even if the driver took a whole node.
        return True
    displaced = room - executor_room(state, pods, beside_driver=True)
    return bool(total - displaced[driver_nodes].min() >= count)


def executor_room(state: ClusterState, pods: Pods, *, beside_driver: bool = False) -> Vector:
    """An upper bound on the executors that each node can take, exact if only resources matter."""
    executor, taken = pods.executor, pods.driver.footprint.requests if beside_driver else {}
    by_resource = [
        (state.free(name) - taken[name] if name in taken else state.free(name)) / amount
        for name, amount in executor.footprint.requests.items()
    ]
    room: Vector = np.floor(functools.reduce(np.minimum, by_resource))
    room[(room < 0) | framework.unsuitable_nodes(state.nodes, executor.constraints)] = 0
    for cause, nodes in framework.vetoes(state, executor) if has_peers(state, executor) else ():
        if isinstance(cause, PortTaken | AntiAffinityUnmet | Repelled):  # More pods won't help.
            room[nodes] = 0
    return room


def _founder_node(state: ClusterState, pods: Pods, wanted: int) -> str | None:
    """Executors that must be near each other follow the first, so it starts where most can."""
    terms = required_affinity(pods.executor)
    if not terms or not (feasible := framework.feasible_nodes(state, pods.executor)).any():
        return None
    room = executor_room(state, pods) * feasible
    nearby = np.min([state.nodes.topology(it.topology_key).shared(room) for it in terms], axis=0)
    scores = framework.scores(state, pods.executor, feasible)
    best_first = np.lexsort((-scores, -np.minimum(nearby, wanted), ~feasible))
    return state.nodes.names[int(best_first[0])]


def _other_driver_nodes(state: ClusterState, pods: Pods, room: Vector) -> Iterator[tuple[str, int]]:
    """The few nodes that are worth trying, each with a bound on the executors that could follow.

    Within a domain, the driver does best where it displaces the fewest executors, or where the
    fewest could go if they must keep off its node, or the most if they must share it.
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
    """Split nodes into sets that no hard rule of the job can tell apart, except by host."""
    rules = (*pods.driver.footprint.terms, *pods.executor.footprint.terms)
    keys = {it.topology_key for it in rules if it.is_required}
    keys |= {it.topology_key for it in pods.executor.constraints.spread if it.is_required}
    columns = [state.nodes.topology(key).domain for key in sorted(keys - {HOSTNAME})]
    return (domain for group in state.nodes.alike_in(columns) if (domain := group & nodes).any())
