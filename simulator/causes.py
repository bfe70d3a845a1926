"""Why a node turns a pod away. Each cause keeps its facts, and kube-scheduler's words for it."""

from dataclasses import dataclass
from typing import TypeAlias

from simulator.model.affinity import AffinityTerm, SpreadConstraint
from simulator.model.footprint import HostPort
from simulator.model.labels import Requirement
from simulator.model.taints import Taint


@dataclass(frozen=True)
class NotNamed:
    """Every term of the pod's node affinity names nodes, and none names this one."""

    names: frozenset[str]
    message = "node(s) didn't satisfy plugin(s) [NodeAffinity]"


@dataclass(frozen=True)
class Cordoned:
    message = "node(s) were unschedulable"


@dataclass(frozen=True)
class OtherNodeName:
    name: str
    message = "node(s) didn't match the requested node name"


@dataclass(frozen=True)
class UntoleratedTaint:
    taint: Taint
    message = "node(s) had untolerated taint(s)"


@dataclass(frozen=True)
class LabelMismatch:
    """The node fails a `nodeSelector` entry, or part of the affinity term that it is nearest to."""

    requirement: Requirement | None  # None if all the terms are empty.
    in_node_selector: bool
    message = "node(s) didn't match Pod's node affinity/selector"


@dataclass(frozen=True)
class PortTaken:
    port: HostPort
    message = "node(s) didn't have free ports for the requested pod ports"


@dataclass(frozen=True)
class Insufficient:
    resource: str

    @property
    def message(self) -> str:
        return "Too many pods" if self.resource == "pods" else f"Insufficient {self.resource}"


@dataclass(frozen=True)
class NoTopologyLabel:
    constraint: SpreadConstraint
    message = "node(s) didn't match pod topology spread constraints (missing required label)"


@dataclass(frozen=True)
class TooSkewed:
    constraint: SpreadConstraint
    message = "node(s) didn't match pod topology spread constraints"


@dataclass(frozen=True)
class AffinityUnmet:
    term: AffinityTerm
    message = "node(s) didn't match pod affinity rules"


@dataclass(frozen=True)
class AntiAffinityUnmet:
    term: AffinityTerm
    message = "node(s) didn't match pod anti-affinity rules"


@dataclass(frozen=True)
class Repelled:
    """A pod that is already there has an anti-affinity term against this one."""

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
)
