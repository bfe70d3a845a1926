"""The tasks that deal with schedules' slots as they come due, and give their jobs turns.

Guarantees:
- Each step starts from what is stored and commits whole, so a new leader carries on from it.
- One schedule's slots are dealt with in order. A slow or failing schedule delays no other.
- Between slots nothing is polled: the task sleeps until the first is due, or an edit commits.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from datetime import datetime, timedelta

import structlog

from orchestrator.access.identity import ANYONE
from orchestrator.clusters.placement import NoPlace
from orchestrator.errors import BerthError, NotFound, Reason, TooMany, Unavailable
from orchestrator.intake import RequestContext
from orchestrator.intake.slot_jobs import NoOwner, SlotJob, prepare_slot
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.reasons import internal_error
from orchestrator.scheduler.replacing import replaced_by, why_closed
from orchestrator.schedules import reasons
from orchestrator.schedules.due import Step, next_step
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.store import signals
from orchestrator.store.slot_writes import NewSlots
from orchestrator.store.writer import NotLeader, Transition
from orchestrator.telemetry.metrics import Metrics
from orchestrator.timing import all_of, cancel_all
from simulator.rules.overlap import Overlap

_AT_ONCE = 8
# A sleep is measured in intervals, and the time of day may be set, or the machine suspended.
_LONGEST_SLEEP = timedelta(minutes=1)
_RETRY_SECONDS = 1
_LONGEST_RETRY = timedelta(seconds=30)
log = structlog.get_logger()


async def run_schedules(context: LeaderContext, metrics: Metrics) -> None:
    """Record every slot that comes due, until cancelled."""
    store, clock, busy = context.store, context.clock, dict[str, asyncio.Task[None]]()

    async def advance(name: str) -> None:
        try:
            await _advance(context, metrics, name)
        except (Unavailable, NotLeader):  # The database is out, or this term is about to end.
            await asyncio.sleep(_RETRY_SECONDS)
        except Exception:
            log.exception("cannot read a schedule", schedule=name)
            await asyncio.sleep(_LONGEST_RETRY.total_seconds())
        finally:
            del busy[name]
            wake.set()

    await store.restores.check()
    with store.signals.listen(signals.SCHEDULES) as wake:
        try:
            while True:
                wake.clear()
                now = clock.now()
                due = await store.schedules.list_due(now, _AT_ONCE)
                for name in [it for it in due if it not in busy][: _AT_ONCE - len(busy)]:
                    busy[name] = asyncio.create_task(advance(name))
                latest = now + _LONGEST_SLEEP
                moment = min(await store.schedules.first_due_time(after=now) or latest, latest)
                await clock.wait_until(moment, wake)
        finally:
            await cancel_all(*busy.values())


async def give_turns(context: LeaderContext) -> None:
    """Let each job that waits for its schedule's earlier ones go on to admission, in its turn."""
    with context.store.signals.listen(signals.TURNS) as wake, contextlib.suppress(NotLeader):
        while True:
            wake.clear()
            job_ids = await context.store.turns.list_whose_turn_it_is()
            await all_of(context.update_job(job_id, lifecycle.take_turn) for job_id in job_ids)
            await wake.wait()


async def _advance(context: LeaderContext, metrics: Metrics, name: str) -> None:
    """Take one step, or record why that isn't possible yet."""
    try:
        schedule, spec = await context.store.schedules.get_with_spec(name)
    except NotFound:
        return
    now = context.clock.now()
    try:
        await _take_step(context, metrics, schedule, spec, now)
    except NotLeader:
        raise
    except Exception as error:
        if not isinstance(error, BerthError):
            log.exception("cannot run a schedule", schedule=name)
        reason = error.reason if isinstance(error, BerthError) else internal_error(error)
        delay = max((now - schedule.next_slot) / 4, timedelta(seconds=_RETRY_SECONDS))
        await context.store.schedules.postpone(schedule, now + min(delay, _LONGEST_RETRY), reason)


async def _take_step(
    context: LeaderContext, metrics: Metrics, schedule: ScheduleRecord, spec: str, now: datetime
) -> None:
    takes_turns = Overlap(schedule.overlap).takes_turns
    unfinished = await context.store.turns.list_overlapping(schedule.name) if takes_turns else []
    if not (step := await asyncio.to_thread(next_step, schedule, now, unfinished)):
        return
    if step.outcome == "run":
        request = RequestContext(ANYONE, context.platform.get(), context.store, context.clock)
        try:
            prepared = await prepare_slot(request, schedule, spec, step.slots[0], "cron")
        except (Unavailable, TooMany):
            raise
        except NoPlace as error:  # Its nodes may come back within `catchUp`.
            raise BerthError.from_reason(reasons.no_place(error)) from None
        except BerthError as error:
            step = Step(step.slots, "missed", _refusal(error), step.next_slot)
        else:
            await _run(
                context, NewSlots(schedule, [prepared.slot], step.next_slot), prepared, unfinished
            )
            return
    assert step.reason
    reason = reasons.with_backfill(step.reason, schedule, step.slots)
    slots = [SlotRecord(slot=it, outcome=step.outcome, reason=reason) for it in step.slots]
    new = NewSlots(schedule, slots, step.next_slot)
    count = len(await context.store.schedules.pass_slots(new, epoch=context.lease.epoch))
    metrics.slots.labels(schedule.queue, step.outcome).inc(count)
    if count and step.outcome == "missed":
        log.warning("slots missed", schedule=schedule.name, count=count, cause=reason.code)


async def _run(
    context: LeaderContext, new: NewSlots, prepared: SlotJob, unfinished: Sequence[str]
) -> None:
    replaced = None
    if new.schedule.overlap == Overlap.REPLACE:
        replaced = dict.fromkeys(unfinished, await _replacing(context, prepared))
    await context.store.schedules.run_slot(
        new,
        prepared.job,
        prepared.spec,
        max_queued=context.platform.get().config.max_queued,
        replaced=replaced,
        epoch=context.lease.epoch,
    )


def _refusal(error: BerthError) -> Reason:
    return error.reason if isinstance(error, NoOwner) else reasons.refused(error)


async def _replacing(context: LeaderContext, new: SlotJob) -> Transition:
    """Return the change to each earlier job. A live one isn't stopped for one that can't start."""
    action = replaced_by(new.job, now := context.clock.now())
    is_paused = new.job.queue in await context.store.queues.get_pauses()
    must_wait = is_paused or await why_closed(context, context.platform.get(), new.job, new.spec)

    def replace(job: JobRecord) -> JobRecord:
        # It may be another user's, from a schedule of this name that has been deleted.
        is_spared = (must_wait and job.state.is_live) or not new.owner.may_read(job)
        return job if is_spared else lifecycle.cancel(job, now, action)

    return replace
