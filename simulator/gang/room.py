"""Measures a cluster's room for one job, by which clusters of an equal verdict are ranked."""

import functools

import numpy as np

from simulator import framework
from simulator.cluster import Cluster
from simulator.gang.gang import Gang


def room_for(cluster: Cluster, gang: Gang) -> int:
    """Count the executors like the gang's that the free resources and the quotas have room for.

    Only nodes that exist and suit the executors count. Rules about other pods are left out.
    """
    state, pod = cluster.state, gang.pods(cluster).executor

    def on_nodes() -> int:
        counts = (state.free(name) // n for name, n in pod.footprint.requests.items() if n)
        fitting = functools.reduce(np.minimum, counts)
        return int(fitting[(fitting > 0) & ~framework.unsuitable_nodes(state, pod)].sum())

    room = state.cached((room_for, pod.footprint, pod.constraints), on_nodes)
    policies = cluster.policies
    return min(room, policies.allowance(state, pod).pods) if policies.quotas else room
