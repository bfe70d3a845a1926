"""Will the job run? The verdict, where its pods land, and what stands in the way."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from simulator.cluster import Cluster
from simulator.gang.doubts import Doubts, caveats
from simulator.gang.gang import Gang
from simulator.gang.growth import Autoscaler, can_seat_grown
from simulator.gang.obstacles import Obstacle, obstacles
from simulator.gang.pools import NodePool
from simulator.gang.seating import Pods, Role, Seating, seat
from simulator.model.labels import Requirement
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.taints import Eviction, eviction
from simulator.plugins.inter_pod_affinity import query_for, required_affinity


class Verdict(StrEnum):
    """From best to worst. Below `fits`, each is about the driver and the minimum of executors."""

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
    verdict: Verdict
    driver_node: str | None
    executor_nodes: Mapping[str, int]
    """Executors by node: once pools have grown for `scale-up`, and otherwise now."""
    new_nodes: tuple[Node, ...]
    """What the pools add for `scale-up`."""
    obstacles: tuple[Obstacle, ...]
    """Those that last for `never`, and otherwise those of the moment."""
    unmodelled: tuple[str, ...]
    tempting_node: str | None
    """Where kube-scheduler would rather put the driver, at the cost of some executors."""
    evictions: Mapping[Role, Eviction]
    """Roles that land on a node whose NoExecute taint they bear only for a time."""

    @property
    def placed(self) -> int:
        return sum(self.executor_nodes.values())


def place(cluster: Cluster, gang: Gang, pools: Sequence[NodePool] = ()) -> Placement:
    """Place a job's pods together. Changes nothing."""
    manifests, pods, needed = gang.manifests, gang.pods(cluster), gang.needed
    unmodelled = list(caveats(manifests))

    now = seat(cluster, pods, gang.executors)
    if now.size == gang.executors:
        return _placement(Verdict.FITS, now, (), unmodelled)

    autoscaler, doubts = Autoscaler(cluster, pools), Doubts(cluster, manifests, pods, pools)
    unmodelled += doubts
    in_the_way = tuple(obstacles(cluster, now, autoscaler))
    if now.size >= needed:
        return _placement(Verdict.PARTIAL, now, in_the_way, unmodelled)
    if pools and (grown := autoscaler.seat(pods, gang.executors)).size >= needed:
        return _placement(Verdict.SCALE_UP, grown, in_the_way, unmodelled)
    if doubts.could_seat(cluster, pods, needed):
        return _placement(Verdict.UNKNOWN, now, in_the_way, unmodelled)

    if _fits_at_rest(cluster, pods, needed, pools, doubts):
        return _placement(Verdict.WAIT, now, in_the_way, unmodelled)
    at_rest = cluster.at_rest()
    autoscaler = Autoscaler(at_rest, pools)
    eventually = autoscaler.seat(_patient(cluster, pods), needed)
    lasting = tuple(obstacles(at_rest, eventually, autoscaler))
    return _placement(Verdict.NEVER, now, lasting, unmodelled)


def may_launch(cluster: Cluster, gang: Gang, pools: Sequence[NodePool] = ()) -> bool:
    """Whether `place` gives a verdict that launches, at a fraction of its cost."""
    pods = gang.pods(cluster)
    if can_seat_grown(cluster, pods, gang.needed, pools):
        return True
    return Doubts(cluster, gang.manifests, pods, pools).could_seat(cluster, pods, gang.needed)


def may_ever_launch(cluster: Cluster, gang: Gang, pools: Sequence[NodePool] = ()) -> bool:
    """For a job that may not launch now, whether its verdict is `wait` rather than `never`."""
    pods = gang.pods(cluster)
    if can_seat_grown(cluster.at_rest(), _patient(cluster, pods), gang.needed, ()):
        return True
    doubts = Doubts(cluster, gang.manifests, pods, pools)
    return _fits_at_rest(cluster, pods, gang.needed, pools, doubts)


def _fits_at_rest(
    cluster: Cluster, pods: Pods, needed: int, pools: Sequence[NodePool], doubts: Doubts
) -> bool:
    at_rest, patient = cluster.at_rest(), _patient(cluster, pods)
    if can_seat_grown(at_rest, patient, needed, pools):
        return True
    return doubts.could_seat(at_rest, patient, needed)


def _patient(cluster: Cluster, pods: Pods) -> Pods:
    return Pods(*[_with_company(cluster, pod, pods.driver) for pod in pods])


def _with_company(cluster: Cluster, pod: Candidate, driver: Candidate) -> Candidate:
    """The pod as if the pods that it has to be near had appeared wherever it needs them."""
    terms = required_affinity(pod)
    if not terms:
        return pod
    query = query_for(cluster.state, terms)
    seeks_own_job = any(query.selects(it.namespace, it.labels) for it in (pod, driver))
    if seeks_own_job and not cluster.state.tally(query).any():
        return pod
    others = tuple(term for term in pod.footprint.terms if term not in terms)
    keys = tuple(Requirement(term.topology_key, "Exists") for term in terms)
    return pod._replace(
        footprint=replace(pod.footprint, terms=others),
        constraints=replace(pod.constraints, node_selector=pod.constraints.node_selector + keys),
    )


def _placement(
    verdict: Verdict, seating: Seating, in_the_way: tuple[Obstacle, ...], unmodelled: list[str]
) -> Placement:
    executors = Counter(seating.executor_nodes)
    landings = {"driver": filter(None, [seating.driver_node]), "executor": executors}
    evictions = {}
    for role, pod in seating.pods.by_role().items():
        taints = {taint for name in landings[role] for taint in seating.cluster.node(name).taints}
        if due := eviction(taints, pod.constraints.tolerations):
            evictions[role] = due
    return Placement(
        verdict,
        seating.driver_node,
        dict(sorted(executors.items())),
        tuple(seating.new_nodes),
        in_the_way,
        tuple(unmodelled),
        seating.tempting_node,
        evictions,
    )
