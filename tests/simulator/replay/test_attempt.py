import pytest

from simulator.replay import Settings
from simulator.replay.attempt import Attempt
from simulator.replay.clock import Clock
from simulator.replay.control_plane import ControlPlane
from simulator.replay.job import Job
from simulator.rules.retries import Blame
from tests.simulator.objects import quota
from tests.simulator.workloads import blueprint, nodes, submission

EXECUTORS_APPEAR = 15


def failure_on_spot(quota_changes):
    """Run an attempt whose executor fits on no node, and return when and why it fails.

    There is no admission, which would hold such a job back.
    """
    clock, settings, ends = Clock(), Settings(), []
    plane = ControlPlane(nodes(4), settings, clock, lambda: None)
    for at, pods in quota_changes.items():
        clock.after(at, lambda pods=pods: plane.cluster.add(quota({"pods": pods})))
    job = Job(0, submission(blueprint(1, 8), on_demand=blueprint()), ["a"])
    planned = job.launch(0, "a", "", "")

    def on_end(_, failure):
        ends.append((clock.now, failure))

    attempt = Attempt(job, planned, None, plane, clock, settings, lambda: None, on_end)
    while clock.advance():
        for pod in plane.schedule():
            attempt.bound(pod)
    ((at, failure),) = ends
    return at - EXECUTORS_APPEAR, failure.blame, failure.cause


CASES = {
    "no node has room": ({}, (300, Blame.NO_SPOT, "no_spot")),
    "a quota refuses them": ({0: "1"}, (600, Blame.JOB, "executors_refused")),
    "the quota frees in time": ({0: "1", 100: "9"}, (300, Blame.NO_SPOT, "no_spot")),
    "the quota fills later": ({100: "1"}, (600, Blame.JOB, "executors_refused")),
}


@pytest.mark.parametrize(("quota_changes", "expected"), CASES.values(), ids=CASES)
def test_the_limit_on_missing_executors_follows_their_present_cause(quota_changes, expected):
    assert failure_on_spot(quota_changes) == expected
