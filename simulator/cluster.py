"""The public model of a cluster, which says where a pod would go and can follow a watch."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, Self

from simulator import framework
from simulator.apiserver.policies import KINDS as POLICY_KINDS
from simulator.apiserver.policies import Policies, Refusal
from simulator.autoscaling.autoscalers import KINDS as AUTOSCALER_KINDS
from simulator.autoscaling.autoscalers import Autoscalers
from simulator.autoscaling.declared import NodePool
from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.provider import Karpenter, NewNode
from simulator.autoscaling.provider import PoolLimit, Provider
from simulator.autoscaling.unseen import Unseen
from simulator.framework import Evaluation
from simulator.invalid_object import MALFORMED, InvalidObject
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, get_or_compute
from simulator.model.pod import Candidate, Pod, PodKey
from simulator.model.state import ClusterState
from simulator.model.storage import KINDS as STORAGE_KINDS
from simulator.model.storage import StorageChange
from simulator.model.taints import Eviction, eviction
from simulator.model.types import Json, object_key
from simulator.preemption import Preemption, preempt

_NO_AUTOSCALERS = Autoscalers()


class Cluster:
    """What placement depends on in a cluster. Objects go in as the API server's dicts.

    It takes no locks. To use it from another thread, give that thread a `copy`.
    """

    def __init__(
        self,
        state: ClusterState | None = None,
        policies: Policies | None = None,
        autoscalers: Autoscalers | None = None,
    ) -> None:
        self.state = state or ClusterState(NodeTable())
        self.policies = policies or Policies()
        self.autoscalers = autoscalers or _NO_AUTOSCALERS
        self.layout = object()
        """A token like `version`, which changes less often.

        It stays the same when quotas' usage changes, and when pods come and go.
        """
        self._idle: Cluster | None = None
        self._by_layout: dict[Hashable, Any] = {}  # Lasts while layout and permanent pods do.

    @classmethod
    def from_objects(
        cls,
        objects: Iterable[Json],
        instance_types: Sequence[Json] | None = None,
        well_known_labels: Iterable[str] | None = None,
    ) -> Self:
        """Build a cluster, or raise InvalidObject. Kinds that don't matter are ignored.

        `instance_types` are those that Karpenter can launch, and `well_known_labels` its provider's
        own keys. A list of types that can't be read raises ValueError.
        """
        nodes: dict[str, Node] = {}
        pods: dict[PodKey, Pod] = {}
        others = []
        for obj in objects:
            try:
                if obj["kind"] == "Node":
                    node = Node.parse(obj)
                    nodes[node.name] = node
                elif obj["kind"] != "Pod":
                    others.append(obj)
                elif not _has_ended(obj):
                    pod = Pod.parse(obj)
                    pods[pod.namespace, pod.name] = pod
                else:
                    pods.pop(object_key(obj), None)
            except MALFORMED as error:
                raise InvalidObject(obj, error) from error
        # Ties go to the first node. Sorting keeps that independent of the input's order.
        table = NodeTable(nodes[name] for name in sorted(nodes, key=str))
        cluster = cls(ClusterState.of(table, pods))
        for obj in others:
            cluster.add(obj)
        if instance_types is not None:
            cluster.use_instance_types(Catalogue.parse(instance_types, well_known_labels))
        return cluster

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.state.nodes.nodes

    def node(self, name: str) -> Node:
        return self.nodes[self.state.nodes.rows[name]]

    @property
    def version(self) -> object:
        """A token that stays the same object until anything changes. Compare it with `is`.

        A copy shares the token until one of the two changes.
        """
        return self.state.cache

    def evaluate(self, pod: Json) -> Evaluation:
        """Filter and score the nodes for a pod, as kube-scheduler would. Changes nothing."""
        return framework.evaluate(self.state, self.candidate(pod))

    def preemption(self, pod: Json) -> Preemption | None:
        """Return the node and the victims that kube-scheduler would choose. Changes nothing.

        It is None if the pod fits somewhere as it is, or if no preemption would help it.
        """
        return preempt(self.state, self.policies, self.candidate(pod))

    def new_node_for(self, pod: Json) -> NewNode | None:
        """Return the pool and the instance types that Karpenter would choose, or None.

        It does not ask whether a node that exists has room. Changes nothing.
        """
        return Karpenter(self.autoscalers.karpenter).new_node_for(self.state, self.candidate(pod))

    def use_instance_types(self, catalogue: Catalogue | None) -> None:
        """Set the types that Karpenter can launch. With None, AWS's pools have those of EC2."""
        self._set_autoscalers(self.autoscalers.with_catalogue(catalogue))

    def refusals(self, pod: Json) -> tuple[Refusal, ...]:
        """Return the reasons why the API server's policies would refuse the pod, if any."""
        allowance = self.policies.allowance(self.state, self.candidate(pod))
        return () if allowance.pods else allowance.refusals

    def schedule(self, pod: Json) -> str | None:
        """Bind the pod to a best node and return that node's name, or None if none is feasible."""
        candidate = self.candidate(pod)
        if node := framework.best_node(self.state, candidate):
            self.state.add_pod(candidate.bound(self._name_for(pod, candidate), node))
        return node

    def bind(self, pod: Json, node: str) -> None:
        """Put the pod on a node, whether or not it fits."""
        candidate = self.candidate(pod)
        self.state.add_pod(candidate.bound(self._name_for(pod, candidate), node))

    def add(self, obj: Json) -> None:
        """Add an object, or replace the one of that name. A pod that has ended is removed."""
        try:
            if obj["kind"] == "Pod":
                self._add_pod(obj)
            elif obj["kind"] == "Node":
                self.add_nodes([Node.parse(obj)])
            else:
                self._add_other(obj)
        except MALFORMED as error:
            raise InvalidObject(obj, error) from error

    def add_nodes(self, nodes: Iterable[Node]) -> None:
        if self.state.add_nodes(nodes):
            self._layout_changed()

    def remove(self, obj: Json) -> None:
        """Remove an object, if it is known. A node's pods stay until they are removed too."""
        namespace, name = key = object_key(obj)
        match obj["kind"]:
            case "Pod":
                return self.remove_pod(namespace, name)
            case "Node" if name in self.state.nodes.rows:
                self.autoscalers = self.autoscalers.without_node(self.state, self.node(name))
                self.state.remove_nodes([name])
            case kind if kind in AUTOSCALER_KINDS:
                return self._set_autoscalers(self.autoscalers.without(obj))
            case kind if kind in STORAGE_KINDS:
                return self._storage_changed(self.state.storage.remove(obj))
            case "Namespace":
                self.state.namespaces.pop(name, None)
            case kind if kind in POLICY_KINDS:
                self.policies.remove(kind, key)
        self._layout_changed()
        return None

    def add_pod(self, pod: Pod) -> None:
        known = self.state.pods.get((pod.namespace, pod.name))
        if known != pod:
            self.state.add_pod(pod)
            if pod.is_permanent or (known and known.is_permanent):
                self._permanent_pods_changed()

    def remove_pod(self, namespace: str, name: str) -> None:
        pod = self.state.remove_pod(namespace, name)
        if pod is not None and pod.is_permanent:
            self._permanent_pods_changed()

    def follow_quotas(self, other: "Cluster") -> bool:
        """Copy quotas' usage and storage from a cluster of the same layout, if they differ."""
        storage = other.state.storage
        differs = (
            self.policies.quotas != other.policies.quotas
            or self.state.storage.version is not storage.version
        )
        if differs:
            self.policies, self.state.cache = other.policies.copy(), {}
            self.state.storage = storage.copy()
        return differs

    def follow_pods(self, other: "Cluster", pods: Iterable[Pod]) -> None:
        """Make the pods of these names what they are in another cluster, or remove them."""
        for key in dict.fromkeys((pod.namespace, pod.name) for pod in pods):
            if pod := other.state.pods.get(key):
                self.add_pod(pod)
            else:
                self.remove_pod(*key)

    def evictions(self) -> Iterator[tuple[Pod, Eviction]]:
        """Yield the pods that a NoExecute taint will evict, each with its taint and delay."""
        for node in self.nodes:
            for pod in self.state.pods_on(node.name) if node.taints else ():
                if due := eviction(node.taints, pod.footprint.tolerations):
                    yield pod, due

    def copy(self) -> "Cluster":
        """Return an independent cluster, to try changes on. Nodes and pods are not duplicated."""
        clone = Cluster(self.state.copy(), self.policies.copy(), self.autoscalers)
        clone.layout, clone._idle, clone._by_layout = self.layout, self._idle, self._by_layout
        return clone

    def keeping(self, keep: Callable[[Pod], bool], nodes: Iterable[Node] = ()) -> "Cluster":
        """Return a copy with only the pods to `keep`. `nodes` replace those of the same name."""
        kept = {key: pod for key, pod in self.state.pods.items() if keep(pod)}
        state = ClusterState.of(self.state.nodes, kept)
        state.add_nodes(nodes)
        state.namespaces.update(self.state.namespaces)
        state.listing, state.storage = self.state.listing, self.state.storage.copy()
        return Cluster(state, self.policies.copy(), self.autoscalers)

    def without_nodes(self, names: Collection[str]) -> "Cluster":
        """Return a copy without these nodes, in which pools' limits no longer count them."""
        smaller = self.copy()
        smaller.state.remove_nodes(names)
        smaller.autoscalers = self.autoscalers.consolidated()
        smaller._layout_changed()
        return smaller

    def with_pool_limit(self, limit: PoolLimit, millis: int) -> "Cluster":
        """Return a copy in which a node group's maximum or a NodePool's limit is another."""
        raised = self.copy()
        raised._set_autoscalers(self.autoscalers.with_limit(limit, millis))
        return raised

    def providers(self, declared: Sequence[NodePool]) -> tuple[Provider, ...]:
        """Return what can add nodes: the declared pools, and the cluster's own autoscalers."""
        pools = tuple(declared)
        return get_or_compute(
            self._by_layout,
            pools,
            lambda: self.autoscalers.providers(self.state, pools, self.policies),
        )

    def unseen_autoscalers(self, declared: Sequence[NodePool]) -> Unseen:
        """Return the signs of autoscalers that are not among the `providers`."""
        pools = tuple(declared)
        key = Unseen, pools, *self.state.autoscaler_pods
        return get_or_compute(
            self._by_layout, key, lambda: self.autoscalers.unseen(self.state, pools)
        )

    def at_rest(self) -> "Cluster":
        """Return a copy of the cluster as it would be when idle.

        Only DaemonSet and static pods remain, quotas are free, and cordons, node conditions and
        pools' backoffs have lifted.
        """
        if self._idle is None:
            recovered = (node.recovered() for node in self.nodes)
            state = self.keeping(lambda pod: pod.is_permanent, recovered).state
            state.storage = state.storage.at_rest()
            self._idle = Cluster(
                state, self.policies.with_quotas_freed(), self.autoscalers.at_rest()
            )
        return self._idle.copy()

    def candidate(self, pod: Json) -> Candidate:
        """Parse a pod that needs a node, with LimitRange defaults, or raise InvalidObject."""
        try:
            return self.policies.candidate(pod)
        except MALFORMED as error:
            raise InvalidObject(pod, error) from error

    def _name_for(self, pod: Json, candidate: Candidate) -> str:
        """Return the pod's own name, or a numbered one if a pod of that name is already bound."""
        stem = name = (pod.get("metadata") or {}).get("name") or "pod"
        number = len(self.state.pods)
        while (known := self.state.pods.get((candidate.namespace, name))) and known.node:
            number += 1
            name = f"{stem}#{number}"
        return name

    def _add_pod(self, obj: Json) -> None:
        if _has_ended(obj):
            self.remove_pod(*object_key(obj))
        else:
            self.add_pod(Pod.parse(obj))

    def _add_other(self, obj: Json) -> None:
        kind, state = obj["kind"], self.state
        if (listing := state.listing.with_object(obj)) is not state.listing:
            state.listing = listing
            self._layout_changed()
        if kind == "Namespace":
            name, labels = obj["metadata"]["name"], obj["metadata"].get("labels") or {}
            state.namespaces[name] = {**labels, "kubernetes.io/metadata.name": name}
            self._layout_changed()
        elif kind in AUTOSCALER_KINDS:
            self._set_autoscalers(self.autoscalers.with_object(obj))
        elif kind in STORAGE_KINDS:
            self._storage_changed(state.storage.add(obj))
        elif kind in POLICY_KINDS:
            if self.policies.add(obj):
                self._layout_changed()
            else:
                state.cache = {}

    def _set_autoscalers(self, autoscalers: Autoscalers) -> None:
        if autoscalers is not self.autoscalers:
            self.autoscalers = autoscalers
            self._layout_changed()

    def _storage_changed(self, change: StorageChange) -> None:
        if change is StorageChange.LASTING:
            self._layout_changed()
        elif change is StorageChange.TRANSIENT:
            self.state.cache = {}
            if self._idle:  # Copies share it, so it is replaced.
                self._idle = idle = self._idle.copy()
                idle.state.storage, idle.state.cache = self.state.storage.at_rest(), {}

    def _layout_changed(self) -> None:
        self.layout = object()
        self._permanent_pods_changed()

    def _permanent_pods_changed(self) -> None:
        self.state.cache, self._idle, self._by_layout = {}, None, {}


def _has_ended(pod: Json) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")
