"""Parses a Node object into what placement depends on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from simulator.model.resources import scheduler_units
from simulator.model.taints import NOT_READY, UNREACHABLE, Taint
from simulator.model.types import Json, Labels
from simulator.quantity import to_millis

# The node controller taints a node in these conditions, a moment after it sees them.
_TAINT_KEY_BY_CONDITION = {
    ("Ready", "False"): NOT_READY,
    ("Ready", "Unknown"): UNREACHABLE,
    ("MemoryPressure", "True"): "node.kubernetes.io/memory-pressure",
    ("DiskPressure", "True"): "node.kubernetes.io/disk-pressure",
    ("PIDPressure", "True"): "node.kubernetes.io/pid-pressure",
    ("NetworkUnavailable", "True"): "node.kubernetes.io/network-unavailable",
}


@dataclass(frozen=True, slots=True)
class Node:
    """A node, with each bad condition counted as its taint."""

    name: str
    labels: Labels
    taints: tuple[Taint, ...]
    allocatable: Mapping[str, int]  # Millicores, and whole units of everything else.
    is_cordoned: bool = False
    image_sizes: Mapping[str, int] = field(default_factory=dict)
    pool: str | None = None  # Set on a node that a pool adds in the simulator.
    capacity: Mapping[str, int] = field(default_factory=dict)  # Karpenter's limits count this.
    instance_types: tuple[str, ...] = ()  # For a new node, the candidates, with its own first.
    price: float | None = None  # For an hour, where a catalogue gives it.

    @classmethod
    def parse(cls, node: Json) -> Self:
        metadata, spec, status = node["metadata"], node.get("spec") or {}, node.get("status") or {}
        taints = [Taint.parse(taint) for taint in spec.get("taints") or ()]
        for condition in status.get("conditions") or ():
            state = condition["type"], str(condition["status"]).capitalize()
            if key := _TAINT_KEY_BY_CONDITION.get(state):
                taints.append(Taint(key, "", "NoSchedule"))
        return cls(
            metadata["name"],
            dict(metadata.get("labels") or ()),
            tuple(dict.fromkeys(taints)),
            parse_allocatable(status.get("allocatable") or status.get("capacity") or {}),
            bool(spec.get("unschedulable")),
            {
                name: image.get("sizeBytes", 0)
                for image in status.get("images") or ()
                for name in image.get("names") or ()
            },
            capacity=parse_allocatable(status.get("capacity") or {}),
        )

    def recovered(self) -> Self:
        """Return the node as it will be once its cordon and its conditions have lifted."""
        lasting = tuple(taint for taint in self.taints if not taint.is_passing)
        if lasting == self.taints and not self.is_cordoned:
            return self
        return replace(self, taints=lasting, is_cordoned=False)


def parse_allocatable(quantities: Json) -> dict[str, int]:
    return {name: scheduler_units(name, to_millis(it)) for name, it in quantities.items()}
