"""How far one receiver has got, which is kept in memory and saved now and then."""

from __future__ import annotations

import time

from orchestrator.scheduler.context import LeaderContext
from orchestrator.store.notifications import Positions

# In a burst, a write for each delivery would take turns with the writes of jobs.
_SAVE_SECONDS = 1
# Passing other events again after a restart repeats nothing, and only costs a longer read.
_EVENTS_LEFT_UNSAVED = 10_000


class Progress:
    def __init__(self, context: LeaderContext, receiver: str, positions: Positions) -> None:
        self._context, self._receiver = context, receiver
        self.positions = self._saved = positions
        self._has_unsaved_delivery, self._saved_at = False, time.monotonic()

    def after(self, event_id: int) -> Positions:
        return {topic: max(position, event_id) for topic, position in self.positions.items()}

    def pass_events(self, up_to: int) -> None:
        """Move past events that are not for this receiver."""
        self.positions = self.after(up_to)

    async def finish(self, event_id: int) -> None:
        """Move past a notification that is never to be sent again."""
        self.positions, self._has_unsaved_delivery = self.after(event_id), True
        if time.monotonic() >= self._saved_at + _SAVE_SECONDS:
            await self.save()

    async def save(self) -> None:
        """Store the positions, unless that would gain next to nothing."""
        positions, context = self.positions, self._context
        passed = min(positions.values()) - min(self._saved.values())
        if self._has_unsaved_delivery or passed >= _EVENTS_LEFT_UNSAVED:
            store = context.store.notifications
            await store.save_positions(self._receiver, positions, epoch=context.lease.epoch)
            self._saved, self._saved_at = positions, time.monotonic()
            self._has_unsaved_delivery = False
