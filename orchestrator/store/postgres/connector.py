"""Opens connections to whichever of a URL's hosts takes writes.

Berth leaves nothing in a session, neither a setting nor a lock, so a pooler may give each
transaction another. A connector belongs to no event loop, and the lease's thread uses it too.
"""

from __future__ import annotations

import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import asyncpg

from orchestrator.errors import Unavailable
from orchestrator.store.database import Rows
from orchestrator.store.postgres.url import Url, malformed

if TYPE_CHECKING:
    Connection = asyncpg.Connection[asyncpg.Record]
    Pooled = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]

FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
PING_SECONDS = 5
_COMMAND_SECONDS = 15
_PREPARED_STATEMENTS = 100
_SESSION = "SELECT pg_backend_pid(), current_setting('transaction_read_only') = 'on'"


def read_only() -> Unavailable:
    return Unavailable(
        "The database is read-only: it is a standby, or is set to refuse writes.",
        remedy="Promote it, or point Berth at the primary. Berth then carries on by itself.",
        code="database_read_only",
    )


@dataclass(frozen=True)
class AsyncpgDriver:
    raw: Connection | Pooled

    async def fetch(self, sql: str, arguments: Sequence[Any]) -> Rows:
        return cast("Rows", await self.raw.fetch(sql, *arguments))

    async def repeat(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None:
        await self.raw.executemany(sql, arguments)


class Connector:
    def __init__(self, url: Url) -> None:
        self._url = url
        self.has_pooler = True  # Until a connection shows otherwise: that is safe either way.

    async def connect(self, *_: object, **__: object) -> Connection:
        """Try each host in turn, starting with the last that took writes."""
        errors: list[Exception] = []
        for dsn in (dsns := self._url.dsns):
            try:
                connection = await self._connect_to(dsn)
            except (*FAILURES, Unavailable) as error:
                errors.append(error)
            else:
                others = (each for each in dsns if each != dsn)
                self._url = replace(self._url, dsns=(dsn, *others))
                return connection
        # A host that answered says more than one that is down.
        raise min(errors, key=lambda error: isinstance(error, OSError))

    async def verify(self, connection: Connection) -> None:
        """Raise unless the server answers and takes writes."""
        ((pid, is_read_only),) = await connection.fetch(_SESSION, timeout=PING_SECONDS)
        if is_read_only:
            raise read_only()
        self.has_pooler = pid != connection.get_server_pid()  # A pooler makes one up.

    async def _connect_to(self, dsn: str) -> Connection:
        try:
            connection: Connection = await asyncpg.connect(
                dsn,
                timeout=cast("float", self._url.connect_timeout),
                command_timeout=_COMMAND_SECONDS,
                # A named statement lives in one session, which a pooler gives to others.
                statement_cache_size=0 if self.has_pooler else _PREPARED_STATEMENTS,
            )
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(
                f"Cannot trust the database's certificate: {error.verify_message.rstrip('.')}.",
                remedy="Give its authority's certificate as `sslrootcert`. With "
                "`channel_binding=require`, Berth verifies as `sslmode=verify-full` does.",
            ) from None
        except (asyncpg.UndefinedObjectError, asyncpg.ProtocolViolationError) as error:
            if "parameter" not in str(error):  # PgBouncer gives most of its errors this class.
                raise
            remedy = "Correct that parameter in the database's URL, or leave it out."
            raise Unavailable(f"The database refused a setting: {error}.", remedy=remedy) from None
        except asyncpg.ClientConfigurationError as error:
            raise malformed(f"{str(error).splitlines()[0].rstrip('.')}.") from None
        except (ValueError, IndexError):  # Its text may quote a part of the password.
            raise malformed() from None
        try:
            self._set_socket_options(connection)
            await self.verify(connection)
        except BaseException:
            connection.terminate()
            raise
        return connection

    def _set_socket_options(self, connection: Connection) -> None:
        # asyncpg has no option for these, and no public way to its socket.
        own: socket.socket = cast("Any", connection)._transport.get_extra_info("socket")
        if own.family != socket.AF_UNIX:
            for option in self._url.socket_options:
                own.setsockopt(*option)
