"""A job across its attempts: its timeline, and whether a failure is followed by another try."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from simulator.replay.results import OUTCOMES, Change, JobResult, Phase
from simulator.replay.scenario import Blame, Submission
from simulator.rules.retries import RetryRules


class Failure(NamedTuple):
    blame: Blame
    cause: str
    detail: str


class Job:
    def __init__(
        self, number: int, submission: Submission, on_outcome: Callable[[], None] = lambda: None
    ) -> None:
        self.id, self.number, self.submission = f"replayed-{number}", number, submission
        self.attempts = 0
        self.fell_back = False
        self.driver_node: str | None = None  # The one that the latest driver was made to prefer.
        self.shape, self.gang = submission.blueprint.shape, submission.blueprint.gang_of(self.id)
        self.timeline: list[Change] = []
        self._on_outcome = on_outcome
        self._failures: Counter[Blame] = Counter()
        self._failures_in_a_row = 0
        self._reclaimed = 0

    @property
    def on_spot(self) -> bool:
        return self.submission.on_demand is not None and not self.fell_back

    def note(self, at: float, phase: Phase, cause: str = "", detail: str = "") -> None:
        self.timeline.append(Change(at, phase, cause, detail))
        if phase in OUTCOMES:
            self._on_outcome()

    def fall_back(self) -> None:
        blueprint = self.submission.on_demand
        assert blueprint
        self.fell_back, self.shape, self.gang = True, blueprint.shape, blueprint.gang_of(self.id)

    def retry_after(
        self, blame: Blame, rules: RetryRules, *, ran_for: float, reclaimed: int
    ) -> float | None:
        """Charge a failed attempt, and return the delay before the next, if one is due."""
        retries, base = self.submission.retries, self.submission.retry_delay
        is_unlimited = retries is None and blame in ("job", "disruption")
        if not is_unlimited and self._failures[blame] >= rules.budgets.get(blame, retries or 0):
            return None
        self._failures[blame] += 1
        in_a_row = (
            0
            if ran_for > rules.healthy_run and blame in ("job", "disruption")
            else self._failures_in_a_row
        )
        self._failures_in_a_row = in_a_row + 1
        if self.on_spot:
            self._reclaimed += reclaimed
            if blame == "no_spot" or self._reclaimed >= rules.reclaims_before_fallback:
                self.fall_back()
        return min(base * 2.0 ** min(in_a_row, 20), max(rules.longest_delay, base))

    def result(self) -> JobResult:
        name, queue = self.submission.name, self.submission.queue
        return JobResult(name, queue, self.attempts, self.fell_back, tuple(self.timeline))
