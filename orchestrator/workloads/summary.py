"""Sums up a replay, as JSON and as text."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from orchestrator.check.formatting import format_count, format_names
from orchestrator.text_table import table
from orchestrator.workloads.formatting import format_duration, format_job
from orchestrator.workloads.schedule_summary import ScheduleSummary
from orchestrator.workloads.window import Window
from simulator.replay import OUTCOMES, JobResult, NodeResult, NodeUsage, Phase, Result

_RESOURCES = ("cpu", "memory")
_NO_PLACE_CAUSES = ("no_room", "no_spot", "start_timeout", "executors_refused")


def all_were_placed(result: Result) -> bool:
    """Whether no job was stuck, was refused, or failed because its pods could not be placed."""
    outcomes = (job.outcome for job in result.jobs)
    return not any(
        it.phase in (Phase.STUCK, Phase.REFUSED) or it.cause in _NO_PLACE_CAUSES for it in outcomes
    )


def to_json(
    result: Result, policy: str, schedules: ScheduleSummary | None = None
) -> dict[str, Any]:
    window = schedules.window if schedules else None
    outcomes = [it for it in OUTCOMES if schedules or it is not Phase.REPLACED]
    return {
        "policy": policy,
        **_counts(result.jobs, outcomes),
        "makespanSeconds": round(result.makespan, 3),
        "utilisation": _utilisation(result),
        "retries": _retries(result),
        "spotFallbacks": sum(job.fell_back for job in result.jobs),
        "preemptedPods": result.preempted_pods,
        **_node_changes(result.nodes),
        **_usage(result.usage),
        "pools": {name: _usage(usage) for name, usage in result.usage_by_pool.items()},
        "queues": {name: _counts(jobs, outcomes) for name, jobs in _by_queue(result).items()},
        **({"clusters": _clusters(result, outcomes)} if result.clusters else {}),
        **(schedules.to_json() if schedules else {}),
        "timelines": [_timeline(job, window, bool(result.clusters)) for job in result.jobs],
    }


def to_text(result: Result, policy: str, schedules: ScheduleSummary | None = None) -> str:
    window = schedules.window if schedules else None
    rows = [f"  {name:<13}{value}" for name, value in key_figures(result, schedules)]
    parts = (
        "\n".join([f"{headline(result)} (policy: {policy})", *rows]),
        _aligned(cluster_table(result)) if result.clusters else "",
        "\n".join(_cluster_choices(result, window)),
        _aligned(schedules.table()) if schedules else "",
        "\n".join(unfinished_jobs(result, window)),
    )
    return "\n\n".join(filter(None, parts))


def headline(result: Result) -> str:
    counts = ((len(result.ending(phase)), phase) for phase in OUTCOMES)
    parts = (f"{n:,} {phase}" for n, phase in counts if n or phase is Phase.FINISHED)
    return f"{format_count(len(result.jobs), 'job')}: {', '.join(parts)}"


def key_figures(result: Result, schedules: ScheduleSummary | None) -> Iterator[tuple[str, str]]:
    """Yield a label and a value for each figure that the text and the page show."""
    if schedules:
        yield from schedules.key_figures()
    if result.makespan:
        yield "makespan", format_duration(result.makespan)
    if waits := _format_waits(result.jobs):
        yield "wait", waits
    shares = (f"{result.utilisation(name):.0%} of {name}" for name in _RESOURCES)
    yield "requested", ", ".join(shares)
    if retries := _retries(result):
        yield "retries", f"{retries:,}"
    if fallbacks := sum(job.fell_back for job in result.jobs):
        yield "spot", f"{format_count(fallbacks, 'job')} fell back to on demand"
    if result.preempted_pods:
        yield "preempted", format_count(result.preempted_pods, "pod")
    yield from _node_figures(result)
    queues = _by_queue(result)
    for name, jobs in queues.items() if len(queues) > 1 else ():
        waits = _format_waits(jobs)
        yield "queue", f"{name}: {format_count(len(jobs), 'job')}{waits and f', wait {waits}'}"


def cluster_table(result: Result) -> list[list[str]]:
    """Return the headings, and then a row for each cluster."""
    rows = [["cluster", "jobs", "finished", "attempts", "nodes", "added", "lost", *_RESOURCES]]
    attempts = _attempts_by_cluster(result)
    for name, jobs in _by_cluster(result).items():
        nodes = result.nodes_of(name)
        changes, finished = _node_counts(nodes), _counts(jobs, [Phase.FINISHED])["finished"]
        counts = len(jobs), finished, attempts[name], len(nodes), changes["added"], changes["lost"]
        shares = (f"{result.utilisation(it, name):.0%}" for it in _RESOURCES)
        rows.append([name, *(f"{it:,}" for it in counts), *shares])
    return rows


def unfinished_jobs(result: Result, window: Window | None) -> Iterator[str]:
    """Yield a line for each outcome and cause with which jobs did not finish."""
    names = defaultdict(list)
    for job in result.jobs:
        if (outcome := job.outcome).phase is not Phase.FINISHED:
            names[outcome.phase, outcome.cause, outcome.detail].append(format_job(job, window))
    for (phase, cause, detail), jobs in names.items():
        yield f"{len(jobs):,} {phase} ({cause}): {format_names(jobs)}. {detail}"


def _cluster_choices(result: Result, window: Window | None) -> Iterator[str]:
    """Yield a line for each cluster and ground on which jobs last went there."""
    names = defaultdict(list)
    for jobs in _by_cluster(result).values():
        for job in jobs:
            names[job.dispatches[-1].ground].append(format_job(job, window))
    for ground, alike in names.items():
        yield f"{format_count(len(alike), 'job')} went to {ground}: {format_names(alike)}."


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lay out a table whose first row is its headings."""
    headings, *lines = rows
    return table([[heading.upper() for heading in headings], *lines])


