"""Finds a zone that Karpenter may or may not give the driver, and that its executors depend on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from simulator import framework
from simulator.autoscaling.declared import NodePool
from simulator.autoscaling.karpenter.labels import CLAIM_LABEL
from simulator.autoscaling.karpenter.requirements import key_of
from simulator.autoscaling.provider import PoolKind
from simulator.cluster import Cluster
from simulator.gang.assignment import Pods
from simulator.gang.autoscaler import Autoscaler
from simulator.gang.pool_budgets import without_pod_rules
from simulator.model.labels import ZONE, Requirement
from simulator.model.node import Node
from simulator.model.pod import Candidate


def better_driver_zone(
    cluster: Cluster, pods: Pods, executors: int, pools: Sequence[NodePool]
) -> str | None:
    """Return a zone for the driver's new node that gives the executors a place, as ours doesn't."""
    driver, executor = pods
    if not _zone_may_matter(pods) or framework.feasible_nodes(cluster.state, driver).any():
        return None
    autoscaler = Autoscaler(cluster, pools)
    likeliest = autoscaler.likeliest_node(driver)
    own = {it.name for it in autoscaler.statuses() if it.kind is PoolKind.KARPENTER}
    if likeliest is None or likeliest.pool not in own or CLAIM_LABEL in likeliest.labels:
        return None
    if autoscaler.assign(pods, executors).size >= executors:
        return None
    nodes = [
        it for pod in (without_pod_rules(executor), driver) for it in _by_zone(autoscaler, pod)
    ]
    for zone in dict.fromkeys(it.labels[ZONE] for it in nodes):
        there = _requiring(driver, Requirement(ZONE, "In", (zone,)))
        node = autoscaler.likeliest_node(there)
        is_possible = node is not None and node.pool == likeliest.pool
        if is_possible and autoscaler.assign(Pods(there, executor), executors).size >= executors:
            return zone
    return None


def _zone_may_matter(pods: Pods) -> bool:
    """Whether the driver has no wish for a zone, and may tie the executors to or from its own."""
    wishes = (it for _, term in pods.driver.constraints.preferred_terms for it in term.labels)
    has_rule = any(term.is_required for pod in pods for term in pod.footprint.terms)
    return (has_rule or all(pod.volumes for pod in pods)) and ZONE not in map(key_of, wishes)


def _by_zone(autoscaler: Autoscaler, pod: Candidate) -> Iterator[Node]:
    """Yield a new node for the pod in each zone in which it can have one."""
    seen: tuple[str, ...] = ()
    while node := autoscaler.likeliest_node(pod):
        if not (zone := node.labels.get(ZONE)) or zone in seen:
            return
        yield node
        seen += (zone,)
        pod = _requiring(pod, Requirement(ZONE, "NotIn", (zone,)))


def _requiring(pod: Candidate, requirement: Requirement) -> Candidate:
    selector = (*pod.constraints.node_selector, requirement)
    return pod._replace(constraints=replace(pod.constraints, node_selector=selector))
