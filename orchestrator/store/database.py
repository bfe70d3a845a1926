"""What SQLite and PostgreSQL have in common: reads, transactions, and outages as `Unavailable`.

A process runs one write transaction at a time. Reads run beside it, and see the last commit.
"""

from __future__ import annotations

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import sqlalchemy as sa

from orchestrator import open_files
from orchestrator.errors import Unavailable
from orchestrator.store.signals import Signals
from orchestrator.store.statements import Parameters, Statement, Statements

Rows = Sequence[Sequence[Any]]


class DiskFull(Unavailable):
    code = "disk_full"

    def __init__(self) -> None:
        super().__init__(
            "The database's disk is full, so Berth takes no jobs, starts none and saves no output.",
            remedy="Free some of that disk, or enlarge it. Jobs can still be cancelled.",
        )


class Driver(Protocol):
    async def fetch(self, sql: str, arguments: Sequence[Any]) -> Rows: ...

    async def repeat(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None: ...


@dataclass(frozen=True)
class Transaction:
    driver: Driver
    statements: Statements

    async def run(self, statement: Statement, **parameters: Any) -> Rows:
        return await self.driver.fetch(*self.statements.bind(statement, parameters))

    async def run_for_each(self, statement: Statement, rows: Sequence[Parameters]) -> None:
        if rows:
            await self.driver.repeat(*self.statements.bind_each(statement, rows))


class Database(ABC):
    is_shared: ClassVar[bool]  # Several servers may use it at once.
    _OUTAGES: ClassVar[tuple[type[Exception], ...]] = (sa.exc.DBAPIError, OSError)
    _BAD_VALUES: ClassVar[tuple[type[Exception], ...]]  # The statement's fault, and no outage.

    def __init__(self, dialect: sa.Dialect) -> None:
        self._statements = Statements(dialect)
        self._writing = asyncio.Lock()  # Writers take turns in the database anyway.
        self.signals = Signals()

    @property
    @abstractmethod
    def is_full(self) -> bool:
        """Whether the disk has only a reserve left, which is kept for ending jobs."""

    @abstractmethod
    async def test_room(self) -> None:
        """Raise DiskFull if the disk is full now, even though no write has failed yet."""

    @abstractmethod
    def identity_of(self, table: sa.Table) -> sa.ColumnElement[str]:
        """Return a value for a row that stays the same until the row is written or copied."""

    @abstractmethod
    def identity_of_new_row(self) -> sa.ColumnElement[str]:
        """Return what `identity_of` will be for the row that this statement writes."""

    @abstractmethod
    def connected_apart(self) -> AbstractAsyncContextManager[Transaction]:
        """Connect outside the pool, from any event loop. Each statement commits by itself."""

    @abstractmethod
    def insert_new(self, table: sa.Table) -> Statement:
        """Return an insert that skips rows which exist already."""

    @abstractmethod
    def texts_in(self, array: sa.ColumnElement[str]) -> sa.TableValuedAlias:
        """Return the items of a JSON array of texts, as a table with the column `value`."""

    @abstractmethod
    def text_at(self, mapping: sa.ColumnElement[str], key: str) -> sa.ColumnElement[str]:
        """Return the text at a key of a JSON object, or null. The key has no quotes in it."""

    @abstractmethod
    async def publish(self, transaction: Transaction, topics: Collection[str]) -> None:
        """Tell other servers, if and when the transaction commits."""

    @abstractmethod
    async def _read(self, sql: str, arguments: Sequence[Any]) -> Rows: ...

    @abstractmethod
    def _transaction(self) -> AbstractAsyncContextManager[Driver]: ...

    def require_room(self) -> None:
        """Raise DiskFull, if it is. Call it before a write that ends no job."""
        if self.is_full:
            raise DiskFull

    async def rows(self, query: Statement, **parameters: Any) -> Rows:
        """Read from the latest commit."""
        with self.as_unavailable():
            return await self._read(*self._statements.bind(query, parameters))

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[Transaction]:
        """Run a transaction, which is on disk when the block ends. After an error, it may be."""
        with self.as_unavailable():
            async with self._writing, self._transaction() as driver:
                yield Transaction(driver, self._statements)

    async def write(self, statement: Statement, **parameters: Any) -> Rows:
        async with self.writing() as transaction:
            return await transaction.run(statement, **parameters)

    @classmethod
    @contextlib.contextmanager
    def as_unavailable(cls) -> Iterator[None]:
        try:
            yield
        except cls._BAD_VALUES:
            raise
        except cls._OUTAGES as error:
            if reason := open_files.exhausted(error):
                raise Unavailable.from_reason(reason) from error
            cause = str(getattr(error, "orig", error)).rstrip(".") or type(error).__name__
            remedy = "Check the database and its disk, then try again."
            raise Unavailable(f"The database failed: {cause}.", remedy=remedy) from error
