"""Says what becomes of a job that admission holds in the queue, and when."""

from dataclasses import dataclass

from simulator.admission.jobs import Decision
from simulator.gang.placement import Verdict
from simulator.rules.deadlines import Timeouts

_NO_ROOM_ON_NODES = frozenset({Verdict.WAIT, Verdict.NEVER, "reserved"})


@dataclass(frozen=True)
class HoldLimits:
    """When a held job's wait ends. Each is None if it never does so."""

    falls_back_at: float | None
    """It moves from spot nodes to on-demand ones, if those can take it."""
    fails_at: float | None
    """It can never launch, and fails. This is never before it has had its chance to fall back."""


def hold_limits(
    decision: Decision, timeouts: Timeouts, *, on_spot: bool, queued_at: float, held_at: float
) -> HoldLimits:
    """Return the limits on a job's wait. `held_at` is when admission first gave this cause."""
    falls_back_at = fails_at = None
    if on_spot and decision.cause in _NO_ROOM_ON_NODES:
        falls_back_at = queued_at + timeouts.spot_fallback
    if decision.action == "refuse":
        # It could run when it was accepted, so it is given time: a node may be on its way back.
        fails_at = max(held_at + timeouts.start, falls_back_at or 0)
    return HoldLimits(falls_back_at, fails_at)
