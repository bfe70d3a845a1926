"""Commits writes to jobs in groups: those that arrive during one commit share the next one's fsync.

Guarantees:
- Writes apply in the order of their arrival, each to the job as the one before left it.
- A job's new state, its event, a new attempt's plan and an ended one's usage commit together.
- A slot commits with its job, the cancelling of those that it replaces, or its event.
- Every transaction locks the row of counters first, so ids follow commit order on all servers.
- No attempt begins in a queue that is paused, or on a cluster that is drained or lost.
- A write that carries an old leader's epoch is refused.
- A write that fails takes no other with it, unless the database is out.
- On a full disk, what would add a job, an attempt or output is refused, and the rest goes ahead.
- Nothing is written to a database that has been restored, until that is on record.
- A write goes ahead even if its caller is cancelled.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from orchestrator.clock import Clock
from orchestrator.errors import Conflict, NotFound, TooMany, Unavailable
from orchestrator.notifications.kinds import classify
from orchestrator.records import PREDECESSORS, TURN, EventRecord, JobRecord
from orchestrator.schedules.records import SlotRecord, missed_event
from orchestrator.spec.config import DEFAULT_CLUSTER
from orchestrator.spec.notify import Kind
from orchestrator.status import Action, State
from orchestrator.store import clusters, indexing, queries, queues, rows, signals
from orchestrator.store.database import Database, DiskFull, Transaction
from orchestrator.store.marks import Position
from orchestrator.store.restores import Restores
from orchestrator.store.schedule_rows import no_such_schedule
from orchestrator.store.schema import (
    attempts,
    counters,
    events,
    jobs,
    logs,
    plans,
    slot_events,
    specs,
    usage,
)
from orchestrator.store.slot_writes import NewSlots, SlotWrites
from orchestrator.store.usage import usage_row

MAX_GROUP = 256

# Changes the job as it is inside the transaction. It declines by returning the same object.
Transition = Callable[[JobRecord], JobRecord]
# Told of each committed change, with the job before it (None for a new one) and after.
Observer = Callable[[JobRecord | None, JobRecord], None]


class NotLeader(Conflict):
    code = "not_the_leader"


@dataclass(frozen=True)
class Insert:
    job: JobRecord
    spec: str
    bundle: str | None
    idempotency_key: str | None
    max_queued: float


@dataclass(frozen=True)
class Update:
    job_id: str
    transition: Transition
    epoch: int | None
    plan_row: dict[str, Any] | None = None  # Saved if the transition adds an attempt.


@dataclass(frozen=True)
class AppendLog:
    job_id: str
    row: dict[str, Any]
    epoch: int | None
    is_note: bool = False  # A line of Berth's own, which is saved even on a full disk.


@dataclass(frozen=True)
class RecordSlots:
    new: NewSlots
    epoch: int | None
    job: Insert | None = None  # Of the only slot.
    updates: Sequence[Update] = ()  # Applied only if the job is added.


Write = Insert | Update | AppendLog | RecordSlots

_KEYS_TAKEN = sa.select(specs.c.idempotency_key).where(
    specs.c.idempotency_key.in_(sa.bindparam("keys", expanding=True))
)
_UPDATE_JOB = jobs.update().where(jobs.c.number == sa.bindparam("of"))
_UPDATE_ATTEMPT = attempts.update().where(
    attempts.c.job == sa.bindparam("of"), attempts.c.number == sa.bindparam("which")
)
_UPDATE_PLAN = plans.update().where(
    plans.c.job == sa.bindparam("of"), plans.c.attempt == sa.bindparam("which")
)
_INSERT = {
    table: table.insert()
    for table in (jobs, specs, attempts, plans, events, slot_events, logs, usage)
}
_UPDATE_COUNTERS = counters.update()


def no_such_job(job_id: str) -> NotFound:
    return NotFound(f"There is no job {job_id!r}.", remedy="`berth list` shows the ids.")


def not_leader() -> NotLeader:
    return NotLeader("Another server has taken over the queue.", remedy="Stop this one.")


class Writer:
    def __init__(
        self, database: Database, restores: Restores, observers: Sequence[Observer], clock: Clock
    ) -> None:
        self._restores = restores
        self._database, self._observers, self._clock = database, observers, clock
        self._waiting: list[tuple[Write, asyncio.Future[Any]]] = []
        self._task: asyncio.Task[None] | None = None

    def write(self, write: Write) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((write, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return future

    async def aclose(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:MAX_GROUP], self._waiting[MAX_GROUP:]
            results = await self._commit([write for write, _ in group])
            for (_, future), result in zip(group, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    async def _commit(self, writes: Sequence[Write]) -> list[Any]:
        """Commit the writes in one transaction, and return each one's result or error."""
        try:
            try:
                group, results = await self._transact(writes)
            except DiskFull:  # Some of the reserve has just been given up.
                group, results = await self._transact(writes)
        except Exception as error:
            if isinstance(error, Unavailable):  # It may have committed all the same.
                self._database.signals.send_all()
            if len(writes) == 1 or isinstance(error, Unavailable):
                return [error] * len(writes)
            # One write that the database refuses must not take the others with it.
            return [(await self._commit([write]))[0] for write in writes]
        self._restores.remember(group.position)
        self._database.signals.send(group.topics)
        for observe in self._observers:  # Apart from this task, so that a failure fails no write.
            asyncio.get_running_loop().call_soon(_notify, observe, group.changes)
        return results

    async def _transact(self, writes: Sequence[Write]) -> tuple[_Group, list[Any]]:
        while True:
            async with self._database.writing() as transaction:
                group = await _Group.load(transaction, writes, self._clock)
                if not self._restores.has_gone_back(group.position):
                    is_full = self._database.is_full
                    results = [
                        DiskFull() if is_full and _needs_room(write) else group.apply(write)
                        for write in writes
                    ]
                    await group.save(transaction)
                    await self._database.publish(transaction, group.topics)
                    return group, results
            await self._restores.check()


