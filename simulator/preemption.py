"""DefaultPreemption: which pods of a lower priority kube-scheduler deletes to make room for a pod.

kube-scheduler skips the nodes whose filters fail in a way that no deletion could mend. Such a node
fails the dry run too, so filters need not say which way they fail.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from simulator import framework
from simulator.apiserver.disruption_budgets import BudgetIndex
from simulator.apiserver.policies import Policies
from simulator.apiserver.priorities import Priorities
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.totals import Totals
from simulator.model.types import Mask

_PRIORITY_OFFSET = 2**31  # Makes every priority positive, so that one more victim costs more.


@dataclass(frozen=True)
class Preemption:
    """The node that kube-scheduler nominates for a pod, and the pods that it deletes there."""

    node: str
    pods: tuple[Pod, ...]

    @property
    def victims(self) -> list[str]:
        """The names of the pods, sorted."""
        return sorted(pod.name for pod in self.pods)


class _Option(NamedTuple):
    """A node's victims. The fields are in the order in which they decide, and the least is best."""

    broken_budgets: int
    top_priority: int
    priority_sum: int
    victim_count: int
    negated_start: float  # Of the victim that has run longest, among those of the top priority.
    row: int
    victims: tuple[Pod, ...]


def preempt(state: ClusterState, policies: Policies, pod: Candidate) -> Preemption | None:
    """Return how kube-scheduler would make room for the pod. Changes nothing.

    It is None if the pod fits as it is, if no victims would help, or if its priority is a guess.
    """
    if not can_preempt(state, policies, pod) or framework.feasible_nodes(state, pod).any():
        return None
    return Preemptor(state, policies, pod, spares=lambda pod: False).choose()


def can_preempt(state: ClusterState, policies: Policies, pod: Candidate) -> bool:
    """Whether the pod may preempt, and is known to have a higher priority than some other."""
    priorities = Priorities.of_cluster(state, policies.priority_classes)
    return priorities.is_known(pod.footprint) and priorities.can_preempt(pod.footprint)


def is_static(pod: Pod) -> bool:
    """Whether it is a static pod. kube-scheduler may choose one, but deleting it frees nothing."""
    return pod.owner_kind == "Node"


