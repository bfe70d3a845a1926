"""Gives a driver a preferred node, to keep it off the node that its own executors need."""

from dataclasses import replace

from simulator.gang.gang import Gang
from simulator.gang.placement import Placement
from simulator.model.node_preference import PREFERRED, preference_for


def node_to_prefer(placement: Placement) -> str | None:
    """Return the driver's node if kube-scheduler would choose another, and it exists already."""
    is_real = all(node.name != placement.driver_node for node in placement.new_nodes)
    return placement.driver_node if placement.tempting_node and is_real else None


def with_preferred_node(gang: Gang, node: str) -> Gang:
    """Return the gang with a preference for the node added to its driver's affinity."""
    spec = gang.driver["spec"]
    affinity = spec.get("affinity") or {}
    own = affinity.get("nodeAffinity") or {}
    terms = [*own.get(PREFERRED, ()), *preference_for(node)[PREFERRED]]
    affinity = {**affinity, "nodeAffinity": {**own, PREFERRED: terms}}
    return replace(gang, driver={**gang.driver, "spec": {**spec, "affinity": affinity}})
