"""Lists, drains and resumes clusters, and declares them lost."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import structlog

from orchestrator.clusters.target import Target, settle_all
from orchestrator.errors import BadRequest, Conflict, Unavailable
from orchestrator.intake.context import RequestContext
from orchestrator.platform import Platform
from orchestrator.spec.messages import suggest
from orchestrator.status import ClusterStatus
from orchestrator.store import Store
from orchestrator.store.clusters import ClusterState, StoredCluster
from simulator import Cluster

JOBS_NAMED = 20
_VERBS: Mapping[ClusterState, str] = {"open": "resume", "drained": "drain", "lost": "declare-lost"}

log = structlog.get_logger()


async def list_clusters(context: RequestContext) -> list[ClusterStatus]:
    """Return the config's clusters, in its order, as this replica sees them."""
    targets, store = context.platform.targets.values(), context.store
    await settle_all(targets)
    stored, leftovers = await store.clusters.get_all(), await store.clusters.count_leftovers()
    live = await _live_jobs(store, context.platform)
    return [
        await _describe(it, stored.get(it.name, StoredCluster()), live[it.name], leftovers)
        for it in targets
    ]


async def set_cluster_state(
    context: RequestContext, name: str, state: ClusterState
) -> ClusterStatus:
    """Drain a cluster, resume it, or declare it lost, which has the leader move its jobs."""
    context.caller.require_admin("drain or resume a cluster, or declare it lost")
    target = require_target(context.platform, name)
    if state == "lost":
        await _require_outage(target)
    await context.store.clusters.set_state(name, state, context.action(_VERBS[state]))
    log.info("cluster changed", cluster=name, action=_VERBS[state], by=context.caller.user)
    return next(it for it in await list_clusters(context) if it.name == name)


def require_target(platform: Platform, name: str) -> Target:
    if name not in platform.targets:
        message, remedy = (
            f"There is no cluster named {name[:80]!r}.",
            suggest(name, platform.targets),
        )
        raise BadRequest(message, remedy=remedy, code="unknown_cluster")
    return platform.targets[name]


async def _require_outage(target: Target) -> None:
    with contextlib.suppress(Unavailable):
        await target.health.confirm()
        if target.config.cluster or not target.view.outage:
            raise Conflict(
                f"The cluster {target.name} answers, so it is not lost.",
                remedy=f"To empty it, run `berth cluster drain {target.name} --wait`.",
                code="cluster_answers",
            )


async def _live_jobs(store: Store, platform: Platform) -> defaultdict[str, list[str]]:
    """Return the ids of the live jobs of each of the platform's clusters that has any."""
    by_cluster = defaultdict(list)
    for job in await store.clusters.list_live_jobs():
        if target := platform.find_target(job.cluster, job.api_server):
            by_cluster[target.name].append(job.id)
    return by_cluster


async def _describe(
    target: Target, stored: StoredCluster, live: Sequence[str], leftovers: Mapping[str, int]
) -> ClusterStatus:
    outage, is_drained = target.outage, stored.state != "open"
    is_seen = not outage and target.config.placement != "off"
    cluster = await target.view.snapshot() if is_seen else None
    states = {
        "lost": stored.state == "lost",
        "unreachable": bool(outage),
        "draining": is_drained and bool(live),
        "drained": is_drained,
    }
    return ClusterStatus.model_validate(
        {
            "name": target.name,
            "backend": target.config.backend,
            "state": next((state for state, holds in states.items() if holds), "ready"),
            "drained": is_drained,
            "reachable": not outage,
            "reason": outage,
            "address": target.address,
            "running": len(live),
            "jobs": live[:JOBS_NAMED],
            "leftovers": leftovers.get(target.name, 0),
            "actions": stored.actions,
            **(_totals(cluster) if cluster else {}),
        }
    )


def _totals(cluster: Cluster) -> dict[str, object]:
    state = cluster.state
    devices = {name for node in cluster.nodes for name in node.allocatable if "/" in name}
    units = {"cpu": 1000, "memory": 1, **dict.fromkeys(sorted(devices), 1)}
    return {
        "nodes": len(cluster.nodes),
        "allocatable": {it: state.nodes.allocatable(it).sum() / n for it, n in units.items()},
        "requested": {it: state.requested(it).sum() / n for it, n in units.items()},
    }
