"""Berth's queue in virtual time: runs admission, and applies the hold rules to jobs that wait."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from simulator.admission import (
    Decision,
    Ledger,
    Waiting,
    decide,
    exceeds_limits,
    prepare,
)
from simulator.cluster import Cluster
from simulator.gang.placement import Verdict, may_launch, place
from simulator.replay.clock import Clock, Timer
from simulator.replay.headroom import Headroom, Unbound
from simulator.replay.job import Job
from simulator.replay.results import Phase
from simulator.replay.scenario import Blueprint, Settings
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import hold_limits
from simulator.rules.lines import LINE_DEPTH, line_of


@dataclass
class _Entry:
    """One job's present time in the queue. A retry gets a new entry."""

    job: Job
    waiting: Waiting
    line: str
    cause: str = ""
    detail: str = ""
    causes: set[str] = field(default_factory=set)
    timers: list[Timer] = field(default_factory=list)  # For the present cause.

    def cancel_timers(self) -> None:
        while self.timers:
            self.timers.pop().cancel()


class Backlog:
    """The waiting jobs, by line."""

    def __init__(self, cluster: Cluster, settings: Settings, clock: Clock) -> None:
        self.is_stale = False
        """Whether something has happened that could change a decision."""
        self.awaits_bindings = False
        """Whether a job was held for reserved room, which an executor's binding may free."""
        self.awaits_slots = False
        """Whether the last cycle used all its slots, so that a driver's start may free one."""
        self.headroom = Headroom(cluster)
        self._cluster, self._settings, self._clock = cluster, settings, clock
        self._timeouts = Timeouts(settings.start_timeout, settings.spot_fallback_after)
        self._entries: dict[str, _Entry] = {}
        self._lines: defaultdict[str, list[Waiting]] = defaultdict(list)
        self._line_keys: dict[Hashable, str] = {}
        self._refused_since: dict[str, float] = {}  # By line, as is the next.
        self._unseen: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._is_never: dict[Hashable, bool] = {}

    def accept(self, job: Job) -> bool:
        """Accept a new job, or refuse it if it could never launch, as the server does."""
        rules = self._settings.queues.get(job.submission.queue)
        if excess := rules and exceeds_limits(job.gang, rules):
            job.record(self._clock.now, Phase.REFUSED, "queue_limit", excess)
        elif self._never_fits(job.submission.blueprint):
            detail = "The job has no place even on an idle cluster."
            job.record(self._clock.now, Phase.REFUSED, Verdict.NEVER.value, detail)
        else:
            job.record(self._clock.now, Phase.QUEUED)
        return job.timeline[-1].phase is Phase.QUEUED

    def enqueue(self, job: Job, since: float | None = None) -> None:
        queue, priority = job.submission.queue, job.submission.priority
        since = self._clock.now if since is None else since
        waiting = Waiting(job.id, queue, priority, job.number, since, job.gang, job.shape)
        if (line := self._line_keys.get((queue, job.shape))) is None:
            line = self._line_keys[queue, job.shape] = line_of(queue, job.gang, job.shape)
        self._entries[job.id] = _Entry(job, waiting, line)
        position = bisect.bisect(self._lines[line], _sort_key(waiting), key=_sort_key)
        self._lines[line].insert(position, waiting)
        self.is_stale |= position < LINE_DEPTH
        if len(self._lines[line]) > LINE_DEPTH:
            pushed_back = self._lines[line][max(position, LINE_DEPTH)]
            self._unseen[line].append(self._entries[pushed_back.id])
            self._share_cause(line)

    def remove(self, job: Job) -> None:
        self._dequeue(self._entries[job.id])
        self.is_stale = True

    def nodes_changed(self) -> None:
        self._is_never.clear()
        self.headroom.nodes_changed()
        self.is_stale = True

    def admit(
        self, live: Ledger, unbound: Iterable[Unbound], slots: int
    ) -> list[tuple[Job, Decision]]:
        """Run one cycle of admission. Remove the jobs that launch, and return them.

        `unbound` has the pods that the live jobs lack.
        """
        self.is_stale = False
        if not self._entries:
            self.awaits_slots, self.awaits_bindings = slots < 1, False
            return []
        waiting = [job for line in self._lines.values() for job in line[:LINE_DEPTH]]
        has_long_line = len(waiting) < len(self._entries)
        allowed = min(slots, LINE_DEPTH) if has_long_line else slots
        all_fit = self.headroom.is_ample(
            [*(Unbound(it.gang, 1, it.gang.executors) for it in waiting), *unbound]
        )
        if not all_fit:
            prepare(self._cluster)
        decisions = decide(
            self._cluster,
            waiting,
            live,
            queues=self._settings.queues,
            pools=self._settings.pools,
            slots=allowed,
            now=self._clock.now,
            all_fit=all_fit,
        )
        launches, entries = [], self._entries
        for decision in decisions:
            if decision.action != "refuse":
                self._refused_since.pop(entries[decision.id].line, None)
            if decision.action == "launch":
                launches.append((self._dequeue(entries[decision.id]), decision))
            elif decision.cause != entries[decision.id].cause:
                self._hold(entries[decision.id], decision)
        for line in list(self._unseen):
            self._share_cause(line)
        self.is_stale |= slots > len(launches) == allowed
        self.awaits_slots = len(launches) >= slots
        self.awaits_bindings = "reserved" in {it.cause for it in decisions}
        return launches

    def reason_of(self, job: Job) -> tuple[str, str] | None:
        """Return the cause and the detail of a queued job's latest hold, or its line's."""
        if not (entry := self._entries.get(job.id)):
            return None
        entry = entry if entry.cause else self._entries[self._lines[entry.line][0].id]
        return (entry.cause, entry.detail) if entry.cause else ("queued", "Its turn never came.")

    def _hold(self, entry: _Entry, decision: Decision) -> None:
        entry.cause, entry.detail, job = decision.cause, decision.detail, entry.job
        self._record_cause(entry, decision.cause, decision.detail)
        entry.cancel_timers()
        held_at = self._clock.now
        if decision.action == "refuse":  # Those further back in a line have had no place either.
            held_at = max(self._refused_since.setdefault(entry.line, held_at), entry.waiting.since)
        limits = hold_limits(
            decision,
            self._timeouts,
            on_spot=job.on_spot,
            queued_at=entry.waiting.since,
            held_at=held_at,
        )
        if limits.falls_back_at is not None:
            self._set_timer(entry, limits.falls_back_at, lambda: self._fall_back(entry))
        if limits.fails_at is not None:
            self._set_timer(entry, limits.fails_at, lambda: self._refuse(entry, decision))

    def _share_cause(self, line: str) -> None:
        """Give the jobs that are too far back for admission to see the cause of their line."""
        head = self._entries[self._lines[line][0].id]
        for entry in self._unseen.pop(line) if head.cause else ():
            if self._entries.get(entry.job.id) is entry:
                self._record_cause(entry, head.cause, head.detail)

    def _record_cause(self, entry: _Entry, cause: str, detail: str) -> None:
        # Causes alternate as other jobs come and go, so the timeline has the first of each.
        if cause not in entry.causes:
            entry.causes.add(cause)
            entry.job.record(self._clock.now, Phase.QUEUED, cause, detail)

    def _set_timer(self, entry: _Entry, at: float, action: Callable[[], None]) -> None:
        entry.timers.append(self._clock.after(max(at - self._clock.now, 0), action))

    def _refuse(self, entry: _Entry, decision: Decision) -> None:
        self._dequeue(entry).record(self._clock.now, Phase.REFUSED, decision.cause, decision.detail)
        self.is_stale = True

    def _fall_back(self, entry: _Entry) -> None:
        on_demand = entry.job.submission.on_demand
        if on_demand and not self._never_fits(on_demand):
            job = self._dequeue(entry)
            job.fall_back()
            detail = "Spot nodes had no room for `spotFallbackAfter`, so the job runs on demand."
            job.record(self._clock.now, Phase.QUEUED, "spot_fallback", detail)
            self.enqueue(job, entry.waiting.since)

    def _dequeue(self, entry: _Entry) -> Job:
        queued = self._lines[entry.line]
        self.is_stale |= len(queued) > LINE_DEPTH
        del queued[bisect.bisect_left(queued, _sort_key(entry.waiting), key=_sort_key)]
        if not queued:
            del self._lines[entry.line]
            self._refused_since.pop(entry.line, None)
            self._unseen.pop(entry.line, None)
        del self._entries[entry.job.id]
        entry.cancel_timers()
        return entry.job

    def _never_fits(self, blueprint: Blueprint) -> bool:
        if blueprint.shape not in self._is_never:
            asked = self._cluster, blueprint.gang_of("trial"), self._settings.pools
            is_never = not may_launch(*asked) and place(*asked).verdict is Verdict.NEVER
            self._is_never[blueprint.shape] = is_never
        return self._is_never[blueprint.shape]


def _sort_key(job: Waiting) -> tuple[int, int]:
    return -job.priority, job.number
