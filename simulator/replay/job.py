"""A replayed job across its attempts: its timeline, its failures, and its pods on each cluster."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from simulator.gang.gang import Gang
from simulator.replay.results import OUTCOMES, Change, Dispatch, JobResult, Phase
from simulator.replay.scenario import Blueprint, Submission, Variant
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


class NextAttempt(NamedTuple):
    """The job's next attempt, as it would be on one cluster."""

    cluster: str
    blueprint: Blueprint
    gang: Gang
    on_spot: bool
    timeout: float | None


class Job:
    def __init__(
        self,
        number: int,
        submission: Submission,
        clusters: Iterable[str],
        on_outcome: Callable[["Job"], None] = lambda _: None,
    ) -> None:
        self.id, self.number, self.submission = f"replayed-{number}", number, submission
        self.attempts = 0
        self.fell_back = False
        self.timeline: list[Change] = []
        self.variants = submission.clusters or dict.fromkeys(
            clusters, Variant(submission.blueprint, submission.on_demand, submission.timeout)
        )
        self.next_attempts = self._on_each_cluster()
        """One for each cluster that is open to it, by name."""
        self._dispatches: tuple[Dispatch, ...] = ()
        self._on_outcome = on_outcome
        self._history = _NO_FAILURES

    @property
    def on_spot(self) -> bool:
        """Whether its next attempt would use spot nodes on some cluster."""
        return any(it.on_spot for it in self.next_attempts.values())

    @property
    def has_left_spot(self) -> bool:
        """Whether one cluster's spot nodes have failed it, and it waits for the other clusters."""
        return len(self.next_attempts) < len(self.variants)

    def record(self, at: float, phase: Phase, cause: str = "", detail: str = "") -> None:
        """Add a change of phase to the timeline."""
        self.timeline.append(Change(at, phase, cause, detail))
        if phase in OUTCOMES:
            self._on_outcome(self)
            del self.next_attempts, self.variants  # Most of its memory, and a replay keeps it.

    def launch(self, at: float, cluster: str, cause: str, detail: str) -> NextAttempt:
        """Record the start of an attempt, and return what it runs."""
        self.attempts += 1
        self.record(at, Phase.STARTING, cause, detail)
        if cluster:
            self._dispatches += (Dispatch(at, cluster, detail),)
        return self.next_attempts[cluster]

    def has_spot_elsewhere(self, cluster: str) -> bool:
        """Whether it may use another cluster's spot nodes, and has not given up on them."""
        return any(it.on_spot for name, it in self.next_attempts.items() if name != cluster)

    def exclude(self, cluster: str) -> None:
        """Keep all its attempts off a cluster."""
        self.variants = {name: it for name, it in self.variants.items() if name != cluster}
        del self.next_attempts[cluster]

    def fall_back(self) -> None:
        """Switch the job to its on-demand pods, on all the clusters that it may use."""
        self.fell_back = True
        self.next_attempts = self._on_each_cluster()

    def retry_after(self, failed: FailedAttempt, cluster: str, rules: RetryRules) -> Retry | None:
        """Count a failed attempt, and return its retry, if one is due.

        The job may fall back, or give up on the spot nodes of the attempt's cluster.
        """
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
            elif retry.leaves_cluster:
                del self.next_attempts[cluster]
        return retry

    def result(self) -> JobResult:
        given, timeline = self.submission, tuple(self.timeline)
        return JobResult(
            given.name,
            given.queue,
            self.attempts,
            self.fell_back,
            timeline,
            given.schedule,
            self._dispatches,
        )

    def _on_each_cluster(self) -> dict[str, NextAttempt]:
        attempts = {}
        for name, it in self.variants.items():
            pods = it.on_demand if self.fell_back and it.on_demand else it.blueprint
            on_spot = it.on_demand is not None and not self.fell_back
            attempts[name] = NextAttempt(name, pods, pods.gang_of(self.id), on_spot, it.timeout)
        return attempts
