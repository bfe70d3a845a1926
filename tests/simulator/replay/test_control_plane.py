"""Preemption and volumes in a replay."""

from simulator import Gang
from simulator.model.pod_volumes import planned
from simulator.replay import Blueprint, Phase
from tests.simulator.objects import node, pod, priority_class
from tests.simulator.replay.test_engine import outcomes, timeline_of
from tests.simulator.storage import RWOP, attach_limit, bound, ephemeral, mounting, storage_class
from tests.simulator.workloads import blueprint, nodes, pool, run, submission

HIGH = {"priorityClassName": "high"}
CLASS = priority_class("high", 100)


def urgent(executors=1, cpu=1, **fields):
    return submission(blueprint(executors, cpu, driver_spec=HIGH, **HIGH), **fields)


def test_the_snapshots_pods_are_preempted_before_a_pool_grows():
    tenants = [pod(f"tenant-{n}", 2, nodeName="n0", priority=n) for n in range(2)]
    result = run(nodes(4, others=[CLASS, *tenants]), [urgent()], pools=[pool(1)])
    assert (result.makespan, result.preempted_pods, len(result.nodes)) == (115, 1, 1)
    assert [it.cpu for it in result.nodes[0].levels] == [3000, 4000, 2000]


def test_a_job_whose_driver_is_preempted_is_retried_at_no_cost_to_its_retries():
    jobs = [submission(), urgent(at=50)]
    low, high = run(nodes(2, others=[CLASS]), jobs).jobs
    assert (65, "queued", "preempted") in timeline_of(low)
    assert (low.attempts, low.outcome.at, high.outcome.at) == (2, 280, 165)
    naive = run(nodes(2, others=[CLASS]), jobs, policy="naive")
    assert outcomes(naive) == [("failed", "preempted"), ("finished", "")]


def test_work_pauses_until_preempted_executors_are_replaced():
    jobs = [submission(blueprint(2, driver_spec=HIGH)), urgent(at=50)]
    low, _ = run(nodes(3, others=[CLASS]), jobs).jobs
    assert timeline_of(low)[3:] == [
        (50, "running", "preempted"),
        (65, "starved", "preempted"),
        (165, "running", ""),
        (215, "finished", ""),
    ]


def test_a_higher_pod_is_bound_before_an_older_one():
    result = run(nodes(2, others=[CLASS]), [submission(), submission(), urgent()], policy="naive")
    assert (result.jobs[2].outcome.phase, result.preempted_pods) == (Phase.FINISHED, 1)


def test_a_priority_that_is_a_guess_preempts_none():
    result = run(nodes(2, others=[pod("tenant", 2, nodeName="n0")]), [urgent()], policy="naive")
    assert (outcomes(result), result.preempted_pods) == ([("stuck", "driver_pending")], 0)


def test_a_job_that_names_an_unknown_class_is_refused():
    result = run(nodes(4, others=[priority_class("other", 1)]), [urgent()])
    assert outcomes(result) == [("refused", "never")]


def test_jobs_take_turns_at_a_claim_that_only_one_pod_may_use():
    job = submission(blueprint(driver_spec={"volumes": mounting("data")}))
    for policy in ("gang", "naive"):
        result = run(nodes(8, others=bound(mode=RWOP)), [job, job], policy=policy)
        assert [it.wait for it in result.jobs] == [15, 130]


def test_executors_own_claims_count_towards_the_attach_limit_until_they_end():
    gang = Gang(pod(), planned(pod(volumes=ephemeral())), 2, 2)
    cluster = nodes(others=[node("a", 16), attach_limit("a", 2), storage_class()])
    result = run(cluster, [submission(Blueprint(gang, "scratch"))] * 2)
    assert [it.wait for it in result.jobs] == [15, 130]
