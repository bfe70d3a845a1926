"""Names what the simulator does not model, and says whether it could give a job a place."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from simulator.cluster import Cluster
from simulator.gang.assignment import Pods, Role
from simulator.gang.autoscaler import Autoscaler
from simulator.gang.pools import KARPENTER_LABELS, NODE_GROUP_LABELS, NodePool, members
from simulator.model.footprint import Footprint
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import AUTOSCALER_NAME, Priority
from simulator.model.taints import Toleration
from simulator.model.types import Json

_HIGHEST_USER_PRIORITY = 10**9
_SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2 * 10**9,
    "system-node-critical": 2 * 10**9 + 1000,
}
_TOLERATE_ALL = Toleration(key="", any_value=True, value="", effect="")


def caveats(manifests: Mapping[Role, Json]) -> Iterator[str]:
    """Yield a note for each field of the pods' specs that the simulator does not model."""
    for role, pod in manifests.items():
        spec = pod["spec"]
        if scheduler := _other_scheduler(pod):
            yield f"another scheduler, {scheduler}, places the {role}, by rules of its own"
        for volume in spec.get("volumes") or ():
            if "persistentVolumeClaim" in volume or "ephemeral" in volume:
                yield f"the {role}'s volume {volume.get('name')} may be tied to a zone or a node"
        if runtime_class := _unresolved_runtime_class(pod):
            yield (
                f"the {role}'s RuntimeClass, {runtime_class}, "
                "may add overhead, a node selector and tolerations"
            )
        for claim in spec.get("resourceClaims") or ():
            yield f"the {role}'s resource claim {claim.get('name')} needs a device to be free"
        for gate in spec.get("schedulingGates") or ():
            yield f"the scheduling gate {gate.get('name')} holds the {role} until it is lifted"


class Unmodelled:
    """The things that might place a job which the simulator cannot: preemption, autoscalers, ...

    Iterating over it yields a note for each that the cluster shows.
    """

    def __init__(
        self,
        cluster: Cluster,
        manifests: Mapping[Role, Json],
        pods: Pods,
        pools: Sequence[NodePool],
    ) -> None:
        self._manifests = manifests
        self._pools = pools
        evidence = cluster.state.cached(
            (_Evidence, *pools), lambda: _find_evidence(cluster, tuple(pools))
        )
        self._priorities, self._unbounded_autoscaler, self._groups = evidence
        self._priority = max(
            self._priorities.preempts_below(manifests["driver"], pods.driver.footprint),
            self._priorities.preempts_below(manifests["executor"], pods.executor.footprint),
        )
        self._has_victims = self._priorities.lowest < self._priority

    def __iter__(self) -> Iterator[str]:
        if self._has_victims:
            yield "preemption: the job may evict pods of a lower priority"
        if self._unbounded_autoscaler:
            yield (
                f"an autoscaler may add nodes (the snapshot shows {self._unbounded_autoscaler}), "
                "and its pools are not declared in nodePools"
            )
        elif self._groups:
            names = ", ".join(group.name for group in self._groups)
            yield f"an autoscaler may grow node groups that are not declared in nodePools: {names}"

    def might_fit(self, cluster: Cluster, pods: Pods, executors: int) -> bool:
        """Whether the driver and the executors would fit if all that is unmodelled helped them."""
        if pods.admissible(cluster, executors) != executors:
            return False
        if self._unbounded_autoscaler or any(map(_other_scheduler, self._manifests.values())):
            return True
        best_case = Pods(
            self._best_case("driver", pods.driver), self._best_case("executor", pods.executor)
        )
        if best_case == pods and not self._has_victims and not self._groups:
            return False
        if self._has_victims:
            cluster = self._preempted(cluster)
        autoscaler = Autoscaler(cluster, (*self._pools, *self._groups))
        return autoscaler.assign(best_case, executors).size >= executors

    def _preempted(self, cluster: Cluster) -> Cluster:
        """Return a copy of the cluster without the pods that the job could preempt."""
        state = cluster.state
        victims = {
            pod for pod, _ in state.footprint_counts if self._priorities.of(pod) < self._priority
        }
        after = cluster.copy()
        for pod in state.pods.values():
            if pod.footprint in victims and pod.owner_kind != "Node":
                after.remove_pod(pod.namespace, pod.name)
        return after

    def _best_case(self, role: Role, pod: Candidate) -> Candidate:
        """Return the pod as if its RuntimeClass, if that is unknown, tolerated every taint."""
        if not _unresolved_runtime_class(self._manifests[role]):
            return pod
        return pod._replace(constraints=replace(pod.constraints, tolerations=(_TOLERATE_ALL,)))


