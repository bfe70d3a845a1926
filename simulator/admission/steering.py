"""Keeps a driver off the node that its own executors need."""

from dataclasses import replace

from simulator.gang.gang import Gang
from simulator.gang.placement import Placement
from simulator.model.types import Json

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def node_to_prefer(placement: Placement) -> str | None:
    """The node that the verdict counts on, if kube-scheduler would choose another."""
    is_real = all(node.name != placement.driver_node for node in placement.new_nodes)
    return placement.driver_node if placement.tempting_node and is_real else None


def preference_for(node: str) -> Json:
    """A node affinity that outweighs the resource scores, yet can never leave a pod Pending."""
    by_name = {"key": "metadata.name", "operator": "In", "values": [node]}
    return {_PREFERRED: [{"weight": 100, "preference": {"matchFields": [by_name]}}]}


def steered(gang: Gang, node: str) -> Gang:
    spec = gang.driver["spec"]
    affinity = spec.get("affinity") or {}
    own = affinity.get("nodeAffinity") or {}
    terms = [*own.get(_PREFERRED, ()), *preference_for(node)[_PREFERRED]]
    affinity = {**affinity, "nodeAffinity": {**own, _PREFERRED: terms}}
    return replace(gang, driver={**gang.driver, "spec": {**spec, "affinity": affinity}})
