"""The store of jobs. A change of state and its event always commit together."""

from __future__ import annotations

import contextlib
import math
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from orchestrator.errors import InvalidInput
from orchestrator.records import JobRecord
from orchestrator.spec.config import Retention
from orchestrator.status import State
from orchestrator.store import retention, rows
from orchestrator.store.bundles import BundleStore
from orchestrator.store.catalogue import Catalogue
from orchestrator.store.database import Database
from orchestrator.store.leases import Leases
from orchestrator.store.logs import LogStore
from orchestrator.store.schema import events, jobs, ledger, specs
from orchestrator.store.sqlite import open_sqlite
from orchestrator.store.tokens import TokenStore
from orchestrator.store.writer import Change, Insert, Update, Writer, no_such_job

_EVENTS_A_PAGE = 500
_BY_ID = rows.select_jobs(rows.JOBS.where(jobs.c.id == sa.bindparam("id")))
_IS_QUEUED = jobs.c.state == State.QUEUED.value
_EVENTS = (
    sa.select(events.c.id, events.c.is_final, events.c.data)
    .where(events.c.id > sa.bindparam("after"))
    .order_by(events.c.id)
    .limit(_EVENTS_A_PAGE)
)
_EVENTS_OF_JOB = _EVENTS.where(events.c.job == sa.bindparam("job"))


@dataclass(frozen=True)
class StoredEvent:
    id: int
    is_final: bool
    data: str


class Store:
    EVENTS_A_PAGE = _EVENTS_A_PAGE

    def __init__(self, database: Database) -> None:
        self._database = database
        self._writer = Writer(database)
        self.is_shared, self.signals = database.is_shared, database.signals
        self.logs = LogStore(database, self._writer)
        self.bundles = BundleStore(database)
        self.leases = Leases(database)
        self.tokens = TokenStore(database)
        self.catalogue = Catalogue(database)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, url: str, *, as_server: bool = True) -> AsyncIterator[Store]:
        async with _open_database(url, as_server=as_server) as database:
            store = cls(database)
            async with contextlib.aclosing(store._writer):
                yield store

    async def add(
        self,
        job: JobRecord,
        spec: str,
        *,
        bundle: str | None = None,
        key: str | None = None,
        max_queued: float = math.inf,
    ) -> JobRecord | None:
        """Return the job, numbered and on disk, or None if the idempotency key is taken."""
        insert = Insert(job, spec, bundle, key, max_queued)
        added: JobRecord | None = await self._writer.write(insert)
        return added

    async def update(self, job_id: str, change: Change, *, epoch: int | None = None) -> JobRecord:
        """Apply the change to the job as it then is, atomically, and return the result."""
        job: JobRecord = await self._writer.write(Update(job_id, change, epoch))
        return job

    async def get(self, job_id: str) -> JobRecord:
        found = rows.to_records(await self._database.rows(_BY_ID, id=job_id))
        if not found:
            raise no_such_job(job_id)
        return found[0]

    async def with_key(self, key: str) -> tuple[JobRecord, str] | None:
        """Return the job that was submitted under an idempotency key, and its spec."""
        query = sa.select(jobs.c.id, specs.c.spec).join(specs, specs.c.job == jobs.c.number)
        for job_id, spec in await self._database.rows(query.where(specs.c.idempotency_key == key)):
            return await self.get(job_id), spec
        return None

    async def specs(self, of: Collection[JobRecord]) -> dict[int, str]:
        """Return what was submitted, by job number."""
        chosen = specs.c.job.in_([job.number for job in of])
        found = await self._database.rows(sa.select(specs.c.job, specs.c.spec).where(chosen))
        return {row.job: row.spec for row in found}

    async def page(
        self,
        limit: int,
        *,
        states: Collection[State] = (),
        queue: str | None = None,
        before: int = 0,
    ) -> list[JobRecord]:
        """Return jobs, newest first."""
        query = rows.JOBS.order_by(jobs.c.number.desc()).limit(limit)
        if states:
            query = query.where(jobs.c.state.in_([state.value for state in states]))
        if queue:
            query = query.where(jobs.c.queue == queue)
        if before:
            query = query.where(jobs.c.number < before)
        return sorted(await self._select(query), key=lambda job: -job.number)

    async def waiting_queues(self) -> list[str]:
        """Name the queues that hold jobs, with one index seek each however long they are."""
        first = sa.select(sa.func.min(jobs.c.queue)).where(_IS_QUEUED)
        names: list[str] = []
        while True:
            query = first.where(jobs.c.queue > names[-1]) if names else first
            if (name := (await self._database.rows(query))[0][0]) is None:
                return names
            names.append(name)

    async def in_line(self, queue: str, limit: int, moment: datetime) -> list[JobRecord]:
        """Return the queued jobs that aren't backing off: by priority, then oldest first."""
        is_due = jobs.c.not_before.is_(None) | (jobs.c.not_before + 0 <= moment.timestamp())
        query = rows.JOBS.where(_IS_QUEUED, jobs.c.queue == queue, is_due)
        found = await self._select(query.order_by(jobs.c.rank, jobs.c.number).limit(limit))
        return sorted(found, key=_place)

    async def position(self, job: JobRecord) -> int:
        ahead = sa.tuple_(jobs.c.rank, jobs.c.number) < _place(job)
        query = sa.select(sa.func.count()).where(_IS_QUEUED, jobs.c.queue == job.queue, ahead)
        return int((await self._database.rows(query))[0][0]) + 1

    async def next_retry(self, moment: datetime) -> datetime | None:
        later = jobs.c.not_before > moment.timestamp()
        due = (await self._database.rows(sa.select(sa.func.min(jobs.c.not_before)).where(later)))[0]
        return datetime.fromtimestamp(due[0], UTC) if due[0] else None

    async def open_jobs(self) -> list[JobRecord]:
        """Return the jobs that a new leader has to adopt."""
        return await self._select(rows.JOBS.where(jobs.c.is_open == sa.true()))

    async def events(self, after: int, job: JobRecord | None = None) -> list[StoredEvent]:
        """Return the next events, of one job or of all."""
        if job:
            found = await self._database.rows(_EVENTS_OF_JOB, after=after, job=job.number)
        else:
            found = await self._database.rows(_EVENTS, after=after)
        return [StoredEvent(*row) for row in found]

    async def last_event_id(self) -> int:
        return int((await self._database.rows(sa.select(ledger.c.last_event)))[0][0])

    async def sweep(self, keep: Retention, moment: datetime) -> None:
        await retention.sweep(self._database, keep, moment)

    async def _select(self, query: sa.Select[*tuple[Any, ...]]) -> list[JobRecord]:
        return rows.to_records(await self._database.rows(rows.select_jobs(query)))


def _open_database(url: str, *, as_server: bool) -> AbstractAsyncContextManager[Database]:
    scheme, _, rest = url.partition("://")
    kind = scheme.partition("+")[0]
    if kind in ("postgres", "postgresql"):
        from orchestrator.store.postgres import open_postgres  # `berth run` needn't load it.

        return open_postgres(f"postgresql://{rest}")
    if kind == "sqlite" and rest.startswith("/") and rest[1:] not in ("", ":memory:"):
        return open_sqlite(rest[1:], as_server=as_server)
    fix = "Write `sqlite:///berth.db`, or `postgresql://USER:PASSWORD@HOST/NAME`."
    raise InvalidInput.of("Berth cannot use this database.", fix, path=("database",))


def _place(job: JobRecord) -> tuple[int, int]:
    return -job.priority, job.number
