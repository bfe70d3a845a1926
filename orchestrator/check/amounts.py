"""Describes how far a pod is from fitting a node, a pool's limit or a LimitRange."""

from orchestrator.check.formatting import format_amount
from simulator import OutOfRange, PoolLimit, Shortfall
from simulator.autoscaling.provider import NODES, PoolKind


def describe_shortfall(shortfall: Shortfall) -> str:
    """Say how much of a resource is lacking."""
    resource = shortfall.resource
    wanted = format_amount(resource, shortfall.wanted)
    free = format_amount(resource, shortfall.free)
    total = format_amount(resource, shortfall.allocatable)
    if resource == "pods":
        return f"holds its maximum of {total} pods"
    if not shortfall.allocatable:
        return f"needs {wanted} {resource}, has none"
    if not shortfall.free:
        return f"needs {wanted} {resource}, has none free of {total}"
    room = total if shortfall.free == shortfall.allocatable else f"{free} free of {total}"
    short = format_amount(resource, shortfall.wanted - shortfall.free)
    where = f" on {shortfall.instance_type}" if shortfall.instance_type else ""
    return f"needs {wanted} {resource}, has at most {room}{where} ({short} short)"


def describe_limit(limit: PoolLimit) -> str:
    """Give a pool's limit under the name that it has where it is set."""
    most, used, wanted = (
        format_amount(limit.resource, millis) for millis in (limit.limit, limit.used, limit.wanted)
    )
    if limit.kind is PoolKind.DECLARED:
        return f"maxNodes: {most}"
    if limit.kind is PoolKind.NODE_GROUP:
        return f"maximum size: {most}"
    more = (
        ""
        if limit.resource == NODES
        else f", {used} taken with this job's nodes, and another takes {wanted}"
    )
    return f"limits.{limit.resource}: {most}{more}"


def describe_bound(fault: OutOfRange) -> str:
    """Say what a LimitRange demands, and what the pod has instead."""
    resource, bound = fault.resource, format_amount(fault.resource, fault.bound)
    rule = {
        "min": f"wants at least {bound} of {resource}",
        "max": f"allows at most {bound} of {resource}",
        "maxLimitRequestRatio": f"caps a {resource} limit at {fault.bound / 1000:g} x the request",
        "default": f"sets a default {resource} limit that is below the request",
    }[fault.rule]
    request, limit = (
        f"no {kind}" if millis is None else f"a {kind} of {format_amount(resource, millis)}"
        for kind, millis in (("request", fault.request), ("limit", fault.limit))
    )
    return f"{rule}, and {fault.container or 'the pod'} has {request} and {limit}"
