import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.replay import OUTCOMES, NodeLoss, Phase
from simulator.rules.overlap import MOST_WAITING, Overlap
from tests.simulator.workloads import blueprint, nodes, run, submission, thorough


def slots(overlap, times=(0, 100, 200, 300), duration=135, pods=None, schedule="etl", **fields):
    """Return a schedule's slots. With its start, each job takes 150 seconds by default."""
    fields |= {"duration": duration, "schedule": schedule, "overlap": overlap}
    return [submission(pods, at=at, **fields) for at in times]


def launched(job):
    return next((it.at for it in job.timeline if it.phase is Phase.STARTING), None)


def spans(result):
    return [(launched(job), job.outcome.at, job.outcome.phase) for job in result.jobs]


@pytest.mark.parametrize("policy", ["gang", "naive"])
@pytest.mark.parametrize(
    ("overlap", "expected", "skipped"),
    [
        ("skip", [(0, 150), (200, 350)], [100, 300]),
        ("queue", [(0, 150), (150, 300), (300, 450), (450, 600)], []),
        ("replace", [(0, 100), (100, 200), (200, 300), (300, 450)], []),
        ("allow", [(0, 150), (100, 250), (200, 350), (300, 450)], []),
    ],
)
def test_each_rule_for_a_job_that_outlasts_its_slot(policy, overlap, expected, skipped):
    result = run(nodes(8), slots(overlap), policy=policy)
    assert [it[:2] for it in spans(result)] == expected
    assert [it.at for it in result.skipped] == skipped
    assert len(result.ending(Phase.REPLACED)) == (3 if overlap == "replace" else 0)


def test_a_queued_job_counts_as_unfinished():
    result = run(nodes(2), [submission(duration=235), *slots("skip", duration=1)])
    assert [it.at for it in result.skipped] == [100, 200]


def test_schedules_do_not_wait_for_each_other():
    result = run(nodes(8), [*slots("queue", [0]), *slots("queue", [1], schedule="other")])
    assert [launched(job) for job in result.jobs] == [0, 1]


@pytest.mark.parametrize(("latest", "waiting"), [(True, 1), (False, MOST_WAITING)])
def test_only_so_many_jobs_wait_their_turn(latest, waiting):
    times = [n / 100 for n in range(waiting + 3)]
    # They never start, which keeps the test short.
    result = run(nodes(2), slots("queue", times, keeps_only_latest=latest), max_running=0)
    assert [it.at for it in result.skipped] == times[-2:]
    assert result.jobs[-1].outcome[1:3] == (Phase.STUCK, "schedule_turn")


def test_a_failed_job_passes_the_turn_on():
    result = run(nodes(2), slots("queue", [0, 1], timeout=20))
    assert spans(result) == [(0, 25, Phase.FAILED), (25, 50, Phase.FAILED)]


def test_a_job_that_would_be_retried_for_ever_stays_unfinished():
    endless = slots("skip", [0, 10**6], timeout=1, retries=None)
    result = run(nodes(2), endless)
    assert (result.jobs[0].outcome.phase, len(result.skipped)) == (Phase.STUCK, 1)


def test_a_job_is_replaced_in_the_queue():
    result = run(nodes(2), [submission(), *slots("replace", [1, 50])])
    assert spans(result)[1:] == [(None, 50, Phase.REPLACED), (115, 265, Phase.FINISHED)]


def test_a_job_that_is_replaced_before_its_retry_is_not_retried():
    result = run(nodes(2), slots("replace", [0, 30], timeout=20, retries=1, retry_delay=60))
    assert (result.jobs[0].attempts, result.jobs[0].outcome[:2]) == (1, (30, Phase.REPLACED))


def test_a_refused_slot_replaces_nothing():
    result = run(nodes(2), [*slots("replace", [0]), *slots("replace", [50], pods=blueprint(9))])
    assert [it[2] for it in spans(result)] == [Phase.FINISHED, Phase.REFUSED]


@thorough
@given(
    st.lists(
        st.tuples(st.sampled_from(Overlap), st.integers(1, 60), st.integers(0, 90)), max_size=4
    ),
    st.integers(0, 200),
    st.sampled_from(["gang", "naive"]),
)
def test_every_slot_has_one_fate_and_only_allow_runs_jobs_together(schedules, loss, policy):
    submissions = [
        slot
        for n, (overlap, every, duration) in enumerate(schedules)
        for slot in slots(overlap, range(0, 5 * every, every), duration, schedule=f"{overlap}{n}")
    ]
    done = []
    losses = [NodeLoss(loss, "n0")]
    result = run(nodes(2, 3), submissions, losses, lambda n, _: done.append(n), policy=policy)
    assert len(result.jobs) + len(result.skipped) == len(done) == len(submissions)
    ended = {}
    for job in result.jobs:
        assert [it for it in job.timeline if it.phase in OUTCOMES] == [job.outcome]
        if job.attempts and not job.schedule.startswith("allow"):
            assert launched(job) >= ended.get(job.schedule, 0)
            ended[job.schedule] = job.outcome.at
