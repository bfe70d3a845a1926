"""SQLite: a file, for one server."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from orchestrator.errors import Conflict, InvalidInput, Unavailable
from orchestrator.store.database import Database
from orchestrator.store.migrate import migrate


class Sqlite(Database):
    is_shared = False

    def insert_new(self, table: sa.Table) -> sa.Executable:
        return insert(table).on_conflict_do_nothing()

    async def publish(self, connection: AsyncConnection, topics: Collection[str]) -> None:
        """There is no other server to tell."""

    async def _begin(self, connection: AsyncConnection) -> None:
        await connection.exec_driver_sql("BEGIN IMMEDIATE")


@contextlib.asynccontextmanager
async def open_sqlite(file: str, *, as_server: bool) -> AsyncIterator[Database]:
    path = Path(file).expanduser().resolve()  # noqa: ASYNC240 - nothing else runs yet
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(os.close, _prepare(path, exclusive=as_server))
        address = sa.URL.create("sqlite+aiosqlite", database=str(path))
        engine = create_async_engine(address, pool_size=4, max_overflow=0)
        sa.event.listen(engine.sync_engine, "connect", _configure)
        database = await stack.enter_async_context(contextlib.aclosing(Sqlite(engine)))
        try:
            async with database.writing() as connection:
                await connection.run_sync(migrate)
            async with database.reading() as connection:
                await connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except Unavailable as error:
            fix = "Give a Berth database, or a new path."
            raise InvalidInput.of(error.message, fix, source=str(path)) from None
        yield database


def _prepare(path: Path, *, exclusive: bool) -> int:
    """Return a file beside the database, which a server holds locked for as long as it lives."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        if not path.exists():
            path.touch(mode=0o600)  # Jobs' settings are in it.
    except OSError as error:
        fix = "Give a --data-dir or --database that you can write to."
        raise InvalidInput.of(f"{error.strerror}.", fix, source=str(path)) from None
    try:
        if exclusive:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise Conflict(
            f"Another Berth server is using {path}, and SQLite serves only one.",
            remedy="Send jobs to it with --server, or use another --data-dir. Replicas need "
            "PostgreSQL.",
            code="database_in_use",
        ) from None
    return lock


def _configure(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # Transactions begin only where `writing` says so.
    cursor = connection.cursor()
    cursor.execute("PRAGMA synchronous = FULL")
    cursor.execute("PRAGMA busy_timeout = 10000")
    cursor.close()
