"""Plans the next attempt of queued jobs, and parks those that the config can no longer take.

Planning grows with a user's input, so it runs in a thread, a batch of jobs at a time.
"""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TypeVar

import orjson
import structlog

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise
from orchestrator.access.redaction import redacted_faults
from orchestrator.clusters.target import Refusal, Target, plan_for_each, valid_plans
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
from simulator.admission import Waiting
from simulator.rules.lines import line_among, line_of

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 32
log = structlog.get_logger()


class UnreadableSpec(ValueError):
    """What was stored for a job is not a job, so no config could run it."""


@dataclass(frozen=True)
class Form:
    """A job's next attempt as it would be on a cluster. Clusters that plan alike share one."""

    draft: Draft
    gang: Gang
    line: str

    @classmethod
    def of(cls, config: Config, queue: str, job: Job, attempt: Attempt) -> Form:
        draft = draft_plan(config, job, attempt)
        gang = gang_of(draft.plan)
        return cls(draft, gang, line_of(queue, gang, draft.plan.shape))

    @property
    def plan(self) -> Plan:
        return self.draft.plan


@dataclass(frozen=True)
class PlannedJob:
    """A queued job, with the plan and the pods of its next attempt on each cluster it may use."""

    record: JobRecord
    job: Job
    forms: Mapping[Target, Form]

    @cached_property
    def attempt(self) -> Attempt:
        return next(iter(self.forms.values())).plan.attempt

    @cached_property
    def candidates(self) -> Mapping[str, Target]:
        """The clusters that it waits for, by `member_name`.

        While there are others, they leave out those that refused its launch, or whose spot nodes
        it has left.
        """
        record, targets = self.record, list(self.forms)
        for left in (record.refused_by, () if record.on_demand else record.spot_tried):
            targets = [it for it in targets if it.name not in left] or targets
        return {it.member_name: it for it in targets}

    @cached_property
    def line(self) -> str:
        return line_among({name: self.forms[it].line for name, it in self.candidates.items()})

    @cached_property
    def waiting(self) -> dict[str, Waiting]:
        """The job as admission takes it, for each of its `candidates`."""
        record, since = self.record, self.queued_at.timestamp()
        place = record.id, record.queue, record.effective_priority, record.number, since
        forms = ((name, self.forms[target]) for name, target in self.candidates.items())
        return {name: Waiting(*place, it.gang, it.plan.shape, name) for name, it in forms}

    @property
    def spot_targets(self) -> list[Target]:
        """Those of its `candidates` where it would run on spot nodes."""
        return [it for it in self.candidates.values() if self.forms[it].plan.on_spot]

    @property
    def queued_at(self) -> datetime:
        """When it was submitted, or else when its last backoff ended."""
        return self.record.not_before or self.record.submitted_at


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
        plan = functools.partial(_plan_stored, platform, specs)
        outcomes = zip(batch, await try_each_in_thread(plan, batch), strict=True)
        planned += await all_of(_accept(context, *each) for each in outcomes)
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


def plan_next_attempt(
    platform: Platform, record: JobRecord, job: Job
) -> tuple[PlannedJob, dict[str, Refusal]]:
    """Plan the job for each cluster that it may use, and return the refusals of those it can't."""
    attempt, is_edited = (
        lifecycle.next_attempt(record),
        record.config_digest != platform.config_digest,
    )
    # A submission proves only that its token may run it on some cluster.
    must_authorise = record.grant and (is_edited or len(platform.targets) > 1)

    def plan(config: Config) -> Form:
        with redacted_faults(config, job):
            form = Form.of(config, record.queue, job, attempt)
        if must_authorise:
            authorise(Grant.model_validate(record.grant), config, form.plan)
        return form

    forms, refusals = plan_for_each(platform.targets_for(job, record.token_clusters), plan)
    return PlannedJob(record, job, forms), refusals


def _plan_stored(
    platform: Platform, specs: dict[int, str], record: JobRecord
) -> tuple[PlannedJob, dict[str, Refusal]]:
    job = read_spec(platform.config, record, specs[record.number])
    return plan_next_attempt(platform, record, job)


async def _accept(
    context: LeaderContext,
    record: JobRecord,
    outcome: tuple[PlannedJob, dict[str, Refusal]] | Exception,
) -> PlannedJob | None:
    if isinstance(outcome, Exception):
        await set_aside(context, record, outcome)
        return None
    planned, refusals = outcome
    try:
        valid, _ = await valid_plans(
            {it: form.plan for it, form in planned.forms.items()}, refusals
        )
    except (InvalidInput, Forbidden) as refusal:
        await set_aside(context, record, refusal)
        return None
    if record.is_parked:
        await context.update_job(record.id, lifecycle.unpark)
    return replace(planned, forms={target: planned.forms[target] for target in valid})
