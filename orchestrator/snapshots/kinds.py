"""The kinds of object that placement depends on, and where the API server lists them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

STATUS_NAMESPACE, STATUS_NAME = "kube-system", "cluster-autoscaler-status"


@dataclass(frozen=True)
class Collection:
    """The objects of one kind, across the cluster unless it has a `namespace`."""

    kind: str
    api_version: str
    resource: str
    needed_for: str | None  # What verdicts leave out without it. None if there can be no verdict.
    namespace: str | None = None
    name: str | None = None  # Set if only one object is read.
    field_selector: str | None = None
    former_resource: str | None = None  # Its name in older versions of the API.

    @property
    def is_essential(self) -> bool:
        return self.needed_for is None

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def qualified_resource(self) -> str:
        """The resource as kubectl names it, such as `nodepools.karpenter.sh`."""
        return f"{self.resource}.{self.group}".rstrip(".")

    @property
    def path(self) -> str:
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.resource}"

    @property
    def selectors(self) -> Mapping[str, str]:
        # RBAC counts a list that selects one name as a use of that name alone.
        selector = f"metadata.name={self.name}" if self.name else self.field_selector
        return {"fieldSelector": selector} if selector else {}

    def typed(self, item: Mapping[str, Any]) -> dict[str, Any]:
        """Return an item with its `apiVersion` and `kind`, which a list leaves out."""
        return {**item, "apiVersion": self.api_version, "kind": self.kind}


KARPENTER = "the nodes that Karpenter can add"
_NODE_GROUPS = "how far cluster-autoscaler can grow each node group"
_POLICIES = "quotas, LimitRanges and namespaces' labels"
_PREEMPTION = "priorities and preemption"
_VOLUMES = "where volumes can be attached"
_STORAGE = "storage.k8s.io/v1"
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"

COLLECTIONS = (
    Collection("Node", "v1", "nodes", None),
    Collection("Pod", "v1", "pods", None, field_selector=_UNFINISHED),
    Collection("Namespace", "v1", "namespaces", _POLICIES),
    Collection("ResourceQuota", "v1", "resourcequotas", _POLICIES),
    Collection("LimitRange", "v1", "limitranges", _POLICIES),
    Collection("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", _PREEMPTION),
    Collection("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", _PREEMPTION),
    Collection("DaemonSet", "apps/v1", "daemonsets", "what DaemonSets take of a new node"),
    Collection("ConfigMap", "v1", "configmaps", _NODE_GROUPS, STATUS_NAMESPACE, STATUS_NAME),
    Collection(
        "NodePool", "karpenter.sh/v1", "nodepools", KARPENTER, former_resource="provisioners"
    ),
    Collection("NodeClaim", "karpenter.sh/v1", "nodeclaims", KARPENTER),
    Collection("EC2NodeClass", "karpenter.k8s.aws/v1", "ec2nodeclasses", KARPENTER),
    Collection("NodeClass", "eks.amazonaws.com/v1", "nodeclasses", KARPENTER),
    Collection("PersistentVolumeClaim", "v1", "persistentvolumeclaims", _VOLUMES),
    Collection("PersistentVolume", "v1", "persistentvolumes", _VOLUMES),
    Collection("StorageClass", _STORAGE, "storageclasses", _VOLUMES),
    Collection("CSINode", _STORAGE, "csinodes", _VOLUMES),
    Collection("CSIDriver", _STORAGE, "csidrivers", _VOLUMES),
    Collection("CSIStorageCapacity", _STORAGE, "csistoragecapacities", _VOLUMES),
    Collection("VolumeAttachment", _STORAGE, "volumeattachments", _VOLUMES),
)
