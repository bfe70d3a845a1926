"""The labels by which clouds and autoscalers name a node's pool."""

from simulator.model.types import Labels

KARPENTER_POOL = "karpenter.sh/nodepool"
KARPENTER_PROVISIONER = "karpenter.sh/provisioner-name"  # From before it had NodePools.
GKE_POOL = "cloud.google.com/gke-nodepool"
EKS_GROUP = "eks.amazonaws.com/nodegroup"
EKSCTL_GROUP = "alpha.eksctl.io/nodegroup-name"
AKS_POOLS = ("kubernetes.azure.com/agentpool", "agentpool")

NODE_GROUP_LABELS = (
    GKE_POOL,
    EKS_GROUP,
    EKSCTL_GROUP,
    *AKS_POOLS,
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
)
POOL_LABELS = (KARPENTER_POOL, KARPENTER_PROVISIONER, *NODE_GROUP_LABELS)


def group_label(labels: Labels) -> tuple[str, str] | None:
    """Return the key and the value of the label that names a node's group, if it has one."""
    return next(((key, labels[key]) for key in NODE_GROUP_LABELS if key in labels), None)