class Preemptor:
    """Finds victims for one pod after another of the same shape, which must `can_preempt`.

    Between two choices, pods may be preempted, and pods that it can't preempt may be bound. Each
    node's victims are remembered, and worked out afresh before the node is chosen.
    """

    def __init__(
        self,
        state: ClusterState,
        policies: Policies,
        pod: Candidate,
        spares: Callable[[Pod], bool] = is_static,
    ) -> None:
        self._state, self._pod, self._spares = state, pod, spares
        self._priorities = Priorities.of_cluster(state, policies.priority_classes)
        self._priority = self._priorities.of(pod.footprint)
        self._budgets = policies.disruption_budgets
        self._budget_index = BudgetIndex(self._budgets)
        freeable, self._nominated = state.cached((Preemptor, self._priority), self._survey)
        hopeless = framework.unsuitable_nodes(state, pod) | (freeable.vector("pods") == 0)
        for resource, amount in pod.footprint.requests.items():
            freed = freeable.vector(resource) if resource in freeable else 0
            hopeless |= state.free(resource) + freed < amount
        self._rows: list[int] = np.flatnonzero(~hopeless).tolist()
        # By row, and by whether a filter other than that of resources ruled the node out.
        self._options: dict[tuple[int, bool], _Option | None] = {}

    def choose(self) -> Preemption | None:
        """Return the best node with its victims, for a pod that has no feasible node."""
        had_options = bool(self._options)
        best = self._best()
        if best is None and had_options:  # A node that was of no use may have become so.
            self._options.clear()
            best = self._best()
        if best is None:
            return None
        for is_filtered in (False, True):
            self._options.pop((best.row, is_filtered), None)
        return Preemption(self._state.nodes.names[best.row], best.victims)

    def make_room(self) -> Preemption | None:
        """Choose victims, remove them from the cluster, and charge them to their budgets."""
        preemption = self.choose()
        for victim in preemption.pods if preemption else ():
            self._state.remove_pod(victim.namespace, victim.name)
            for key in self._budget_index.covering(victim):
                self._budgets[key] = self._budgets[key].less_one()
        return preemption

    def _survey(self) -> tuple[Totals, dict[str, list[Pod]]]:
        """Return what lower pods request on each node, and the others that are nominated there."""
        rows, freeable = self._state.nodes.rows, Totals(len(self._state.nodes))
        nominated = defaultdict(list)
        for pod in self._state.pods.values():
            if self._priorities.of(pod.footprint) >= self._priority:
                if pod.nominated_node and not pod.node:
                    nominated[pod.nominated_node].append(pod._replace(node=pod.nominated_node))
            elif pod.node in rows:
                for resource, amount in pod.footprint.requests.items():
                    freeable[resource][rows[pod.node]] += amount
        return freeable, dict(nominated)

    def _best(self) -> _Option | None:
        if not self._rows:
            return None
        filtered, options = self._filtered(self._state).tolist(), self._options
        for row in self._rows:
            if (key := (row, filtered[row])) not in options:
                # Where the filters pass, they can change the victims only by failing without them.
                options[key] = self._dry_run(row, with_filters=filtered[row])
        heap = [option for row in self._rows if (option := options[row, filtered[row]])]
        heapq.heapify(heap)
        with_filters = bool(framework.active_filters(self._state, self._pod))
        while heap:
            row = heapq.heappop(heap).row
            option = options[row, filtered[row]] = self._dry_run(row, with_filters)
            if option and (not heap or option < heap[0]):
                return option
            if option:
                heapq.heappush(heap, option)
        return None

    def _dry_run(self, row: int, with_filters: bool) -> _Option | None:
        """Take the lower pods off a node, and put back those that leave room, highest first."""
        name = self._state.nodes.names[row]
        lower = sorted(filter(self._may_evict, self._state.pods_on(name)), key=self._importance)
        nominated = self._nominated.get(name, ())
        spare = {
            resource: float(self._state.free(resource)[row])
            + sum(it.footprint.requests.get(resource, 0) for it in lower)
            - sum(it.footprint.requests.get(resource, 0) for it in nominated)
            - amount
            for resource, amount in self._pod.footprint.requests.items()
        }
        if min(spare.values()) < 0:
            return None
        trial = self._state.copy() if with_filters else None
        if trial:
            for pod in lower:
                trial.remove_pod(pod.namespace, pod.name)
            for pod in nominated:
                trial.add_pod(pod)
            if self._filtered(trial)[row]:
                return None

        def put_back(pod: Pod) -> bool:
            requests = pod.footprint.requests
            if any(requests.get(resource, 0) > left for resource, left in spare.items()):
                return False
            if trial:
                trial.add_pod(pod)
                if self._filtered(trial)[row]:
                    trial.remove_pod(pod.namespace, pod.name)
                    return False
            for resource in spare:
                spare[resource] -= requests.get(resource, 0)
            return True

        breaking, others = self._budget_index.split(lower)
        breaking = [pod for pod in breaking if not put_back(pod)]
        victims = (*breaking, *(pod for pod in others if not put_back(pod)))
        if not victims:
            return None
        priorities = [self._priorities.of(pod.footprint) for pod in victims]
        total = sum(priorities) + _PRIORITY_OFFSET * len(victims)
        _, start = min(map(self._importance, victims))
        return _Option(len(breaking), max(priorities), total, len(victims), -start, row, victims)

    def _filtered(self, state: ClusterState) -> Mask:
        """Return the nodes that the active filters rule out."""
        return framework.excluded_by(framework.active_filters(state, self._pod), state, self._pod)

    def _may_evict(self, pod: Pod) -> bool:
        return self._priorities.of(pod.footprint) < self._priority and not self._spares(pod)

    def _importance(self, pod: Pod) -> tuple[int, float]:
        """Return a key that sorts by the higher priority, and then the earlier start."""
        return -self._priorities.of(pod.footprint), _start(pod)


def _start(pod: Pod) -> float:
    """Return when the pod started. With no readable time, it counts as starting last."""
    try:
        return datetime.fromisoformat(str(pod.start_time)).timestamp()
    except (ValueError, OverflowError):
        return math.inf
