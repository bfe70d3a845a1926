"""A replayed job across its attempts: its timeline, its failures and its present pods."""

from collections.abc import Callable
from typing import NamedTuple

from simulator.replay.results import OUTCOMES, Change, JobResult, Phase
from simulator.replay.scenario import Submission
from simulator.rules.retries import (
    Blame,
    FailedAttempt,
    FailureHistory,
    Retry,
    RetryRules,
    next_retry,
)

_NO_FAILURES = FailureHistory()


class Failure(NamedTuple):
    """Why an attempt failed."""

    blame: Blame
    cause: str
    detail: str


class Job:
    def __init__(
        self,
        number: int,
        submission: Submission,
        on_outcome: Callable[["Job"], None] = lambda _: None,
    ) -> None:
        self.id, self.number, self.submission = f"replayed-{number}", number, submission
        self.attempts = 0
        self.fell_back = False
        self.driver_node: str | None = None  # The one that the latest driver was made to prefer.
        self.shape, self.gang = submission.blueprint.shape, submission.blueprint.gang_of(self.id)
        self.timeline: list[Change] = []
        self._on_outcome = on_outcome
        self._history = _NO_FAILURES

    @property
    def on_spot(self) -> bool:
        return self.submission.on_demand is not None and not self.fell_back

    def record(self, at: float, phase: Phase, cause: str = "", detail: str = "") -> None:
        """Add a change of phase to the timeline."""
        self.timeline.append(Change(at, phase, cause, detail))
        if phase in OUTCOMES:
            self._on_outcome(self)
            del self.gang  # Most of a job's memory, and a replay keeps every job.

    def fall_back(self) -> None:
        """Switch the job to its on-demand pods."""
        blueprint = self.submission.on_demand
        assert blueprint
        self.fell_back, self.shape, self.gang = True, blueprint.shape, blueprint.gang_of(self.id)

    def retry_after(self, failed: FailedAttempt, rules: RetryRules) -> Retry | None:
        """Count a failed attempt, and return its retry, if one is due. The job may fall back."""
        retry = next_retry(
            failed,
            self._history,
            rules,
            retries=self.submission.retries,
            retry_delay=self.submission.retry_delay,
        )
        if retry:
            self._history = retry.history
            if retry.falls_back:
                self.fall_back()
        return retry

    def result(self) -> JobResult:
        given, timeline = self.submission, tuple(self.timeline)
        return JobResult(
            given.name, given.queue, self.attempts, self.fell_back, timeline, given.schedule
        )
