"""Says what becomes of a job that admission holds in the queue, and when."""

from simulator.admission.jobs import Decision
from simulator.gang.placement import Verdict
from simulator.rules.deadlines import Timeouts

ADMISSION_WINDOW = 200
"""How many jobs, from the front of each queue, one cycle of admission looks at."""

_NO_ROOM_ON_NODES = frozenset({Verdict.WAIT, Verdict.NEVER, "reserved"})


def fallback_time(decision: Decision, timeouts: Timeouts, *, queued_at: float) -> float | None:
    """Return when a job that waits for spot nodes moves to on-demand ones, if they can take it.

    It is None if the job waits for something that other nodes would not change.
    """
    return queued_at + timeouts.spot_fallback if decision.cause in _NO_ROOM_ON_NODES else None


def refusal_time(decision: Decision, timeouts: Timeouts, *, held_at: float) -> float | None:
    """Return when a job that can never launch fails, or None if it only has to wait.

    It could run when it was accepted, so it is given time: a node may be on its way back.
    `held_at` is when admission first gave this cause.
    """
    return held_at + timeouts.start if decision.action == "refuse" else None
