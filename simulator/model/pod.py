"""A pod that exists, and a pod that needs a node."""

from typing import NamedTuple, Self, TypeAlias

from simulator.model.constraints import Constraints, constraints_of
from simulator.model.footprint import Footprint, footprint_of
from simulator.model.pod_volumes import PodVolumes, volumes_of
from simulator.model.types import Json, Labels
from simulator.shared_text import shared

PodKey: TypeAlias = tuple[str, str]  # The namespace and the name.


class Pod(NamedTuple):
    """A pod in the cluster, which may not be bound to a node yet."""

    namespace: str
    name: str
    labels: Labels
    footprint: Footprint
    node: str | None
    is_terminating: bool = False
    owner_kind: str | None = None  # "Node" for a static pod.
    is_simulated: bool = False  # Bound by the simulator, so no quota's status counts it yet.
    start_time: str | None = None  # Left as text, since only preemption reads it.
    nominated_node: str | None = None  # Where it has preempted pods, while it is not bound.
    volumes: PodVolumes | None = None

    @classmethod
    def parse(cls, pod: Json) -> Self:
        metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status") or {}
        namespace = shared(metadata.get("namespace") or "default")
        labels = {key: shared(value) for key, value in (metadata.get("labels") or {}).items()}
        owners = metadata.get("ownerReferences")
        owner_kind = owners[0].get("kind") if owners else None
        if "kubernetes.io/config.mirror" in (metadata.get("annotations") or ()):
            owner_kind = "Node"
        return cls(
            namespace,
            metadata["name"],
            labels,
            footprint_of(namespace, labels, spec, status),
            spec.get("nodeName") or None,
            metadata.get("deletionTimestamp") is not None,
            owner_kind,
            start_time=status.get("startTime"),
            nominated_node=status.get("nominatedNodeName"),
            volumes=volumes_of(pod) if "volumes" in spec else None,
        )

    @property
    def is_permanent(self) -> bool:
        """Whether it stays for as long as its node does, as DaemonSet and static pods do."""
        return self.owner_kind in ("DaemonSet", "Node")


class Candidate(NamedTuple):
    """A pod to be scheduled. It has no name, so one can stand for all of a job's executors."""

    namespace: str
    labels: Labels
    footprint: Footprint
    constraints: Constraints
    volumes: PodVolumes | None = None

    @classmethod
    def parse(cls, pod: Json) -> Self:
        metadata, spec = pod.get("metadata") or {}, pod["spec"]
        namespace = metadata.get("namespace") or "default"
        labels = dict(metadata.get("labels") or ())
        footprint = footprint_of(namespace, labels, spec, {})
        volumes = volumes_of(pod) if "volumes" in spec else None
        return cls(namespace, labels, footprint, constraints_of(labels, spec), volumes)

    def bound(self, name: str, node: str | None) -> Pod:
        """Return the simulated pod that it becomes on the node."""
        # Keyword arguments would cost twice as much, and this runs for every binding.
        namespace, labels, footprint, _, volumes = self
        return Pod(namespace, name, labels, footprint, node, False, None, True, None, None, volumes)
