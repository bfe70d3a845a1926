"""Receivers' cursors in the event log, and the notifications that lie past them."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from orchestrator.clock import Clock
from orchestrator.notifications.cursors import Cursor, take_up
from orchestrator.notifications.messages import Notification
from orchestrator.notifications.receivers import EVERY_QUEUE, Receiver, Topic
from orchestrator.spec.notify import Kind
from orchestrator.store import queries, retention, rows
from orchestrator.store.database import Database, Rows, Transaction
from orchestrator.store.schema import events, jobs, slot_events
from orchestrator.store.schema import receiver_cursors as cursors
from orchestrator.store.statements import Query
from orchestrator.store.writer import not_leader

MOST_COUNTED = 100_000
_ANNOUNCEMENT_SECONDS = 3600  # A receiver that no leader has taken up by then was withdrawn.

# By topic, the id of the last event that is done with.
Positions = Mapping[Topic, int]

_ALL = sa.select(cursors)
_WITHDRAWN = cursors.delete().where(cursors.c.announced_at < sa.bindparam("before"))
_ADVANCE = cursors.update().where(
    cursors.c.receiver == sa.bindparam("of"),
    cursors.c.kind == sa.bindparam("of_kind"),
    cursors.c.queue == sa.bindparam("of_queue"),
)


@dataclass(frozen=True)
class Undelivered:
    count: int  # At most `MOST_COUNTED`.
    since: datetime | None


@dataclass(frozen=True)
class _Queries:
    page: Query
    count: Query
    expiring: Query


class NotificationStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._queries_for = functools.lru_cache(128)(functools.partial(_queries_for, database))

    async def announce(self, receivers: Collection[Receiver]) -> None:
        """Mark the present end of the log as the start for any receiver or topic that is new."""
        if not receivers:
            return
        async with self._database.writing() as transaction:
            ((_, _, last_event, _),) = await transaction.run(rows.LOCK_COUNTERS)
            now = await self._forget_withdrawn(transaction)
            new = (
                Cursor(each.name, each.address, topic, last_event, now)
                for each in receivers
                for topic in each.topics
            )
            await transaction.run_for_each(self._database.insert_new(cursors), _rows_of(new))

    async def take_up(self, receivers: Collection[Receiver], *, epoch: int) -> dict[str, Positions]:
        """Make these the only receivers that are owed anything, and return where each one is."""
        if not receivers and not await self._database.rows(_ALL):
            return {}
        async with self._database.writing() as transaction:
            last_event = await _lock_as_leader(transaction, epoch)
            await self._forget_withdrawn(transaction)
            stored = _to_cursors(await transaction.run(_ALL))
            if (wanted := take_up(stored, receivers, last_event)) != stored:
                await transaction.run(cursors.delete())
                await transaction.run_for_each(cursors.insert(), _rows_of(wanted))
        return _positions_by_receiver(wanted)

    async def get_positions(self) -> dict[str, Positions]:
        """Return where each receiver is, of those that a leader has taken up."""
        return _positions_by_receiver(_to_cursors(await self._database.rows(_ALL)))

    async def save_positions(self, receiver: str, positions: Positions, *, epoch: int) -> None:
        changes = [
            {"of": receiver, "of_kind": kind.value, "of_queue": queue, "position": position}
            for (kind, queue), position in positions.items()
        ]
        async with self._database.writing() as transaction:
            await _lock_as_leader(transaction, epoch)
            await transaction.run_for_each(_ADVANCE, changes)

    async def list_undelivered(
        self, positions: Positions, limit: int
    ) -> tuple[list[Notification], int]:
        """Return the next notifications, and an event's id up to which there are no others."""
        # Ids follow commit order, so the second read sees every event up to this one.
        ((last_event,),) = await self._database.rows(queries.LAST_EVENT)
        page = await self._read_page(positions, limit)
        last_found = page[-1].id if page else 0
        return page, last_found if len(page) == limit else max(last_found, last_event)

    async def measure_backlog(self, positions: Positions) -> Undelivered:
        if not (first := await self._read_page(positions, 1)):
            return Undelivered(0, None)
        query = self._queries_of(positions).count
        ((count,),) = await self._database.rows(query, **_parameters(positions))
        return Undelivered(count, first[0].event.time)

    async def count_expiring(self, positions: Positions, before: float) -> int:
        """Count the undelivered notifications that go if retention deletes up to this time."""
        query = self._queries_of(positions).expiring
        return int(
            (await self._database.rows(query, before=before, **_parameters(positions)))[0][0]
        )

    async def _read_page(self, positions: Positions, limit: int) -> list[Notification]:
        query = self._queries_of(positions).page
        found = await self._database.rows(query, most=limit, **_parameters(positions))
        return [Notification(event_id, Kind(kind), data) for event_id, kind, data in found]

    def _queries_of(self, positions: Positions) -> _Queries:
        return self._queries_for(tuple(sorted(positions)))

    async def _forget_withdrawn(self, transaction: Transaction) -> float:
        now = self._clock.now().timestamp()
        await transaction.run(_WITHDRAWN, before=now - _ANNOUNCEMENT_SECONDS)
        return now


