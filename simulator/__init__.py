"""An offline kube-scheduler: where would a pod, or a whole Spark job, land, and if not, why?"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Cluster",
    "Evaluation",
    "Gang",
    "InvalidObject",
    "NodePool",
    "Obstacle",
    "OutOfRange",
    "OverQuota",
    "Placement",
    "Refusal",
    "Rejection",
    "Requirement",
    "Role",
    "Shortfall",
    "Taint",
    "Unspecified",
    "Verdict",
    "causes",
    "place",
]

if TYPE_CHECKING:
    from simulator import causes
    from simulator.apiserver.limit_ranges import OutOfRange
    from simulator.apiserver.policies import Refusal
    from simulator.apiserver.quotas import OverQuota, Unspecified
    from simulator.cluster import Cluster, InvalidObject
    from simulator.framework import Evaluation
    from simulator.gang.gang import Gang
    from simulator.gang.obstacles import Obstacle, Rejection, Shortfall
    from simulator.gang.placement import Placement, Verdict, place
    from simulator.gang.pools import NodePool
    from simulator.gang.seating import Role
    from simulator.model.labels import Requirement
    from simulator.model.taints import Taint
else:
    _HOMES = (
        *("cluster", "framework", "apiserver.policies", "gang.placement", "gang.obstacles"),
        *("model.labels", "model.taints"),
    )

    def __getattr__(name):
        """Load on first use: every command reads quantities, and few need to wait for numpy."""
        if name == "causes":
            return import_module("simulator.causes")
        if name not in __all__:
            raise AttributeError(f"module 'simulator' has no attribute {name!r}")
        modules = (import_module(f"simulator.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
