"""Grows pools as an autoscaler does: for a pod that would fit only on a new node."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from simulator import framework
from simulator.autoscaling.declared import NodePool
from simulator.autoscaling.provider import Offer, PoolLimit, PoolStatus, Provider
from simulator.cluster import Cluster
from simulator.gang.assignment import Assignment, Pods, assign, can_assign
from simulator.interruption import allow_interruption
from simulator.model.labels import JOB_LABEL
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.rejections import Rejection


class Autoscaler:
    """Tries out scale-ups on copies of a cluster, with its own pools and the declared ones."""

    def __init__(
        self, cluster: Cluster, pools: Sequence[NodePool], also: Iterable[Provider] = ()
    ) -> None:
        self._cluster = cluster
        self._providers = (*cluster.providers(pools), *also)

    @property
    def has_pools(self) -> bool:
        return bool(self._providers)

    @property
    def can_grow(self) -> bool:
        """Whether some pool might add a node."""
        return any(provider.can_grow(self._cluster.state) for provider in self._providers)

    @property
    def unreadable(self) -> tuple[str, ...]:
        """A note on each of the autoscalers' objects that can't be read."""
        return self._cluster.autoscalers.unreadable

    def statuses(self) -> list[PoolStatus]:
        return [it for each in self._providers for it in each.statuses(self._cluster.state)]

    def offers(self, state: ClusterState, pod: Candidate, count: int) -> Iterator[Offer]:
        return (it for provider in self._providers for it in provider.offers(state, pod, count))

    def rejections(self, state: ClusterState, pod: Candidate) -> list[Rejection]:
        return [it for provider in self._providers for it in provider.rejections(state, pod)]

    def limits(self, state: ClusterState, pod: Candidate) -> list[PoolLimit]:
        return [it for provider in self._providers for it in provider.limits(state, pod)]

    def doubts(self, pod: Candidate) -> list[str]:
        return [it for each in self._providers for it in each.doubts(self._cluster.state, pod)]

    def suitable_pools(self, pod: Candidate) -> set[str | None]:
        """Name the pools that could add a node for the pod, now or if their limits let them."""
        state = self._cluster.state
        return {it.template.node.pool for it in self.offers(state, pod, 1)} | {
            it.pool for it in self.limits(state, pod)
        }

    def assign(self, pods: Pods, wanted: int, start: Assignment | None = None) -> Assignment:
        """Return the assignment with the most executors that the pools allow.

        `start` is the assignment on the nodes that exist, if the caller has one. It is not altered.
        """
        best = start.copy() if start else assign(self._cluster, pods, wanted)
        allowed = pods.admissible(self._cluster, wanted)
        if allowed is None:
            return best
        if best.driver_node is not None:
            self._grow_for_executors(best, allowed)
        # The driver may need a new node too, and must not use up the pool that executors need.
        others = self._with_driver_on_a_new_node(pods, has_place=best.driver_node is not None)
        while best.size < allowed and (other := next(others, None)):
            self._grow_for_executors(other, allowed)
            best = max(best, other, key=lambda assignment: assignment.size)
        return best

    def grown_for(self, pod: Candidate, count: int = 1) -> Cluster | None:
        """Return a copy of the cluster with a new last node that the pod fits on, or None.

        `count` such pods need a place, which sways the size of the node where a pool has a choice.
        Jobs' pending pods are left pending, as the caller is finding a node for each in turn.
        """
        offers = map(_without_jobs_pods, self.offers(self._cluster.state, pod, count))
        return self._grown_by_one(offers, pod)

    def likeliest_node(self, pod: Candidate) -> Node | None:
        """Return the node that a pool would add for the pod, once all pending pods have theirs."""
        grown = self._grown_by_one(self.offers(self._cluster.state, pod, 1), pod)
        return grown.nodes[-1] if grown else None

    def before_and_after_consolidation(self, now: ClusterState) -> Iterator[Cluster]:
        """Yield the cluster and then, if its pools would remove empty nodes, copies without them.

        That frees their share of a limit for nodes of another shape. Those that are empty `now` go
        first. The rest may go in any order, and a job does best if the largest go last.
        """
        yield self._cluster
        state = self._cluster.state
        turns = {
            name: 0 if now.is_empty(name) else self._cluster.node(name).allocatable.get("cpu", 0)
            for pool in self.statuses()
            if pool.empty_for is not None and pool.limits
            for name in pool.nodes
            if state.is_empty(name)
        }
        for last in sorted(set(turns.values())):
            gone = tuple(name for name, turn in turns.items() if turn <= last)
            yield state.cached(gone, partial(self._cluster.without_nodes, gone)).copy()

    def _grown_by_one(self, offers: Iterable[Offer], pod: Candidate) -> Cluster | None:
        assignment = Assignment(self._cluster, Pods(pod, pod))
        grew = any(_grow(assignment, offer._replace(nodes=1), pod) for offer in offers)
        return assignment.cluster if grew else None

    def _with_driver_on_a_new_node(self, pods: Pods, *, has_place: bool) -> Iterator[Assignment]:
        """Yield an assignment of only the driver, for each new node that it might get."""
        for provider in self._providers:
            if has_place and provider.takes_first_offer:
                continue
            for offer in provider.offers(self._cluster.state, pods.driver, 1):
                assignment = Assignment(self._cluster, pods)
                if _grow(assignment, offer, pods.driver):
                    assignment.bind_driver(assignment.new_nodes[0].name)
                    yield assignment
                    if provider.takes_first_offer:
                        break

    def _grow_for_executors(self, assignment: Assignment, wanted: int) -> None:
        executor = assignment.pods.executor
        assignment.bind_executors(wanted)
        while (missing := wanted - assignment.size) > 0:
            offers = self.offers(assignment.cluster.state, executor, missing)
            if not any(_grow(assignment, offer, executor) for offer in offers):
                return
            assignment.bind_executors(wanted)
            _remove_unused_nodes(assignment)


def can_assign_with_scale_up(
    cluster: Cluster, pods: Pods, count: int, pools: Sequence[NodePool]
) -> bool:
    """Whether the driver and `count` executors have a place, now or once pools have grown."""

    def compute() -> bool:
        if can_assign(cluster, pods, count):
            return True
        autoscaler = Autoscaler(cluster, pools)
        return autoscaler.can_grow and autoscaler.assign(pods, count).size >= count

    state = cluster.state
    driver = framework.equivalence_key(state, pods.driver)
    executor = framework.equivalence_key(state, pods.executor)
    return state.cached((driver, executor, count, *pools), compute)


def _grow(assignment: Assignment, offer: Offer, pod: Candidate) -> bool:
    """Give the assignment a copy of its cluster with the nodes, if the pod can run on them."""
    allow_interruption()
    if not offer.has_room_for(pod):
        return False
    grown = assignment.cluster.copy()
    nodes = offer.template.add_to(grown.state, offer.nodes)
    for awaited in offer.awaited:
        grown.state.add_pod(awaited._replace(node=nodes[0].name))
    if not framework.feasible_nodes(grown.state, pod)[grown.state.nodes.rows[nodes[0].name]]:
        return False
    assignment.cluster = grown
    assignment.new_nodes += nodes
    return True


def _without_jobs_pods(offer: Offer) -> Offer:
    return offer._replace(awaited=tuple(it for it in offer.awaited if JOB_LABEL not in it.labels))


def _remove_unused_nodes(assignment: Assignment) -> None:
    """Take back the new nodes that got none of the job's pods, as a filter kept those together."""
    state, used = assignment.cluster.state, {assignment.driver_node, *assignment.executor_nodes}
    if unused := [it.name for it in assignment.new_nodes if it.name not in used]:
        for pod in (it for name in unused for it in state.pods_on(name)):
            if pod.is_permanent:
                state.remove_pod(pod.namespace, pod.name)
            else:
                state.add_pod(pod._replace(node=None))
        state.remove_nodes(unused)
        assignment.new_nodes = [it for it in assignment.new_nodes if it.name in used]
