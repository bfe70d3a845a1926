"""A database of either kind, whose failures become errors with a remedy."""

from __future__ import annotations

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from orchestrator.errors import Unavailable
from orchestrator.store.signals import Signals


class Database(ABC):
    is_shared: ClassVar[bool]  # Several servers may use it at once.
    _OUTAGES: ClassVar[tuple[type[Exception], ...]] = (sa.exc.SQLAlchemyError, OSError)

    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine
        self._writing = asyncio.Lock()  # Writers take turns in the database anyway.
        self._reads: set[asyncio.Task[Any]] = set()
        self.signals = Signals()

    @abstractmethod
    def insert_new(self, table: sa.Table) -> sa.Executable:
        """An insert that passes over rows which are there already."""

    @abstractmethod
    async def publish(self, connection: AsyncConnection, topics: Collection[str]) -> None:
        """Tell other servers, if and when the transaction commits."""

    @abstractmethod
    async def _begin(self, connection: AsyncConnection) -> None: ...

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[AsyncConnection]:
        """Each statement sees the latest commit."""
        with self._as_unavailable():
            async with self._engine.connect() as connection:
                yield connection

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[AsyncConnection]:
        """One transaction, which is on disk when the block ends. After an error, it may be."""
        with self._as_unavailable():
            async with self._writing, self._engine.connect() as connection:
                await self._begin(connection)
                yield connection
                await connection.commit()

    async def rows(self, query: sa.Executable, **parameters: Any) -> list[sa.Row[*tuple[Any, ...]]]:
        async def fetch() -> list[sa.Row[*tuple[Any, ...]]]:
            async with self.reading() as connection:
                return list(await connection.execute(query, parameters))

        # A reader is cancelled whenever its client leaves, which would cost the pool a connection.
        task = asyncio.create_task(fetch())
        self._reads.add(task)
        task.add_done_callback(self._read_ended)
        return await asyncio.shield(task)

    async def aclose(self) -> None:
        await asyncio.gather(*self._reads, return_exceptions=True)
        await self._engine.dispose()

    def _read_ended(self, task: asyncio.Task[Any]) -> None:
        self._reads.remove(task)
        if not task.cancelled():
            task.exception()  # Its reader may have left, and then no one need hear of it.

    @contextlib.contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise  # The database is well, and has refused what it was given.
        except self._OUTAGES as error:
            cause = str(getattr(error, "orig", error)).rstrip(".") or type(error).__name__
            remedy = "Check the database and its disk, then try again."
            raise Unavailable(f"The database failed: {cause}.", remedy=remedy) from error
