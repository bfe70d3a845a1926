"""Tells which nodes belong to a group, from the cloud's name for it.

No node says which group in the status it is of, but each cloud builds that name from the pool's.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from simulator.autoscaling.pool_labels import (
    AKS_POOLS,
    EKS_GROUP,
    EKSCTL_GROUP,
    GKE_POOL,
    KARPENTER_POOL,
    group_label,
)
from simulator.autoscaling.uniform import in_zone
from simulator.model.labels import ZONE, Requirement
from simulator.model.node import Node

_NAME_PATTERNS = (
    (re.compile(r"eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"), (EKS_GROUP,)),
    (re.compile(r"eksctl-.+?-nodegroup-(.+)-NodeGroup-\w+"), (EKSCTL_GROUP,)),
    (re.compile(r"aks-(\w+)-\d+-vmss"), AKS_POOLS),
)
_GKE_GROUP = re.compile(r"(?:.*/zones/([^/]+)/instanceGroup\w*/)?(gk[e3]-.+)-grp")
_GKE_NODE = re.compile(r"gk[e3]-.+-[0-9a-f]{8}-\w{4}")


def named_pool(group_id: str) -> tuple[str, tuple[str, ...]] | None:
    """Return the pool's name and the labels that hold it, if the group's id spells it out."""
    for pattern, keys in _NAME_PATTERNS:
        if match := pattern.fullmatch(group_id):
            return match[1], keys
    return None


def is_member(node: Node, group_id: str) -> bool:
    if named := named_pool(group_id):
        name, keys = named
        return any(node.labels.get(key) == name for key in keys)
    if match := _GKE_GROUP.fullmatch(group_id):
        zone, stem = match.groups()
        # GKE shortens a long pool's name in both, so a node's own name is the surer guide.
        if _GKE_NODE.fullmatch(node.name) or GKE_POOL not in node.labels:
            return node.name.rpartition("-")[0] == stem
        is_in_zone = zone is None or node.labels.get(ZONE, zone) == zone
        return is_in_zone and is_named_after(group_id, node.labels[GKE_POOL])
    label = group_label(node.labels)
    return label is not None and is_named_after(group_id, label[1])


def from_siblings(nodes: Iterable[Node], group_id: str) -> list[Node]:
    """Return the nodes of a GKE pool's groups in other zones, as they would be in this group's."""
    match = _GKE_GROUP.fullmatch(group_id)
    if match is None or (zone := match[1]) is None:
        return []
    return [
        replace(node, labels=in_zone(node.labels, zone))
        for node in nodes
        if node.name.rsplit("-", 2)[0] == match[2].rpartition("-")[0]
        and is_named_after(group_id, node.labels.get(GKE_POOL, ""))
        and node.labels.get(ZONE) != zone
    ]


def is_named_after(group_id: str, name: str) -> bool:
    """Whether this is a group of the pool with that name, as far as its id shows."""
    if named := named_pool(group_id):
        return name == named[0]
    if match := _GKE_GROUP.fullmatch(group_id):
        return match[2].rpartition("-")[0].endswith(f"-{name}")
    # kOps adds the cluster's domain, and Terraform a timestamp.
    return re.fullmatch(rf"{re.escape(name)}(\..+|-?\d{{8}}\w+)?", group_id) is not None


def may_meet(group_id: str, wanted: Requirement, nodes: Sequence[Node]) -> bool:
    """Return False if the requirement asks for another pool than the one that the id names."""
    if wanted.key == KARPENTER_POOL:
        return wanted.accepts(None)
    if named := named_pool(group_id):
        return wanted.key not in named[1] or wanted.accepts(named[0])
    if (match := _GKE_GROUP.fullmatch(group_id)) and wanted[:2] == (GKE_POOL, "In"):
        stem = match[2].rpartition("-")[0]
        return any(_may_be_gke_pool(stem, name, nodes) for name in wanted.values)
    return True


def _may_be_gke_pool(stem: str, name: str, nodes: Sequence[Node]) -> bool:
    """Whether `gke-CLUSTER-POOL`, in which both may be cut short, can be of the named pool."""
    for node in nodes:
        if node.labels.get(GKE_POOL) == name and _GKE_NODE.fullmatch(node.name):
            return node.name.rsplit("-", 2)[0] == stem
    return any(stem.endswith(f"-{name[:length]}") for length in range(1, len(name) + 1))


def short_name(group_id: str) -> str:
    """Return the pool's name if the id spells it out, or else the id without GKE's URL."""
    named = named_pool(group_id)
    return named[0] if named else group_id.rpartition("/")[2]
