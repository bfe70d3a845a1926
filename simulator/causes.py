"""Why a filter rules a node out. Each cause holds its facts, and kube-scheduler's message."""

from dataclasses import dataclass
from typing import TypeAlias

from simulator.model.affinity import AffinityTerm, SpreadConstraint
from simulator.model.footprint import HostPort
from simulator.model.labels import Requirement
from simulator.model.taints import Taint
from simulator.volume_causes import VolumeCause


@dataclass(frozen=True)
class NotNamed:
    """Every term of the pod's node affinity names nodes, and none names this one."""

    names: frozenset[str]
    message = "node(s) didn't satisfy plugin(s) [NodeAffinity]"


@dataclass(frozen=True)
class Cordoned:
    """The node is marked unschedulable."""

    message = "node(s) were unschedulable"


@dataclass(frozen=True)
class OtherNodeName:
    """The pod's `nodeName` names another node."""

    name: str
    message = "node(s) didn't match the requested node name"


@dataclass(frozen=True)
class UntoleratedTaint:
    """The node has a NoSchedule or NoExecute taint that the pod does not tolerate."""

    taint: Taint
    message = "node(s) had untolerated taint(s)"


@dataclass(frozen=True)
class LabelMismatch:
    """The node fails a `nodeSelector` entry, or a requirement of the pod's node affinity.

    Of several affinity terms, only the one that the node comes nearest to is reported.
    """

    requirement: Requirement | None  # None if all the terms are empty.
    in_node_selector: bool
    message = "node(s) didn't match Pod's node affinity/selector"


@dataclass(frozen=True)
class PortTaken:
    """A pod on the node holds a host port that this pod wants."""

    port: HostPort
    message = "node(s) didn't have free ports for the requested pod ports"


@dataclass(frozen=True)
class Insufficient:
    """The node has too little of the resource free."""

    resource: str

    @property
    def message(self) -> str:
        return "Too many pods" if self.resource == "pods" else f"Insufficient {self.resource}"


@dataclass(frozen=True)
class NoTopologyLabel:
    """The node lacks the label that a required spread constraint spreads over."""

    constraint: SpreadConstraint
    message = "node(s) didn't match pod topology spread constraints (missing required label)"


@dataclass(frozen=True)
class TooSkewed:
    """One more pod in the node's domain would exceed the constraint's `maxSkew`."""

    constraint: SpreadConstraint
    message = "node(s) didn't match pod topology spread constraints"


@dataclass(frozen=True)
class AffinityUnmet:
    """The node's domain has no pod that a required affinity term selects."""

    term: AffinityTerm
    message = "node(s) didn't match pod affinity rules"


@dataclass(frozen=True)
class AntiAffinityUnmet:
    """The node's domain has a pod that a required anti-affinity term selects."""

    term: AffinityTerm
    message = "node(s) didn't match pod anti-affinity rules"


@dataclass(frozen=True)
class Repelled:
    """A pod in the node's domain has a required anti-affinity term that selects this one."""

    term: AffinityTerm
    message = "node(s) didn't satisfy existing pods anti-affinity rules"


Cause: TypeAlias = (
    NotNamed
    | Cordoned
    | OtherNodeName
    | UntoleratedTaint
    | LabelMismatch
    | PortTaken
    | Insufficient
    | NoTopologyLabel
    | TooSkewed
    | AffinityUnmet
    | AntiAffinityUnmet
    | Repelled
    | VolumeCause
)
