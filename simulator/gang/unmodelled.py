"""Names what the simulator does not model, and says whether it could give a job a place."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from simulator.apiserver.priorities import Priorities
from simulator.autoscaling.declared import NodePool
from simulator.autoscaling.uniform import UniformPools
from simulator.cluster import Cluster
from simulator.gang.assignment import Pods, Role
from simulator.gang.autoscaler import Autoscaler
from simulator.gang.claims import claims_allow, is_tied_to_existing_nodes
from simulator.model.pod import Candidate
from simulator.model.taints import Toleration
from simulator.model.types import Json
from simulator.plugins.inter_pod_affinity import required_affinity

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
    ) -> None:
        self._cluster, self._manifests, self._pods, self._pools = cluster, manifests, pods, pools
        self._unseen = cluster.unseen_autoscalers(pools)
        self._priorities = Priorities.of_cluster(cluster.state, cluster.policies.priority_classes)
        # The pods that may preempt others, for all that is known of their priority.
        self._guessed = [
            pod.footprint
            for pod in pods
            if self._priorities.can_preempt(pod.footprint)
            and not self._priorities.is_known(pod.footprint)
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

    def is_in_doubt(self, cluster: Cluster, pod: Candidate) -> bool:
        """Whether an autoscaler might add a node for the pod that the simulator can't offer."""
        return any(self._doubts(cluster, pod))

    def might_fit(self, cluster: Cluster, pods: Pods, executors: int) -> bool:
        """Whether the driver and the executors would fit if all that is unmodelled helped them."""
        if pods.admissible(cluster, executors) != executors:
            return False
        if not claims_allow(cluster.state, pods, executors):
            return False
        if any(map(_other_scheduler, self._manifests.values())):
            return True
        driver, executor = (self._best_case(role, pod) for role, pod in pods.by_role().items())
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
            cluster = self._preempted(cluster)
        autoscaler = Autoscaler(cluster, self._pools, [UniformPools(self._unseen.groups)])
        return autoscaler.assign(Pods(driver, executor), executors).size >= executors

    def _doubts(self, cluster: Cluster, pod: Candidate) -> Iterator[str]:
        if is_tied_to_existing_nodes(cluster.state, pod):
            return
        yield from self._unseen.doubts(pod)
        yield from Autoscaler(cluster, self._pools).doubts(pod)

    def _preempted(self, cluster: Cluster) -> Cluster:
        """Return a copy of the cluster without the pods that the job could preempt."""
        state, priority = cluster.state, max(map(self._priorities.of, self._guessed))
        victims = {pod for pod, _ in state.footprint_counts if self._priorities.of(pod) < priority}
        after = cluster.copy()
        for pod in state.pods.values():
            if pod.footprint in victims and pod.owner_kind != "Node":
                after.remove_pod(pod.namespace, pod.name)
        return after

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
