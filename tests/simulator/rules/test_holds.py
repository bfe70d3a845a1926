import pytest

from simulator.admission.jobs import Choice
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
    decision = Choice("job", action, cause, None, "")
    limits = hold_limits(decision, TIMEOUTS, on_spot=True, queued_at=10, held_at=50)
    assert limits == HoldLimits(falls_back_at, fails_at)
    limits = hold_limits(decision, TIMEOUTS, on_spot=False, queued_at=10, held_at=50)
    assert limits == HoldLimits(None, fails_at)


def test_a_job_on_spot_does_not_fail_before_it_could_fall_back():
    decision, timeouts = Choice("job", "refuse", "never", None, ""), Timeouts(60, 300)
    limits = hold_limits(decision, timeouts, on_spot=True, queued_at=10, held_at=50)
    assert limits == HoldLimits(310, 310)


@pytest.mark.parametrize(
    ("causes", "has_left_spot", "falls_back_at"),
    [
        (["cluster_drained", "never"], False, 310),
        (["cluster_drained", "cluster_unreachable"], False, None),
        (["cluster_drained", "never"], True, 10),
        (["wait", "never"], True, 310),
    ],
)
def test_a_job_waits_for_spot_nodes_only_where_it_may_get_some(
    causes, has_left_spot, falls_back_at
):
    answers = tuple(Choice("job", "hold", cause, None, "") for cause in causes)
    limits = hold_limits(
        answers[0]._replace(answers=answers),
        TIMEOUTS,
        on_spot=True,
        queued_at=10,
        held_at=50,
        has_left_spot=has_left_spot,
    )
    assert limits == HoldLimits(falls_back_at, None)
