"""Reads and writes on PostgreSQL, through a pool of connections to the server that takes writes.

A connection that times out or finds its server read-only is closed, and all the others with it, so
the next statement looks for the primary afresh.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Collection, Sequence
from typing import TYPE_CHECKING, Any

import asyncpg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from orchestrator.errors import Unavailable
from orchestrator.store.database import Database, DiskFull, Driver, Rows, Transaction
from orchestrator.store.migrate import migrate, require_schema
from orchestrator.store.postgres import reserve
from orchestrator.store.postgres.connector import FAILURES, AsyncpgDriver, Connector, read_only
from orchestrator.store.postgres.url import read_url
from orchestrator.store.postgres.watcher import STALL_SECONDS, Watcher
from orchestrator.store.statements import Statement
from orchestrator.timing import cancel_all

if TYPE_CHECKING:
    from orchestrator.store.postgres.connector import Connection, Pooled

_MIGRATION_LOCK = 0x6265727468
_POOL_SECONDS = 10
# With the watcher's and the lease's, three servers fit in PgBouncer's default pool of 20 sessions.
_CONNECTIONS, _CONNECTIONS_TO_A_POOLER = 8, 4
_RESERVE_SECONDS = 1
# A server that is paused in a transaction holds the lock that every write needs.
_BEGIN = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s'
"""


class Postgres(Database):
    is_shared = True
    _OUTAGES = (*Database._OUTAGES, *FAILURES)
    _BAD_VALUES = (asyncpg.IntegrityConstraintViolationError, asyncpg.DataError)

    def __init__(
        self, dialect: sa.Dialect, connector: Connector, pool: asyncpg.Pool[asyncpg.Record]
    ) -> None:
        super().__init__(dialect)
        self._connector, self._pool = connector, pool
        self._watcher = Watcher(connector, self.signals)
        self._is_full = False

    @property
    def is_full(self) -> bool:
        return self._is_full

    # The transaction that wrote a row. Replication, base backups and pg_upgrade keep it, and
    # loading a dump does not.
    def identity_of(self, table: sa.Table) -> sa.ColumnElement[str]:
        return sa.literal_column(f"{table.name}.xmin::text", sa.Text)

    def identity_of_new_row(self) -> sa.ColumnElement[str]:
        return sa.literal_column("mod(txid_current(), 4294967296)::text", sa.Text)

    def insert_new(self, table: sa.Table) -> Statement:
        return postgresql.insert(table).on_conflict_do_nothing()

    def texts_in(self, array: sa.ColumnElement[str]) -> sa.TableValuedAlias:
        return sa.func.json_array_elements_text(sa.cast(array, sa.JSON)).table_valued("value")

    def text_at(self, mapping: sa.ColumnElement[str], key: str) -> sa.ColumnElement[str]:
        return sa.func.json_extract_path_text(sa.cast(mapping, sa.JSON), key, type_=sa.Text)

    async def publish(self, transaction: Transaction, topics: Collection[str]) -> None:
        await self._watcher.publish(transaction, topics)

    async def test_room(self) -> None:
        await self._restore_reserve()
        self.require_room()
        async with self.writing() as transaction:
            await reserve.grow(transaction, 1)

    @contextlib.asynccontextmanager
    async def connected_apart(self) -> AsyncIterator[Transaction]:
        with self.as_unavailable():
            connection = await self._connector.connect()
            try:
                yield self._on(connection)
            finally:
                connection.terminate()

    @contextlib.asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Watch for other servers' commits, a failover and a full disk, while the block lasts."""
        watcher = asyncio.create_task(self._watcher.run(self._pool.expire_connections))
        keeper = asyncio.create_task(self._keep_reserve())
        try:
            yield
        finally:
            await cancel_all(watcher, keeper)

    async def _keep_reserve(self) -> None:
        while True:
            with contextlib.suppress(Unavailable):
                await self._restore_reserve()
            await asyncio.sleep(_RESERVE_SECONDS)

    async def _restore_reserve(self) -> None:
        """Fill the reserve afresh if it is short, as after a crash, or probes have doubled it."""
        with self.as_unavailable():
            async with self._connection() as connection:
                pages = await reserve.size(self._on(connection))
            try:
                if not reserve.PAGES <= pages <= 2 * reserve.PAGES:
                    async with self._writing, self._plain_transaction() as transaction:
                        await reserve.fill(transaction)
                self._is_full = False
            except (asyncpg.DiskFullError, asyncpg.LockNotAvailableError) as error:
                is_out_of_room = isinstance(error, asyncpg.DiskFullError)
                self._is_full = pages < reserve.PAGES and (is_out_of_room or self._is_full)

    async def _halve_reserve(self) -> None:
        with contextlib.suppress(*FAILURES):
            async with self._plain_transaction() as transaction:
                pages = min(await reserve.size(transaction), reserve.PAGES)
                await reserve.empty(transaction)
            async with self._plain_transaction() as transaction:
                await reserve.grow(transaction, pages // 2)
        self._is_full = True

    async def _read(self, sql: str, arguments: Sequence[Any]) -> Rows:
        async with self._connection() as connection:
            return await AsyncpgDriver(connection).fetch(sql, arguments)

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Driver]:
        try:
            async with self._plain_transaction() as transaction:
                yield transaction.driver
        except asyncpg.DiskFullError as error:
            await self._halve_reserve()
            raise DiskFull from error

    @contextlib.asynccontextmanager
    async def _plain_transaction(self) -> AsyncIterator[Transaction]:
        async with self._connection() as connection, _in_transaction(connection):
            yield self._on(connection)

    def _on(self, connection: Connection | Pooled) -> Transaction:
        return Transaction(AsyncpgDriver(connection), self._statements)

    @contextlib.asynccontextmanager
    async def _connection(self) -> AsyncIterator[Pooled]:
        async with self._pool.acquire(timeout=_POOL_SECONDS) as connection:
            try:
                yield connection
            except asyncpg.ReadOnlySQLTransactionError as error:
                await self._pool.expire_connections()
                raise read_only() from error
            except TimeoutError:
                connection.terminate()  # Its host may be gone, so a graceful close would hang.
                await self._pool.expire_connections()
                raise


