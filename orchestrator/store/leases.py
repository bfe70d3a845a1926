"""Who leads. Each new leader has a higher epoch, and writes that carry an older one are refused."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

import sqlalchemy as sa

from orchestrator.errors import Unavailable
from orchestrator.store.database import Database
from orchestrator.store.schema import ledger

LEASE_SECONDS = 6
_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)  # One clock for all.


@dataclass
class Lease:
    epoch: int
    valid_until: float  # By this process's monotonic clock.

    def check(self) -> None:
        """The epoch fences the database. Only time can stop a stale leader acting outside it."""
        if time.monotonic() > self.valid_until:
            message = "This server cannot be sure that it still leads, so it launches nothing."
            raise Unavailable(message, remedy="Check its connection to the database.")


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def acquire(self) -> Lease | None:
        advance = ledger.update().values(epoch=ledger.c.epoch + 1)
        if not self._database.is_shared:  # The lock on the file has settled it.
            return Lease(await self._apply(advance) or 0, math.inf)
        has_lapsed = ledger.c.lease_until < _NOW
        if not await self._database.rows(sa.select(ledger.c.id).where(has_lapsed)):
            return None
        began = time.monotonic()
        epoch = await self._apply(
            advance.where(has_lapsed).values(lease_until=_NOW + LEASE_SECONDS)
        )
        return Lease(epoch, began + LEASE_SECONDS) if epoch else None

    async def renew(self, lease: Lease) -> bool:
        """A lapsed lease can be renewed too, as long as no one else has led since."""
        began, own = time.monotonic(), ledger.update().where(ledger.c.epoch == lease.epoch)
        is_held = await self._apply(own.values(lease_until=_NOW + LEASE_SECONDS)) is not None
        lease.valid_until = began + LEASE_SECONDS if is_held else -math.inf
        return is_held

    async def release(self, lease: Lease) -> None:
        lease.valid_until = -math.inf
        await self._apply(
            ledger.update().where(ledger.c.epoch == lease.epoch).values(lease_until=0)
        )

    async def _apply(self, update: sa.Update) -> int | None:
        async with self._database.writing() as connection:
            epoch: int | None = await connection.scalar(update.returning(ledger.c.epoch))
        return epoch
