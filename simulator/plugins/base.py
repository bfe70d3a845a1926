"""What a plugin is: a filter, a scorer or both, with what each depends on and when it is active.

Fast paths and caches know a plugin only by these declarations. The default of each optional field
is the slow and safe one, so a plugin is right before it is tuned.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import TypeAlias

import numpy as np

from simulator.causes import Cause
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector

MAX_SCORE = 100.0

Exclusions: TypeAlias = Iterator[tuple[Cause, Mask]]
"""Each cause that a filter finds, with the nodes that it rules out."""
Score: TypeAlias = Vector | float
"""From 0 to 100 for each node, or one number for all. Only feasible nodes' entries have meaning."""


class Dependency(Flag):
    """What a plugin reads to judge a node. Combine several with `|`."""

    NODE = auto()
    """Only the nodes and the pod's `Constraints`. The answer is cached until a node changes."""
    REQUESTS = auto()
    """Only the node, its totals of requests and the pod's `Footprint`."""
    PODS_ON_NODE = auto()
    """Anything about the pod, and about the pods on that node."""
    PODS_ON_OTHER_NODES = auto()
    """Anything about the pod, and about pods anywhere."""
    OTHER_OBJECTS = auto()
    """Anything about the pod, and objects that are neither nodes nor pods, such as namespaces."""


_ANY_PODS = Dependency.REQUESTS | Dependency.PODS_ON_NODE | Dependency.PODS_ON_OTHER_NODES
_ONE_NODE = Dependency.NODE | Dependency.REQUESTS | Dependency.PODS_ON_NODE


@dataclass(frozen=True, eq=False, slots=True)
class Filter:
    """Rules nodes out for a pod."""

    run: Callable[[ClusterState, Candidate], Exclusions]
    depends_on: Dependency
    is_active: Callable[[ClusterState, Candidate], bool] = lambda state, pod: True
    """False promises that the filter rules out no node for this pod, so it can be skipped."""
    is_activated_by: Callable[[Pod], bool] = lambda pod: False
    """Whether binding this pod can make the filter active for others.

    It is needed only if `is_active` looks at bound pods, and then `is_active` must hold for such a
    pod too.
    """
    lasting_causes: tuple[type, ...] = ()
    """The causes that binding more pods cannot lift. They tighten the bound on a node's room."""
    topology_keys: Callable[[Candidate], Iterable[str]] = lambda pod: ()
    """The node labels by which it groups nodes. A driver is tried in each group."""
    reports_every_cause: bool = False
    """Whether kube-scheduler's message counts a node under each cause, and not just the first."""
    needs_volumes: bool = False
    """True promises that it is not active for a pod with no `volumes`, which saves asking."""
    reads_selected_pods: bool = False
    """True promises that another pod bears on it only if a rule of either selects the other.

    The rules are required affinity terms and spread constraints, host ports and shared volumes.
    Admission then keeps a pod's booking while no such pod changes.
    """
    open_groups: Callable[[ClusterState, Candidate], Sequence[Mask]] = lambda state, pod: ()
    """Groups of nodes of which, whatever is bound next, one at least stays open to the pod.

    In an open group, the filter rules out only nodes that have been given a pod since. Those pods
    must have open groups too. With no groups, nothing is promised.
    """
    capacity: Callable[[ClusterState, Candidate, Vector], float | None] = lambda *_: None
    """How many such pods it lets bind in turn, wherever each goes, or None if it can't tell.

    It gets the room on each node, without the nodes that its lasting causes rule out.
    """

    @property
    def reads_pods(self) -> bool:
        """Whether its answer can change when a pod is bound or removed."""
        return bool(self.depends_on & _ANY_PODS)

    @property
    def reads_one_node(self) -> bool:
        """Whether it can judge a node and its pods without the rest of the cluster."""
        return self.depends_on in _ONE_NODE


@dataclass(frozen=True, eq=False, slots=True)
class Scorer:
    """Ranks the feasible nodes for a pod. `run` gets their mask as its last argument."""

    run: Callable[[ClusterState, Candidate, Mask], Score]
    depends_on: Dependency
    weight: int = 1
    is_active: Callable[[ClusterState, Candidate], bool] = lambda state, pod: True
    """False promises that all nodes score the same for this pod, so it cannot sway the choice."""
    is_normalized: bool = True
    """Whether a node's score depends on which other nodes are feasible."""
    run_on_node: Callable[[ClusterState, Candidate, int], float] | None = None
    """The score of the node in one row. With REQUESTS, it lets `ranking` rescore only that node."""
    needs_volumes: bool = False
    """As for a filter."""

    def weighted(self, state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
        score = self.run(state, pod, feasible)
        return score if self.weight == 1 else self.weight * score


@dataclass(frozen=True, eq=False, slots=True)
class Plugin:
    """A plugin under its upstream name, with those extension points that it implements."""

    name: str
    pre_filter: Filter | None = None
    filter: Filter | None = None
    scorer: Scorer | None = None


def passing(state: ClusterState, exclusions: Exclusions) -> Mask:
    """Return the nodes that none of a filter's causes rules out."""
    mask = state.nodes.all_nodes()
    for _, nodes in exclusions:
        mask &= ~nodes
    return mask


def normalize(raw: Vector, feasible: Mask) -> Score:
    """Scale raw scores so that the best feasible node has the full score."""
    best = raw[feasible].max()
    return np.floor(MAX_SCORE * raw / best) if best else 0.0
