"""Measures a cluster's room for one job, by which clusters of an equal verdict are ranked."""

import functools

import numpy as np

from simulator import framework
from simulator.cluster import Cluster
from simulator.gang.gang import Gang


def room_for(cluster: Cluster, gang: Gang) -> int:
    """Count the executors like the gang's that the nodes and the quotas have room for."""
    room, policies = room_on_nodes(cluster, gang), cluster.policies
    if not policies.quotas:
        return room
    return min(room, policies.allowance(cluster.state, gang.pods(cluster).executor).pods)


def room_on_nodes(cluster: Cluster, gang: Gang) -> int:
    """Count the executors that fit the free resources of the nodes that exist and suit them."""
    state, pod = cluster.state, gang.pods(cluster).executor
    counts = (state.free(name) // n for name, n in pod.footprint.requests.items() if n)
    fitting = functools.reduce(np.minimum, counts)
    return int(fitting[(fitting > 0) & ~framework.unsuitable_nodes(state, pod)].sum())
