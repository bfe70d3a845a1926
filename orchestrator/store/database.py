"""Opens a database, and turns its failures into errors with a remedy."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from orchestrator.errors import Conflict, InvalidInput, Unavailable
from orchestrator.store.migrate import migrate


class Database:
    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine
        self._writing = asyncio.Lock()  # SQLite would make a second writer sleep and retry.

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[AsyncConnection]:
        """Each statement sees the latest commit."""
        with _as_unavailable():
            async with self._engine.connect() as connection:
                yield connection

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[AsyncConnection]:
        """One transaction, which is on disk when the block ends."""
        with _as_unavailable():
            async with self._writing, self._engine.begin() as connection:
                await connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection

    async def rows(self, query: sa.Executable, **parameters: Any) -> list[sa.Row[*tuple[Any, ...]]]:
        async def fetch() -> list[sa.Row[*tuple[Any, ...]]]:
            async with self.reading() as connection:
                return list(await connection.execute(query, parameters))

        # A reader is cancelled whenever its client leaves, which would cost the pool a connection.
        return await asyncio.shield(fetch())


@contextlib.contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        remedy = "Check the database and its disk, then try again."
        raise Unavailable(f"The database failed: {cause}.", remedy=remedy) from error


@contextlib.asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    path = _sqlite_path(url)
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(os.close, _claim(path))
        address = sa.URL.create("sqlite+aiosqlite", database=str(path))
        engine = create_async_engine(address, pool_size=4, max_overflow=0)
        stack.push_async_callback(engine.dispose)
        sa.event.listen(engine.sync_engine, "connect", _configure)
        database = Database(engine)
        try:
            async with database.writing() as connection:
                await connection.run_sync(migrate)
            async with database.reading() as connection:
                await connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except sa.exc.DatabaseError as error:
            fix = "Give a Berth database, or a new path."
            raise InvalidInput.of(f"{error.orig}.".capitalize(), fix, source=str(path)) from None
        yield database


def _sqlite_path(url: str) -> Path:
    scheme, separator, path = url.partition(":///")
    if scheme not in ("sqlite", "sqlite+aiosqlite") or not separator or path in ("", ":memory:"):
        problem = f"Berth cannot use this {url.partition(':')[0]} database."
        raise InvalidInput.of(problem, "Write `sqlite:///berth.db`.", path=("database",))
    return Path(path).expanduser().resolve()


def _claim(path: Path) -> int:
    """Lock a file beside the database for as long as this process lives."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        if not path.exists():
            path.touch(mode=0o600)  # Jobs' settings are in it.
    except OSError as error:
        fix = "Give a --data-dir or --database that you can write to."
        raise InvalidInput.of(f"{error.strerror}.", fix, source=str(path)) from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise Conflict(
            f"Another Berth server is using {path}.",
            remedy="Send jobs to it with --server, or give this one another --data-dir.",
            code="database_in_use",
        ) from None
    return lock


def _configure(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # Transactions begin only where `writing` says so.
    cursor = connection.cursor()
    cursor.execute("PRAGMA synchronous = FULL")
    cursor.execute("PRAGMA busy_timeout = 10000")
    cursor.close()
