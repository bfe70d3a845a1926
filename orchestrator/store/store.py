"""The store of jobs. A change of state and its event always commit together."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from orchestrator.caching import SingleFlightCache
from orchestrator.clock import SYSTEM_CLOCK, Clock
from orchestrator.errors import InvalidInput, Unavailable
from orchestrator.records import EventRecord, JobRecord
from orchestrator.spec.config import Retention
from orchestrator.status import State
from orchestrator.store import indexing, queries, retention, rows
from orchestrator.store.backlog import Backlog
from orchestrator.store.bundles import BundleStore
from orchestrator.store.clusters import ClusterStore
from orchestrator.store.database import Database
from orchestrator.store.executor_logs import ExecutorLogStore
from orchestrator.store.leases import Leases
from orchestrator.store.livy_index import LivyIndex
from orchestrator.store.logs import LogStore
from orchestrator.store.marks import Mark
from orchestrator.store.migrate import never_served
from orchestrator.store.node_shapes import NodeShapeStore
from orchestrator.store.notifications import NotificationStore
from orchestrator.store.plans import PlanStore
from orchestrator.store.queues import QueueStore
from orchestrator.store.readiness import Readiness
from orchestrator.store.restores import Restores
from orchestrator.store.schedules import ScheduleStore
from orchestrator.store.search import EVERY_JOB, JobFilter, JobSearch
from orchestrator.store.signals import EVENTS
from orchestrator.store.sqlite import open_sqlite
from orchestrator.store.statements import Statement
from orchestrator.store.tokens import TokenStore
from orchestrator.store.turns import Turns
from orchestrator.store.usage import UsageStore
from orchestrator.store.writer import Insert, Observer, Transition, Update, Writer, no_such_job

_PAST_EVERY_JOB = 2**62
_PAGE_SECONDS = 0.1


@dataclass(frozen=True)
class StoredEvent:
    id: int
    is_final: bool
    data: str

    @functools.cached_property
    def event(self) -> EventRecord:
        return EventRecord.model_validate_json(self.data)


class Store:
    """Jobs and their events. Its attributes hold the rest, such as queues, logs and tokens."""

    EVENTS_A_PAGE = queries.EVENTS_A_PAGE

    def __init__(self, database: Database, observers: Sequence[Observer], clock: Clock) -> None:
        self._database = database
        self.restores = Restores(database, clock)
        self._writer = Writer(database, self.restores, observers, clock)
        self._event_pages = SingleFlightCache(_PAGE_SECONDS)
        self.is_shared, self.signals = database.is_shared, database.signals
        self.logs = LogStore(database, self._writer)
        self.executor_logs = ExecutorLogStore(database)
        self.usage = UsageStore(database)
        self.bundles = BundleStore(database, clock)
        self.plans = PlanStore(database)
        self.leases = Leases(database)
        self.tokens = TokenStore(database, clock)
        self.node_shapes = NodeShapeStore(database, clock)
        self._search = JobSearch(database)
        self.backlog = Backlog(database)
        self.clusters = ClusterStore(database)
        self.queues = QueueStore(database)
        self.schedules = ScheduleStore(database, self._writer)
        self.turns = Turns(database)
        self.notifications = NotificationStore(database, clock)
        self.livy_index = LivyIndex(database)
        self.readiness = Readiness(database)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls,
        url: str,
        *observers: Observer,
        as_server: bool = True,
        data_dir: Path | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> AsyncIterator[Store]:
        """Open and migrate the database. `as_server` keeps other servers off a SQLite file.

        With `data_dir`, a mark is kept there of how far the database has come.
        """
        async with contextlib.AsyncExitStack() as stack:
            database = await stack.enter_async_context(open_database(url, as_server=as_server))
            store = cls(database, observers, clock)
            if data_dir:
                await stack.enter_async_context(store.restores.keeping(Mark(data_dir, url)))
            stack.push_async_callback(store._writer.aclose)
            stack.push_async_callback(store.readiness.aclose)
            stack.enter_context(store.signals.subscribed(store._event_pages.clear, EVENTS))
            yield store

    async def enqueue_job(
        self,
        job: JobRecord,
        spec: str,
        *,
        bundle: str | None = None,
        key: str | None = None,
        max_queued: float = math.inf,
    ) -> JobRecord | None:
        """Store a job and return it with its number, or None if its idempotency key is taken."""
        insert = Insert(job, spec, bundle, key, max_queued)
        added: JobRecord | None = await self._writer.write(insert)
        return added

    async def update_job(
        self, job_id: str, transition: Transition, *, epoch: int | None = None
    ) -> JobRecord:
        """Apply the transition to the job as it then is, atomically, and return the result."""
        job: JobRecord = await self._writer.write(Update(job_id, transition, epoch))
        return job

    async def begin_attempt(
        self, job_id: str, transition: Transition, plan_row: dict[str, Any], *, epoch: int | None
    ) -> JobRecord:
        """Apply a transition that adds an attempt, and store that attempt's plan with it."""
        job: JobRecord = await self._writer.write(Update(job_id, transition, epoch, plan_row))
        return job

    async def get_job(self, job_id: str) -> JobRecord:
        found = await self._select(queries.BY_ID, id=job_id)
        if not found:
            raise no_such_job(job_id)
        return found[0]

    async def get_jobs(self, job_ids: Sequence[str]) -> list[JobRecord]:
        """Return those of the jobs that exist, in no order."""
        return await self._select(queries.BY_IDS, ids=job_ids) if job_ids else []

    async def find_by_idempotency_key(self, key: str) -> tuple[JobRecord, str] | None:
        """Return the job that was submitted under an idempotency key, and its spec."""
        for job_id, spec in await self._database.rows(queries.BY_IDEMPOTENCY_KEY, key=key):
            return await self.get_job(job_id), spec
        return None

    async def release_idempotency_key(self, job: JobRecord) -> None:
        """Take a job's key from it, if it still has it, so that another job may have that key."""
        async with self._database.writing() as transaction:
            await transaction.run(queries.RELEASE_IDEMPOTENCY_KEY, of=job.number)

    async def get_specs(self, of: Collection[JobRecord]) -> dict[int, str]:
        """Return what was submitted, by job number."""
        found = await self._database.rows(queries.SPECS, numbers=[job.number for job in of])
        return {row[0]: row[1] for row in found}

    async def list_jobs(
        self, limit: int, wanted: JobFilter = EVERY_JOB, *, before: int | None = None
    ) -> list[JobRecord]:
        """Return jobs, newest first, starting below the number `before` if it is given."""
        if wanted.needs_index and await self.index_older_jobs():
            raise Unavailable(
                "Berth is still indexing the jobs from before its upgrade, so it could miss some.",
                remedy="Try again in a few minutes. `state` and `queue` work meanwhile.",
                code="indexing",
            )
        return await self._search.find(wanted, limit, before)

    async def list_unfinished_namesakes(self, job: JobRecord) -> list[JobRecord]:
        """Return the unfinished jobs of this name and queue that were submitted before it."""
        found = await self._select(
            queries.UNFINISHED_NAMESAKES,
            name=job.name,
            queue=job.queue,
            before=job.number or _PAST_EVERY_JOB,
        )
        return sorted(found, key=lambda job: job.number)

    async def index_older_jobs(self) -> bool:
        """Index some of the jobs that an older Berth stored. Return True if more remain."""
        return await indexing.index_older_jobs(self._database)

    async def list_open_jobs(self) -> list[JobRecord]:
        """Return the jobs that a new leader has to adopt."""
        return await self._select(queries.OPEN)

    async def count_unfinished(self) -> dict[tuple[State, str], int]:
        """Count the jobs that have not ended, by state and queue."""
        found = await self._database.rows(queries.UNFINISHED)
        return {(State(state), queue): count for state, queue, count in found}

    async def list_events(self, after: int, job: JobRecord | None = None) -> list[StoredEvent]:
        """Return the next events, of one job or of all."""
        if job:
            return await self._events(queries.EVENTS_OF_JOB, after=after, job=job.number)
        # Every stream that is up to date wakes at the same commit, and asks for the same page.
        return await self._event_pages.get(after, lambda: self._events(queries.EVENTS, after=after))

    async def last_event_id(self) -> int:
        return int(await self._value(queries.LAST_EVENT))

    async def delete_expired(self, keep: Retention, moment: datetime) -> None:
        await retention.delete_expired(self._database, keep, moment)

    async def _select(self, query: Statement, **parameters: Any) -> list[JobRecord]:
        return rows.to_records(await self._database.rows(query, **parameters))

    async def _events(self, query: Statement, **parameters: Any) -> list[StoredEvent]:
        return [StoredEvent(*row) for row in await self._database.rows(query, **parameters)]

    async def _value(self, query: Statement, **parameters: Any) -> Any:
        return (await self._database.rows(query, **parameters))[0][0]


