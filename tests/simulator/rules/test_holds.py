import pytest

from simulator.admission import Decision
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import HoldLimits, hold_limits

TIMEOUTS = Timeouts(start=600, spot_fallback=300)


@pytest.mark.parametrize(
    ("action", "cause", "falls_back_at", "fails_at"),
    [
        ("hold", "wait", 310, None),
        ("hold", "reserved", 310, None),
        ("hold", "behind", None, None),
        ("hold", "queue_limit", None, None),
        ("refuse", "never", 310, 650),
        ("refuse", "queue_limit", None, 650),
    ],
)
def test_what_becomes_of_a_held_job(action, cause, falls_back_at, fails_at):
    decision = Decision("job", action, cause, None, "")
    limits = hold_limits(decision, TIMEOUTS, on_spot=True, queued_at=10, held_at=50)
    assert limits == HoldLimits(falls_back_at, fails_at)
    limits = hold_limits(decision, TIMEOUTS, on_spot=False, queued_at=10, held_at=50)
    assert limits == HoldLimits(None, fails_at)


def test_a_job_on_spot_does_not_fail_before_it_could_fall_back():
    decision, timeouts = Decision("job", "refuse", "never", None, ""), Timeouts(60, 300)
    limits = hold_limits(decision, timeouts, on_spot=True, queued_at=10, held_at=50)
    assert limits == HoldLimits(310, 310)