def _needs_room(write: Write) -> bool:
    if isinstance(write, AppendLog):
        return not write.is_note
    return isinstance(write, Insert | RecordSlots) or write.plan_row is not None


def _turn_of(job: JobRecord) -> object:
    return job.not_before, job.priority, job.waits_for == TURN


def _reported(job: JobRecord) -> object:
    """Return what makes an event when it changes."""
    return job.state, job.reason, job.executors, job.priority


def _cause_of_change(old: JobRecord | None, new: JobRecord) -> Action | None:
    if new.state is State.CANCELLED:
        return new.cancellation
    if old and len(new.attempts) > len(old.attempts) and (why := new.attempt.cluster_choice):
        return Action(type="dispatch", time=new.attempt.created_at, detail=why)
    is_steered = not old or old.priority != new.priority or old.sizing != new.sizing
    return new.actions[-1] if new.actions and is_steered else None


def _notify(observe: Observer, changes: Sequence[tuple[JobRecord | None, JobRecord]]) -> None:
    for old, new in changes:
        observe(old, new)


@dataclass
class _Group:
    """The writes of one transaction, applied in order in memory and then saved together."""

    clock: Clock
    epoch: int
    last_job: int
    last_event: int
    queued: int
    before: dict[str, JobRecord]
    keys_taken: set[str]
    paused_queues: set[str] = field(default_factory=set)
    closed_clusters: set[str] = field(default_factory=set)
    after: dict[str, JobRecord] = field(default_factory=dict)
    new_rows: dict[sa.Table, list[dict[str, Any]]] = field(default_factory=dict)
    changes: list[tuple[JobRecord | None, JobRecord]] = field(default_factory=list)
    topics: set[str] = field(default_factory=set)
    slots: SlotWrites = field(default_factory=SlotWrites)

    @classmethod
    async def load(cls, transaction: Transaction, writes: Sequence[Write], clock: Clock) -> _Group:
        ((epoch, last_job, last_event, queued),) = await transaction.run(rows.LOCK_COUNTERS)
        group = cls(clock, epoch, last_job, last_event, queued, {}, set())
        of_slots = [each for each in writes if isinstance(each, RecordSlots)]
        await group.slots.load(transaction, [each.new for each in of_slots])
        with_parts = [*writes, *(part for each in of_slots for part in (each.job, *each.updates))]
        if ids := [each.job_id for each in with_parts if isinstance(each, Update)]:
            found = rows.to_records(await transaction.run(queries.BY_IDS, ids=ids))
            group.before = {job.id: job for job in found}
        if any(isinstance(each, Update) and each.plan_row for each in writes):
            group.paused_queues = {name for name, _ in await transaction.run(queues.PAUSED)}
            group.closed_clusters = {name for (name,) in await transaction.run(clusters.CLOSED)}
        keys = [each.idempotency_key for each in with_parts if isinstance(each, Insert)]
        if any(keys):
            group.keys_taken = {key for (key,) in await transaction.run(_KEYS_TAKEN, keys=keys)}
        return group

    @property
    def position(self) -> Position:
        return Position(self.last_event, self.last_job)

    def apply(self, write: Write) -> JobRecord | list[SlotRecord] | Exception | None:
        if isinstance(write, Insert):
            return self._insert(write)
        if write.epoch not in (None, self.epoch):
            return not_leader()
        if isinstance(write, RecordSlots):
            return self._record_slots(write)
        if isinstance(write, AppendLog):
            self._add(logs, write.row)
            self.topics.add(signals.log_grew(write.job_id))
            return None
        if not (old := self.after.get(write.job_id) or self.before.get(write.job_id)):
            return no_such_job(write.job_id)
        if write.plan_row and old.queue in self.paused_queues:
            return old
        try:
            new = write.transition(old)
        except Exception as error:
            return error
        if write.plan_row and (new.cluster or DEFAULT_CLUSTER) in self.closed_clusters:
            return old
        if new is not old:
            kind, now = None, self.clock.now()
            if _reported(old) != _reported(new):
                new, kind = classify(old, new, now)
            self.after[new.id] = new
            self._record_change(old, new, now, kind)
            if write.plan_row and len(new.attempts) > len(old.attempts):
                self._add(plans, write.plan_row)
        return new

    def _insert(self, write: Insert) -> JobRecord | Exception | None:
        if (key := write.idempotency_key) in self.keys_taken:
            return None
        if self.queued >= write.max_queued:
            remedy = "Wait for jobs to start, or raise `maxQueued`."
            return TooMany(
                f"The queue is full, at {self.queued:,} jobs.", remedy=remedy, code="queue_full"
            )
        if key:
            self.keys_taken.add(key)
        self.last_job += 1
        job = write.job.model_copy(update={"number": self.last_job})
        self._add(jobs, rows.job_row(job))
        spec = {"idempotency_key": key, "bundle": write.bundle, "spec": write.spec}
        self._add(specs, {"job": job.number, **spec})
        self._record_change(None, job, self.clock.now())
        return job

    def _record_slots(self, write: RecordSlots) -> list[SlotRecord] | Exception:
        new, schedule = write.new, write.new.schedule
        if new.next_slot and not self.slots.is_current(schedule):
            return []
        if not self.slots.exists(schedule):
            return no_such_schedule(schedule.name)
        if (recorded := self.slots.without_jobs(new)) and write.job:
            if not isinstance(added := self._insert(write.job), JobRecord):
                return added or []
            for update in write.updates:
                self.apply(update)
        self.slots.add(new, now := self.clock.now())
        if recorded and recorded[0].outcome == "missed":
            self.last_event += 1
            data = missed_event(self.last_event, now, schedule, recorded).model_dump_json()
            self._add(slot_events, {"id": self.last_event, "time": now.timestamp(), "data": data})
            self.topics.add(signals.EVENTS)
        return recorded

    def _record_change(
        self, old: JobRecord | None, new: JobRecord, now: datetime, notified_as: Kind | None = None
    ) -> None:
        self.changes.append((old, new))
        was_queued, is_queued = bool(old and old.state is State.QUEUED), new.state is State.QUEUED
        self.queued += is_queued - was_queued
        # Only the scheduler starts jobs, so it needs no signal of that.
        if was_queued != is_queued and new.state is not State.STARTING:
            self.topics.add(signals.QUEUE)
        if old and is_queued and (_turn_of(old) != _turn_of(new) or old.is_restored):
            self.topics.add(signals.QUEUE)
        if new.waits_for == PREDECESSORS and not new.is_parked and (not old or old.is_parked):
            self.topics |= {signals.QUEUE, signals.STEERED}
        if new.schedule and (new.state.is_final or (not old and new.waits_for == TURN)):
            self.topics.add(signals.TURNS)
        was_running = old and old.state.is_live and not old.attempt.state.is_final
        if was_running and (row := usage_row(new, new.attempt)):
            self._add(usage, row)
        if old and new.cancel_requested and not old.cancel_requested:
            self.topics.add(signals.cancel_requested(new.id))
        if old and _reported(old) == _reported(new):
            return
        self.last_event += 1
        event = EventRecord(
            id=self.last_event,
            job_id=new.id,
            name=new.name,
            user=new.user,
            queue=new.queue,
            cluster=new.cluster,
            state=new.state,
            time=now,
            attempt=new.attempt.number if new.attempts else None,
            reason=new.reason,
            executors=new.executors,
            action=_cause_of_change(old, new),
        )
        data = {"is_final": new.state.is_final, "data": event.model_dump_json()}
        kind = notified_as and notified_as.value
        self._add(events, {"id": event.id, "job": new.number, "notified_as": kind, **data})
        self.topics |= {signals.EVENTS, signals.job_changed(new.id)}

    def _add(self, table: sa.Table, row: dict[str, Any]) -> None:
        self.new_rows.setdefault(table, []).append(row)

    async def save(self, transaction: Transaction) -> None:
        changed_attempts, erased_plans = [], []
        for job in self.after.values():
            stored = {attempt.number: attempt for attempt in self.before[job.id].attempts}
            for attempt in job.attempts:
                if attempt.number not in stored:
                    self._add(attempts, rows.attempt_row(job, attempt))
                elif attempt is not stored[attempt.number]:
                    where = {"of": job.number, "which": attempt.number}
                    changed_attempts.append({**where, "status": attempt.model_dump_json()})
                    if attempt.removed:
                        erased_plans.append({**where, "plan": None})
        changed_jobs = [
            {"of": job.number, **rows.mutable_columns(job)} for job in self.after.values()
        ]
        for table, new in self.new_rows.items():
            await transaction.run_for_each(_INSERT[table], new)
        await indexing.add_jobs(transaction, [new for old, new in self.changes if old is None])
        await transaction.run_for_each(_UPDATE_JOB, changed_jobs)
        await transaction.run_for_each(_UPDATE_ATTEMPT, changed_attempts)
        await transaction.run_for_each(_UPDATE_PLAN, erased_plans)
        await self.slots.save(transaction)
        if events in self.new_rows or slot_events in self.new_rows:
            await transaction.run(
                _UPDATE_COUNTERS,
                last_job=self.last_job,
                last_event=self.last_event,
                queued=self.queued,
            )
