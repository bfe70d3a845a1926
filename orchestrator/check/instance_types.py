"""Gives a cluster the instance types that a config names."""

from orchestrator.spec import Config
from simulator import Cluster


def with_instance_types(config: Config, cluster: Cluster) -> Cluster:
    """Return a copy that uses the config's instance types, or the cluster if it names none."""
    if config.catalogue is not None:
        cluster = cluster.copy()
        cluster.use_instance_types(config.catalogue)
    return cluster
