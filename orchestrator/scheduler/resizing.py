"""Decides whether a failed attempt under `sizing: auto` is followed by one of another size.

Every size is planned, held to its queue's limits and placed in the simulator before it is chosen.
"""

from __future__ import annotations

import asyncio
import functools
import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from orchestrator.check.comparison import of_clusters
from orchestrator.clusters.target import Target, plan_for_each, settle_all, valid_plans
from orchestrator.errors import Forbidden, InvalidInput
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.sizing import task_cpus
from orchestrator.platform import Platform
from orchestrator.records import JobRecord, Observation
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.planning import read_spec
from orchestrator.sizing import growth
from orchestrator.sizing.sizes import conf_of, sizes_of
from orchestrator.spec import Job
from orchestrator.store.writer import Transition
from orchestrator.usage import OutOfMemory, Sizing
from simulator.rules.retries import Blame

_RAISE_THE_LIMITS = "A larger size needs fewer executors, or higher `limits` for its queue."
_FIND_A_NODE = "A larger size needs another node: `berth check` with that size says which."
_RAISE_THE_CAP = "Or raise `sizingCap`, and Berth will do so itself."
_NOTHING_YET = "Nothing yet: if Spark gives up, `sizing: auto` tries a larger size."


@dataclass
class CannotRun(Exception):
    """Says why a job cannot have a size, in words that anyone may read."""

    cause: str
    remedy: str = ""


@dataclass(frozen=True)
class SizeChecker:
    """Tries sizes for one attempt of a job."""

    platform: Platform
    job: Job
    attempt: Attempt
    token_clusters: Collection[str] = ()

    async def plan(self, sizing: Sizing | None) -> Plan:
        """Return a plan with this size, or raise CannotRun if no cluster could ever launch it."""
        try:
            plans = await self._valid_plans(sizing)
        except InvalidInput as error:
            fault = error.faults[0]  # Any other may quote the config.
            if error.code == "queue_limit":
                raise CannotRun(fault.problem, _RAISE_THE_LIMITS) from None
            raise CannotRun(f"`{fault.field}` forbids it.") from None
        reasons = {}
        for target, plan in plans.items():
            is_unseen = target.why_closed()
            if is_unseen or not (reason := await target.placement.why_never(self.job, plan)):
                return plan
            reasons[target.name] = reason
        reason = of_clusters(reasons) if self.platform.config.clusters else reasons[target.name]
        raise CannotRun(f"No node can take it. {reason.message}", _FIND_A_NODE)

    async def is_parked_with(self, sizing: Sizing) -> bool:
        """Tell whether the config would have a job of this size wait for an edit."""
        try:
            await self._valid_plans(sizing)
        except InvalidInput:
            return True
        return False

    async def _valid_plans(self, sizing: Sizing | None) -> dict[Target, Plan]:
        attempt = replace(self.attempt, sizes=conf_of(sizing))
        try:
            targets = self.platform.targets_for(self.job, self.token_clusters)
        except Forbidden as error:
            raise InvalidInput.of(error.message, error.remedy, path=("cluster",)) from None
        plans, refusals = await asyncio.to_thread(
            plan_for_each, targets, lambda config: make_plan(config, self.job, attempt)
        )
        plans, _ = await valid_plans(plans, refusals)
        if self.platform.config.clusters:
            await settle_all(plans)
        return plans


def defer_remedy(seen: Observation, plan: Plan) -> Observation:
    """Don't ask a running job's owner for memory that `sizing: auto` would give it."""
    is_short = seen.out_of_memory and seen.reason and seen.reason.code == "out_of_memory"
    if plan.sizing == "auto" and seen.reason and is_short and not seen.state.is_final:
        return replace(seen, reason=replace(seen.reason, remedy=_NOTHING_YET))
    return seen


async def resize_after(context: LeaderContext, job: JobRecord, plan: Plan) -> Transition:
    """Return what `sizing: auto` does about the job's concluded attempt, which may be nothing."""
    attempt, platform = job.attempt, context.platform.get()
    is_own_failure = job.state.is_live and attempt.blame is Blame.JOB and attempt.started_at
    if plan.sizing != "auto" or not is_own_failure:
        return _unchanged
    spec = (await context.store.get_specs([job]))[job.number]
    submitted = await asyncio.to_thread(read_spec, platform.config, job, spec)
    checker = SizeChecker(platform, submitted, lifecycle.next_attempt(job), job.token_clusters)
    old = growth.as_launched(job.sizing, sizes_of(plan))
    is_short = attempt.reason is not None and attempt.reason.code == "out_of_memory"
    try:
        new = await _next_sizing(checker, old, plan, attempt.out_of_memory if is_short else None)
    except CannotRun as obstacle:
        return functools.partial(
            lifecycle.give_up_resizing, cause=obstacle.cause, remedy=obstacle.remedy
        )
    if new is None:
        return _unchanged
    return functools.partial(lifecycle.resize, old=old, new=new, now=context.clock.now())


def _unchanged(job: JobRecord) -> JobRecord:
    return job


async def _next_sizing(
    checker: SizeChecker, old: Sizing, plan: Plan, shortage: OutOfMemory | None
) -> Sizing | None:
    if earlier := growth.going_back(old, shortage):
        return earlier  # It was placed when the job was accepted.
    if shortage is None:
        return None
    if old.raises >= growth.MOST_RAISES:
        raise CannotRun(f"It has been raised {old.raises} times, which is the most.")
    if not old.current[shortage.role].mib_of(shortage.memory):
        raise CannotRun("The job sets no limit on that memory, so there is none to raise.")
    cap = growth.cap_of(old, shortage.role, plan.sizing_cap_mib)
    # If an edit has left no size that could run, the job waits for another, as any job does.
    must_wait, obstacle = await checker.is_parked_with(old), CannotRun("")
    for new in growth.raises(old, shortage, math.ceil(task_cpus(plan.conf))):
        mib = new.current[shortage.role].memory_mib
        try:
            if mib > max(cap, old.current[shortage.role].memory_mib):
                raise CannotRun(f"That is over its `sizingCap` of {cap}Mi.", _RAISE_THE_CAP)
            if must_wait:
                return new
            planned = await checker.plan(new)
        except CannotRun as error:
            obstacle = replace(error, cause=f"The smallest step is a pod of {mib}Mi. {error.cause}")
            continue
        if planned.sizing != "auto":
            raise CannotRun("The config no longer gives it `sizing: auto`.")
        return new.model_copy(update={"current": sizes_of(planned)})
    raise obstacle
