"""Berth's queue: who waits and why, and for how long it bears that."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from simulator.admission import (
    Decision,
    Ledger,
    QueueRules,
    Waiting,
    decide,
    exceeds_limits,
    prepare,
)
from simulator.cluster import Cluster
from simulator.gang.placement import Verdict, place
from simulator.replay.clock import Clock, Timer
from simulator.replay.job import Job
from simulator.replay.results import Phase
from simulator.replay.scenario import Blueprint, Settings

_WINDOW = 200  # The jobs of each queue that a cycle looks at.
_NO_SPOT_ROOM = frozenset({Verdict.WAIT, Verdict.NEVER, "reserved"})


@dataclass
class _Stay:
    job: Job
    waiting: Waiting
    cause: str = ""
    detail: str = ""
    causes: set[str] = field(default_factory=set)
    refusal: Timer | None = None
    fallback: Timer | None = None


class Backlog:
    def __init__(self, cluster: Cluster, settings: Settings, clock: Clock) -> None:
        self.is_stale = False
        """Whether something has happened that could change a decision."""
        self.awaits_bindings = False
        self.awaits_slots = False
        self._cluster, self._settings, self._clock = cluster, settings, clock
        self._stays: dict[str, _Stay] = {}
        self._lines: defaultdict[str, list[Waiting]] = defaultdict(list)
        self._is_never: dict[Hashable, bool] = {}

    def submit(self, job: Job) -> None:
        rules = self._settings.queues.get(job.submission.queue, QueueRules())
        if excess := exceeds_limits(job.gang, rules):
            job.note(self._clock.now, Phase.REFUSED, "queue_limit", excess)
        elif self._never_fits(job.submission.blueprint):
            detail = "The job has no place even on an idle cluster."
            job.note(self._clock.now, Phase.REFUSED, Verdict.NEVER.value, detail)
        else:
            job.note(self._clock.now, Phase.QUEUED)
            self.join(job)

    def join(self, job: Job, since: float | None = None) -> None:
        queue, priority = job.submission.queue, job.submission.priority
        since = self._clock.now if since is None else since
        waiting = Waiting(job.id, queue, priority, job.number, since, job.gang, job.shape)
        self._stays[job.id] = _Stay(job, waiting)
        position = bisect.bisect(self._lines[queue], _rank(waiting), key=_rank)
        self._lines[queue].insert(position, waiting)
        self.is_stale |= position < _WINDOW

    def nodes_changed(self) -> None:
        self._is_never.clear()
        self.is_stale = True

    def admit(self, live: Ledger, slots: int) -> list[tuple[Job, Decision]]:
        """Take the jobs that launch off the queue."""
        self.is_stale = False
        waiting: list[Waiting] = []
        for line in self._lines.values():
            waiting += line[:_WINDOW]
        if waiting:
            prepare(self._cluster)
        decisions = decide(
            self._cluster,
            waiting,
            live,
            queues=self._settings.queues,
            pools=self._settings.pools,
            slots=slots,
            now=self._clock.now,
        )
        launches, stays = [], self._stays
        for decision in decisions:
            if decision.action == "launch":
                launches.append((self._leave(stays[decision.id]), decision))
            elif decision.cause != stays[decision.id].cause:
                self._hold(stays[decision.id], decision)
        self.awaits_slots = len(launches) >= slots
        self.awaits_bindings = "reserved" in [it.cause for it in decisions]
        return launches

    def reason_of(self, job: Job) -> tuple[str, str] | None:
        """The cause and the detail of a queued job's latest hold."""
        if not (stay := self._stays.get(job.id)):
            return None
        return (stay.cause, stay.detail) if stay.cause else ("queued", "Its turn never came.")

    def _hold(self, stay: _Stay, decision: Decision) -> None:
        stay.cause, stay.detail, job = decision.cause, decision.detail, stay.job
        # Causes alternate as other jobs come and go, so the timeline has the first of each.
        if decision.cause not in stay.causes:
            stay.causes.add(decision.cause)
            job.note(self._clock.now, Phase.QUEUED, decision.cause, decision.detail)
        if not (stay.refusal or decision.action == "refuse" or job.on_spot):
            return
        refuse = functools.partial(self._refuse, stay, decision)
        stay.refusal = self._while(
            decision.action == "refuse", stay.refusal, self._settings.start_timeout, refuse
        )
        stay.fallback = self._while(
            job.on_spot and decision.cause in _NO_SPOT_ROOM,
            stay.fallback,
            max(stay.waiting.since + self._settings.spot_fallback_after - self._clock.now, 0),
            functools.partial(self._fall_back, stay),
        )

    def _while(
        self, holds: bool, timer: Timer | None, delay: float, action: Callable[[], None]
    ) -> Timer | None:
        """A timer that runs for as long as a condition holds."""
        if holds:
            return timer or self._clock.after(delay, action)
        if timer:
            timer.cancel()
        return None

    def _refuse(self, stay: _Stay, decision: Decision) -> None:
        self._leave(stay).note(self._clock.now, Phase.REFUSED, decision.cause, decision.detail)
        self.is_stale = True

    def _fall_back(self, stay: _Stay) -> None:
        on_demand = stay.job.submission.on_demand
        if on_demand and not self._never_fits(on_demand):
            job = self._leave(stay)
            job.fall_back()
            detail = "Spot nodes had no room for `spotFallbackAfter`, so the job runs on demand."
            job.note(self._clock.now, Phase.QUEUED, "spot_fallback", detail)
            self.join(job, stay.waiting.since)

    def _leave(self, stay: _Stay) -> Job:
        line = self._lines[stay.waiting.queue]
        self.is_stale |= len(line) > _WINDOW
        del line[bisect.bisect_left(line, _rank(stay.waiting), key=_rank)]
        del self._stays[stay.job.id]
        for timer in filter(None, (stay.refusal, stay.fallback)):
            timer.cancel()
        return stay.job

    def _never_fits(self, blueprint: Blueprint) -> bool:
        if blueprint.shape not in self._is_never:
            placement = place(self._cluster, blueprint.gang_of("trial"), self._settings.pools)
            self._is_never[blueprint.shape] = placement.verdict is Verdict.NEVER
        return self._is_never[blueprint.shape]


def _rank(job: Waiting) -> tuple[int, int]:
    return -job.priority, job.number
