"""Ranks how well a placed job does, more finely than its verdict."""

from __future__ import annotations

from typing import NamedTuple

from orchestrator.check.placed_job import PlacedJob
from simulator import Obstacle, Rejection, Verdict, causes

_WORST_FIRST = list(Verdict)[::-1]
_TRANSIENT_CAUSES = (
    causes.AntiAffinityUnmet,
    causes.Cordoned,
    causes.Insufficient,
    causes.PortTaken,
    causes.Repelled,
    causes.TooSkewed,
)


class Outcome(NamedTuple):
    """How well a job does. A greater outcome is a better one."""

    rank: int  # Of the verdict.
    will_run: bool  # Now or later, on nodes that Berth can see. `unknown` leaves that open.
    is_whole: bool  # Every executor has a place, if only once pools have grown.
    executors: int

    @classmethod
    def of(cls, placed: PlacedJob) -> Outcome:
        verdict, placement = placed.verdict, placed.placement
        will_run = verdict is not Verdict.NEVER
        if verdict is Verdict.UNKNOWN:
            will_run = bool(placement.obstacles) and all(map(_is_transient, placement.obstacles))
        has_place = verdict.is_better_than(Verdict.UNKNOWN)
        executors = placed.executors_after_scale_up if has_place else 0
        is_whole = executors == placed.plan.instances
        return cls(_WORST_FIRST.index(verdict), will_run, is_whole, executors)

    def is_worth_harm(self, before: Outcome) -> bool:
        """Whether it gains more than a few executors, for which only an addition is made."""
        return self._replace(executors=0) > before._replace(executors=0)


def is_large_enough(group: Rejection) -> bool:
    """Whether the pod would fit on one of the nodes if that were empty."""
    return all(it.wanted <= it.allocatable for it in group.shortfalls)


def _is_transient(obstacle: Obstacle) -> bool:
    """Whether some node, or a pool at its limit, suits the pod and is only taken or cordoned."""

    def suits(group: Rejection) -> bool:
        return is_large_enough(group) and all(
            it.taint.is_passing
            if isinstance(it, causes.UntoleratedTaint)
            else isinstance(it, _TRANSIENT_CAUSES)
            for it in group.causes
        )

    # A pool's new node is empty, so whatever keeps the pod off it will last.
    existing = (it for it in obstacle.rejections if it.nodes)
    return bool(obstacle.limits) or not obstacle.rejections or any(map(suits, existing))