@contextlib.asynccontextmanager
async def _in_transaction(connection: Pooled) -> AsyncIterator[None]:
    """Commit if the block ends well. Unlike asyncpg's, it never waits twice for a lost host."""
    try:
        await connection.execute(_BEGIN)
        yield
        await connection.execute("COMMIT")
    except Exception as error:
        if not isinstance(error, TimeoutError):
            with contextlib.suppress(*FAILURES):
                await connection.execute("ROLLBACK")
        raise
    except BaseException:
        with contextlib.suppress(*FAILURES):  # The pool has taken back one that has closed.
            connection.terminate()
        raise


@contextlib.asynccontextmanager
async def open_postgres(url: str, *, as_is: bool = False) -> AsyncIterator[Database]:
    """Connect, and migrate unless `as_is`. The URL is libpq's, as are the PG* variables."""
    connector = Connector(read_url(url, os.environ, ssl.get_default_verify_paths().cafile))
    unnamed = {"prepared_statement_cache_size": 0, "prepared_statement_name_func": lambda: ""}
    engine = create_async_engine(
        "postgresql+asyncpg://",
        connect_args={"async_creator_fn": connector.connect, **unnamed},
        poolclass=sa.NullPool,
    )
    with Postgres.as_unavailable():
        await (_require_schema if as_is else _migrate)(engine)
    size = _CONNECTIONS_TO_A_POOLER if connector.has_pooler else _CONNECTIONS
    pool = await asyncpg.create_pool(
        connect=connector.connect, reset=_skip_reset, min_size=0, max_size=size
    )
    database = Postgres(engine.dialect, connector, pool)
    try:
        async with contextlib.nullcontext() if as_is else database.watching():
            yield database
    finally:
        pool.terminate()


async def _migrate(engine: AsyncEngine) -> None:
    async with engine.begin() as connection:
        await connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        await connection.run_sync(migrate)
        if not await connection.scalar(sa.select(sa.func.to_regclass(reserve.TABLE))):
            await connection.exec_driver_sql(reserve.CREATE)


async def _require_schema(engine: AsyncEngine) -> None:
    async with engine.connect() as connection:
        await connection.run_sync(require_schema)


async def _skip_reset(_connection: object) -> None:
    """Return a connection to the pool as it is, since Berth changes no session's settings."""
