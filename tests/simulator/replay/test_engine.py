import pytest

from simulator.admission import QueueRules
from simulator.replay import NodeLoss, Phase
from tests.simulator.objects import away_from, node, pod, quota
from tests.simulator.workloads import blueprint, nodes, pool, run, submission

ON_SPOT, OFF_SPOT = {"nodeSelector": {"spot": "yes"}}, {"nodeSelector": {"spot": "no"}}


def timeline_of(job):
    return [(it.at, it.phase.value, it.cause) for it in job.timeline]


def outcomes(result):
    return [(job.outcome.phase.value, job.outcome.cause) for job in result.jobs]


def spot_cluster(spot_nodes, others=()):
    spot = [node(f"spot-{n}", labels={"spot": "yes"}) for n in range(spot_nodes)]
    return nodes(others=[*spot, *(node(it, 8, labels={"spot": "no"}) for it in "ab"), *others])


def spot_job(executors=1, **fields):
    pods, on_demand = (
        blueprint(executors, needed=1, driver_spec=OFF_SPOT, **it) for it in (ON_SPOT, OFF_SPOT)
    )
    return submission(pods, on_demand=on_demand, **{"duration": 1000} | fields)


def test_a_job_runs_from_when_its_executors_are_placed():
    result = run(nodes(4), [submission(at=50)])
    assert timeline_of(result.jobs[0]) == [
        (50, "queued", ""),
        (50, "starting", "fits"),
        (65, "running", ""),
        (165, "finished", ""),
    ]
    assert (result.makespan, result.jobs[0].wait) == (115, 15)
    assert result.utilisation("cpu") == pytest.approx((115 + 100) / (4 * 115))


def test_a_burst_deadlocks_without_the_queue_and_finishes_with_it():
    burst = [submission(blueprint(2))] * 10
    assert len(run(nodes(4, 4), burst, policy="naive").ending(Phase.STUCK)) == 10
    assert len(run(nodes(4, 4), burst).ending(Phase.FINISHED)) == 10


def test_what_can_never_run_is_refused_and_what_waits_for_a_tenant_is_stuck():
    cluster = nodes(4, others=[pod("tenant", 2, nodeName="n0")])
    jobs = [submission(blueprint(n)) for n in (4, 3, 1)] + [submission(queue="tiny")]
    result = run(cluster, jobs, queues={"tiny": QueueRules(limits={"cpu": "1"})})
    assert outcomes(result) == [
        ("refused", "never"),
        ("stuck", "wait"),
        ("finished", ""),
        ("refused", "queue_limit"),
    ]


def test_a_pool_grows_after_a_delay_and_no_further_than_its_maximum():
    result = run(nodes(1), [submission(blueprint(3, 4, needed=2))], pools=[pool(2)])
    assert [(it.node.name, it.added) for it in result.nodes[1:]] == [
        ("pool-new-1", 75),
        ("pool-new-2", 75),
    ]
    assert result.makespan == 175


def test_a_lost_driver_is_retried_at_no_cost_to_retries_but_not_by_plain_submission():
    arguments = nodes(4, 4), [submission()], [NodeLoss(50, "n0")]
    (job,) = run(*arguments).jobs
    assert timeline_of(job)[3:5] == [(50, "queued", "node_lost"), (52, "starting", "fits")]
    assert job.outcome[:2] == (167, Phase.FINISHED)
    assert outcomes(run(*arguments, policy="naive")) == [("failed", "node_lost")]


def test_work_pauses_while_a_job_has_no_executor():
    losses = [NodeLoss(100, "pool-new-1")]
    (job,) = run(nodes(1), [submission()], losses, pools=[pool(1)]).jobs
    assert (job.attempts, job.outcome.at) == (1, 75 + 100 + 60)


def test_a_queued_job_whose_nodes_are_gone_is_refused_after_the_start_timeout():
    (job,) = run(nodes(4), [submission()], [NodeLoss(50, "n0")]).jobs
    assert timeline_of(job)[-1] == (652, "refused", "never")


