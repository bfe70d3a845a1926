"""Sums what jobs requested and used, by queue, user or label."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from orchestrator.intake.context import RequestContext
from orchestrator.records import JobRecord
from orchestrator.sizing.totals import Group, Grouping, Hours, added, hours_of, usage_until
from orchestrator.status import State
from orchestrator.usage import UsageReport, UsageTotal

MOST_GROUPS = 1000
_NOTHING = Group(0, Hours())


async def sum_usage(
    context: RequestContext, by: Grouping, since: datetime | None, until: datetime | None
) -> UsageReport:
    """Sum the time that attempts ran within the span, whether or not they have ended."""
    store, now = context.store, context.clock.now()
    end = min(until or now, now)
    groups = await store.usage.sum_by(by, since, end, MOST_GROUPS)
    total = (await store.usage.sum_by(None, since, end, 1)).get(None, _NOTHING)
    # Read last, so that an attempt which ends meanwhile does not count twice.
    open_jobs = await store.list_open_jobs()

    def report() -> UsageReport:
        live = list(_live(open_jobs, since, end, now))
        merged = dict(groups)
        for job, hours in live:
            merged[by.key_of(job)] = _plus(merged.get(by.key_of(job), _NOTHING), [hours])
        whole = _total(None, _plus(total, [hours for _, hours in live]))
        return UsageReport(by=str(by), since=since, until=end, items=_largest(merged), total=whole)

    return await asyncio.to_thread(report)


def _live(
    jobs: Sequence[JobRecord], since: datetime | None, until: datetime, now: datetime
) -> Iterator[tuple[JobRecord, Hours]]:
    """Yield each job that runs, with its attempt's share of the span."""
    for job in jobs:
        start, usage = job.attempt.started_at, usage_until(job.attempt, now)
        if job.attempt.state is State.RUNNING and start and usage:
            within = until - max(start, since or start)
            if within.total_seconds() > 0:
                yield job, hours_of(usage).scaled(within / (now - start))


def _plus(group: Group, attempts: Sequence[Hours]) -> Group:
    return Group(group.attempts + len(attempts), added([group.hours, *attempts]))


def _largest(groups: Mapping[str | None, Group]) -> tuple[UsageTotal, ...]:
    totals = (_total(key, group) for key, group in groups.items())
    return tuple(sorted(totals, key=lambda it: -it.gib_hours_requested)[:MOST_GROUPS])


def _total(key: str | None, group: Group) -> UsageTotal:
    hours = group.hours
    return UsageTotal(
        key=key,
        attempts=group.attempts,
        core_hours_requested=hours.cores_requested,
        core_hours_used=hours.cores_used,
        gib_hours_requested=hours.gib_requested,
        gib_hours_used=hours.gib_used,
        measured_share=hours.gib_measured / hours.gib_requested if hours.gib_requested else 0,
    )
