"""Names what the simulator does not model, and says whether it could give a job a place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from simulator.apiserver.priorities import Priorities
from simulator.autoscaling.declared import NodePool
from simulator.autoscaling.uniform import UniformPools
from simulator.cluster import Cluster
from simulator.gang.assignment import Pods, Role
from simulator.gang.autoscaler import Autoscaler
from simulator.gang.claims import claims_allow, is_tied_to_existing_nodes
from simulator.gang.driver_zone import better_driver_zone
from simulator.gang.obstacles import Obstacle
from simulator.gang.pool_budgets import Ceiling, ceiling
from simulator.model.footprint import Footprint
from simulator.model.labels import ZONE
from simulator.model.pod import Candidate
from simulator.model.taints import Toleration
from simulator.model.types import Json
from simulator.plugins.inter_pod_affinity import required_affinity
from simulator.preemption import is_static

_TASK_GROUPS = "yunikorn.apache.org/task-groups"
_TOLERATE_ALL = Toleration(key="", any_value=True, value="", effect="")


def caveats(manifests: Mapping[Role, Json]) -> Iterator[str]:
    """Yield a note for each field of the pods' specs that the simulator does not model."""
    for role, pod in manifests.items():
        spec = pod["spec"]
        if scheduler := _other_scheduler(pod):
            yield (
                f"another scheduler, {scheduler}, places the {role}, by rules of its own; "
                "only its answer after the launch can tell"
            )
        if _TASK_GROUPS in ((pod.get("metadata") or {}).get("annotations") or {}):
            yield (
                "YuniKorn holds the driver back until all of its first executors have room too, "
                "or their placeholders time out"
            )
        if runtime_class := _unresolved_runtime_class(pod):
            yield (
                f"the {role}'s RuntimeClass, {runtime_class}, "
                "may add overhead, a node selector and tolerations; "
                "`berth check` on the live cluster applies them"
            )
        for claim in spec.get("resourceClaims") or ():
            yield f"the {role}'s resource claim {claim.get('name')} needs a device to be free"
        for gate in spec.get("schedulingGates") or ():
            yield f"the scheduling gate {gate.get('name')} holds the {role} until it is lifted"


