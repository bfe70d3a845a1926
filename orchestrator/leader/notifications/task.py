"""Runs a delivery for each receiver of the config that is in force.

Guarantees:
- Deliveries share nothing but the database, so a dead receiver delays no other.
- A reload leaves the delivery of an unchanged receiver alone, with its backoff and its request.
- A delivery that is stopped has a moment to finish its request, and then saves its progress.
"""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass

from orchestrator.errors import BerthError
from orchestrator.leader.notifications.delivery import Delivery
from orchestrator.notifications.receivers import Receiver
from orchestrator.scheduler.context import LeaderContext
from orchestrator.store.writer import NotLeader
from orchestrator.telemetry.notifications import NotificationMetrics
from orchestrator.timing import cancel_all

_STOP_SECONDS = 1


@dataclass(frozen=True)
class _Running:
    delivery: Delivery
    task: asyncio.Task[None]


async def deliver_notifications(context: LeaderContext, metrics: NotificationMetrics) -> None:
    """Deliver until cancelled, or until another server leads."""
    running, changed = dict[Receiver, _Running](), asyncio.Event()
    store, epoch = context.store.notifications, context.lease.epoch
    with contextlib.suppress(NotLeader), context.platform.replacements.subscribed(changed.set):
        try:
            while True:
                changed.clear()
                for each in running.values():
                    if each.task.done():
                        each.task.result()
                receivers = context.platform.get().receivers
                await _stop([running.pop(it) for it in list(running) if it not in receivers])
                positions = await store.take_up(receivers, epoch=epoch)
                for receiver in set(receivers) - running.keys():
                    delivery = Delivery(context, metrics, receiver, positions[receiver.name])
                    running[receiver] = _Running(delivery, asyncio.create_task(delivery.run()))
                    running[receiver].task.add_done_callback(lambda _: changed.set())
                await changed.wait()
        finally:
            await _stop(list(running.values()))


async def _stop(running: list[_Running]) -> None:
    if not running:
        return
    for each in running:
        each.delivery.stop()
    tasks = [each.task for each in running]
    try:
        await asyncio.wait(tasks, timeout=_STOP_SECONDS)
    finally:
        await cancel_all(*tasks)
    with contextlib.suppress(BerthError, TimeoutError):  # What is not saved is sent again.
        async with asyncio.timeout(_STOP_SECONDS):
            for each in running:
                await each.delivery.save_progress()
