"""The lease that makes one server the leader.

Each new leader has a higher epoch, and the store refuses a write that carries an older one. Outside
the database, a leader acts only while its own clock says that its lease is still valid.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

import sqlalchemy as sa

from orchestrator.errors import Unavailable
from orchestrator.store.database import Database
from orchestrator.store.schema import counters

LEASE_SECONDS = 6
_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)  # One clock for all.
_HAS_LAPSED = counters.c.lease_until < _NOW
_LAPSED = sa.select(counters.c.id).where(_HAS_LAPSED)
_ADVANCE = counters.update().values(epoch=counters.c.epoch + 1).returning(counters.c.epoch)
_TAKE = _ADVANCE.where(_HAS_LAPSED).values(lease_until=_NOW + LEASE_SECONDS)
_OWN = counters.update().where(counters.c.epoch == sa.bindparam("own"))
_RENEW = _OWN.values(lease_until=_NOW + LEASE_SECONDS).returning(counters.c.epoch)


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
        if not await self._database.rows(_LAPSED):
            return None
        began = time.monotonic()
        taken = await self._database.write(_TAKE)
        return Lease(taken[0][0], began + LEASE_SECONDS) if taken else None

    async def renew(self, lease: Lease) -> bool:
        """Extend the lease, even a lapsed one, and return False if another server has led since."""
        began = time.monotonic()
        is_held = bool(await self._database.write(_RENEW, own=lease.epoch))
        lease.valid_until = began + LEASE_SECONDS if is_held else -math.inf
        return is_held

    async def release(self, lease: Lease) -> None:
        lease.valid_until = -math.inf
        await self._database.write(_OWN.values(lease_until=0), own=lease.epoch)
