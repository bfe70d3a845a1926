"""The tasks that deal with schedules' slots as they come due, and give their jobs turns.

Guarantees:
- Each step starts from what is stored and commits whole, so a new leader carries on from it.
- One schedule's slots are dealt with in order. A slow or failing schedule delays no other.
- Between slots nothing is polled: the task sleeps until the first is due, or an edit commits.
"""

from __future__ import annotations

import asyncio
import contextlib
from datetime import datetime, timedelta

import structlog

from orchestrator.access.identity import ANYONE
from orchestrator.errors import BerthError, NotFound, Reason, TooMany, Unavailable
from orchestrator.intake import RequestContext
from orchestrator.intake.slot_jobs import NoOwner, SlotJob, prepare_slot
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.reasons import internal_error
from orchestrator.schedules import reasons
from orchestrator.schedules.due import Step, next_step
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.status import Action
from orchestrator.store import signals
from orchestrator.store.slot_writes import NewSlots
from orchestrator.store.writer import NotLeader, Transition
from orchestrator.timing import all_of, cancel_all
from simulator.rules.overlap import Overlap

_AT_ONCE = 8
# A sleep is measured in intervals, and the time of day may be set, or the machine suspended.
_LONGEST_SLEEP = timedelta(minutes=1)
_RETRY_SECONDS = 1
_LONGEST_RETRY = timedelta(seconds=30)
log = structlog.get_logger()


async def run_schedules(context: LeaderContext) -> None:
    """Record every slot that comes due, until cancelled."""
    store, clock, busy = context.store, context.clock, dict[str, asyncio.Task[None]]()

    async def advance(name: str) -> None:
        try:
            await _advance(context, name)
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
                moment = min(await store.schedules.next_due_time(now) or latest, latest)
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


async def _advance(context: LeaderContext, name: str) -> None:
    """Take one step, or record why that isn't possible yet."""
    try:
        schedule, spec = await context.store.schedules.get_with_spec(name)
    except NotFound:
        return
    now = context.clock.now()
    try:
        await _take_step(context, schedule, spec, now)
    except NotLeader:
        raise
    except Exception as error:
        if not isinstance(error, BerthError):
            log.exception("cannot run a schedule", schedule=name)
        reason = error.reason if isinstance(error, BerthError) else internal_error(error)
        delay = max((now - schedule.next_slot) / 4, timedelta(seconds=_RETRY_SECONDS))
        await context.store.schedules.postpone(schedule, now + min(delay, _LONGEST_RETRY), reason)


async def _take_step(
    context: LeaderContext, schedule: ScheduleRecord, spec: str, now: datetime
) -> None:
    store, platform, overlap = context.store, context.platform.get(), Overlap(schedule.overlap)
    unfinished = await store.turns.list_overlapping(schedule.name) if overlap.takes_turns else []
    if not (step := await asyncio.to_thread(next_step, schedule, now, unfinished)):
        return
    if step.reason:
        await _pass(context, schedule, step)
        return
    try:
        request = RequestContext(ANYONE, platform, store, context.clock)
        prepared = await prepare_slot(request, schedule, spec, step.slots[0], "cron")
    except (Unavailable, TooMany):
        raise
    except BerthError as error:
        missed = Step(step.slots, "missed", _refusal(schedule, error), step.next_slot)
        await _pass(context, schedule, missed)
        return
    replaced = None
    if overlap is Overlap.REPLACE:
        replaced = dict.fromkeys(unfinished, await _replacing(context, prepared, now))
    await store.schedules.run_slot(
        NewSlots(schedule, [prepared.slot], step.next_slot),
        prepared.job,
        prepared.spec,
        max_queued=platform.config.max_queued,
        replaced=replaced,
        epoch=context.lease.epoch,
    )


async def _pass(context: LeaderContext, schedule: ScheduleRecord, step: Step) -> None:
    slots = [SlotRecord(slot=it, outcome=step.outcome, reason=step.reason) for it in step.slots]
    new = NewSlots(schedule, slots, step.next_slot)
    recorded = await context.store.schedules.pass_slots(new, epoch=context.lease.epoch)
    if recorded and step.reason and step.outcome == "missed":
        log.warning(
            "slots missed", schedule=schedule.name, count=len(recorded), cause=step.reason.code
        )


def _refusal(schedule: ScheduleRecord, error: BerthError) -> Reason:
    return error.reason if isinstance(error, NoOwner) else reasons.refused(schedule, error)


async def _replacing(context: LeaderContext, new: SlotJob, now: datetime) -> Transition:
    """Return the change to each earlier job. A live one isn't stopped for one that can't start."""
    action = Action(
        type="replace", user=new.job.user, time=now, detail=f"{new.job.id} takes its place."
    )
    is_paused = new.job.queue in await context.store.queues.get_pauses()

    def replace(job: JobRecord) -> JobRecord:
        # It may be another user's, from a schedule of this name that has been deleted.
        is_spared = (is_paused and job.state.is_live) or not new.owner.may_read(job)
        return job if is_spared else lifecycle.cancel(job, now, action)

    return replace
