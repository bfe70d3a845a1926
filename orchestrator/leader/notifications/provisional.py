"""Tells a pod that no node takes from one that is about to get a node, or the promise of one."""

from __future__ import annotations

from orchestrator.errors import NotFound
from orchestrator.notifications.kinds import SCHEDULING_TIME, is_provisional, withdraws
from orchestrator.notifications.messages import Notification
from orchestrator.scheduler.context import LeaderContext
from orchestrator.spec.notify import Kind
from orchestrator.status import Event
from orchestrator.store import signals


async def is_withdrawn(context: LeaderContext, notification: Notification) -> bool:
    """Tell whether a stall has turned out to be none. That may take `SCHEDULING_TIME` to know."""
    stall, store, clock = notification.event, context.store, context.clock
    if not (notification.kind is Kind.STALLED and isinstance(stall, Event)):
        return False
    try:
        job = await store.get_job(stall.job_id)
    except NotFound:
        return False
    if not is_provisional(stall, job):
        return False
    # The event's time may be from another replica's clock.
    deadline = min(stall.time, clock.now()) + SCHEDULING_TIME
    with store.signals.listen(signals.job_changed(job.id)) as changed:
        while True:
            changed.clear()
            is_late = clock.now() >= deadline
            for later in (each.event for each in await store.list_events(stall.id, job)):
                if not later.state.is_live:
                    return False
                if withdraws(later, later.time - stall.time):
                    return True
            if is_late:
                return False
            await clock.wait_until(deadline, changed)
