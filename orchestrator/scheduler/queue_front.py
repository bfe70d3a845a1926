"""Keeps the plans of the jobs that admission looks at, under one config.

A cycle looks at every job that is held outside a line, at the first few of each line, and at some
that it has yet to see. Held jobs are set aside in a line once it has more than those few. So every
job is reached, however many wait for something else, and little is planned or kept in memory.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from orchestrator.platform import Platform
from orchestrator.records import NO_LINE, JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.planning import PlannedJob, plan_queued
from orchestrator.status import State
from orchestrator.store import JobFilter
from orchestrator.store.backlog import DueJob
from orchestrator.timing import all_of
from simulator.rules.lines import LINE_DEPTH

# Of each queue. With more than these held it takes in as many again, so few cycles reach the last.
NEW_JOBS_A_CYCLE = 200
_RECHECKED_AT_ONCE = 200
_QUEUED = JobFilter(states=frozenset({State.QUEUED}))


@dataclass(frozen=True)
class Candidates:
    """The jobs that one cycle decides on."""

    jobs: Mapping[str, PlannedJob]
    has_long_line: bool  # Some line has more jobs than these.
    has_unseen: bool  # The next cycle would see others, even if nothing changed.


class QueueFront:
    """Each job here is planned once, however many cycles it waits."""

    def __init__(self, context: LeaderContext, platform: Platform) -> None:
        self._context, self._platform = context, platform
        self._recheck_before: int | None = 0  # A cursor for `list_jobs`, and None past the end.
        self._listed: dict[str, DueJob] = {}
        self._lines: Collection[str] = ()
        self._held: set[str] = set()  # Those outside lines.
        self.jobs: dict[str, PlannedJob] = {}

    async def refresh(self, now: datetime, paused: Collection[str]) -> Candidates:
        """Bring `jobs` up to date, and return those of them whose turn has come."""
        backlog, listed, too_early = self._context.store.backlog, list[DueJob](), set[str]()
        self._lines = queue_by_line = await backlog.list_lines()
        in_lines, has_long_line, has_unseen = defaultdict[str, list[DueJob]](list), False, False
        for line, queue in queue_by_line.items():
            if queue not in paused:
                in_lines[queue] += (
                    front := await backlog.list_due(queue, LINE_DEPTH, now, line=line)
                )
                has_long_line |= len(front) == LINE_DEPTH
        held = Counter(self.jobs[job_id].record.queue for job_id in self._held)
        for queue in await backlog.list_queues():
            if queue not in paused:
                limit = held[queue] + max(held[queue], NEW_JOBS_A_CYCLE)
                others = await backlog.list_due(queue, limit, now)
                listed += (*others, *in_lines[queue])
                if len(others) == limit:  # Jobs that are still unseen may be ahead of a line's.
                    too_early |= {job.id for job in in_lines[queue] if job > others[-1]}
                    has_unseen = True
        await self._plan(listed)
        due = {job_id: it for job_id, it in self.jobs.items() if job_id not in too_early}
        return Candidates(due, has_long_line, has_unseen or len(self.jobs) < len(listed))

    def sort_into_lines(self, held: Sequence[PlannedJob]) -> dict[str, int]:
        """Take the jobs that admission held, in its order. Return each one's place in its line.

        A job whose line is short, and so need not be stored, is left out.
        """
        lengths, ahead, places = Counter(job.line for job in held), Counter[str](), {}
        for job in held:
            if lengths[job.line] > LINE_DEPTH or job.line in self._lines:
                places[job.record.id] = ahead[job.line]
                ahead[job.line] += 1
        self._held = self._held.union(job.record.id for job in held).difference(places)
        return places

    async def recheck_some(self) -> bool:
        """Plan again some jobs that another config has dealt with. Return True if more remain.

        This reaches every queued job, so a reason is true even if the job's turn is far off.
        """
        if self._recheck_before is None:
            return False
        context, digest = self._context, self._platform.config_digest
        page = await context.store.list_jobs(
            _RECHECKED_AT_ONCE, _QUEUED, before=self._recheck_before or None
        )
        now = context.clock.now()
        await all_of(
            context.update_job(job.id, lambda job: lifecycle.reconsider(job, now))
            for job in page
            if job.held_by_config not in (None, digest)
        )
        in_doubt = [it for it in page if it.is_parked or not _is_only_of(digest, it)]
        await all_of(
            context.update_job(each.record.id, lifecycle.leave_line)
            for each in await plan_queued(context, self._platform, in_doubt)
            if each.record.waits_for not in (*NO_LINE, each.line)
        )
        self._recheck_before = page[-1].number if len(page) == _RECHECKED_AT_ONCE else None
        return self._recheck_before is not None

    async def _plan(self, listed: Sequence[DueJob]) -> None:
        """Make `jobs` hold the listed jobs, apart from any that the config can't run."""
        kept = {it.id: self.jobs[it.id] for it in listed if self._listed.get(it.id) == it}
        new: list[JobRecord] = []
        for record in await self._context.store.get_jobs(
            [it.id for it in listed if it.id not in kept]
        ):
            planned = self.jobs.get(record.id)
            if planned and planned.attempt == lifecycle.next_attempt(record):
                kept[record.id] = replace(planned, record=record)
            else:
                new.append(record)
        planned_now = await plan_queued(self._context, self._platform, new)
        self.jobs = kept | {each.record.id: each for each in planned_now}
        self._listed = {it.id: it for it in listed if it.id in self.jobs}
        self._held &= self.jobs.keys()


def _is_only_of(config_digest: str, job: JobRecord) -> bool:
    """Tell whether this config accepted the job, and chose its line if it is in one."""
    return job.config_digest == config_digest and job.lined_by_config in (None, config_digest)
