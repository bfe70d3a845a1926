"""Finds signs of autoscalers whose pools Berth can't see, which put a refusal in doubt."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simulator.autoscaling.declared import NodePool, members
from simulator.autoscaling.node_groups.groups import templates_of
from simulator.autoscaling.node_groups.status import NAME, Status
from simulator.autoscaling.pool_labels import (
    GKE_POOL,
    KARPENTER_POOL,
    KARPENTER_PROVISIONER,
    NODE_GROUP_LABELS,
    group_label,
)
from simulator.autoscaling.provider import PoolKind
from simulator.autoscaling.uniform import UniformPool, daemons_on
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.state import AUTOSCALER_NAME, ClusterState

_COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
_COMPUTE_CLASS = "cloud.google.com/compute-class"
_FARGATE_MOST = {"cpu": 16_000, "memory": 120 * 2**30}  # It has no GPUs or other devices.
_DECLARE = "declare its pools in nodePools"


@dataclass(frozen=True)
class Unseen:
    """What a cluster shows of such autoscalers. It is the same for every job."""

    notes: tuple[str, ...] = ()
    """One for each that might add a node of any shape."""
    groups: tuple[UniformPool, ...] = ()
    """The node groups that might grow, as pools with no maximum."""
    groups_note: str = ""
    fargate_nodes: tuple[Node, ...] = ()

    def doubts(self, pod: Candidate) -> Iterator[str]:
        """Yield why something might add a node for the pod, and what would settle that."""
        yield from self.notes
        if self.fargate_nodes and _suits_fargate(pod, self.fargate_nodes):
            yield (
                "Fargate makes a node for each pod that one of its profiles matches, and the "
                "cluster does not show them; `aws eks list-fargate-profiles` does"
            )
        if any(it.key == _COMPUTE_CLASS for it in pod.constraints.node_selector):
            yield f"GKE makes nodes by the ComputeClass that the job selects; {_DECLARE}"


def find_unseen(
    state: ClusterState, declared: tuple[NodePool, ...], status: Status | None, has_karpenter: bool
) -> Unseen:
    """Look for signs among the nodes that no declared pool has, and among the pods."""
    nodes = members(state.nodes, declared)[None]
    notes = [*_gke(nodes, status), *_karpenter(state, nodes, bool(declared), has_karpenter)]
    fargate = tuple(node for node in nodes if node.labels.get(_COMPUTE_TYPE) == "fargate")
    sign = _sign_of(state, nodes, is_karpenter=False)
    if status or (not sign and state.listing.covers("ConfigMap")):
        return Unseen(tuple(notes), fargate_nodes=fargate)

    settle = _how_to_see(state, "ConfigMap", f"the ConfigMap kube-system/{NAME}")
    # With no pools known at all, there may also be a group of any shape that has no nodes yet.
    if not (sign or has_karpenter):
        keys = (key for key in NODE_GROUP_LABELS if any(key in node.labels for node in nodes))
        sign = next((f"the node label {key}" for key in keys), None)
    if sign and not declared:
        notes.append(f"an autoscaler may add nodes (the cluster shows {sign}); {settle}")
        return Unseen(tuple(notes), fargate_nodes=fargate)
    groups = tuple(_node_groups(state, nodes))
    names = ", ".join(group.name for group in groups)
    note = f"an autoscaler may grow the node groups {names}; {settle}"
    return Unseen(tuple(notes), groups, note, fargate)


def _gke(nodes: Sequence[Node], status: Status | None) -> Iterator[str]:
    names = [node.name for node in nodes]
    names += [group.id.rpartition("/")[2] for group in (status.groups if status else ())]
    pools = {node.labels.get(GKE_POOL, "") for node in nodes}
    if any(name.startswith("gk3-") for name in names):
        yield (
            "GKE Autopilot makes nodes to suit each pod, within limits that the cluster does not "
            "show; `berth check` on the live cluster asks whether it admits these pods"
        )
    elif any(it.startswith("nap-") for it in pools) or any(
        name.startswith("gke-") and "-nap-" in name for name in names
    ):
        yield (
            "GKE's node auto-provisioning makes new node pools, within limits that the cluster "
            "does not show; `gcloud container clusters describe` does"
        )


def _karpenter(
    state: ClusterState, nodes: Sequence[Node], has_declared: bool, had_pools: bool
) -> Iterator[str]:
    if any(KARPENTER_PROVISIONER in node.labels for node in nodes):
        sign = f"the cluster shows the node label {KARPENTER_PROVISIONER}"
        yield f"an autoscaler, a Karpenter with no NodePools, may add nodes ({sign}); {_DECLARE}"
    if state.listing.covers("NodePool"):
        return
    if any(KARPENTER_POOL in node.labels for node in nodes):
        found: str | None = f"the node label {KARPENTER_POOL}"
    elif had_pools:
        found = "NodePools that may be out of date"
    else:
        found = None if has_declared else _sign_of(state, nodes, is_karpenter=True)
    if found:
        settle = _how_to_see(state, "NodePool", "its NodePools")
        yield f"the autoscaler Karpenter may add nodes (the cluster shows {found}); {settle}"


def _sign_of(state: ClusterState, nodes: Sequence[Node], *, is_karpenter: bool) -> str | None:
    """Name a label, a taint or a pod of Karpenter's, or else of cluster-autoscaler's."""
    for kind, names in (
        ("node label", dict.fromkeys(key for node in nodes for key in node.labels)),
        ("taint", [taint.key for taint in state.nodes.tainted()]),
        ("pod", [name for _, name in state.autoscaler_pods]),
    ):
        for name in names:
            match = AUTOSCALER_NAME.search(name.lower())
            if match and (match[0] == "karpenter") == is_karpenter:
                return f"the {kind} {name}"
    return None


def _how_to_see(state: ClusterState, kind: str, objects: str) -> str:
    if why := state.listing.unseen.get(kind):
        return f"Berth can't rely on {objects} ({why.rstrip('.')}), so mend that or {_DECLARE}"
    if state.listing.covers(kind):
        return f"have it write {objects}, or {_DECLARE}"
    return f"add {objects} to the snapshot, as `berth snapshot` does, or {_DECLARE}"


def _node_groups(state: ClusterState, nodes: Sequence[Node]) -> Iterator[UniformPool]:
    by_name: dict[str, list[Node]] = {}
    for node in nodes:
        if label := group_label(node.labels):
            by_name.setdefault("=".join(label), []).append(node)
    for name, own in by_name.items():
        templates = templates_of(name, own, daemons_on(state, own))
        yield UniformPool(name, PoolKind.NODE_GROUP, sys.maxsize, (), templates)


def _suits_fargate(pod: Candidate, nodes: Sequence[Node]) -> bool:
    requests = pod.footprint.requests
    if any(
        "/" in name or amount > _FARGATE_MOST.get(name, amount) for name, amount in requests.items()
    ):
        return False
    keys = {key for node in nodes for key in node.labels}
    return all(it.key in keys for it in pod.constraints.node_selector)
