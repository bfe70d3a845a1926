"""Builds the reasons of a report: what stands in a job's way, and what to do about it."""

from collections import Counter
from collections.abc import Iterator

from orchestrator.check.claims import claim_reasons
from orchestrator.check.formatting import format_amount, format_count, format_names
from orchestrator.check.obstacles import describe_obstacle
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.remedy import Remedy
from orchestrator.check.remedies.search import search_for_remedy, steer_driver
from orchestrator.check.volumes import volume_remedies, volume_warnings
from orchestrator.errors import Reason
from simulator import Obstacle, OverQuota, Verdict
from simulator.autoscaling.karpenter.labels import CLAIM_LABEL
from simulator.quantity import format_quantity
from simulator.rejections import PoolCannotServe

_OUTCOME_WITHOUT_EDITS = {
    Verdict.PARTIAL: "The job starts all the same, and the other executors join as room appears.",
    Verdict.UNKNOWN: "The job is launched all the same, as what is not modelled may make room.",
    Verdict.WAIT: "The job starts by itself once this has cleared.",
}
_DISK_SETTINGS = (
    "A NodePool's class sets its disk: an EC2NodeClass by `blockDeviceMappings`, or by "
    "`instanceStorePolicy` for local NVMe."
)


def reasons_for(placed: PlacedJob) -> Iterator[Reason]:
    """Yield the obstacles of a job that does not fit, and warnings for one that would launch."""
    if placed.verdict is not Verdict.FITS:
        yield from _obstacles(placed)
    if placed.verdict.launches:
        yield from _warnings(placed)


def _obstacles(placed: PlacedJob) -> Iterator[Reason]:
    """Yield a reason for each obstacle. They share a remedy, as the job must get past them all."""
    # Until a claim is mended, no node would do, and no other edit can be seen to help.
    if not placed.queue_fault and (of_claims := claim_reasons(placed)):
        yield from of_claims
        return
    remedy = _remedy_text(placed)
    if placed.queue_fault:
        yield Reason("queue_limit", placed.queue_fault.problem, remedy)
    if placed.verdict is placed.placement.verdict:
        obstacles = placed.placement.obstacles
        described = [each for it in obstacles for each in describe_obstacle(placed, it)]
        for code, message in described or [("no_nodes", "The cluster has no nodes.")]:
            yield Reason(code, message, remedy)


def _remedy_text(placed: PlacedJob) -> str:
    gets_all = placed.executors_after_scale_up == placed.plan.instances
    if placed.verdict.launches and placed.placement.new_nodes and gets_all:
        if placed.verdict is Verdict.PARTIAL:
            return f"The job starts now, and pools grow for the rest: {_growth(placed)}."
        return f"Nothing needs to change: {_growth(placed)}."
    remedy, limit = search_for_remedy(placed)
    text = _advice(placed, remedy, is_complete=limit is None)
    if limit is None:
        return text
    missed = "a milder one" if remedy else "one"
    return f"{text}\nThe search for a remedy ran out of {limit}, so it may have missed {missed}."


def _advice(placed: PlacedJob, remedy: Remedy | None, *, is_complete: bool) -> str:
    placement, queue_fault = placed.placement, placed.queue_fault
    outcome = _outcome_without_edits(placed)
    if not queue_fault and (for_volumes := volume_remedies(placement.obstacles)):
        text = " ".join([f"{outcome} To do better:", *for_volumes] if outcome else for_volumes)
        return f"{text} Or else:\n{remedy}" if remedy else text
    if outcome:
        return outcome + (f" To do better:\n{remedy}" if remedy else "")
    if queue_fault and placed.placement.verdict is not Verdict.NEVER:
        return queue_fault.fix + (f" To ask for less:\n{remedy}" if remedy else "")
    if remedy:
        return str(remedy)
    if obstacles := placed.placement.obstacles:
        text = _platform_remedy(placed, obstacles[0])
        text = f"No small change to the job helps. {text}" if is_complete else text
    else:
        text = "Add nodes, or declare the pools that can grow in the config's `nodePools`."
    return f"{text}\nThe job must also fit its queue. {queue_fault.fix}" if queue_fault else text


