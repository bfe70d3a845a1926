"""Keeps one attempt on its cluster through an outage, or takes its job off that cluster.

Guarantees:
- An attempt counts as sent from just before the first byte of a creation leaves this process. One
  that was adopted always does, since nothing says what an earlier leader did.
- Nothing is sent of an attempt once it has been withdrawn, or its cluster is known to be lost.
- A lost attempt is on record as a leftover before its job moves on.
"""

from __future__ import annotations

from orchestrator.clusters.target import Target
from orchestrator.errors import Unavailable
from orchestrator.scheduler import moves
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.status import Action
from orchestrator.store.writer import Transition


class Dispatch:
    __slots__ = ("_attempt", "_context", "_is_sent", "_is_withdrawn")

    def __init__(self, context: LeaderContext, attempt: OpenAttempt) -> None:
        self._context, self._attempt = context, attempt
        self._is_sent, self._is_withdrawn = not attempt.is_new, False

    @property
    def is_held_up(self) -> bool:
        """Whether the attempt's cluster does not answer, or is lost."""
        return bool(self._outage or self._declared_lost)

    def before_sending(self) -> None:
        """Note that an object is about to be created, or raise if it must not be."""
        self._context.lease.check()
        if self._is_withdrawn or self._declared_lost:
            raise Unavailable("The job is leaving this cluster.", remedy="Wait a moment.")
        self._is_sent = True

    async def way_out(self) -> Transition | None:
        """Return the transition that takes the job off its cluster, if it is to leave."""
        job, now, target = self._attempt.job, self._context.clock.now, self._target
        is_movable = job.attempt.cluster and not (self._is_sent or job.attempt.launched_at)
        if is_movable and (self.is_held_up or not target or self._is_withdrawn):
            self._is_withdrawn = True
            cause = self._outage.message if self._outage else "That cluster cannot be used."
            return lambda job: moves.withdraw(job, cause, now())
        if target and (declared := self._declared_lost):
            await self._context.store.clusters.add_leftover(target.name, job)
            return lambda job: moves.abandon(job, target.name, declared, now())
        return None

    def staying(self) -> Transition | None:
        """Return the transition that says why the job waits, if its cluster does not answer."""
        if not ((target := self._target) and (outage := target.health.outage)):
            return None
        return lambda job: moves.stay(job, target.name, outage.reason, self._context.clock.now())

    @property
    def _target(self) -> Target | None:
        attempt = self._attempt.job.attempt
        return self._context.platform.get().find_target(attempt.cluster, attempt.api_server)

    @property
    def _outage(self) -> Unavailable | None:
        return target.health.outage if (target := self._target) else None

    @property
    def _declared_lost(self) -> Action | None:
        return self._context.closed.lost.get(target.name) if (target := self._target) else None
