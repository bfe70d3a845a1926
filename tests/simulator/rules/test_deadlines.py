import pytest

from simulator.rules.deadlines import TimeLimit, Timeouts
from simulator.rules.retries import Blame


def test_a_driver_has_the_start_timeout():
    assert Timeouts(600, 300).for_driver() == TimeLimit(600, Blame.JOB)


@pytest.mark.parametrize(("timeout", "limit"), [(None, None), (50, TimeLimit(50, Blame.JOB))])
def test_a_run_has_the_jobs_own_timeout(timeout, limit):
    assert Timeouts(600, 300, timeout).for_run() == limit


@pytest.mark.parametrize(
    ("spot_fallback", "cause", "on_spot", "limit"),
    [
        (300, Blame.NO_ROOM, False, TimeLimit(600, Blame.NO_ROOM)),
        (300, Blame.NO_ROOM, True, TimeLimit(300, Blame.NO_SPOT)),
        (900, Blame.NO_ROOM, True, TimeLimit(600, Blame.NO_SPOT)),
        (300, Blame.JOB, False, TimeLimit(600, Blame.JOB)),
        (300, Blame.JOB, True, TimeLimit(600, Blame.JOB)),
    ],
)
def test_only_a_lack_of_spot_nodes_shortens_the_wait_for_executors(
    spot_fallback, cause, on_spot, limit
):
    assert Timeouts(600, spot_fallback).for_executors(cause, on_spot=on_spot) == limit
