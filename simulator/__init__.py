"""An offline kube-scheduler: where would a pod, or a whole Spark job, land, and if not, why?"""

from simulator import causes
from simulator.apiserver.limit_ranges import OutOfRange
from simulator.apiserver.policies import Refusal
from simulator.apiserver.quotas import OverQuota, Unspecified
from simulator.cluster import Cluster, InvalidObject
from simulator.framework import Evaluation
from simulator.gang.obstacles import Obstacle, Rejection, Shortfall
from simulator.gang.placement import Gang, Placement, Verdict, place
from simulator.gang.pools import NodePool
from simulator.gang.seating import Role
from simulator.model.labels import Requirement
from simulator.model.taints import Taint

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
