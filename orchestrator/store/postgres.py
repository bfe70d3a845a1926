"""The PostgreSQL database, which any number of servers may share.

A background task listens for other servers' commits. Whenever it reconnects it sends every signal,
so no listener misses a change. It also ends sessions that have stalled with the write lock.
"""

from __future__ import annotations

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, cast

import asyncpg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from orchestrator.errors import InvalidInput
from orchestrator.store.database import Database, Driver, Rows, Transaction
from orchestrator.store.migrate import migrate
from orchestrator.store.statements import Statement
from orchestrator.timing import backoff, cancel_all

Connect = Callable[[], Awaitable["asyncpg.Connection[asyncpg.Record]"]]

_CHANNEL = "berth"
_TOPICS_A_MESSAGE = 200  # A payload holds 8,000 bytes.
_MIGRATION_LOCK = 0x6265727468
_PING_SECONDS = 1
_CONNECTIONS, _POOL_SECONDS = 8, 10
_NOTIFY = sa.text("SELECT pg_notify(:channel, :payload)")
_SESSION = {
    "application_name": "berth",
    # A server that is paused in a transaction holds the lock that every write needs.
    "idle_in_transaction_session_timeout": "4s",
}
# That timeout misses a server that is paused between two messages of one statement.
_END_STALLED_WRITERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = 'berth'
      AND backend_xid IS NOT NULL AND state = 'active' AND wait_event_type = 'Client'
      AND query_start < now() - interval '4 seconds'
"""


@dataclass(frozen=True)
class _Connection:
    raw: asyncpg.pool.PoolConnectionProxy[asyncpg.Record]

    async def fetch(self, sql: str, arguments: Sequence[Any]) -> Rows:
        return cast("Rows", await self.raw.fetch(sql, *arguments))

    async def repeat(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None:
        await self.raw.executemany(sql, arguments)


class Postgres(Database):
    is_shared = True
    _OUTAGES = (
        *Database._OUTAGES,
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
        asyncpg.InternalClientError,
    )
    _BAD_VALUES = (asyncpg.IntegrityConstraintViolationError, asyncpg.DataError)

    def __init__(self, dialect: sa.Dialect, pool: asyncpg.Pool[asyncpg.Record]) -> None:
        super().__init__(dialect)
        self._pool = pool
        self._sender = secrets.token_hex(8)

    def insert_new(self, table: sa.Table) -> Statement:
        return postgresql.insert(table).on_conflict_do_nothing()

    async def publish(self, transaction: Transaction, topics: Collection[str]) -> None:
        listed = list(topics)
        for start in range(0, len(listed), _TOPICS_A_MESSAGE):
            payload = " ".join([self._sender, *listed[start : start + _TOPICS_A_MESSAGE]])
            await transaction.run(_NOTIFY, channel=_CHANNEL, payload=payload)

    async def listen(self, connect: Connect) -> None:
        delays = backoff(longest=1)
        while True:
            with contextlib.suppress(*self._OUTAGES):
                connection = await connect()
                try:
                    await connection.add_listener(_CHANNEL, self._on_notify)
                    self.signals.send_all()  # Anything may have happened while no one listened.
                    while True:
                        await asyncio.sleep(_PING_SECONDS)
                        await connection.execute(_END_STALLED_WRITERS, timeout=5)
                finally:
                    connection.terminate()
            await asyncio.sleep(next(delays))

    def _on_notify(self, _connection: object, _pid: int, _channel: str, payload: object) -> None:
        sender, *topics = str(payload).split()
        if sender != self._sender:
            self.signals.send(topics)

    async def _read(self, sql: str, arguments: Sequence[Any]) -> Rows:
        async with self._pool.acquire(timeout=_POOL_SECONDS) as connection:
            return await _Connection(connection).fetch(sql, arguments)

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Driver]:
        async with (
            self._pool.acquire(timeout=_POOL_SECONDS) as connection,
            connection.transaction(isolation="read_committed"),
        ):
            yield _Connection(connection)


@contextlib.asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator[Database]:
    """Connect and migrate. The URL is libpq's, so `sslmode` and PG* variables work as in psql."""

    async def connect(*_: object, **__: object) -> asyncpg.Connection[asyncpg.Record]:
        try:
            return await asyncpg.connect(
                url, timeout=5, command_timeout=15, server_settings=_SESSION
            )
        except ValueError:
            fix = "Write `postgresql://USER:PASSWORD@HOST:5432/NAME`."
            raise InvalidInput.of("This is no PostgreSQL URL.", fix, path=("database",)) from None

    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=connect, poolclass=sa.NullPool
    )
    with Postgres.as_unavailable():
        await _migrate(engine)
    pool = await asyncpg.create_pool(
        connect=connect, reset=_skip_reset, min_size=0, max_size=_CONNECTIONS
    )
    database = Postgres(engine.dialect, pool)
    listening = asyncio.create_task(database.listen(connect))
    try:
        yield database
    finally:
        await cancel_all(listening)
        pool.terminate()


async def _migrate(engine: AsyncEngine) -> None:
    async with engine.begin() as connection:
        await connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        await connection.run_sync(migrate)


async def _skip_reset(_connection: object) -> None:
    """Return a connection to the pool as it is, since Berth changes no session's settings."""
