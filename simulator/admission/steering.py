"""Keeps a driver off the node that its own executors need."""

from dataclasses import replace

from simulator.gang.gang import Gang
from simulator.gang.placement import Placement
from simulator.model.node_preference import PREFERRED, preference_for


def node_to_prefer(placement: Placement) -> str | None:
    """The node that the verdict counts on, if kube-scheduler would choose another."""
    is_real = all(node.name != placement.driver_node for node in placement.new_nodes)
    return placement.driver_node if placement.tempting_node and is_real else None


def steered(gang: Gang, node: str) -> Gang:
    spec = gang.driver["spec"]
    affinity = spec.get("affinity") or {}
    own = affinity.get("nodeAffinity") or {}
    terms = [*own.get(PREFERRED, ()), *preference_for(node)[PREFERRED]]
    affinity = {**affinity, "nodeAffinity": {**own, PREFERRED: terms}}
    return replace(gang, driver={**gang.driver, "spec": {**spec, "affinity": affinity}})
