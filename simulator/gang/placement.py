"""Decides whether a job will run: the verdict, where its pods land, and what is in the way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.assignment import Assignment, Pods, Role
from simulator.gang.autoscaler import Autoscaler, can_assign_with_scale_up
from simulator.gang.claims import claim_caveats
from simulator.gang.gang import Gang
from simulator.gang.obstacles import Obstacle, obstacles
from simulator.gang.preempting import assign_with_preemption, would_preempt_driver
from simulator.gang.unmodelled import Unmodelled, caveats
from simulator.model.labels import Requirement
from simulator.model.node import Node
from simulator.model.pod import Candidate, Pod
from simulator.model.taints import Eviction, eviction
from simulator.plugins.inter_pod_affinity import query_for, required_affinity
from simulator.preemption import can_preempt


class Verdict(StrEnum):
    """Whether a job has a place, from best to worst.

    Each verdict below `fits` is about the driver and the minimum of executors.
    """

    FITS = "fits"
    PARTIAL = "partial"
    SCALE_UP = "scale-up"
    UNKNOWN = "unknown"
    WAIT = "wait"
    NEVER = "never"

    @property
    def launches(self) -> bool:
        return self not in (Verdict.WAIT, Verdict.NEVER)

    def is_better_than(self, other: "Verdict") -> bool:
        order = list(Verdict)
        return order.index(self) < order.index(other)


@dataclass(frozen=True)
class Placement:
    """The result of `place`."""

    verdict: Verdict
    driver_node: str | None
    executor_nodes: Mapping[str, int]
    """Executors by node: once pools have grown for `scale-up`, and otherwise now."""
    new_nodes: tuple[Node, ...]
    """The nodes that pools add: for `scale-up`, and for the rest of a `partial` job."""
    obstacles: tuple[Obstacle, ...]
    """For `never`, those that remain on an idle cluster. Otherwise, those of the present."""
    unmodelled: tuple[str, ...]
    """A note on each thing that bears on the job and that the simulator does not model."""
    tempting_node: str | None
    """kube-scheduler's choice for the driver, if it leaves room for fewer executors than ours."""
    evictions: Mapping[Role, Eviction]
    """The roles that land on a node whose NoExecute taint they tolerate only for a time."""
    victims: tuple[Pod, ...] = ()
    """The pods that are preempted to make room, for a verdict that launches."""
    after_scale_up: int | None = None
    """For `partial`, how many executors have a place once pools have grown."""
    may_preempt_driver: bool = False
    """Whether an executor that has no place would evict the job's own driver to get one."""

    @property
    def placed(self) -> int:
        """How many executors have a node."""
        return sum(self.executor_nodes.values())


def place(cluster: Cluster, gang: Gang, pools: Sequence[NodePool] = ()) -> Placement:
    """Place a job's driver and executors together, and give the verdict. Changes nothing."""
    manifests, pods, needed = gang.manifests, gang.pods(cluster), gang.needed
    autoscaler = Autoscaler(cluster, pools)
    notes = [*caveats(manifests), *claim_caveats(cluster.state, pods), *autoscaler.unreadable]

    # kube-scheduler preempts at once, and autoscalers leave a pod alone while it does.
    now = assign_with_preemption(cluster, pods, gang.executors)
    is_tight = bool(now.victims) or now.size < gang.executors
    at_risk = is_tight and would_preempt_driver(cluster, pods, gang.executors)
    if now.size == gang.executors:
        return replace(_placement(Verdict.FITS, now, (), notes), may_preempt_driver=at_risk)

    grown = autoscaler.assign(pods, gang.executors, now) if autoscaler.can_grow else now
    unmodelled = Unmodelled(cluster, manifests, pods, pools, needed)
    if grown.size < gang.executors:
        notes += unmodelled
    # Where pools give some of the executors a place, what matters is what stops the others.
    furthest = grown if now.size < grown.size < gang.executors else now
    blocking = unmodelled.with_limits(cluster, pods, needed, obstacles(cluster, furthest, pools))
    if now.size >= needed:
        new_nodes = tuple(grown.new_nodes) if grown.size > now.size else ()
        partial = _placement(Verdict.PARTIAL, now, blocking, notes)
        return replace(
            partial, new_nodes=new_nodes, after_scale_up=grown.size, may_preempt_driver=at_risk
        )
    if grown.size >= needed:
        scale_up = _placement(Verdict.SCALE_UP, grown, blocking, notes)
        return replace(scale_up, may_preempt_driver=at_risk)
    if unmodelled.might_fit(cluster, pods, needed):
        return _placement(Verdict.UNKNOWN, now, blocking, notes)
    if _fits_when_idle(cluster, pods, needed, pools, unmodelled):
        return _placement(Verdict.WAIT, now, blocking, notes)
    lasting = _lasting_obstacles(cluster, pods, needed, pools, unmodelled)
    return _placement(Verdict.NEVER, now, lasting, notes)


