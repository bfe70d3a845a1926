"""SQLite: a file, for one server."""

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
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -8000"


@dataclass(frozen=True)
class _Connection:
    raw: aiosqlite.Connection

    async def fetch(self, sql: str, arguments: Sequence[Any]) -> Rows:
        return list(await self.raw.execute_fetchall(sql, arguments))

    async def repeat(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None:
        """A thread gives up the GIL at each step, so many rows go in as one."""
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
    _REFUSALS = (sqlite3.IntegrityError, sqlite3.DataError)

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
        stack.callback(os.close, _prepare(path, exclusive=as_server))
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
    """Transactions begin only where `_transaction` says so."""
    connecting = aiosqlite.connect(path, isolation_level=None, timeout=_BUSY_SECONDS)
    connection = await stack.enter_async_context(connecting)
    await connection.executescript(_PRAGMAS)
    return _Connection(connection)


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
