"""An offline kube-scheduler: where would a pod, or a whole Spark job, land, and if not, why?"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Cluster",
    "Evaluation",
    "Eviction",
    "Gang",
    "InvalidObject",
    "NewNode",
    "Node",
    "NodePool",
    "Obstacle",
    "OutOfRange",
    "OverQuota",
    "Placement",
    "Pod",
    "PoolLimit",
    "Preemption",
    "Refusal",
    "Rejection",
    "Requirement",
    "Role",
    "Shortfall",
    "Taint",
    "UnknownPriorityClass",
    "Unspecified",
    "Verdict",
    "causes",
    "place",
]

if TYPE_CHECKING:
    from simulator import causes
    from simulator.apiserver.limit_ranges import OutOfRange
    from simulator.apiserver.policies import Refusal
    from simulator.apiserver.priorities import UnknownPriorityClass
    from simulator.apiserver.quotas import OverQuota, Unspecified
    from simulator.autoscaling.declared import NodePool
    from simulator.autoscaling.karpenter.provider import NewNode
    from simulator.autoscaling.provider import PoolLimit
    from simulator.cluster import Cluster
    from simulator.framework import Evaluation
    from simulator.gang.assignment import Role
    from simulator.gang.gang import Gang
    from simulator.gang.obstacles import Obstacle
    from simulator.gang.placement import Placement, Verdict, place
    from simulator.invalid_object import InvalidObject
    from simulator.model.labels import Requirement
    from simulator.model.node import Node
    from simulator.model.pod import Pod
    from simulator.model.taints import Eviction, Taint
    from simulator.preemption import Preemption
    from simulator.rejections import Rejection, Shortfall
else:
    _MODULE_OF = {
        "Cluster": "cluster",
        "Evaluation": "framework",
        "Eviction": "model.taints",
        "Gang": "gang.gang",
        "InvalidObject": "invalid_object",
        "NewNode": "autoscaling.karpenter.provider",
        "Node": "model.node",
        "NodePool": "autoscaling.declared",
        "Obstacle": "gang.obstacles",
        "OutOfRange": "apiserver.limit_ranges",
        "OverQuota": "apiserver.quotas",
        "Placement": "gang.placement",
        "Pod": "model.pod",
        "PoolLimit": "autoscaling.provider",
        "Preemption": "preemption",
        "Refusal": "apiserver.policies",
        "Rejection": "rejections",
        "Requirement": "model.labels",
        "Role": "gang.assignment",
        "Shortfall": "rejections",
        "Taint": "model.taints",
        "UnknownPriorityClass": "apiserver.priorities",
        "Unspecified": "apiserver.quotas",
        "Verdict": "gang.placement",
        "place": "gang.placement",
    }

    def __getattr__(name):
        """Import a public name on first use, so that importing this package loads no numpy."""
        if name == "causes":
            return import_module("simulator.causes")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'simulator' has no attribute {name!r}")
        return getattr(import_module(f"simulator.{_MODULE_OF[name]}"), name)