def may_launch(cluster: Cluster, gang: Gang, pools: Sequence[NodePool] = ()) -> bool:
    """Whether `place` would give a verdict that launches. It costs far less than `place`."""
    pods, needed = gang.pods(cluster), gang.needed
    if can_assign_with_scale_up(cluster, pods, needed, pools):
        return True
    if any(can_preempt(cluster.state, cluster.policies, pod) for pod in pods):
        preempting = assign_with_preemption(cluster, pods, needed)
        if Autoscaler(cluster, pools).assign(pods, needed, preempting).size >= needed:
            return True
    return Unmodelled(cluster, gang.manifests, pods, pools).might_fit(cluster, pods, needed)


def may_ever_launch(cluster: Cluster, gang: Gang, pools: Sequence[NodePool] = ()) -> bool:
    """Whether the verdict is `wait` rather than `never`, for a job that may not launch now."""
    pods = gang.pods(cluster)
    if can_assign_with_scale_up(
        cluster.at_rest(), _with_affinities_met(cluster, pods), gang.needed, pools
    ):
        return True
    unmodelled = Unmodelled(cluster, gang.manifests, pods, pools)
    return _fits_when_idle(cluster, pods, gang.needed, pools, unmodelled)


def _fits_when_idle(
    cluster: Cluster, pods: Pods, needed: int, pools: Sequence[NodePool], unmodelled: Unmodelled
) -> bool:
    relaxed = _with_affinities_met(cluster, pods)
    return any(
        can_assign_with_scale_up(idle, relaxed, needed, pools)
        or unmodelled.might_fit(idle, relaxed, needed)
        for idle in _idle_clusters(cluster, pools)
    )


def _lasting_obstacles(
    cluster: Cluster, pods: Pods, needed: int, pools: Sequence[NodePool], unmodelled: Unmodelled
) -> tuple[Obstacle, ...]:
    """Return the obstacles on an idle cluster. A limit counts only if it outlasts empty nodes."""
    relaxed, tries = _with_affinities_met(cluster, pods), []
    for idle in _idle_clusters(cluster, pools):
        furthest = Autoscaler(idle, pools).assign(relaxed, needed)
        found = unmodelled.with_limits(idle, relaxed, needed, obstacles(idle, furthest, pools))
        if not any(it.limits for it in found):
            break
        tries.append((furthest.size, idle, found))
    else:
        _, idle, found = max(reversed(tries), key=lambda it: it[0])
    # A role that something unseen may serve is not why the job can't run.
    certain = (
        it
        for it in found
        if it.refusals or it.limits or not unmodelled.is_in_doubt(idle, pods.by_role()[it.role])
    )
    return tuple(certain) or found


def _idle_clusters(cluster: Cluster, pools: Sequence[NodePool]) -> Iterator[Cluster]:
    return Autoscaler(cluster.at_rest(), pools).before_and_after_consolidation(cluster.state)


def _with_affinities_met(cluster: Cluster, pods: Pods) -> Pods:
    return Pods(*[_with_affinity_met(cluster, pod, pods.driver) for pod in pods])


def _with_affinity_met(cluster: Cluster, pod: Candidate, driver: Candidate) -> Candidate:
    """Return the pod as if the pods that its affinity requires had appeared in every domain.

    An affinity that only the job's own pods meet is left as it is.
    """
    terms = required_affinity(pod)
    if not terms:
        return pod
    query = query_for(cluster.state, terms)
    seeks_own_job = any(query.selects(it.namespace, it.labels) for it in (pod, driver))
    if seeks_own_job and not cluster.state.count_pods(query).any():
        return pod
    others = tuple(term for term in pod.footprint.terms if term not in terms)
    keys = tuple(Requirement(term.topology_key, "Exists") for term in terms)
    return pod._replace(
        footprint=replace(pod.footprint, terms=others),
        constraints=replace(pod.constraints, node_selector=pod.constraints.node_selector + keys),
    )


def _placement(
    verdict: Verdict, assignment: Assignment, blocking: tuple[Obstacle, ...], notes: list[str]
) -> Placement:
    executors = Counter(assignment.executor_nodes)
    nodes_by_role = {"driver": filter(None, [assignment.driver_node]), "executor": executors}
    evictions = {}
    for role, pod in assignment.pods.by_role().items():
        taints = {
            taint for name in nodes_by_role[role] for taint in assignment.cluster.node(name).taints
        }
        if due := eviction(taints, pod.constraints.tolerations):
            evictions[role] = due
    return Placement(
        verdict,
        assignment.driver_node,
        dict(sorted(executors.items())),
        tuple(assignment.new_nodes),
        blocking,
        tuple(dict.fromkeys(notes)),
        assignment.scheduler_choice,
        evictions,
        tuple(assignment.victims) if verdict.launches else (),
    )
