"""What a replay is given. Times are in seconds."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from simulator.admission import QueueRules
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.gang import Gang
from simulator.model.labels import JOB_LABEL, ROLE_LABEL
from simulator.rules.overlap import Overlap
from simulator.rules.retries import RetryRules

# Rules about a job's own pods select them by these, so no two jobs may share a value.
_OWN_LABELS = (JOB_LABEL, "spark-app-name", "spark-app-selector")


@dataclass(frozen=True)
class Blueprint:
    """The pods that all jobs of one shape have, before each job's own labels are added."""

    gang: Gang
    shape: Hashable

    def gang_of(self, job_id: str) -> Gang:
        """Return the pods of one job, labelled with its id and their roles."""
        own = dict.fromkeys(_OWN_LABELS, job_id)
        return self.gang.labelled({**own, ROLE_LABEL: "driver"}, {**own, ROLE_LABEL: "executor"})


@dataclass(frozen=True)
class Variant:
    """A job as one cluster's defaults make it. The fields are as in `Submission`."""

    blueprint: Blueprint
    on_demand: Blueprint | None = None
    timeout: float | None = None


@dataclass(frozen=True)
class Submission:
    """A job to replay, which is submitted at the time `at`."""

    name: str
    at: float
    duration: float
    """How long it runs, from when its minimum of executors is first placed."""
    blueprint: Blueprint
    on_demand: Blueprint | None = None
    """For a job on spot nodes, the pods that it falls back to."""
    queue: str = "default"
    priority: int = 0
    retries: int | None = 0
    """None is unlimited."""
    retry_delay: float = 2
    timeout: float | None = None
    schedule: str | None = None
    """The name of the schedule that has a slot at `at`. The next two fields are that schedule's."""
    overlap: str = Overlap.SKIP
    """`skip`, `queue`, `replace` or `allow`."""
    keeps_only_latest: bool = False
    """Whether its `catchUp` is `latest`, so that `queue` lets only one job wait."""
    clusters: Mapping[str, Variant] | None = None
    """The clusters that it may use, and what it is on each. By default it is the same on all."""


@dataclass(frozen=True)
class NodeLoss:
    """A node disappears at this time, with all its pods."""

    at: float
    node: str
    cluster: str = ""
    """Among several clusters, the one that has the node."""


@dataclass(frozen=True)
class NamedCluster:
    """One of the clusters that share the queues, with its declared pools."""

    name: str
    cluster: Cluster
    pools: Sequence[NodePool] = ()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The platform's config, and how long the cluster takes over each step."""

    retries: RetryRules = field(default_factory=RetryRules)
    policy: Literal["gang", "naive"] = "gang"
    """`naive` is plain submission: no queue, timeout, retry or fallback."""
    queues: Mapping[str, QueueRules] = field(default_factory=dict)
    pools: Sequence[NodePool] = ()
    max_starting: int = 200
    max_running: int | None = None
    start_timeout: float = 600
    spot_fallback_after: float = 300
    driver_delay: float = 5
    """From a driver being bound to its running."""
    executor_delay: float = 10
    """From a driver running to its executor pods appearing."""
    node_delay: float = 60
    """From a pod having no place to a pool's new node being ready."""
