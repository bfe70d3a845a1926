"""What autoscalers put in a cluster: permissive stand-ins for their CRDs, and a status."""

import copy

from orchestrator.snapshots.kinds import COLLECTIONS
from tests.support import crds

BY_KIND = {each.kind: each for each in COLLECTIONS}
CUSTOM_KINDS = ("NodePool", "NodeClaim", "EC2NodeClass", "NodeClass")


def crd_of(kind, version="v1"):
    collection, crd = BY_KIND[kind], copy.deepcopy(crds.PERMISSIVE)
    crd["metadata"] = {"name": collection.qualified_resource}
    names = {"kind": kind, "plural": collection.resource}
    crd["spec"] |= {"group": collection.group, "scope": "Cluster", "names": names}
    crd["spec"]["versions"][0] |= {"name": version, "subresources": {}}
    return crd


def status_config_map(updated=None, max_size=4):
    """cluster-autoscaler's status, with one group, `batch`."""
    health = f"{{status: Healthy, cloudProviderTarget: 0, minSize: 0, maxSize: {max_size}}}"
    status = "autoscalerStatus: Running\nnodeGroups:\n- name: batch\n"
    metadata = {
        "name": "cluster-autoscaler-status",
        "namespace": "kube-system",
        "annotations": {"cluster-autoscaler.kubernetes.io/last-updated": updated}
        if updated
        else {},
    }
    data = {"status": f"{status}  health: {health}\n"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
