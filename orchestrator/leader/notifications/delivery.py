"""Delivers one receiver's notifications.

Guarantees:
- One request is under way at a time, in the order of the events.
- A cursor moves past a notification only after the receiver has accepted it, so a crash repeats
  some and loses none.
- A failure is retried without end. The one exception is a message that the receiver keeps refusing
  even after it has accepted a later one, which is tried out of turn to find that out.
- Nothing is sent once the lease may have run out.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import structlog

from orchestrator.errors import Unavailable
from orchestrator.leader.notifications.progress import Progress
from orchestrator.leader.notifications.provisional import is_withdrawn
from orchestrator.leader.notifications.sender import Sender
from orchestrator.notifications.answers import Failure
from orchestrator.notifications.messages import Notification, message_of
from orchestrator.notifications.receivers import Receiver
from orchestrator.scheduler.context import LeaderContext
from orchestrator.store import signals
from orchestrator.store.notifications import Positions
from orchestrator.telemetry.notifications import NotificationMetrics
from orchestrator.timing import backoff, wait_for

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.5, 30
_PAGE, _TRIED_OUT_OF_TURN = 100, 5
_READ_INTERVAL_SECONDS = 0.1  # Every event wakes every receiver, and most are for none.
log = structlog.get_logger()


@dataclass
class _Retries:
    """The failures so far of the notification whose turn it is."""

    event_id: int
    delays: Iterator[float] = field(
        default_factory=lambda: backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
    )
    refusals: int = 0  # In a row.
    tried_up_to: int = 0  # The last event that was tried out of turn. They are tried in a ring.


class Delivery:
    def __init__(
        self,
        context: LeaderContext,
        metrics: NotificationMetrics,
        receiver: Receiver,
        positions: Positions,
    ) -> None:
        self._context, self._metrics, self._receiver = context, metrics, receiver
        self._progress = Progress(context, receiver.name, positions)
        self._stopping, self._wake = asyncio.Event(), asyncio.Event()
        self._retries = _Retries(0)
        self._accepted_out_of_turn = 0  # An event's id. There is one at most past the cursor.
        self._logged_failure: str | None = None

    def stop(self) -> None:
        """Have `run` return once the request that is under way has ended."""
        self._stopping.set()
        self._wake.set()

    async def run(self) -> None:
        outage_delays = backoff()
        with (
            self._context.store.signals.subscribed(self._wake.set, signals.EVENTS),
            self._metrics.delivering(self._receiver.name),
        ):
            sender = Sender(self._receiver.url, self._context.clock)
            async with contextlib.aclosing(sender):
                while not self._stopping.is_set():
                    try:
                        await self._take_turn(sender)
                        outage_delays = backoff()
                    except Unavailable as outage:
                        log.warning("cannot deliver notifications", cause=outage.message)
                        await wait_for(self._stopping, next(outage_delays))

    async def save_progress(self) -> None:
        await self._progress.save()

    async def _take_turn(self, sender: Sender) -> None:
        """Deliver a page of notifications, and wait until there is cause to read again."""
        self._wake.clear()
        store = self._context.store.notifications
        page, read_up_to = await store.list_undelivered(self._progress.positions, _PAGE)
        for notification in page:
            if self._stopping.is_set():
                return
            if delay := await self._deliver(sender, notification):
                await self._progress.save()
                await wait_for(self._stopping, delay)
                return  # Retention may have deleted it meanwhile, so the page is read again.
            await self._progress.finish(notification.id)
        self._progress.pass_events(read_up_to)
        await self._progress.save()
        if len(page) < _PAGE and not await wait_for(self._stopping, _READ_INTERVAL_SECONDS):
            await self._wake.wait()

    async def _deliver(self, sender: Sender, notification: Notification) -> float | None:
        """Return how long to wait before the next try, or None if there is to be none."""
        if notification.id == self._accepted_out_of_turn:
            return None
        if await is_withdrawn(self._context, notification):
            return None
        if (failure := await self._send(sender, notification)) is None:
            return None
        if self._retries.event_id != notification.id:
            self._retries = _Retries(notification.id)
        retries, tries = self._retries, failure.tries_before_doubt
        retries.refusals = retries.refusals + 1 if tries else 0
        asked_for = failure.retry_after
        if tries and retries.refusals >= tries:
            if self._accepted_out_of_turn > notification.id:
                self._give_up(notification, failure)
                return None
            asked_for = asked_for or await self._try_later_ones(sender)
        return max(next(self._retries.delays), asked_for)

    async def _try_later_ones(self, sender: Sender) -> float:
        """Find out whether the receiver takes other messages. Return any wait that it asks for."""
        retries, store = self._retries, self._context.store.notifications
        after = self._progress.after(max(retries.event_id, retries.tried_up_to))
        later, _ = await store.list_undelivered(after, _TRIED_OUT_OF_TURN)
        if not later:
            retries.tried_up_to = 0
        for notification in later:
            retries.tried_up_to = notification.id
            if self._stopping.is_set() or await is_withdrawn(self._context, notification):
                continue
            if (failure := await self._send(sender, notification)) is None:
                # The receiver may just have been mended, so the refused one gets its tries afresh.
                self._accepted_out_of_turn = notification.id
                self._retries = _Retries(retries.event_id)
                return 0
            if failure.retry_after or not failure.tries_before_doubt:
                return failure.retry_after
        return 0

    async def _send(self, sender: Sender, notification: Notification) -> Failure | None:
        self._context.lease.check()
        name = self._receiver.name
        if failure := await sender.send(message_of(notification, self._receiver)):
            self._metrics.record_failure(name, failure.cause)
            if failure.message != self._logged_failure:
                cause = f"{failure.message} {failure.remedy}"
                log.warning("cannot notify a receiver, and will retry", receiver=name, cause=cause)
        else:
            self._metrics.record_delivery(name, notification.kind)
            if self._logged_failure:
                log.info("a receiver takes notifications again", receiver=name)
        self._logged_failure = failure.message if failure else None
        return failure

    def _give_up(self, notification: Notification, failure: Failure) -> None:
        self._metrics.record_refusal(self._receiver.name)
        log.error(
            "dropping a notification that its receiver refuses, while it takes others",
            receiver=self._receiver.name,
            event_id=notification.id,
            kind=notification.kind.value,
            cause=failure.message,
        )
