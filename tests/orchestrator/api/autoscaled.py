"""A cluster with a pool of each kind, one that can't be read, and a kind that Berth can't see."""

import yaml

from orchestrator.snapshots.coverage import snapshot_info
from tests.support.specs import node, rule

EMPTY_POOL = {
    "name": "gpu",
    "maxNodes": 2,
    "allocatable": {"cpu": 32, "memory": "64Gi"},
    "labels": {"pool": "gpu"},
    "taints": [{"key": "gpu", "value": "a100", "effect": "NoSchedule"}],
}


def karpenter_pool(name, *requirements, **spec):
    node_class = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
    template = {"spec": {"nodeClassRef": node_class, "requirements": list(requirements)}}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": template, **spec},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }


_GROUP = {
    "name": "eks-batch-9ec5e1d2-12f4-3b6d-a871-0e4c7d93f215",
    "health": {"status": "Healthy", "cloudProviderTarget": 1, "minSize": 1, "maxSize": 4},
    "scaleUp": {"status": "Backoff", "backoffInfo": {"errorMessage": "<img src=x> is sold out"}},
}
AUTOSCALED = [
    snapshot_info(["NodePool", "ConfigMap"], {"StorageClass": "forbidden"}),
    node("a", labels={"eks.amazonaws.com/nodegroup": "batch"}),
    node("b"),
    node("k", labels={"karpenter.sh/nodepool": "spark"}),
    {  # The simulated backend would remove an empty node of Karpenter's.
        "kind": "Pod",
        "metadata": {"name": "tenant", "namespace": "default"},
        "spec": {"nodeName": "k", "containers": [{"name": "c"}]},
    },
    {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
        "data": {"status": yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": [_GROUP]})},
    },
    karpenter_pool(
        "spark",
        rule("karpenter.k8s.aws/instance-family", "In", "r5", "r6i"),
        limits={"cpu": "100", "memory": "1000Gi"},
    ),
    karpenter_pool("odd", rule("size", "Resembles", "big")),
]
