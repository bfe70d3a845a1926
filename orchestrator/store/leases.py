"""The lease that makes one server the leader.

Guarantees:
- Each new leader has a higher epoch, and the store refuses a write that carries an older one.
  Outside the database, a leader acts only while its own clock says that its lease is still valid.
- The lease has a row of its own, which a thread of its own renews on a connection of its own. So a
  renewal waits for no write, no pool and no event loop.
- That thread gives up on a server whose event loop has not turned for `HUNG_SECONDS`.
- In an outage it keeps trying, since no other server can take the lease either.
"""

from __future__ import annotations

import asyncio
import math
import threading
import time
from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from orchestrator.errors import Unavailable
from orchestrator.store.database import Database, Transaction
from orchestrator.store.schema import counters
from orchestrator.store.schema import lease as leases
from orchestrator.store.signals import RESTORED

LEASE_SECONDS = 6
HUNG_SECONDS = 30
_RENEW_SECONDS = 1
_ANSWER_SECONDS = 4
_HEARTBEAT_SECONDS = 0.25

_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)  # One clock for all.
# A server of schema 0002 keeps its lease among the counters. It is waited for, and once a newer one
# has led, finds that lease taken forever.
_FOREVER = 1e18
_NO_OLD_LEADER = (counters.c.lease_until < _NOW) | (counters.c.lease_until == _FOREVER)
_HAS_LAPSED = leases.c.until < _NOW
_IS_FREE = sa.select(counters.c.epoch).where(_NO_OLD_LEADER, sa.exists().where(_HAS_LAPSED))
_LOCK_IF_FREE = _IS_FREE.with_for_update()
_EXTEND = leases.update().values(until=_NOW + LEASE_SECONDS).returning(leases.c.epoch)
_TAKE = _EXTEND.where(_HAS_LAPSED).values(epoch=sa.bindparam("own"))
_EPOCH = sa.select(counters.c.epoch)
_IS_OWN = leases.c.epoch == sa.bindparam("own")
# A restore raises the counters' epoch, and so ends the lease.
_RENEW = _EXTEND.where(_IS_OWN, leases.c.epoch == _EPOCH.scalar_subquery())
_RELEASE = leases.update().where(_IS_OWN).values(until=0)
_ADVANCE = counters.update().values(epoch=counters.c.epoch + 1).returning(counters.c.epoch)

log = structlog.get_logger()


@dataclass
class Lease:
    epoch: int
    valid_until: float  # By this process's monotonic clock.

    def check(self) -> None:
        """Raise Unavailable if the lease may have run out. Call it before acting on a cluster."""
        if time.monotonic() > self.valid_until:
            message = "This server cannot be sure that it still leads, so it launches nothing."
            raise Unavailable(message, remedy="Check its connection to the database.")


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def acquire(self) -> Lease | None:
        """Take the lease, or return None while another server holds it."""
        if not self._database.is_shared:  # The lock on the file has settled it.
            ((epoch,),) = await self._database.write(_ADVANCE)
            return Lease(epoch, math.inf)
        if not await self._database.rows(_IS_FREE):
            return None
        async with self._database.writing() as transaction:
            # The counters come first, so that the lease's row is not locked during a wait for them.
            for (last,) in await transaction.run(_LOCK_IF_FREE):
                began = time.monotonic()
                if await transaction.run(_TAKE, own=last + 1):
                    await transaction.run(_ADVANCE.values(lease_until=_FOREVER))
                    return Lease(last + 1, began + LEASE_SECONDS)
        return None

    async def keep(self, lease: Lease) -> None:
        """Keep the lease until cancelled, or return once it is lost."""
        if self._database.is_shared:
            await _Renewer(self._database, lease).run()
        else:  # No other server can open the file, so only a restore ends the term.
            with self._database.signals.listen(RESTORED) as restored:
                while (await self._database.rows(_EPOCH))[0][0] == lease.epoch:
                    await restored.wait()
                    restored.clear()
        lease.valid_until = -math.inf

    async def release(self, lease: Lease) -> None:
        lease.valid_until = -math.inf
        if self._database.is_shared:
            await self._database.write(_RELEASE, own=lease.epoch)


class _Renewer:
    """Renews a lease from a thread. Each of its fields is written by one thread only."""

    def __init__(self, database: Database, lease: Lease) -> None:
        self._database, self._lease = database, lease
        self._loop_turned_at = time.monotonic()

    async def run(self) -> None:
        """Return once the lease is lost. After a cancel, no renewal is under way."""
        own_loop = asyncio.new_event_loop()
        renewing = own_loop.create_task(self._renew_until_lost())

        def run_own_loop() -> None:
            own_loop.run_until_complete(asyncio.wait([renewing]))
            own_loop.run_until_complete(asyncio.sleep(0))  # Lets the connection close.

        thread = threading.Thread(target=run_own_loop, name="lease", daemon=True)
        thread.start()
        try:
            while thread.is_alive():
                self._loop_turned_at = time.monotonic()
                await asyncio.sleep(_HEARTBEAT_SECONDS)
            renewing.result()
        finally:
            own_loop.call_soon_threadsafe(renewing.cancel)
            await asyncio.to_thread(thread.join)
            own_loop.close()

    async def _renew_until_lost(self) -> None:
        while True:
            try:
                async with self._database.connected_apart() as connection:
                    while await self._renew(connection):  # noqa: ASYNC110
                        await asyncio.sleep(_RENEW_SECONDS)
                self._lease.valid_until = -math.inf
                return
            except Unavailable as outage:
                log.warning("cannot renew the lease", cause=outage.message)
                await asyncio.sleep(_RENEW_SECONDS)

    async def _renew(self, connection: Transaction) -> bool:
        """Extend the lease, even a lapsed one, and return False if it is to be given up."""
        began = time.monotonic()
        if began > self._loop_turned_at + HUNG_SECONDS:
            log.error("giving up the lease, as the event loop is hung", seconds=HUNG_SECONDS)
            return False
        async with asyncio.timeout(_ANSWER_SECONDS):
            is_held = bool(await connection.run(_RENEW, own=self._lease.epoch))
        if is_held:
            self._lease.valid_until = began + LEASE_SECONDS
        return is_held
