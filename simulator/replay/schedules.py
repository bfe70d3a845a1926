"""Schedules in virtual time: applies `overlap` to each slot, and gives jobs their turns."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable

from simulator.replay.clock import Clock
from simulator.replay.job import Job
from simulator.replay.results import Phase
from simulator.replay.scenario import Submission
from simulator.rules.overlap import Overlap


class Schedules:
    """The unfinished jobs of each schedule that runs one at a time, oldest first."""

    def __init__(
        self, clock: Clock, on_turn: Callable[[Job], None], on_replace: Callable[[Job], None]
    ) -> None:
        self._clock, self._on_turn, self._on_replace = clock, on_turn, on_replace
        self._unfinished: defaultdict[str | None, deque[Job]] = defaultdict(deque)

    def skips(self, slot: Submission) -> bool:
        """Tell whether a submission is a slot that its schedule skips."""
        return slot.schedule is not None and Overlap(slot.overlap).skips(
            len(self._unfinished[slot.schedule]), keeps_only_latest=slot.keeps_only_latest
        )

    def submit(self, job: Job) -> None:
        """Pass an accepted job to `on_turn`, now or when its schedule's earlier jobs have ended."""
        schedule = job.submission.schedule
        if schedule is None or not (overlap := Overlap(job.submission.overlap)).takes_turns:
            self._on_turn(job)
            return
        unfinished = self._unfinished[schedule]
        while overlap is Overlap.REPLACE and unfinished:
            if (earlier := unfinished.pop()).timeline[-1].phase is not Phase.STUCK:
                self._on_replace(earlier)
        unfinished.append(job)
        if len(unfinished) == 1:
            self._on_turn(job)
        else:
            detail = "Its schedule runs one job at a time, and an earlier one has not ended."
            job.record(self._clock.now, Phase.QUEUED, "schedule_turn", detail)

    def reached_outcome(self, job: Job) -> None:
        """Give the next job its turn. A stuck job keeps its own: on a server it has not ended."""
        unfinished = self._unfinished[job.submission.schedule]
        if unfinished and unfinished[0] is job and job.timeline[-1].phase is not Phase.STUCK:
            unfinished.popleft()
            if unfinished:  # On the clock, since the queue may be in the middle of a change.
                self._clock.after(0, functools.partial(self._on_turn, unfinished[0]))
