"""The SQLite database: one file, which a lock keeps to one server.

One connection writes and a few read, each on a thread of its own. Readers see the last commit, and
never wait for the writer.

The disk counts as full while some of it is still free, to leave room for ending jobs. Since another
program may take that too, the write-ahead log, to which every commit goes first, is allocated in
advance at several times its usual size.
"""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import itertools
import os
import shutil
import sqlite3
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiosqlite
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from orchestrator.errors import Conflict, InvalidInput, Unavailable
from orchestrator.store.database import Database, DiskFull, Driver, Rows, Transaction
from orchestrator.store.migrate import USE_THE_SERVERS, migrate, require_schema
from orchestrator.store.statements import Statement

_READERS = 3  # Each has a thread, so one slow query holds up few others.
_BUSY_SECONDS = 10
_ROWS_AN_INSERT = 1000  # A statement may have 32,766 parameters.
_RESERVE_BYTES = 16 * 2**20  # Or an eighth of a disk that is smaller than eight times that.
_PAGE_BYTES = 4096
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

        Inserts go many to a statement. `executemany` releases the GIL for each row, and while jobs
        are being planned it would wait milliseconds to get it back each time.
        """
        insert, is_insert, rest = sql.partition(" VALUES (")
        if not is_insert:
            await self.raw.executemany(sql, arguments)
            return
        row, _, on_conflict = rest.partition(")")
        for start in range(0, len(arguments), _ROWS_AN_INSERT):
            some = arguments[start : start + _ROWS_AN_INSERT]
            rows = ", ".join([f"({row})"] * len(some))
            await self.fetch(f"{insert} VALUES {rows}{on_conflict}", [*itertools.chain(*some)])


class Sqlite(Database):
    is_shared = False
    _OUTAGES = (*Database._OUTAGES, sqlite3.Error)
    _BAD_VALUES = (sqlite3.IntegrityError, sqlite3.DataError)

    def __init__(self, path: Path, writer: _Connection, *readers: _Connection) -> None:
        super().__init__(sqlite.dialect())
        self._writer, self._readers = writer, itertools.cycle(readers)
        self._folder, self._inode = path.parent, path.stat().st_ino

    @property
    def is_full(self) -> bool:
        disk = shutil.disk_usage(self._folder)  # The kernel answers from memory.
        return disk.free < _reserve_of(disk.total)

    async def test_room(self) -> None:
        self.require_room()

    def identity_of(self, table: sa.Table) -> sa.ColumnElement[str]:
        return self.identity_of_new_row()

    def identity_of_new_row(self) -> sa.ColumnElement[str]:
        return sa.literal(str(self._inode), sa.Text)

    def connected_apart(self) -> AbstractAsyncContextManager[Transaction]:
        raise NotImplementedError("Only the lease of a shared database needs it.")

    def insert_new(self, table: sa.Table) -> Statement:
        return sqlite.insert(table).on_conflict_do_nothing()

    def texts_in(self, array: sa.ColumnElement[str]) -> sa.TableValuedAlias:
        return sa.func.json_each(array).table_valued("value")

    def text_at(self, mapping: sa.ColumnElement[str], key: str) -> sa.ColumnElement[str]:
        return sa.func.json_extract(mapping, f'$."{key}"', type_=sa.Text)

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
        except BaseException as error:
            await self._writer.raw.rollback()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise DiskFull from error
            raise


@contextlib.asynccontextmanager
async def open_sqlite(
    file: str, *, as_server: bool, as_is: bool = False
) -> AsyncIterator[Database]:
    """Open the file, creating and migrating it unless `as_is`. `as_server` keeps others off it."""
    path = Path(file).expanduser().resolve()  # noqa: ASYNC240 - nothing else runs yet
    async with contextlib.AsyncExitStack() as stack:
        if not as_is:
            stack.callback(os.close, _open_lock_file(path, exclusive=as_server))
        try:
            with Sqlite.as_unavailable():
                await asyncio.to_thread(_require_schema if as_is else _migrate, path)
                connections = [await _connect(path, stack) for _ in range(1 + _READERS)]
                if as_server:
                    await _reserve_log(path, connections[0])
        except Unavailable as error:
            fix = USE_THE_SERVERS if as_is else "Give a Berth database, or a new path."
            raise InvalidInput.of(error.message, fix, source=str(path)) from None
        yield Sqlite(path, *connections)


def _migrate(path: Path) -> None:
    with _engine(path).begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrate(connection)


def _require_schema(path: Path) -> None:
    if not path.is_file():  # Connecting would create it.
        problem = f"There is no database file at {path}."
        raise InvalidInput.of(problem, USE_THE_SERVERS)
    with _engine(path).connect() as connection:
        require_schema(connection)


def _engine(path: Path) -> sa.Engine:
    address = sa.URL.create("sqlite", database=str(path))
    options = {"isolation_level": None, "timeout": _BUSY_SECONDS}
    return sa.create_engine(address, poolclass=sa.NullPool, connect_args=options)


async def _connect(path: Path, stack: contextlib.AsyncExitStack) -> _Connection:
    """Open a connection in autocommit mode, so that only `_transaction` begins a transaction."""
    connecting = aiosqlite.connect(path, isolation_level=None, timeout=_BUSY_SECONDS)
    connection = await stack.enter_async_context(connecting)
    await connection.executescript(_PRAGMAS)
    return _Connection(connection)


async def _reserve_log(path: Path, writer: _Connection) -> None:
    """Allocate the write-ahead log, and have checkpoints keep it to a quarter of that."""
    size = _reserve_of(shutil.disk_usage(path.parent).total)
    await writer.fetch(f"PRAGMA wal_autocheckpoint = {max(1, size // 4 // _PAGE_BYTES)}", ())
    await writer.fetch("PRAGMA schema_version", ())  # A read opens the log.
    await asyncio.to_thread(_allocate, f"{path}-wal", size)


def _allocate(file: str, size: int) -> None:
    # The disk may be full already, and macOS lacks the call. SQLite ignores a log's trailing zeros.
    with contextlib.suppress(OSError, AttributeError), Path(file).open("r+b") as opened:
        os.posix_fallocate(opened.fileno(), 0, size)


def _reserve_of(disk_bytes: int) -> int:
    return min(_RESERVE_BYTES, disk_bytes // 8)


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
            remedy="Stop it first. To run jobs meanwhile, send them to it with --server, or use "
            "another --data-dir. Replicas need PostgreSQL.",
            code="database_in_use",
        ) from None
    return lock
