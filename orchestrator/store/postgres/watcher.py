"""Tells other servers of this one's commits, and watches for theirs on a connection of its own.

Each commit's topics go out by NOTIFY, and also into a ring of rows. A server that connects directly
listens. One behind a pooler polls the ring, since its session may change with each statement.
Whenever either may have missed a commit it sends every signal, so no listener misses a change.

The same connection finds out within a second that the server has gone or become read-only, and ends
sessions that have stalled with the write lock.
"""

from __future__ import annotations

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING

import sqlalchemy as sa

from orchestrator.errors import BerthError
from orchestrator.store.database import Transaction
from orchestrator.store.postgres.connector import FAILURES, PING_SECONDS, Connector
from orchestrator.store.signals import Signals
from orchestrator.timing import backoff

if TYPE_CHECKING:
    from orchestrator.store.postgres.connector import Connection

STALL_SECONDS = 4
_CHANNEL = "berth"
_TOPICS_A_MESSAGE = 200  # A payload holds 8,000 bytes.
_POLL_SECONDS, _POLLS_A_PING = 0.1, 10
# Writers hold the lock on the counters, so the numbers have no gaps and follow commit order.
_PUBLISH = sa.text(f"""
    INSERT INTO signals (slot, number, payload)
    SELECT number % 256, number, :payload
    FROM (SELECT coalesce(max(number), 0) + 1 AS number FROM signals) AS next
    ON CONFLICT (slot) DO UPDATE SET number = excluded.number, payload = excluded.payload
    RETURNING pg_notify('{_CHANNEL}', payload)::text
""")
_LAST = "SELECT coalesce(max(number), 0) FROM signals"
_SINCE = "SELECT number, payload FROM signals WHERE number >= $1 ORDER BY number"
# A transaction's own timeout misses a server that is paused between two messages of one statement.
_END_STALLED_WRITERS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
      AND application_name = current_setting('application_name')
      AND backend_xid IS NOT NULL AND state = 'active' AND wait_event_type = 'Client'
      AND query_start < now() - interval '{STALL_SECONDS} seconds'
"""


class Watcher:
    def __init__(self, connector: Connector, signals: Signals) -> None:
        self._connector, self._signals = connector, signals
        self._sender = secrets.token_hex(8)

    async def publish(self, transaction: Transaction, topics: Collection[str]) -> None:
        listed = list(topics)
        for start in range(0, len(listed), _TOPICS_A_MESSAGE):
            payload = " ".join([self._sender, *listed[start : start + _TOPICS_A_MESSAGE]])
            await transaction.run(_PUBLISH, payload=payload)

    async def run(self, on_lost: Callable[[], Awaitable[None]]) -> None:
        """Watch until cancelled. `on_lost` is called each time the connection fails."""
        delays = backoff(longest=1)
        while True:
            with contextlib.suppress(*FAILURES, BerthError):
                connection = await self._connector.connect()
                try:
                    await (self._poll if self._connector.has_pooler else self._listen)(connection)
                finally:
                    connection.terminate()
            await on_lost()
            await asyncio.sleep(next(delays))

    async def _listen(self, connection: Connection) -> None:
        await connection.add_listener(
            _CHANNEL, lambda _, _pid, _name, text: self._pass_on(str(text))
        )
        self._signals.send_all()
        while True:
            await asyncio.sleep(_POLL_SECONDS * _POLLS_A_PING)
            await self._ping(connection)

    async def _poll(self, connection: Connection) -> None:
        last = None
        while True:
            for _ in range(_POLLS_A_PING):
                last = await self._read_ring(connection, last)
                await asyncio.sleep(_POLL_SECONDS)
            await self._ping(connection)

    async def _read_ring(self, connection: Connection, last: int | None) -> int:
        """Pass on the signals that follow the number `last`, and return the last number now."""
        if last is not None:
            found = await connection.fetch(_SINCE, last, timeout=PING_SECONDS)
            # If the row of `last` has been overwritten, so may those that followed it.
            is_unbroken = found[0][0] == max(last, 1) if found else last == 0
            if is_unbroken:
                for number, payload in found:
                    if number > last:
                        self._pass_on(payload)
                return found[-1][0] if found else last
        newest: int = await connection.fetchval(_LAST, timeout=PING_SECONDS)
        self._signals.send_all()
        return newest

    async def _ping(self, connection: Connection) -> None:
        await self._connector.verify(connection)
        await connection.execute(_END_STALLED_WRITERS, timeout=PING_SECONDS)

    def _pass_on(self, payload: str) -> None:
        sender, *topics = payload.split()
        if sender != self._sender:
            self._signals.send(topics)
