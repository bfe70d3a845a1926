"""What holds for any cluster and workload."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator import place
from simulator.admission import QueueRules, exceeds_limits, ledger
from simulator.admission.policy import OVERDUE_AFTER
from simulator.gang.placement import may_ever_launch, may_launch
from simulator.replay import NodeLoss, Phase
from tests.simulator.objects import away_from, node, pod, quota
from tests.simulator.replay.pools import node_pool, small_node, with_karpenter
from tests.simulator.workloads import blueprint, nodes, pool, run, submission, thorough


@pytest.fixture(params=[ledger._FEW_BOOKINGS, 0], ids=["fresh", "kept"])
def either_kind_of_booking(request, monkeypatch):
    """These workloads are too small for bookings to be kept between cycles, unless forced."""
    monkeypatch.setattr(ledger, "_FEW_BOOKINGS", request.param)


sizes = st.lists(st.sampled_from([2, 3, 4, 6, 8, 16]), min_size=1, max_size=5)
pools = st.lists(st.builds(pool, st.integers(0, 3), st.sampled_from([2, 4, 8])), max_size=1)
queues = st.fixed_dictionaries(
    {
        name: st.builds(
            QueueRules,
            st.sampled_from([1, 3]),
            st.dictionaries(st.just("cpu"), st.integers(4, 24).map(str)),
        )
        for name in "ab"
    }
)


@st.composite
def blueprints(draw):
    executors = draw(st.integers(0, 6))
    return blueprint(
        executors,
        draw(st.sampled_from([0.5, 1, 2, 3, 4])),
        needed=draw(st.integers(1, max(executors, 1))),
        driver=draw(st.sampled_from([0.5, 1, 2])),
        memory=draw(st.sampled_from(["1Gi", "100Gi"])),
    )


@st.composite
def workloads(draw):
    job = st.builds(
        submission,
        blueprints(),
        at=st.sampled_from([0, 0, 3, 20, 200]),
        duration=st.sampled_from([1, 60, 400]),
        queue=st.sampled_from("ab"),
        priority=st.integers(0, 1),
    )
    bursts = draw(st.lists(st.tuples(job, st.integers(1, 8)), min_size=1, max_size=4))
    return sorted((job for job, count in bursts for _ in range(count)), key=lambda job: job.at)


def cpu_of(job):
    gang = job.blueprint.gang
    driver, executor = (
        float(it["spec"]["containers"][0]["resources"]["requests"]["cpu"])
        for it in (gang.driver, gang.executor)
    )
    return driver + gang.executors * executor


@pytest.mark.usefixtures("either_kind_of_booking")
@thorough
@given(sizes, pools, queues, workloads(), st.lists(st.integers(0, 500), max_size=2))
def test_no_node_pool_or_queue_is_taken_past_its_limit(sizes, pools, queues, jobs, loss_times):
    losses = [NodeLoss(at, f"n{index}") for index, at in enumerate(loss_times)]
    result = run(nodes(*sizes), jobs, losses, pools=pools, queues=queues)

    for record in result.nodes:
        room = record.node.allocatable
        assert all(it.cpu <= room["cpu"] and it.memory <= room["memory"] for it in record.levels)
    assert len(result.nodes) <= len(sizes) + sum(it.max_nodes for it in pools)
    for moment in {change.at for job in result.jobs for change in job.timeline}:
        used = dict.fromkeys(queues, 0)
        for job, seen in zip(jobs, result.jobs, strict=True):
            phases = [change.phase for change in seen.timeline if change.at <= moment]
            if phases and phases[-1] in (Phase.STARTING, Phase.STARVED, Phase.RUNNING):
                used[job.queue] += cpu_of(job)
        assert all(used[name] <= float(it.limits.get("cpu", "inf")) for name, it in queues.items())


@pytest.mark.usefixtures("either_kind_of_booking")
@thorough
@given(sizes, pools, queues, workloads())
def test_every_job_that_can_fit_finishes(sizes, pools, queues, jobs):
    """With a pool, a job can fit if it finishes alone, however far the pool has grown.

    That leaves out a job whose driver would have to prefer a node that isn't there yet.
    """
    options = {"pools": pools, "queues": queues}
    growth = [
        node(f"pool-{index}", it.allocatable["cpu"] // 1000, "256Gi", labels=it.labels)
        for it in pools
        for index in range(it.max_nodes)
    ]
    clusters = [nodes(*sizes, others=growth[:count]) for count in range(len(growth) + 1)]
    kinds = {(job.blueprint.shape, job.queue): job for job in jobs}
    able = {
        kind
        for kind, job in kinds.items()
        if all(run(it, [job], **options).ending(Phase.FINISHED) for it in clusters)
    }
    for kind, job in kinds.items() if not pools else ():
        gang = job.blueprint.gang_of("job")
        fits = place(clusters[0], gang).verdict.launches
        assert (kind in able) == (fits and not exceeds_limits(gang, queues[job.queue]))
    jobs = [job for job in jobs if (job.blueprint.shape, job.queue) in able]
    result = run(nodes(*sizes), jobs, **options)
    assert [job.outcome for job in result.jobs if job.outcome.phase is not Phase.FINISHED] == []


@st.composite
def ranked_jobs(draw):
    driver, executor = ({"priority": draw(st.integers(0, 2))} for _ in range(2))
    size = draw(st.integers(1, 5)), draw(st.sampled_from([1, 3, 8]))
    pods = blueprint(*size, needed=1, driver_spec=driver, **executor)
    return submission(pods, at=draw(st.sampled_from([0, 20, 100, 200])))


@settings(thorough, max_examples=thorough.max_examples // 2)
@given(
    st.lists(ranked_jobs(), min_size=1, max_size=6),
    st.sampled_from([4, 20, 40]),
    st.sampled_from(["0s", "1m"]),
    st.sampled_from(["gang", "naive"]),
)
def test_preemption_and_karpenter_keep_to_every_limit(jobs, limit, after, policy):
    cluster = with_karpenter(node_pool(after, used={"cpu": "4"}, cpu=limit), *small_node())
    result = run(cluster, jobs, policy=policy)

    for record in result.nodes:
        assert all(it.cpu <= record.node.allocatable["cpu"] for it in record.levels)
        present = [
            it.node.allocatable["cpu"]
            for it in result.nodes
            if it.added <= record.added and (it.removed is None or record.added < it.removed)
        ]
        assert sum(present) <= limit * 1000
    assert result.ending(Phase.STUCK) or all(it.is_consolidated for it in result.nodes)


@settings(thorough, max_examples=thorough.max_examples // 4)
@given(st.integers(1, 3), st.integers(20, 90), st.integers(10, 40), st.sampled_from("ab"))
def test_a_stream_of_small_jobs_does_not_starve_a_large_one(count, duration, gap, queue):
    stream = [submission(at=at, duration=duration, queue="a") for at in range(0, 900, gap)]
    large = replace(stream[0], name="large", at=1, blueprint=blueprint(8 * count - 1), queue=queue)
    result = run(nodes(*[8] * count), [*stream, large])
    (wait,) = (job.wait for job in result.jobs if job.name == "large")
    assert wait <= OVERDUE_AFTER + 2 * (duration + 15) + 15


@thorough
@given(sizes, pools, blueprints(), st.integers(0, 2), st.integers(1, 9), st.booleans())
def test_the_quick_answers_agree_with_a_full_placement(sizes, pools, pods, taken, most, apart):
    cluster = nodes(*sizes, others=[pod("tenant", taken, nodeName="n0"), quota({"pods": most})])
    gang = pods.gang_of("job")
    if apart:
        spec = {**gang.executor["spec"], "affinity": away_from({"spark-role": "executor"})}
        gang = replace(gang, executor={**gang.executor, "spec": spec})
    verdict = place(cluster, gang, pools).verdict
    assert may_launch(cluster, gang, pools) == verdict.launches
    assert verdict.launches or may_ever_launch(cluster, gang, pools) == (verdict == "wait")
