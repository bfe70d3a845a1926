"""A pod of a replayed job."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from simulator import framework
from simulator.cluster import Cluster
from simulator.model.pod import Candidate


@dataclass(eq=False, slots=True)
class VirtualPod:
    """A driver or an executor of a replayed job."""

    job: str
    index: int  # The driver is 0, and executors count from 1.
    candidate: Candidate
    shape: Hashable  # Its job's.
    name: str = field(init=False)
    node: str | None = None
    priority: int = 0
    number: int = -1  # Its position in the scheduler's queue, among those of its priority.
    key: Hashable = None  # If one pending pod has no place, nor has another with the same key.
    node_due: float | None = None  # When the latest node that was on its way for it is ready.
    nodes_requested: int = 0

    def __post_init__(self) -> None:
        self.name = f"{self.job} {self.index}"  # No pod of the snapshot has a space in its name.

    def is_refused(self, cluster: Cluster) -> bool:
        """Whether the API server refuses to create it."""
        policies, pod = cluster.policies, self.candidate
        return policies.may_refuse(pod) and not policies.allowance(cluster.state, pod).pods

    def bind(self, cluster: Cluster) -> str | None:
        """Add it to the cluster on its best node, and return that node, if it has one."""
        if node := framework.best_node(cluster.state, self.candidate):
            cluster.state.add_pod(self.candidate.bound(self.name, node))
        return node