async def _lock_as_leader(transaction: Transaction, own_epoch: int) -> int:
    """Return the last event's id, or raise NotLeader."""
    ((epoch, _, last_event, _),) = await transaction.run(rows.LOCK_COUNTERS)
    if epoch != own_epoch:
        raise not_leader()
    return int(last_event)


def _parameters(positions: Positions) -> dict[str, int]:
    each = {f"after_{index}": positions[topic] for index, topic in enumerate(sorted(positions))}
    return each | {"after": min(positions.values())}


def _queries_for(database: Database, topics: tuple[Topic, ...]) -> _Queries:
    """Build the queries of these topics. `_parameters` gives what they are run with."""
    after = sa.bindparam("after", type_=sa.BigInteger)
    before = sa.bindparam("before", type_=sa.Double)
    of_jobs, of_slots = [], []
    for index, (kind, queue) in enumerate(topics):
        position = sa.bindparam(f"after_{index}", type_=sa.BigInteger)
        if kind is Kind.MISSED:
            its_queue = database.text_at(slot_events.c.data, "queue")
            of_slots.append((slot_events.c.id > position) & _is_in(its_queue, queue))
        else:
            is_of_kind = events.c.notified_as == kind.value
            of_jobs.append((events.c.id > position) & is_of_kind & _is_in(jobs.c.queue, queue))
    # An outer join, so that SQLite walks the events' index and not the jobs.
    job_events = (
        sa.select(events.c.id, events.c.notified_as.label("kind"), events.c.data)
        .outerjoin(jobs, jobs.c.number == events.c.job)
        .where(events.c.id > after, events.c.notified_as.is_not(None), sa.or_(sa.false(), *of_jobs))
    )
    missed = sa.literal_column(f"'{Kind.MISSED}'", sa.Text).label("kind")
    missed_slots = sa.select(slot_events.c.id, missed, slot_events.c.data).where(
        slot_events.c.id > after, sa.or_(sa.false(), *of_slots)
    )
    most = sa.bindparam("most", type_=sa.Integer)
    page = _union(
        job_events.order_by(events.c.id).limit(most),
        missed_slots.order_by(slot_events.c.id).limit(most),
    )
    job_ids = job_events.with_only_columns(events.c.id)
    slot_ids = missed_slots.with_only_columns(slot_events.c.id)
    counted = sa.select(_union(job_ids, slot_ids)).limit(MOST_COUNTED).subquery()
    expiring = _union(
        job_ids.where(retention.has_ended_before(before), rows.IS_KEPT),
        slot_ids.where(slot_events.c.time < before),
    )
    return _Queries(
        sa.select(page).order_by(page.c.id).limit(most),
        sa.select(sa.func.count()).select_from(counted),
        sa.select(sa.func.count()).select_from(expiring),
    )


def _is_in(its_queue: sa.ColumnElement[str], queue: str) -> sa.ColumnElement[bool]:
    return sa.true() if queue == EVERY_QUEUE else its_queue == queue


def _union(*parts: Query) -> sa.Subquery:
    """Join queries in one statement, so that both see the same commit."""
    return sa.union_all(*(sa.select(each.subquery()) for each in parts)).subquery()


def _to_cursors(found: Rows) -> set[Cursor]:
    return {
        Cursor(receiver, address, Topic(Kind(kind), queue), position, announced_at)
        for receiver, kind, queue, address, position, announced_at in found
    }


def _rows_of(some: Iterable[Cursor]) -> list[dict[str, Any]]:
    return [
        {
            "receiver": each.receiver,
            "kind": each.topic.kind.value,
            "queue": each.topic.queue,
            "address": each.address,
            "position": each.position,
            "announced_at": each.announced_at,
        }
        for each in some
    ]


def _positions_by_receiver(some: Iterable[Cursor]) -> dict[str, Positions]:
    positions = defaultdict[str, dict[Topic, int]](dict)
    for each in some:
        if not each.announced_at:
            positions[each.receiver][each.topic] = each.position
    return dict(positions)
