"""Notices that the database has gone back to an earlier state, and puts that on record.

The evidence is that it is behind a position that this server remembers, or that it is a copy.
A position is remembered only once it has committed, so one that lost nothing is never behind.

One transaction records a restore. It moves the counters past any that may have been given out, and
ends the leader's term. The next leader holds the restore's jobs before it schedules anything, and
starts no job for a slot from before then.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import sqlalchemy as sa
import structlog

from orchestrator.clock import Clock
from orchestrator.errors import Conflict
from orchestrator.store.database import Database, Transaction
from orchestrator.store.marks import Mark, Position
from orchestrator.store.schedule_rows import to_milliseconds
from orchestrator.store.schema import counters, origin, restores, schedules
from orchestrator.timing import cancel_all

# Nothing may tell how far the lost history went. So each counter skips a gap, and is then at least
# a clock that runs faster than it: an earlier restore of the same backup has skipped the gap too.
_GAP = 1_000_000
_CLOCKS_START = datetime(2025, 1, 1, tzinfo=UTC)
_JOBS_A_SECOND = 1  # Livy's clients take a job's number for a 32-bit integer.
_EVENTS_A_SECOND = 100_000
_MARK_SECONDS = 0.05

_COUNTERS = sa.select(counters.c.last_event, counters.c.last_job, counters.c.epoch)
_SKIPPED = sa.select(restores.c.last_event, restores.c.resumed_at_event)
_TO_HOLD = sa.select(sa.func.max(restores.c.last_job)).where(~restores.c.are_jobs_held)
_HELD = restores.update().where(restores.c.last_job <= sa.bindparam("up_to"))

log = structlog.get_logger()


class Restores:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._is_original = sa.select(origin.c.identity == database.identity_of(origin))
        self._furthest = Position()
        self._has_moved = asyncio.Event()
        self._skipped: set[range] = set()  # Event ids.

    def remember(self, committed: Position) -> None:
        if committed > self._furthest:
            self._furthest = committed
            self._has_moved.set()

    def has_gone_back(self, locked: Position) -> bool:
        """Tell whether counters that were read under their lock show a restore."""
        return locked < self._furthest

    async def check(self) -> None:
        """Record a restore if there is evidence of one, and learn of those that others recorded."""
        furthest = self._furthest  # Before the read, or a commit during it would count as lost.
        ((last_event, last_job, _),) = await self._database.rows(_COUNTERS)
        position = Position(last_event, last_job)
        if position < furthest or not await self._is_known_original():
            position = await self._record()
        skipped = {range(last + 1, to) for last, to in await self._database.rows(_SKIPPED)}
        self.remember(position)
        if skipped != self._skipped:
            self._skipped = skipped
            self._database.signals.send_all()

    async def declare(self) -> None:
        """Record a restore on an administrator's word."""
        self.remember(await self._record(evidence="an administrator said so"))

    async def has_been_served(self) -> bool:
        ((last_event, _, epoch),) = await self._database.rows(_COUNTERS)
        return bool(last_event or epoch)

    async def require_known(self, event_id: int) -> None:
        """Raise Conflict for the id of an event that has been lost, or has yet to happen."""
        if event_id:
            await self.check()
        if event_id > self._furthest.last_event:
            raise _unknown_event(event_id)
        await self.require_unbroken(event_id, event_id)

    async def require_unbroken(self, event_id: int, following: int) -> None:
        """Raise Conflict if a restore has lost an event, which a stream would go on from."""
        if following - event_id >= _GAP:  # Another server may have just recorded one.
            await self.check()
        if any(event_id in skipped for skipped in self._skipped):
            raise _unknown_event(event_id)

    async def last_job_to_hold(self) -> int | None:
        """Return the number of the last restored job, unless those jobs have been held."""
        last: int | None = (await self._database.rows(_TO_HOLD))[0][0]
        return last

    async def set_jobs_held(self, up_to: int) -> None:
        await self._database.write(_HELD, up_to=up_to, are_jobs_held=True)

    @contextlib.asynccontextmanager
    async def keeping(self, mark: Mark) -> AsyncIterator[None]:
        """Start from the position in the mark, and keep the mark current while the block lasts."""
        if await self.has_been_served():  # Otherwise the mark is of a database that it replaces.
            self.remember(await asyncio.to_thread(mark.read))
        self._has_moved.set()
        writing = asyncio.create_task(self._keep_current(mark))
        try:
            yield
        finally:
            await cancel_all(writing)
            with contextlib.suppress(OSError):
                await asyncio.to_thread(mark.write, self._furthest)

    async def _is_known_original(self) -> bool:
        """Tell whether a server has opened the database before, and it is no copy of that one."""
        return any(is_original for (is_original,) in await self._database.rows(self._is_original))

    async def _keep_current(self, mark: Mark) -> None:
        has_warned = False
        while await self._has_moved.wait():
            self._has_moved.clear()
            try:
                await asyncio.to_thread(mark.write, self._furthest)
            except OSError as error:
                if not has_warned:
                    log.warning("cannot write the mark that shows a restore", cause=str(error))
                has_warned = True
            await asyncio.sleep(_MARK_SECONDS)

    async def _record(self, evidence: str | None = None) -> Position:
        """Record a restore, unless another server just has. Return the position after it."""
        async with self._database.writing() as transaction:
            ((last_event, last_job, epoch),) = await transaction.run(_COUNTERS.with_for_update())
            position = restored = Position(last_event, last_job)
            if evidence := evidence or await self._find_evidence(transaction, restored):
                position = _safe_position(max(restored, self._furthest), self._clock.now())
                # The events' id follows the clock, so one backup never gives the same epoch twice.
                epoch = max(epoch + _GAP, position.last_event)
                await transaction.run(counters.update(), epoch=epoch, **position._asdict())
                row = {"resumed_at_event": position.last_event, "are_jobs_held": False}
                await transaction.run(restores.insert(), **restored._asdict(), **row)
                restored_at = to_milliseconds(self._clock.now())
                await transaction.run(schedules.update(), restored_at=restored_at)
            await transaction.run(origin.delete())
            identity = self._database.identity_of_new_row()
            await transaction.run(origin.insert().values(id=1, identity=identity))
        if evidence:
            log.warning("the database has been restored", evidence=evidence, **restored._asdict())
        return position

    async def _find_evidence(self, transaction: Transaction, locked: Position) -> str | None:
        if self.has_gone_back(locked):
            return f"this server has seen event {self._furthest.last_event}"
        # It has no row until a server first opens it.
        if not all(is_original for (is_original,) in await transaction.run(self._is_original)):
            return "it is a copy"
        return None


def _safe_position(known: Position, now: datetime) -> Position:
    """Return a position beyond any that the lost history can have reached."""
    seconds = int((now - _CLOCKS_START).total_seconds())
    return Position(
        max(known.last_event + _GAP, seconds * _EVENTS_A_SECOND),
        max(known.last_job + _GAP, seconds * _JOBS_A_SECOND),
    )


def _unknown_event(event_id: int) -> Conflict:
    return Conflict(
        f"There is no event {event_id}. The database has been restored since, or is another one.",
        remedy="Read the jobs afresh, and follow their events without that id.",
        code="unknown_event",
    )
