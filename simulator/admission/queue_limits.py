"""Keeps queues within their limits during one cycle of admission."""

from collections.abc import Hashable

from simulator.admission.capacity import BEHIND
from simulator.admission.jobs import Answer, Waiting
from simulator.admission.shares import Shares


class QueueLimits:
    def __init__(self, shares: Shares) -> None:
        self._shares = shares
        self._kept: dict[str, set[str]] = {}  # By queue, the resources that overdue jobs wait for.
        self._answers: dict[Hashable, Answer | None] = {}  # Dropped at each launch.

    def answer_for(self, job: Waiting, is_overdue: bool) -> Answer | None:
        """Return a hold or a refusal, or None if the queue's limits let the job launch."""
        if (kind := (job.queue, job.shape, job.cluster, is_overdue)) not in self._answers:
            self._answers[kind] = self._evaluate(job, is_overdue)
        if (answer := self._answers[kind]) or not (kept := self._kept.get(job.queue)):
            return answer
        return BEHIND if any(map(self._shares.demand(job).get, kept)) else None

    def charge(self, job: Waiting) -> None:
        self._shares.charge(job.queue, self._shares.demand(job))
        self._answers.clear()

    def _evaluate(self, job: Waiting, is_overdue: bool) -> Answer | None:
        if excess := self._shares.excess(job):
            return Answer("refuse", "queue_limit", None, excess)
        if not (figures := self._shares.limits_reached(job.queue, self._shares.demand(job))):
            return None
        if is_overdue:
            self._kept.setdefault(job.queue, set()).update(self._shares.resources_to_keep_for(job))
        detail = f"The job would take the queue {job.queue} past its limit. It asks for {figures}."
        return Answer("hold", "queue_limit", None, detail)
