"""The core-hours and GiB-hours of attempts that have ended, and their sums."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.records import AttemptRecord, JobRecord
from orchestrator.sizing.totals import Group, Grouping, Hours, hours_of
from orchestrator.store.database import Database
from orchestrator.store.schema import usage

_SINCE, _UNTIL = (sa.bindparam(name, type_=sa.Double) for name in ("since", "until"))
_START = sa.case((usage.c.started_at < _SINCE, _SINCE), else_=usage.c.started_at)
_END = sa.case((usage.c.ended_at > _UNTIL, _UNTIL), else_=usage.c.ended_at)
_SHARE = (_END - _START) / (usage.c.ended_at - usage.c.started_at)


def usage_row(job: JobRecord, attempt: AttemptRecord) -> dict[str, Any] | None:
    """Return the row of an attempt that has ended, if it ran."""
    start, end = attempt.started_at, attempt.finished_at
    if not (attempt.usage and start and end and start < end):
        return None
    return {
        "job": job.number,
        "attempt": attempt.number,
        "queue": job.queue,
        "owner": job.user,
        "labels": orjson.dumps(job.labels).decode(),
        "started_at": start.timestamp(),
        "ended_at": end.timestamp(),
        **hours_of(attempt.usage)._asdict(),
    }


class UsageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def sum_by(
        self, grouping: Grouping | None, since: datetime | None, until: datetime, limit: int
    ) -> dict[str | None, Group]:
        """Return the groups that requested the most memory or, with no grouping, the whole.

        An attempt that runs over an end of the span counts for its time within it.
        """
        shares = (usage.c[name] * _SHARE for name in Hours._fields)
        within = (
            sa.select(self._key(grouping).label("key"), *map(sa.label, Hours._fields, shares))
            .where(usage.c.ended_at > _SINCE, usage.c.started_at < _UNTIL)
            .subquery()
        )
        sums = {name: sa.func.sum(within.c[name], type_=sa.Double) for name in Hours._fields}
        query = sa.select(within.c.key, sa.func.count(), *sums.values()).group_by(within.c.key)
        found = await self._database.rows(
            query.order_by(sums["gib_requested"].desc()).limit(limit),
            since=since.timestamp() if since else 0.0,
            until=until.timestamp(),
        )
        return {key: Group(attempts, Hours(*hours)) for key, attempts, *hours in found}

    def _key(self, grouping: Grouping | None) -> sa.ColumnElement[str]:
        if grouping is None:
            return sa.cast(sa.null(), sa.Text)
        if grouping.label:
            return self._database.text_at(usage.c.labels, grouping.label)
        return usage.c.queue if grouping.field == "queue" else usage.c.owner
