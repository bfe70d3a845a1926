"""DaemonSets, and the nodes on which their pods start."""

from dataclasses import dataclass, field
from typing import Self

from simulator.autoscaling.karpenter.preferences import selects, without_preferences
from simulator.autoscaling.karpenter.requirements import Requirements, requirements_of
from simulator.model.constraints import Constraints
from simulator.model.footprint import Footprint
from simulator.model.node import Node
from simulator.model.pod import Candidate, Pod
from simulator.model.taints import Taint, tolerated
from simulator.model.types import Json, Labels, object_key

# The DaemonSet controller lets its pods tolerate the taints that report a node's condition.
_CONDITION_PREFIX = "node.kubernetes.io/"


@dataclass(frozen=True)
class DaemonSet:
    """A DaemonSet's pod template."""

    name: str
    footprint: Footprint
    constraints: Constraints | None  # None for one that is taken to run on every node.
    labels: Labels = field(hash=False)
    terms: tuple[Requirements, ...] = field(default=({},), compare=False)
    """Its node selector together with each of its required terms, as Karpenter reads them."""

    @classmethod
    def parse(cls, daemon_set: Json) -> Self:
        namespace, name = object_key(daemon_set)
        template = daemon_set["spec"]["template"]
        metadata = {**(template.get("metadata") or {}), "namespace": namespace}
        pod = Candidate.parse({"metadata": metadata, "spec": template["spec"]})
        terms = (requirements_of(it.expressions) for it in without_preferences(pod.constraints))
        return cls(name, pod.footprint, pod.constraints, pod.labels, tuple(terms))

    @classmethod
    def of_pod(cls, pod: Pod) -> Self:
        """Stand in for a DaemonSet that was not listed, by one of its pods."""
        return cls(pod.name, pod.footprint, None, pod.labels)

    @property
    def pod(self) -> Pod:
        footprint = self.footprint
        return Pod(
            footprint.namespace, self.name, self.labels, footprint, None, owner_kind="DaemonSet"
        )

    @property
    def is_on_all(self) -> bool:
        """Whether only a taint can keep it off a node."""
        own = self.constraints
        return own is None or (not own.node_selector and own.required_terms is None)

    def tolerates(self, taints: tuple[Taint, ...]) -> bool:
        return self.constraints is None or all(
            it.effect == "PreferNoSchedule"
            or it.key.startswith(_CONDITION_PREFIX)
            or tolerated(it, self.constraints.tolerations)
            for it in taints
        )

    def starts_on(self, node: Node) -> bool:
        is_selected = self.constraints is None or selects(self.constraints, node.labels)
        return is_selected and self.tolerates(node.taints)