def test_executors_with_no_place_requeue_the_job_three_times():
    autoscaled = node("a", labels={"karpenter.sh/nodepool": "x"})
    (job,) = run(nodes(others=[autoscaled]), [submission(blueprint(1, 8))], start_timeout=60).jobs
    assert (job.attempts, *timeline_of(job)[-1]) == (4, 4 * 75 + 2 + 4 + 8, "failed", "no_room")


@pytest.mark.parametrize(("retries", "ending"), [(2, (3, "failed")), (None, (100, "stuck"))])
def test_a_timeout_uses_the_jobs_own_retries(retries, ending):
    (job,) = run(nodes(4), [submission(timeout=50, retries=retries)]).jobs
    assert (job.attempts, job.outcome.phase) == ending


def test_a_running_job_that_loses_spot_falls_back():
    (job,) = run(spot_cluster(1), [spot_job()], [NodeLoss(100, "spot-0")]).jobs
    assert (400, "queued", "spot_fallback") in timeline_of(job)
    assert job.outcome[:2] == (1417, Phase.FINISHED)


def test_a_queued_job_that_finds_spot_full_falls_back():
    cluster = spot_cluster(1, [pod("tenant", 4, nodeName="spot-0")])
    (job,) = run(cluster, [spot_job()]).jobs
    assert (job.attempts, job.fell_back, job.wait) == (1, True, 315)


def test_a_queued_job_whose_spot_nodes_are_gone_falls_back_before_it_would_be_refused():
    cluster = spot_cluster(1, [pod("tenant", 4, nodeName="spot-0")])
    (job,) = run(cluster, [spot_job()], [NodeLoss(10, "spot-0")], start_timeout=60).jobs
    assert (job.fell_back, job.wait, job.outcome.phase) == (True, 315, Phase.FINISHED)


@pytest.mark.parametrize(("executors", "fell_back"), [(2, False), (3, True)])
def test_repeated_reclaims_move_the_next_attempt_to_on_demand(executors, fell_back):
    losses = [NodeLoss(100 + n, f"spot-{n}") for n in range(executors)] + [NodeLoss(200, "a")]
    (job,) = run(spot_cluster(6), [spot_job(executors)], losses).jobs
    assert (job.attempts, job.fell_back, job.outcome.phase) == (2, fell_back, Phase.FINISHED)


@pytest.mark.parametrize(
    ("cluster", "settings", "waits"),
    [
        (nodes(64), {"max_starting": 1}, [15, 20, 25]),
        (nodes(64), {"max_running": 1}, [15, 130, 245]),
        (nodes(64, others=[quota({"pods": "4"})]), {}, [15, 15, 130]),
    ],
)
def test_caps_and_quotas_pace_the_jobs(cluster, settings, waits):
    assert [job.wait for job in run(cluster, [submission()] * 3, **settings).jobs] == waits


def test_a_rule_about_a_jobs_own_pods_does_not_reach_other_jobs():
    apart = away_from({"spark-role": "executor"})
    term = next(iter(apart["podAntiAffinity"].values()))[0]
    term["matchLabelKeys"] = ["spark-app-selector"]
    result = run(nodes(8, 8), [submission(blueprint(2, affinity=apart))] * 2)
    assert [job.wait for job in result.jobs] == [15, 15]


def test_a_backlog_longer_than_the_window_drains():
    result = run(nodes(*[64] * 8), [submission()] * 450, max_starting=1000)
    assert [sum(job.wait == wait for job in result.jobs) for wait in (15, 130)] == [256, 194]


def test_progress_counts_each_job_once_whatever_its_outcome():
    cluster, calls = nodes(4, others=[pod("tenant", 2, nodeName="n0")]), []
    jobs = [submission(blueprint(n)) for n in (4, 3, 1)] + [submission(timeout=50, retries=1)]
    result = run(cluster, jobs, on_progress=lambda *counts: calls.append(counts))
    assert [phase for phase, _ in outcomes(result)] == ["refused", "stuck", "finished", "failed"]
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]
