"""A small Karpenter: one NodePool, a DaemonSet, and two instance types that have prices."""

from simulator import Cluster
from tests.simulator.objects import ZONE, daemon, node, pod

TYPES = [
    {
        "name": name,
        "capacity": {"cpu": str(cpu), "memory": "64Gi"},
        "offerings": [{"zone": "a", "capacityType": "on-demand", "price": price}],
    }
    for name, cpu, price in (("small", 4, 1.0), ("large", 16, 3.0))
]
AGENT = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "metadata": {"name": "agent", "namespace": "default"},
    "spec": {"template": {"spec": pod(cpu=1)["spec"]}},
}


def node_pool(consolidate_after="0s", used=None, **limits):
    template = {"spec": {"nodeClassRef": {"group": "example.com", "kind": "Class", "name": "a"}}}
    disruption = {"consolidateAfter": consolidate_after}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "spark"},
        "spec": {"template": template, "limits": limits, "disruption": disruption},
        "status": {"resources": used or {}},
    }


def small_node(name="old"):
    """Return a node that the pool has already, and its DaemonSet pod."""
    labels = {
        "karpenter.sh/nodepool": "spark",
        "karpenter.sh/capacity-type": "on-demand",
        "node.kubernetes.io/instance-type": "small",
        ZONE: "a",
    }
    return node(name, 4, "64Gi", labels=labels), daemon(f"agent-{name}", 1, name)


def with_karpenter(*objects):
    return Cluster.from_objects([AGENT, *objects], instance_types=TYPES)
