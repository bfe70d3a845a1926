import pytest

from simulator.admission import Decision
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import fallback_time, refusal_time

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
    assert fallback_time(decision, TIMEOUTS, queued_at=10) == falls_back_at
    assert refusal_time(decision, TIMEOUTS, held_at=50) == fails_at