class Unmodelled:
    """The things that might place a job which the simulator cannot, such as an unseen autoscaler.

    Iterating over it yields a note for each that bears on the job, with what would settle it.
    """

    def __init__(
        self,
        cluster: Cluster,
        manifests: Mapping[Role, Json],
        pods: Pods,
        pools: Sequence[NodePool],
        needed: int = 1,
    ) -> None:
        self._cluster, self._manifests, self._pods, self._pools = cluster, manifests, pods, pools
        self._needed = needed
        self._unseen = cluster.unseen_autoscalers(pools)
        self._priorities = Priorities.of_cluster(cluster.state, cluster.policies.priority_classes)
        self._preempting = [
            it.footprint for it in pods if self._priorities.can_preempt(it.footprint)
        ]
        # Those whose priority is a guess. Where classes are listed, the API server refuses them.
        self._guessed = [
            it
            for it in self._preempting
            if not (self._priorities.is_known(it) or cluster.state.listing.covers("PriorityClass"))
        ]

    def __iter__(self) -> Iterator[str]:
        for name in dict.fromkeys(it.priority_class for it in self._guessed):
            yield (
                f"preemption, as the value of the PriorityClass {name} is not known; "
                "add the PriorityClasses to the snapshot, as `berth snapshot` does"
            )
        for pod in self._pods:
            yield from self._doubts(self._cluster, pod)
        state = self._cluster.state
        if any(group.suits(state, pod) for group in self._unseen.groups for pod in self._pods):
            yield self._unseen.groups_note
        if zone := better_driver_zone(self._cluster, self._pods, self._needed, self._pools):
            yield (
                "Karpenter chooses the driver's zone, and not every zone gives the executors a "
                f"place; selecting {ZONE}={zone} for the driver would settle it"
            )

    def is_in_doubt(self, cluster: Cluster, pod: Candidate) -> bool:
        """Whether an autoscaler might add a node for the pod that the simulator can't offer."""
        return any(self._doubts(cluster, pod))

    def with_limits(
        self, cluster: Cluster, pods: Pods, executors: int, found: Iterable[Obstacle]
    ) -> tuple[Obstacle, ...]:
        """Add the limits that the job's pods exceed together, on nodes of whatever types."""
        by_role = {it.role: it for it in found}
        requests = pods.executor.footprint.resources.requests()
        own = by_role.get("executor") or Obstacle("executor", 0, requests, (), (), ())
        if not own.refusals and (most := self._ceiling_below(cluster, pods, executors)):
            named = {it.pool for it in own.limits}
            if limits := tuple(it for it in most.limits if it.pool not in named):
                seated = int(most.executors)
                by_role["executor"] = replace(own, seated=seated, limits=own.limits + limits)
        return tuple(by_role.values())

    def might_fit(self, cluster: Cluster, pods: Pods, executors: int) -> bool:
        """Whether the driver and the executors would fit if all that is unmodelled helped them."""
        if pods.admissible(cluster, executors) != executors:
            return False
        if not claims_allow(cluster.state, pods, executors):
            return False
        if any(map(_other_scheduler, self._manifests.values())):
            return True
        if better_driver_zone(cluster, pods, executors, self._pools):
            return True
        if self._ceiling_below(cluster, pods, executors):
            return False
        driver, executor = self._best_cases(pods)
        driver_in_doubt, executor_in_doubt = (
            self.is_in_doubt(cluster, it) for it in (driver, executor)
        )
        # A role in doubt may get any node, so only the other is left to place.
        if executor_in_doubt or not executors:
            if driver_in_doubt:
                return True
            executors = 0
        elif driver_in_doubt:
            if required_affinity(executor):
                return True
            driver, executors = executor, executors - 1
        elif (driver, executor) == pods and not self._guessed and not self._unseen.groups:
            return False
        if self._guessed:
            cluster = self._preempted(cluster, self._guessed)
        return self._autoscaler(cluster).assign(Pods(driver, executor), executors).size >= executors

    def _ceiling_below(self, cluster: Cluster, pods: Pods, executors: int) -> Ceiling | None:
        """Return the ceiling of a job with a role in doubt, if limits keep it below `executors`."""
        driver, executor = pods = self._best_cases(pods)
        if any(self._unseen.doubts(executor)) or cluster.autoscalers.unreadable:
            return None
        if not any(self.is_in_doubt(cluster, it) for it in pods):
            return None
        if self._preempting:
            cluster = self._preempted(cluster, self._preempting)
        elsewhere = any(self._unseen.doubts(driver))
        autoscaler = self._autoscaler(cluster)
        most = ceiling(cluster.state, autoscaler, pods, driver_may_go_elsewhere=elsewhere)
        return most if most.limits and most.executors < executors else None

    def _autoscaler(self, cluster: Cluster) -> Autoscaler:
        return Autoscaler(cluster, self._pools, [UniformPools(self._unseen.groups)])

    def _doubts(self, cluster: Cluster, pod: Candidate) -> Iterator[str]:
        if is_tied_to_existing_nodes(cluster.state, pod):
            return
        yield from self._unseen.doubts(pod)
        yield from Autoscaler(cluster, self._pools).doubts(pod)

    def _preempted(self, cluster: Cluster, by: Iterable[Footprint]) -> Cluster:
        """Return a copy of the cluster without the pods that these could preempt."""
        state, priority = cluster.state, max(map(self._priorities.of, by))
        victims = {pod for pod, _ in state.footprint_counts if self._priorities.of(pod) < priority}
        after = cluster.copy()
        for pod in state.pods.values():
            if pod.footprint in victims and not is_static(pod):
                after.remove_pod(pod.namespace, pod.name)
        return after

    def _best_cases(self, pods: Pods) -> Pods:
        return Pods(*(self._best_case(role, pod) for role, pod in pods.by_role().items()))

    def _best_case(self, role: Role, pod: Candidate) -> Candidate:
        """Return the pod as if its RuntimeClass, if that is unknown, tolerated every taint."""
        if not _unresolved_runtime_class(self._manifests[role]):
            return pod
        return pod._replace(constraints=replace(pod.constraints, tolerations=(_TOLERATE_ALL,)))


def _other_scheduler(pod: Json) -> str | None:
    name = pod["spec"].get("schedulerName")
    return None if name == "default-scheduler" else name or None


def _unresolved_runtime_class(pod: Json) -> str | None:
    is_from_api_server = "uid" in (pod.get("metadata") or {})
    return None if is_from_api_server else pod["spec"].get("runtimeClassName")