def _outcome_without_edits(placed: PlacedJob) -> str | None:
    if placed.verdict.launches and placed.placement.new_nodes:
        most = placed.executors_after_scale_up
        return (
            f"The job runs with {most:,} of its {placed.plan.instances:,} executors: "
            f"{_growth(placed)}, and no pool can grow further for it."
        )
    outcome = _OUTCOME_WITHOUT_EDITS.get(placed.verdict)
    if placed.verdict is Verdict.PARTIAL and _has_pools(placed):
        return f"{outcome} No pool that Berth sees can grow for them now."
    return outcome


def _growth(placed: PlacedJob) -> str:
    counts = Counter(node.pool for node in placed.placement.new_nodes).items()
    added = format_names([f"{format_count(n, 'node')} to pool {pool}" for pool, n in counts])
    if all(CLAIM_LABEL in node.labels for node in placed.placement.new_nodes):
        return f"the autoscaler is already adding {added}"
    return f"the autoscaler should add {added}"


def _has_pools(placed: PlacedJob) -> bool:
    return bool(placed.cluster.providers(placed.pools))


def _platform_remedy(placed: PlacedJob, obstacle: Obstacle) -> str:
    """Say what the cluster's administrator would have to change."""
    match obstacle.refusals:
        case [OverQuota(quota, resource, wanted, used), *_]:
            least = format_quantity(resource, used + wanted)
            return f"Have {resource} in the quota {quota} raised to {least} or more."
        case [_, *_]:
            return "Have the namespace's policy changed, or use another namespace."
    for group in obstacle.rejections:
        fixes = [it.fix for it in group.causes if isinstance(it, PoolCannotServe) and it.fix]
        if fixes and len(fixes) == len(group.causes):
            return f"Have the administrator of the NodePool {group.pools[0]} {format_names(fixes)}."
    needs = ", ".join(
        f"{format_amount(name, n)} {name}" for name, n in obstacle.requests.items() if n
    )
    if _has_pools(placed):
        text = f"Add or widen a pool, so that a new node suits the {obstacle.role} and has {needs}."
        return f"{text} {_DISK_SETTINGS}" if _pool_lacks_disk(obstacle) else text
    return (
        f"Add a node that suits the {obstacle.role} and has {needs}. "
        "If an autoscaler can make one, declare its pool in the config's `nodePools`."
    )


def _pool_lacks_disk(obstacle: Obstacle) -> bool:
    """Whether even the best instance type of a NodePool has too little ephemeral storage."""
    shortfalls = (it for group in obstacle.rejections for it in group.shortfalls)
    return any(it.resource == "ephemeral-storage" and it.instance_type for it in shortfalls)


def _warnings(placed: PlacedJob) -> Iterator[Reason]:
    placement = placed.placement
    yield from volume_warnings(placed)
    if placement.tempting_node:
        remedy = steer_driver(placed)
        yield Reason(
            "driver_may_displace_executors",
            f"kube-scheduler may put the driver on {placement.tempting_node} rather than "
            f"{placement.driver_node}, and fewer executors would then have a place.",
            str(
                remedy or f"Give the driver a node affinity that avoids {placement.tempting_node}."
            ),
        )
    if placement.may_preempt_driver:
        yield Reason(
            "executor_may_preempt_driver",
            "Executors have a higher priority than the driver, and kube-scheduler would evict it "
            "to make room for one, which fails the attempt.",
            "Give the driver a `priorityClassName` that is at least as high as the executors'.",
        )
    for role, (seconds, taint) in placement.evictions.items():
        yield Reason(
            "toleration_expires",
            f"The {role} lands on a node with the taint {taint}, and is evicted after {seconds} s.",
            f"Remove `tolerationSeconds` from the {role}'s toleration of {taint.key}.",
        )
