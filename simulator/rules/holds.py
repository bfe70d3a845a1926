"""Says what becomes of a job that admission holds in the queue, and when."""

from dataclasses import dataclass

from simulator.admission.jobs import Choice
from simulator.admission.member import DRAINED, UNREACHABLE
from simulator.gang.placement import Verdict
from simulator.rules.deadlines import Timeouts

_NO_ROOM_ON_NODES = frozenset({Verdict.WAIT, Verdict.NEVER, "reserved"})
_NO_SPOT_SOON = frozenset({Verdict.NEVER, DRAINED, UNREACHABLE})


@dataclass(frozen=True)
class HoldLimits:
    """When a held job's wait ends. Each is None if it never does so."""

    falls_back_at: float | None
    """It moves from spot nodes to on-demand ones, if those can take it."""
    fails_at: float | None
    """It can never launch, and fails. This is never before it has had its chance to fall back."""


def hold_limits(
    decision: Choice,
    timeouts: Timeouts,
    *,
    on_spot: bool,
    queued_at: float,
    held_at: float,
    has_left_spot: bool = False,
) -> HoldLimits:
    """Return the limits on a job's wait. `held_at` is when admission first gave this cause.

    With `has_left_spot`, one cluster's spot nodes have failed the job, and it waits for another's.
    It does not wait for clusters that are closed to it, or that could never run it.
    """
    causes = {it.cause for it in decision.answers} or {decision.cause}
    falls_back_at = fails_at = None
    if on_spot and has_left_spot and causes <= _NO_SPOT_SOON:
        falls_back_at = queued_at
    elif on_spot and causes & _NO_ROOM_ON_NODES:
        falls_back_at = queued_at + timeouts.spot_fallback
    if decision.action == "refuse":
        # It could run when it was accepted, so it is given time: a node may be on its way back.
        fails_at = max(held_at + timeouts.start, falls_back_at or 0)
    return HoldLimits(falls_back_at, fails_at)
