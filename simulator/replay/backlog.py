"""Berth's queue in virtual time: runs admission, and applies the hold rules to jobs that wait."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from simulator.admission import Waiting, exceeds_limits
from simulator.admission.jobs import Choice
from simulator.admission.member import Member
from simulator.admission.policy import decide_among
from simulator.gang.placement import Verdict
from simulator.replay.clock import Clock, Timer
from simulator.replay.headroom import Unbound
from simulator.replay.job import Job
from simulator.replay.results import Phase
from simulator.replay.scenario import Settings
from simulator.replay.virtual_cluster import VirtualCluster
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import hold_limits
from simulator.rules.lines import LINE_DEPTH, line_among, line_of

_NEVER = "The job has no place even on an idle cluster."


@dataclass
class _Entry:
    """One job's present time in the queue. A retry gets a new entry."""

    job: Job
    forms: Sequence[Waiting]  # One for each cluster that is open to it.
    since: float
    line: str
    cause: str = ""
    detail: str = ""
    answers: Sequence[
        tuple[str, str]
    ] = ()  # What each cluster said, as far as the hold rules read it.
    causes: set[str] = field(default_factory=set)
    timers: list[Timer] = field(default_factory=list)  # For the present cause.

    def cancel_timers(self) -> None:
        while self.timers:
            self.timers.pop().cancel()


