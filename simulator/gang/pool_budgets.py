"""Bounds a job's executors by pools' limits alone, which holds whatever nodes the pools add."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from simulator import framework
from simulator.autoscaling.karpenter.labels import CLAIM_LABEL
from simulator.autoscaling.provider import NODES, PoolKind, PoolLimit, PoolStatus, least_capacity
from simulator.autoscaling.uniform import capacity
from simulator.gang.assignment import Pods, executor_room
from simulator.gang.autoscaler import Autoscaler
from simulator.model.pod import Candidate
from simulator.model.resources import Amounts, total
from simulator.model.state import ClusterState


class Ceiling(NamedTuple):
    """The most executors that could have a place, and the limits that stop the next."""

    executors: float
    limits: tuple[PoolLimit, ...] = ()


def ceiling(
    state: ClusterState, autoscaler: Autoscaler, pods: Pods, *, driver_may_go_elsewhere: bool
) -> Ceiling:
    """Add up the room on nodes, and what is left of the limits of each pool that might serve."""
    driver, executor = map(without_pod_rules, pods)
    on_nodes = float(executor_room(state, Pods(driver, executor)).sum())
    on_a_node: dict[str | None, int] = {}
    for offer in autoscaler.offers(state, executor, 1):
        node, count = offer.template.node, capacity(offer.template, executor)
        if CLAIM_LABEL in node.labels:
            on_nodes += count
        else:
            on_a_node[node.pool] = max(count, on_a_node.get(node.pool, 0))
    pools, requests = _serving(state, autoscaler, executor), executor.footprint.resources.requests()

    def with_driver_in(host: str | None) -> Ceiling:
        taken = {host: driver.footprint.resources.requests()}
        each = [_of_pool(it, requests, taken.get(it.name, {}), on_a_node) for it in pools]
        limits = tuple(limit for it in each for limit in it.limits)
        return Ceiling(on_nodes + sum(it.executors for it in each), limits)

    offers = autoscaler.offers(state, driver, 1)
    if (
        driver_may_go_elsewhere
        or framework.feasible_nodes(state, driver).any()
        or any(CLAIM_LABEL in it.template.node.labels for it in offers)
    ):
        return with_driver_in(None)
    hosts: list[str | None] = [it.name for it in _serving(state, autoscaler, driver)]
    return max(map(with_driver_in, hosts or [None]), key=lambda it: it.executors)


def without_pod_rules(pod: Candidate) -> Candidate:
    """Return the pod with no spread or pod affinity, which pods that are yet to come may meet."""
    if pod.footprint.terms:
        pod = pod._replace(footprint=replace(pod.footprint, terms=()))
    if pod.constraints.spread:
        pod = pod._replace(constraints=replace(pod.constraints, spread=()))
    return pod


def _serving(state: ClusterState, autoscaler: Autoscaler, pod: Candidate) -> list[PoolStatus]:
    """Return the pools that neither reject the pod nor are too near a limit for even one."""
    rejecting = {name for it in autoscaler.rejections(state, pod) for name in it.pools}
    rejecting |= {it.pool for it in autoscaler.limits(state, pod)}
    return [it for it in autoscaler.statuses() if it.name not in rejecting]


def _of_pool(
    pool: PoolStatus, requests: Amounts, driver: Amounts, on_a_node: Mapping[str | None, int]
) -> Ceiling:
    if pool.kind is not PoolKind.KARPENTER:
        nodes = (pool.limits[NODES] - pool.used[NODES]) // 1000
        return Ceiling(nodes * on_a_node[pool.name] if pool.name in on_a_node else math.inf)
    used = total(pool.used, driver)
    counts = dict(_counts(pool.limits, used, requests))
    most = min(counts.values(), default=0)
    limits = []
    for name in (name for name, count in counts.items() if count == most):
        taken, wanted = used[name] + most * requests[name], least_capacity(name, requests[name])
        limits.append(PoolLimit(pool.name, pool.kind, name, pool.limits[name], taken, wanted))
    return Ceiling(most if counts else math.inf, tuple(limits))


def _counts(limits: Amounts, used: Amounts, requests: Amounts) -> Iterator[tuple[str, int]]:
    """Yield how many pods each limit has room for."""
    for resource, each in requests.items():
        if each and resource in limits:
            left = limits[resource] - least_capacity(resource, used[resource])
            yield resource, max(left // each, 0)