def _node_figures(result: Result) -> Iterator[tuple[str, str]]:
    counts = _node_counts(result.nodes)
    if any(counts.values()):
        shown = (name for name, count in counts.items() if count or name != "removed")
        yield "nodes", ", ".join(f"{counts[name]:,} {name}" for name in shown)
    if not (by_pool := result.usage_by_pool):  # The same nodes were there whatever the jobs did.
        return
    usage = result.usage
    yield "node-hours", f"{usage.node_hours:,.2f}"
    if usage.cost is not None:
        yield "cost", _format_cost(usage)
    for name, usage in by_pool.items():
        cost = "" if usage.cost is None else f", cost {_format_cost(usage)}"
        yield "pool", f"{name}: {usage.node_hours:,.2f} node-hours{cost}"


def _format_cost(usage: NodeUsage) -> str:
    if usage.priced_node_hours < usage.node_hours:
        return f"{usage.cost:,.2f} (only {usage.priced_node_hours:,.2f} node-hours have a price)"
    return f"{usage.cost:,.2f}"


def _node_counts(nodes: Sequence[NodeResult]) -> dict[str, int]:
    return {
        "added": sum(it.node.pool is not None for it in nodes),
        "removed": sum(it.is_consolidated for it in nodes),
        "lost": sum(it.removed is not None and not it.is_consolidated for it in nodes),
    }


def _node_changes(nodes: Sequence[NodeResult]) -> dict[str, int]:
    return {f"nodes{name.title()}": count for name, count in _node_counts(nodes).items()}


def _utilisation(result: Result, cluster: str | None = None) -> dict[str, float]:
    return {name: round(result.utilisation(name, cluster), 4) for name in _RESOURCES}


def _usage(usage: NodeUsage) -> dict[str, float | None]:
    return {
        "nodeHours": round(usage.node_hours, 4),
        "cost": None if usage.cost is None else round(usage.cost, 4),
        "pricedNodeHours": round(usage.priced_node_hours, 4),
    }


def _counts(jobs: Sequence[JobResult], outcomes: Sequence[Phase]) -> dict[str, Any]:
    by_phase = Counter(job.outcome.phase for job in jobs)
    counts = {it.value: by_phase[it] for it in outcomes}
    return {"jobs": len(jobs), **counts, "waitSeconds": _waits(jobs)}


def _waits(jobs: Sequence[JobResult]) -> dict[str, float] | None:
    if not (waits := [wait for job in jobs if (wait := job.wait) is not None]):
        return None
    median, p95 = np.percentile(waits, (50, 95), method="inverted_cdf")
    figures = {"mean": np.mean(waits), "median": median, "p95": p95, "max": max(waits)}
    return {name: round(float(value), 3) for name, value in figures.items()}


def _format_waits(jobs: Sequence[JobResult]) -> str:
    waits = _waits(jobs) or {}
    return ", ".join(
        f"{name} {format_duration(value)}" for name, value in waits.items() if name != "mean"
    )


def _retries(result: Result) -> int:
    return sum(max(job.attempts - 1, 0) for job in result.jobs)


def _by_queue(result: Result) -> dict[str, list[JobResult]]:
    jobs = defaultdict(list)
    for job in result.jobs:
        jobs[job.queue].append(job)
    return dict(sorted(jobs.items()))


def _by_cluster(result: Result) -> dict[str, list[JobResult]]:
    """Return the jobs whose last attempt was on each cluster."""
    return {name: [it for it in result.jobs if it.cluster == name] for name in result.clusters}


def _attempts_by_cluster(result: Result) -> Counter[str]:
    return Counter(it.cluster for job in result.jobs for it in job.dispatches)


def _clusters(result: Result, outcomes: Sequence[Phase]) -> dict[str, Any]:
    attempts, usages = _attempts_by_cluster(result), result.usage_by_cluster
    return {
        name: {
            **_counts(jobs, outcomes),
            "attempts": attempts[name],
            "utilisation": _utilisation(result, name),
            "nodes": len(nodes := result.nodes_of(name)),
            **_node_changes(nodes),
            **_usage(usages[name]),
        }
        for name, jobs in _by_cluster(result).items()
    }


def _dispatches(job: JobResult) -> dict[str, Any]:
    each = [
        {"atSeconds": it.at, "cluster": it.cluster, "detail": it.detail} for it in job.dispatches
    ]
    return {"cluster": job.cluster, "dispatches": each}


def _timeline(job: JobResult, window: Window | None, has_clusters: bool) -> dict[str, Any]:
    slot = {"schedule": job.schedule, "slot": window.iso(job.submitted)} if window else {}
    return {
        "name": job.name,
        **(slot if job.schedule is not None else {}),
        "queue": job.queue,
        **(_dispatches(job) if has_clusters else {}),
        "outcome": job.outcome.phase.value,
        "attempts": job.attempts,
        "waitSeconds": None if job.wait is None else round(job.wait, 3),
        "changes": [
            {"atSeconds": it.at, "phase": it.phase.value}
            | ({"time": window.iso(it.at)} if window else {})
            | ({"cause": it.cause, "detail": it.detail} if it.cause else {})
            for it in job.timeline
        ],
    }