class Backlog:
    """The waiting jobs, by line."""

    def __init__(
        self, clusters: Mapping[str, VirtualCluster], settings: Settings, clock: Clock
    ) -> None:
        self.is_stale = False
        """Whether something has happened that could change a decision."""
        self.awaits_bindings = False
        """Whether a job was held for reserved room, which an executor's binding may free."""
        self.awaits_slots = False
        """Whether the last cycle used all its slots, so that a driver's start may free one."""
        self._clusters, self._settings, self._clock = clusters, settings, clock
        self._timeouts = Timeouts(settings.start_timeout, settings.spot_fallback_after)
        self._entries: dict[str, _Entry] = {}
        self._lines: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._line_keys: dict[Hashable, str] = {}
        self._refused_since: dict[str, float] = {}  # By line, as is the next.
        self._unseen: defaultdict[str, list[_Entry]] = defaultdict(list)

    def accept(self, job: Job) -> bool:
        """Accept a new job, or refuse it if it could launch on no cluster, as the server does."""
        rules, refusals = self._settings.queues.get(job.submission.queue), {}
        for name, planned in list(job.next_attempts.items()):
            if excess := rules and exceeds_limits(planned.gang, rules):
                refusals[name] = excess
                job.exclude(name)
        for name, planned in job.next_attempts.items():
            if not self._clusters[name].never_fits(planned.blueprint):
                job.record(self._clock.now, Phase.QUEUED)
                return True
            refusals[name] = _NEVER
        cause = Verdict.NEVER.value if job.next_attempts else "queue_limit"
        details = (f"{name}: {it}" if name else it for name, it in refusals.items())
        job.record(self._clock.now, Phase.REFUSED, cause, " ".join(details))
        return False

    def enqueue(self, job: Job, since: float | None = None) -> None:
        queue, priority = job.submission.queue, job.submission.priority
        since = self._clock.now if since is None else since
        forms = [
            Waiting(job.id, queue, priority, job.number, since, it.gang, it.blueprint.shape, name)
            for name, it in job.next_attempts.items()
        ]
        line = self._line_of(queue, forms)
        entry = self._entries[job.id] = _Entry(job, forms, since, line)
        position = bisect.bisect(self._lines[line], _sort_key(entry), key=_sort_key)
        self._lines[line].insert(position, entry)
        self.is_stale |= position < LINE_DEPTH
        if len(self._lines[line]) > LINE_DEPTH:
            self._unseen[line].append(self._lines[line][max(position, LINE_DEPTH)])
            self._share_cause(line)

    def remove(self, job: Job) -> None:
        self._dequeue(self._entries[job.id])
        self.is_stale = True

    def admit(self, unbound: Iterable[Unbound], slots: int) -> list[tuple[Job, Choice]]:
        """Run one cycle of admission. Remove the jobs that launch, and return them.

        `unbound` has the pods that the live jobs lack.
        """
        self.is_stale = False
        if not self._entries:
            self.awaits_slots, self.awaits_bindings = slots < 1, False
            return []
        waiting = [entry.forms for line in self._lines.values() for entry in line[:LINE_DEPTH]]
        has_long_line = len(waiting) < len(self._entries)
        allowed = min(slots, LINE_DEPTH) if has_long_line else slots
        decisions = decide_among(
            self._members(waiting, unbound),
            waiting,
            queues=self._settings.queues,
            slots=allowed,
            now=self._clock.now,
        )
        launches, self.awaits_bindings = [], False
        for decision in decisions:
            entry, answers = self._entries[decision.id], _answers_of(decision)
            if decision.action != "refuse":
                self._refused_since.pop(entry.line, None)
            if decision.action == "launch":
                launches.append((self._dequeue(entry), decision))
            elif decision.cause != entry.cause or answers != entry.answers:
                self._hold(entry, decision)
            if decision.cause == "reserved" or ("hold", "reserved") in answers:
                self.awaits_bindings = True
        for line in list(self._unseen):
            self._share_cause(line)
        self.is_stale |= slots > len(launches) == allowed
        self.awaits_slots = len(launches) >= slots
        return launches

    def reason_of(self, job: Job) -> tuple[str, str] | None:
        """Return the cause and the detail of a queued job's latest hold, or its line's."""
        if not (entry := self._entries.get(job.id)):
            return None
        entry = entry if entry.cause else self._lines[entry.line][0]
        return (entry.cause, entry.detail) if entry.cause else ("queued", "Its turn never came.")

    def _line_of(self, queue: str, forms: Sequence[Waiting]) -> str:
        key = queue, *[(it.cluster, it.shape) for it in forms]
        if key not in self._line_keys:
            lines = {it.cluster: line_of(queue, it.gang, it.shape) for it in forms}
            self._line_keys[key] = line_among(lines)
        return self._line_keys[key]

    def _members(
        self, waiting: Iterable[Sequence[Waiting]], unbound: Iterable[Unbound]
    ) -> list[Member]:
        only, *others = self._clusters.values()
        # Several clusters are ranked by the room that their bookings leave, so they always book.
        all_fit = not others and only.headroom.is_ample(
            [*(Unbound(it.gang, 1, it.gang.executors) for (it,) in waiting), *unbound]
        )
        return [it.member(all_fit=all_fit) for it in self._clusters.values()]

    def _hold(self, entry: _Entry, decision: Choice) -> None:
        entry.cause, entry.answers = decision.cause, _answers_of(decision)
        entry.detail = decision.detail.replace("\n", " ")
        self._record_cause(entry, entry.cause, entry.detail)
        entry.cancel_timers()
        held_at = self._clock.now
        if decision.action == "refuse":  # Those further back in a line have had no place either.
            held_at = max(self._refused_since.setdefault(entry.line, held_at), entry.since)
        limits = hold_limits(
            decision,
            self._timeouts,
            on_spot=entry.job.on_spot,
            queued_at=entry.since,
            held_at=held_at,
            has_left_spot=entry.job.has_left_spot,
        )
        if limits.falls_back_at is not None:
            self._set_timer(entry, limits.falls_back_at, lambda: self._fall_back(entry))
        if limits.fails_at is not None:
            self._set_timer(entry, limits.fails_at, lambda: self._refuse(entry))

    def _share_cause(self, line: str) -> None:
        """Give the jobs that are too far back for admission to see the cause of their line."""
        head = self._lines[line][0]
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

    def _refuse(self, entry: _Entry) -> None:
        self._dequeue(entry).record(self._clock.now, Phase.REFUSED, entry.cause, entry.detail)
        self.is_stale = True

    def _fall_back(self, entry: _Entry) -> None:
        job = entry.job
        pods = ((name, it.on_demand or it.blueprint) for name, it in job.variants.items())
        if all(self._clusters[name].never_fits(it) for name, it in pods):
            return
        if job.has_left_spot:
            detail = "No other cluster has spot nodes with room, so the job runs on demand."
        else:
            detail = "Spot nodes had no room for `spotFallbackAfter`, so the job runs on demand."
        self._dequeue(entry).fall_back()
        job.record(self._clock.now, Phase.QUEUED, "spot_fallback", detail)
        self.enqueue(job, entry.since)

    def _dequeue(self, entry: _Entry) -> Job:
        queued = self._lines[entry.line]
        self.is_stale |= len(queued) > LINE_DEPTH
        del queued[bisect.bisect_left(queued, _sort_key(entry), key=_sort_key)]
        if not queued:
            del self._lines[entry.line]
            self._refused_since.pop(entry.line, None)
            self._unseen.pop(entry.line, None)
        del self._entries[entry.job.id]
        entry.cancel_timers()
        return entry.job


def _sort_key(entry: _Entry) -> tuple[int, int]:
    return -entry.job.submission.priority, entry.job.number


def _answers_of(decision: Choice) -> Sequence[tuple[str, str]]:
    return [(it.action, it.cause) for it in decision.answers] if decision.answers else ()
