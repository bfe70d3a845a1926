"""The SQLite database: one file, which a lock keeps to one server.

One connection writes and a few read, each on a thread of its own. Readers see the last commit, and
never wait for the writer.
"""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import itertools
import os
import sqlite3
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiosqlite
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from orchestrator.errors import Conflict, InvalidInput, Unavailable
from orchestrator.store.database import Database, Driver, Rows, Transaction
from orchestrator.store.migrate import migrate
from orchestrator.store.statements import Statement

_READERS = 3  # Each has a thread, so one slow query holds up few others.
_BUSY_SECONDS = 10
_PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -8000;
    PRAGMA secure_delete = ON;  -- An erased plan must not linger in the file's free pages.
"""


@dataclass(frozen=True)
class _Connection:
    raw: aiosqlite.Connection

    async def fetch(self, sql: str, arguments: Sequence[Any]) -> Rows:
        return list(await self.raw.execute_fetchall(sql, arguments))

    async def repeat(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None:
        """Run a statement for many rows.

        Inserts go as one statement. `executemany` releases the GIL for each row, and while jobs are
        being planned it would wait milliseconds to get it back each time.
        """
        _, is_insert, row = sql.rpartition(" VALUES ")
        if is_insert:
            await self.fetch(
                sql + f", {row}" * (len(arguments) - 1), [*itertools.chain(*arguments)]
            )
        else:
            await self.raw.executemany(sql, arguments)


class Sqlite(Database):
    is_shared = False
    _OUTAGES = (*Database._OUTAGES, sqlite3.Error)
    _BAD_VALUES = (sqlite3.IntegrityError, sqlite3.DataError)

    def __init__(self, writer: _Connection, *readers: _Connection) -> None:
        super().__init__(sqlite.dialect())
        self._writer, self._readers = writer, itertools.cycle(readers)

    def insert_new(self, table: sa.Table) -> Statement:
        return sqlite.insert(table).on_conflict_do_nothing()

    async def publish(self, transaction: Transaction, topics: Collection[str]) -> None:
        """There is no other server to tell."""

    async def _read(self, sql: str, arguments: Sequence[Any]) -> Rows:
        return await next(self._readers).fetch(sql, arguments)

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Driver]:
        try:
            await self._writer.fetch("BEGIN IMMEDIATE", ())
            yield self._writer
            await self._writer.raw.commit()
        except BaseException:
            await self._writer.raw.rollback()
            raise


@contextlib.asynccontextmanager
async def open_sqlite(file: str, *, as_server: bool) -> AsyncIterator[Database]:
    path = Path(file).expanduser().resolve()  # noqa: ASYNC240 - nothing else runs yet
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(os.close, _open_lock_file(path, exclusive=as_server))
        try:
            with Sqlite.as_unavailable():
                await asyncio.to_thread(_migrate, path)
                connections = [await _connect(path, stack) for _ in range(1 + _READERS)]
        except Unavailable as error:
            fix = "Give a Berth database, or a new path."
            raise InvalidInput.of(error.message, fix, source=str(path)) from None
        yield Sqlite(*connections)


def _migrate(path: Path) -> None:
    address = sa.URL.create("sqlite", database=str(path))
    options = {"isolation_level": None, "timeout": _BUSY_SECONDS}
    with sa.create_engine(
        address, poolclass=sa.NullPool, connect_args=options
    ).begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrate(connection)


async def _connect(path: Path, stack: contextlib.AsyncExitStack) -> _Connection:
    """Open a connection in autocommit mode, so that only `_transaction` begins a transaction."""
    connecting = aiosqlite.connect(path, isolation_level=None, timeout=_BUSY_SECONDS)
    connection = await stack.enter_async_context(connecting)
    await connection.executescript(_PRAGMAS)
    return _Connection(connection)


def _open_lock_file(path: Path, *, exclusive: bool) -> int:
    """Create the database's file, and open the lock beside it, which a server holds for life."""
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
