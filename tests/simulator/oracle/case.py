"""One random cluster in the making, and the vocabulary that it is made from."""

import random
from dataclasses import dataclass, field
from typing import Any

from tests.simulator.oracle.clouds import Cloud

Json = dict[str, Any]
Labels = dict[str, str]
Amounts = dict[str, int]  # By resource name: millicores for cpu, whole units otherwise.


FEATURES = (
    "taints",
    "node-affinity",
    "resources",
    "host-ports",
    "pod-affinity",
    "topology-spread",
    "corners",
)
FAMILIES = (*FEATURES, "mixed")

MI, GI = 2**20, 2**30
GPU, HUGEPAGES, STORAGE = "nvidia.com/gpu", "hugepages-2Mi", "ephemeral-storage"
HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
RACK, CORDON = "example.com/rack", "node.kubernetes.io/unschedulable"
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
LIVE_PHASES, FINISHED_PHASES = ("Pending", "Running"), ("Succeeded", "Failed")
HOST_PORTS = (53, 443, 4040, 7077, 9100)

NAMESPACES: dict[str, Labels] = {
    "spark-jobs": {"team": "data", "env": "prod"},
    "analytics": {"team": "data", "env": "dev"},
    "web": {"team": "platform"},
}
POD_LABELS = {
    "app": ("spark", "kafka", "redis"),
    "role": ("driver", "executor"),
    "revision": ("r1", "r2"),
}
TAINTS = (
    ("dedicated", "spark"),
    ("dedicated", "ml"),
    ("spot", "true"),
    (GPU, "present"),
    ("CriticalAddonsOnly", ""),
    ("karpenter.sh/disrupted", ""),
    ("node.kubernetes.io/not-ready", ""),
    ("node.kubernetes.io/unreachable", ""),
    ("node.kubernetes.io/disk-pressure", ""),
)


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def some(self, items, least, most):
        return self.sample(items, min(len(items), self.randint(least, most)))

    def repeat(self, *counts):
        return range(self.choice(counts))


@dataclass
class Case:
    id: str
    family: str
    dice: Dice
    features: list[str]
    cloud: Cloud
    home_namespace: str
    nodes: list[Json] = field(default_factory=list)
    bound_pods: list[Json] = field(default_factory=list)
    free: dict[str, Amounts] = field(default_factory=dict)  # Rough: it only aims at boundaries.


def bare_container(name: str) -> Json:
    return {"name": name, "image": "registry.example.com/app:1.0"}


def without_empty(**fields: Any) -> Json:
    """Build an object from the fields that have a value."""
    return {name: value for name, value in fields.items() if value}
