"""What a server makes sure of, or warns about, before it takes on a config's clusters."""

from __future__ import annotations

from collections import defaultdict

import structlog

from orchestrator.backends.base import AttemptBlocked
from orchestrator.check.formatting import format_count, format_names
from orchestrator.clusters.target import Target
from orchestrator.errors import Conflict
from orchestrator.platform import Platform
from orchestrator.store import Store

log = structlog.get_logger()


async def require_live_jobs_followed(store: Store, platform: Platform) -> None:
    """Refuse to start if this server, as the leader, could not follow a live job."""
    unlisted = []
    for job in await store.list_open_jobs():
        if job.state.is_live:
            try:
                target = await platform.target_of(job.attempt)
            except AttemptBlocked as error:
                message = f"The job {job.id} is live. {error.message}"
                raise Conflict(message, remedy=error.remedy) from None
            if platform.config.clusters and not target.config.cluster:
                unlisted.append(job.id)
    if unlisted:
        log.warning(
            f"These live jobs are on none of the config's `clusters`: {format_names(unlisted)}. "
            "Berth follows them as its flags say, but `berth cluster list` leaves them out."
        )


async def require_clusters_kept(store: Store, old: Platform, new: Platform) -> None:
    """Raise Conflict if a new config would take a cluster away from its live jobs."""
    abandoned = defaultdict[Target, list[str]](list)
    for job in await store.clusters.list_live_jobs():
        before, after = (it.find_target(job.cluster, job.api_server) for it in (old, new))
        if not before or not (job.cluster or job.api_server):  # Any config can follow these.
            continue
        if not after or (job.cluster and _location(before) != _location(after)):
            abandoned[before].append(job.id)
    for target, jobs in abandoned.items():
        name = target.name
        deed = "moves" if target.config.cluster and name in new.targets else "removes"
        remedy = (
            f"Run `berth cluster drain {name} --wait` first, or `berth cluster declare-lost "
            f"{name}` if it is gone. Then reload the config again."
        )
        if not target.config.cluster:
            remedy = f"Keep it in `clusters` until it is drained, as `{name}: {{}}`."
        raise Conflict(
            f"This {deed} the cluster {name}, which has {format_count(len(jobs), 'live job')}: "
            f"{format_names(jobs)}.",
            remedy=remedy,
            code="cluster_in_use",
        )


async def warn_about_clusters(store: Store, platform: Platform) -> None:
    """Log the clusters that share an address, and those that have gone with leftovers on them."""
    first_at: dict[str, str] = {}
    for name, target in platform.targets.items():
        if target.address and (first := first_at.setdefault(target.address, name)) != name:
            log.warning(
                f"The clusters {first} and {name} are both at {target.address}, so the room on "
                "nodes that they share counts twice. Keep one of them."
            )
    for name in (await store.clusters.count_leftovers()).keys() - platform.targets.keys():
        jobs = [job_id for job_id, _ in await store.clusters.list_leftovers(name)]
        log.warning(
            f"The config lacks the lost cluster {name}, where these jobs may still run: "
            f"{format_names(jobs)}. If it comes back, add it again, and Berth removes them."
        )


def _location(target: Target) -> str | None:
    own = target.config.clusters.get(target.name)
    return own.snapshot if own and target.backend.name == "simulated" else target.address
