"""The reasons of a trial, each with what to do about it."""

from collections import Counter
from collections.abc import Iterator

from orchestrator.check.remedies import find_remedy, steer_driver
from orchestrator.check.trial import Trial
from orchestrator.check.wording import amount, counted, describe
from orchestrator.errors import Reason
from simulator import Obstacle, OverQuota, Verdict
from simulator.quantity import format_quantity

_WITHOUT_A_CHANGE = {
    Verdict.PARTIAL: "The job starts all the same, and the other executors join as room appears.",
    Verdict.UNKNOWN: "The job is launched all the same, as what is not modelled may make room.",
    Verdict.WAIT: "The job starts by itself once this has cleared.",
}


def reasons_for(trial: Trial) -> Iterator[Reason]:
    if trial.verdict is not Verdict.FITS:
        yield from _obstacles(trial)
    if trial.verdict.launches:
        yield from _warnings(trial)


def _obstacles(trial: Trial) -> Iterator[Reason]:
    """One remedy serves them all, since mending only one would not change the verdict."""
    obstacles = trial.placement.obstacles
    described = [each for obstacle in obstacles for each in describe(trial, obstacle)]
    advice = _advice(trial)
    for code, message in described or [("no_nodes", "The cluster has no nodes.")]:
        yield Reason(code, message, advice)


def _advice(trial: Trial) -> str:
    if trial.verdict is Verdict.SCALE_UP:
        growth = Counter(node.pool for node in trial.placement.new_nodes).items()
        added = " and ".join(f"{counted(count, 'node')} to pool {pool}" for pool, count in growth)
        return f"Nothing needs to change: the autoscaler should add {added}."
    remedy = find_remedy(trial)
    if trial.verdict in _WITHOUT_A_CHANGE:
        return _WITHOUT_A_CHANGE[trial.verdict] + (f" To do better:\n{remedy}" if remedy else "")
    if remedy:
        return str(remedy)
    if not trial.placement.obstacles:
        return "Add nodes, or declare the pools that can grow in the config's `nodePools`."
    return f"No small change to the job helps. {_ask_of_platform(trial.placement.obstacles[0])}"


def _ask_of_platform(obstacle: Obstacle) -> str:
    for refusal in obstacle.refusals:
        if isinstance(refusal, OverQuota):
            least = format_quantity(refusal.resource, refusal.used + refusal.wanted)
            return (
                f"Have {refusal.resource} in the quota {refusal.quota} raised to {least} or more."
            )
        return "Have the namespace's policy changed, or use another namespace."
    needs = ", ".join(f"{amount(name, n)} {name}" for name, n in obstacle.requests.items() if n)
    return (
        f"Add a node that suits the {obstacle.role} and has {needs}. "
        "If an autoscaler can make one, declare its pool in the config's `nodePools`."
    )


def _warnings(trial: Trial) -> Iterator[Reason]:
    placement = trial.placement
    if placement.tempting_node:
        remedy = steer_driver(trial)
        yield Reason(
            "driver_may_displace_executors",
            f"kube-scheduler may put the driver on {placement.tempting_node} rather than "
            f"{placement.driver_node}, and fewer executors would then have a place.",
            str(
                remedy or f"Give the driver a node affinity that avoids {placement.tempting_node}."
            ),
        )
    for role, (seconds, taint) in placement.evictions.items():
        yield Reason(
            "toleration_expires",
            f"The {role} lands on a node with the taint {taint}, and is evicted after {seconds} s.",
            f"Remove `tolerationSeconds` from the {role}'s toleration of {taint.key}.",
        )
