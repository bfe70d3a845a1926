"""A pod that exists, and a pod that is looking for a node."""

from typing import NamedTuple, Self, TypeAlias

from simulator.model.constraints import Constraints, constraints_of
from simulator.model.footprint import Footprint, footprint_of
from simulator.model.types import Json, Labels

PodKey: TypeAlias = tuple[str, str]  # The namespace and the name.


class Pod(NamedTuple):
    namespace: str
    name: str
    labels: Labels
    footprint: Footprint
    node: str | None
    is_terminating: bool = False
    owner_kind: str | None = None  # "Node" for a static pod.
    is_simulated: bool = False  # Bound by the simulator, so no quota's status counts it yet.

    @classmethod
    def parse(cls, pod: Json) -> Self:
        metadata, spec = pod["metadata"], pod["spec"]
        namespace = metadata.get("namespace") or "default"
        labels = dict(metadata.get("labels") or ())
        owners = metadata.get("ownerReferences")
        owner_kind = owners[0].get("kind") if owners else None
        if "kubernetes.io/config.mirror" in (metadata.get("annotations") or ()):
            owner_kind = "Node"
        return cls(
            namespace,
            metadata["name"],
            labels,
            footprint_of(namespace, labels, spec, pod.get("status") or {}),
            spec.get("nodeName") or None,
            metadata.get("deletionTimestamp") is not None,
            owner_kind,
        )

    @property
    def is_permanent(self) -> bool:
        """DaemonSet and static pods stay for as long as their node does."""
        return self.owner_kind in ("DaemonSet", "Node")


class Candidate(NamedTuple):
    namespace: str
    labels: Labels
    footprint: Footprint
    constraints: Constraints

    @classmethod
    def parse(cls, pod: Json) -> Self:
        metadata, spec = pod.get("metadata") or {}, pod["spec"]
        namespace = metadata.get("namespace") or "default"
        labels = dict(metadata.get("labels") or ())
        footprint = footprint_of(namespace, labels, spec, {})
        return cls(namespace, labels, footprint, constraints_of(labels, spec))

    @property
    def has_hard_rules(self) -> bool:
        """Whether a port, or a rule of its own about other pods, can keep it off a node."""
        rules = self.footprint.terms + self.constraints.spread
        return bool(self.footprint.ports or (rules and any(it.is_required for it in rules)))

    def bound(self, name: str, node: str | None) -> Pod:
        return Pod(self.namespace, name, self.labels, self.footprint, node, False, None, True)