def open_database(
    url: str, *, as_server: bool, as_is: bool = False
) -> AbstractAsyncContextManager[Database]:
    """Open either kind of database. With `as_is`, it must be Berth's, and is not changed."""
    if _kind_of(url) in ("postgres", "postgresql"):
        from orchestrator.store.postgres import open_postgres  # `berth run` needn't load it.

        return open_postgres(url, as_is=as_is)
    if path := sqlite_path(url):
        return open_sqlite(path, as_server=as_server, as_is=as_is)
    fix = "Write `sqlite:///berth.db`, or `postgresql://USER:PASSWORD@HOST/NAME`."
    raise InvalidInput.of("Berth cannot use this database.", fix, path=("database",))


async def require_served(url: str) -> None:
    """Raise InvalidInput unless a server has used the database. Nothing is created or migrated."""
    async with open_database(url, as_server=False, as_is=True) as database:
        if not await Restores(database, SYSTEM_CLOCK).has_been_served():
            raise never_served()


def sqlite_path(url: str) -> str | None:
    """Return the file that a database's URL names, if it is a SQLite file."""
    rest = url.partition("://")[2]
    is_file = rest.startswith("/") and rest[1:] not in ("", ":memory:")
    return rest[1:] if _kind_of(url) == "sqlite" and is_file else None


def _kind_of(url: str) -> str:
    return url.partition("://")[0].partition("+")[0]
