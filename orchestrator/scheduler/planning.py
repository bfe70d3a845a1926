"""Plans the next attempt of queued jobs, and parks those that the config can no longer take.

Planning grows with a user's input, so it runs in a thread, a batch of jobs at a time.
"""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

import orjson
import structlog

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise
from orchestrator.access.redaction import redacted_faults
from orchestrator.errors import Forbidden, InvalidInput
from orchestrator.plan import Attempt, Plan
from orchestrator.plan.planner import Draft, draft_plan
from orchestrator.plan.simulation import gang_of
from orchestrator.platform import Platform
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle, reasons
from orchestrator.scheduler.context import LeaderContext
from orchestrator.spec import Config, Job
from orchestrator.spec.config import DEFAULT_QUEUE
from orchestrator.timing import all_of
from simulator import Gang
from simulator.rules.lines import line_of

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 32
log = structlog.get_logger()


class UnreadableSpec(ValueError):
    """What was stored for a job is not a job, so no config could run it."""


@dataclass(frozen=True)
class PlannedJob:
    """A queued job, with the plan and the pods of its next attempt."""

    record: JobRecord
    job: Job
    draft: Draft
    gang: Gang
    line: str

    @classmethod
    def of(cls, config: Config, record: JobRecord, job: Job, attempt: Attempt) -> PlannedJob:
        draft = draft_plan(config, job, attempt)
        gang = gang_of(draft.plan)
        return cls(record, job, draft, gang, line_of(record.queue, gang, draft.plan.shape))

    @property
    def plan(self) -> Plan:
        return self.draft.plan

    @property
    def queued_at(self) -> datetime:
        """When it was submitted, or else when its last backoff ended."""
        return self.record.not_before or self.record.submitted_at

    def preferring(self, config: Config, node: str) -> PlannedJob:
        """Plan it again, with a driver that prefers the node."""
        attempt = replace(self.plan.attempt, driver_node=node)
        return PlannedJob.of(config, self.record, self.job, attempt)


def read_spec(config: Config, record: JobRecord, spec: str) -> Job:
    """Return a stored job, in the queue that accepted it even if the default queue has changed."""
    try:
        job = Job.model_validate(orjson.loads(spec))
    except ValueError as error:
        raise UnreadableSpec(error) from None
    queue = job.queue or config.defaults.queue or DEFAULT_QUEUE
    return job if queue == record.queue else job.model_copy(update={"queue": record.queue})


async def plan_queued(
    context: LeaderContext, platform: Platform, records: Sequence[JobRecord]
) -> list[PlannedJob]:
    """Return the jobs that the platform can run, unparked. The others are parked, with a reason."""
    planned = []
    for batch in in_batches(records):
        specs = await context.store.get_specs(batch)
        plan = functools.partial(_plan_next_attempt, platform, specs)
        outcomes = zip(batch, await try_each_in_thread(plan, batch), strict=True)
        planned += await all_of(_accept(context, platform, *each) for each in outcomes)
    return [each for each in planned if each]


async def set_aside(context: LeaderContext, record: JobRecord, error: Exception) -> None:
    """Take a job that cannot be planned out of admission's way, so that it holds up no other."""
    if isinstance(error, InvalidInput | Forbidden):
        reason = reasons.waiting_for_config(error)
    else:
        log.error("cannot plan a job", job=record.id, exc_info=error)
        reason = reasons.internal_error(error)
    if isinstance(error, UnreadableSpec):
        now = context.clock.now()
        await context.update_job(record.id, lambda job: lifecycle.reject(job, reason, now))
    else:
        await context.update_job(record.id, lambda job: lifecycle.park(job, reason))


def in_batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


async def try_each_in_thread(work: Callable[[T], R], items: Sequence[T]) -> list[R | Exception]:
    """Return each item's result, or the error that it raised."""

    def try_one(item: T) -> R | Exception:
        try:
            return work(item)
        except Exception as error:
            return error

    return await asyncio.to_thread(lambda: [try_one(item) for item in items])


def _plan_next_attempt(platform: Platform, specs: dict[int, str], record: JobRecord) -> PlannedJob:
    config = platform.config
    job = read_spec(config, record, specs[record.number])
    with redacted_faults(config, job):
        planned = PlannedJob.of(config, record, job, lifecycle.next_attempt(record))
    if record.grant and record.config_digest != platform.config_digest:
        authorise(Grant.model_validate(record.grant), config, planned.plan)
    return planned


async def _accept(
    context: LeaderContext, platform: Platform, record: JobRecord, outcome: PlannedJob | Exception
) -> PlannedJob | None:
    if isinstance(outcome, PlannedJob):
        try:
            await platform.validate(outcome.plan)
        except InvalidInput as error:
            outcome = error
    if isinstance(outcome, Exception):
        await set_aside(context, record, outcome)
        return None
    if record.is_parked:
        await context.update_job(record.id, lifecycle.unpark)
    return outcome