class _Priorities:
    """Resolves pods' priorities.

    A snapshot seldom holds PriorityClasses, so a class's value is also learnt from its pods.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._classes = cluster.policies.priority_classes.copy()
        self._values: dict[str | None, int] = {None: 0} | _SYSTEM_PRIORITIES
        for value, name in cluster.state.priorities:
            if name and value is not None:
                self._values[name] = value
        for name, declared in self._classes.items():
            self._values[name] = declared.value
            if declared.is_default:
                self._values[None] = declared.value
        self.lowest = min(map(self._value, cluster.state.priorities), default=sys.maxsize)

    def of(self, pod: Footprint) -> int:
        return self._value((pod.priority, pod.priority_class))

    def preempts_below(self, manifest: Json, pod: Footprint) -> int:
        """Return the priority below which the pod may preempt others."""
        declared = self._classes.get(pod.priority_class or "")
        never_preempts = manifest["spec"].get("preemptionPolicy") == "Never"
        return (
            -sys.maxsize if never_preempts or (declared and not declared.preempts) else self.of(pod)
        )

    def _value(self, priority: Priority) -> int:
        value, name = priority
        return self._values.get(name, _HIGHEST_USER_PRIORITY) if value is None else value


class _Evidence(NamedTuple):
    """What a cluster shows of preemption and autoscalers, which is the same for every job."""

    priorities: _Priorities
    unbounded_autoscaler: str | None
    groups: list[NodePool]


def _find_evidence(cluster: Cluster, pools: tuple[NodePool, ...]) -> _Evidence:
    autoscaler, groups = _undeclared(cluster.state.nodes, pools)
    if not (autoscaler or pools) and (pods := cluster.state.autoscaler_pods):
        autoscaler = f"the pod {next(iter(pods))[1]}"
    return _Evidence(_Priorities(cluster), autoscaler, groups)


def _other_scheduler(pod: Json) -> str | None:
    name = pod["spec"].get("schedulerName")
    return None if name == "default-scheduler" else name or None


def _unresolved_runtime_class(pod: Json) -> str | None:
    is_from_api_server = "uid" in (pod.get("metadata") or {})
    return None if is_from_api_server else pod["spec"].get("runtimeClassName")


def _label_among(labels: Collection[str], keys: Sequence[str]) -> str | None:
    return next((f"the node label {key}" for key in keys if key in labels), None)


@cached_on_table
def _undeclared(nodes: NodeTable, pools: tuple[NodePool, ...]) -> tuple[str | None, list[NodePool]]:
    """Return evidence of an autoscaler that may add any node, and the undeclared node groups."""
    others = members(nodes, pools)[None] if pools else nodes.nodes
    labels = dict.fromkeys(key for node in others for key in node.labels)
    # Karpenter makes nodes of any shape. If no pools are declared, there may also be a node group
    # of any shape that has no nodes yet.
    evidence = _label_among(labels, KARPENTER_LABELS)
    if not pools:
        evidence = (
            evidence
            or _label_among(labels, NODE_GROUP_LABELS)
            or _autoscaler_evidence(nodes, labels)
        )
    return evidence, _node_groups(others)


def _autoscaler_evidence(nodes: NodeTable, labels: Collection[str]) -> str | None:
    for kind, names in (("node label", labels), ("taint", [it.key for it in nodes.tainted()])):
        for name in names:
            if AUTOSCALER_NAME.search(name.lower()):
                return f"the {kind} {name}"
    return None


def _node_groups(nodes: Sequence[Node]) -> list[NodePool]:
    """Return the cloud's node groups among these nodes, as pools with no maximum."""
    samples = {
        (key, node.labels[key]): node
        for node in nodes
        for key in [key for key in NODE_GROUP_LABELS if key in node.labels][:1]
    }
    return [
        NodePool(f"{key}={name}", sys.maxsize, it.allocatable, {key: name}, it.recovered().taints)
        for (key, name), it in samples.items()
    ]
