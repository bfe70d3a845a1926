from dataclasses import replace

import pytest

from simulator import Cluster
from simulator.admission import Ledger, QueueRules
from simulator.admission.member import DRAINED, NO_SLOT, UNREACHABLE, Member
from simulator.admission.policy import OVERDUE_AFTER, decide_among
from tests.simulator.objects import node, pod, quota
from tests.simulator.workloads import blueprint, live, nodes, pool, waiting

FILLS_FOUR = blueprint(3)


def member(name, cluster, *running, **options):
    return Member(name, cluster, Ledger(running), **options)


def full(cpu):
    return nodes(cpu, others=[pod("other", cpu, nodeName="n0")])


def decisions(members, *jobs, queues=None, now=0):
    def forms(job):
        return job if isinstance(job, list) else [replace(job, cluster=it.name) for it in members]

    return decide_among(members, list(map(forms, jobs)), queues=queues or {}, slots=100, now=now)


def places(members, *jobs, **options):
    found = decisions(members, *jobs, **options)
    return [it.cluster if it.action == "launch" else f"{it.action} {it.cause}" for it in found]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("better", "worse", "ground"),
    [
        ({"cluster": nodes(4)}, {"cluster": nodes(3)}, "the most room"),
        ({"cluster": nodes(3)}, {"cluster": nodes(), "pools": [pool(9)]}, "the best verdict"),
        ({"cluster": nodes(), "pools": [pool(9)]}, {"cluster": None}, "the best verdict"),
        ({"cluster": None}, {"cluster": full(64)}, "the best verdict"),
        ({"cluster": nodes(8)}, {"cluster": nodes(4, 2)}, "the most room"),
        ({"cluster": nodes(8)}, {"cluster": nodes(64, others=[quota({"pods": "5"})])}, "most room"),
        ({"cluster": nodes(4)}, {"cluster": nodes(64), "closed": DRAINED}, "takes no new jobs"),
        ({"cluster": nodes(4)}, {"cluster": nodes(64), "slots": 0}, "as many jobs as it may"),
    ],
)
def test_a_job_goes_to_the_best_verdict_and_then_the_most_room(better, worse, ground, order):
    members = [member("better", **better), member("worse", **worse)][::order]
    (decision,) = decisions(members, waiting(0, blueprint(3, needed=1)))
    assert (decision.action, decision.cluster) == ("launch", "better")
    assert ground in decision.detail


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"cluster": nodes(4)}, "other"),
        ({"cluster": nodes(), "pools": [pool(9)]}, "other"),
        ({"cluster": None}, "other"),
        ({"cluster": full(64)}, "stalled"),
        ({"cluster": nodes(64), "closed": DRAINED}, "stalled"),
        ({"cluster": nodes(4), "has_stalled_launch": True}, "stalled"),
        ({"cluster": None, "has_stalled_launch": True}, "stalled"),
    ],
)
def test_a_cluster_with_a_stalled_launch_gets_only_jobs_that_no_other_starts(
    other, expected, order
):
    members = [member("stalled", nodes(16), has_stalled_launch=True), member("other", **other)]
    (decision,) = decisions(members[::order], waiting(0, FILLS_FOUR))
    assert (decision.action, decision.cluster) == ("launch", expected)
    assert "stalled has a launch that keeps failing" in decision.detail
    assert ("of those where no launch is failing" in decision.detail) == (expected == "other")


def test_only_nodes_that_suit_the_executors_count_as_room():
    taint = {"key": "gpu", "effect": "NoSchedule"}
    mostly_tainted = Cluster.from_objects([node("a", 4), node("b", 64, taints=[taint])])
    members = [member("large", mostly_tainted), member("small", nodes(8))]
    assert places(members, waiting(0)) == ["small"]


def test_a_burst_spreads_by_reserved_room_and_the_rest_waits():
    members = [member("east", nodes(4)), member("west", nodes(4, 4))]
    burst = [waiting(n, FILLS_FOUR) for n in range(4)]
    assert places(members, *burst) == ["west", "east", "west", "hold reserved"]


def test_clusters_that_cannot_be_seen_take_turns_by_their_live_jobs():
    members = [member("east", None, live("a"), live("b")), member("west", None)]
    assert places(members, *map(waiting, range(4))) == ["west", "west", "east", "west"]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"cluster": nodes(2)}, "refuse never"),
        ({"cluster": full(4)}, "hold wait"),
        ({"cluster": None, "closed": UNREACHABLE}, f"hold {UNREACHABLE}"),
        ({"cluster": None, "closed": DRAINED}, f"hold {DRAINED}"),
        ({"cluster": None, "slots": 0}, f"hold {NO_SLOT}"),
    ],
)
def test_a_job_is_refused_only_if_every_cluster_refuses_it(other, expected):
    members = [member("east", nodes(1)), member("west", **other)]
    (decision,) = decisions(members, waiting(0, FILLS_FOUR))
    assert f"{decision.action} {decision.cause}" == expected
    assert [(it.cluster, it.cause) for it in decision.answers] == [
        ("east", "never"),
        ("west", expected.split()[1]),
    ]


def test_a_cluster_that_does_not_enforce_takes_a_job_only_if_no_other_is_better():
    def lenient(cluster):
        return member("lenient", cluster, is_enforced=False)

    job = waiting(0, FILLS_FOUR)
    assert places([member("strict", full(4)), lenient(nodes(1))], job) == ["hold wait"]
    assert places([member("strict", full(4)), lenient(full(4))], job) == ["lenient"]


def test_a_queues_limit_counts_jobs_on_every_cluster_even_one_that_is_closed():
    members = [member("east", None, live("a"), closed=UNREACHABLE), member("west", nodes(64))]
    queues = {"default": QueueRules(limits={"cpu": "4"})}
    assert places(members, waiting(0), waiting(1), queues=queues) == ["west", "hold queue_limit"]


def test_a_limit_is_held_against_the_pods_that_each_cluster_would_get():
    members = [member("east", nodes(64), live("a")), member("west", nodes(8))]
    large, small = waiting(0, blueprint(cpu=2)), waiting(0)
    forms = [replace(large, cluster="east"), replace(small, cluster="west")]
    assert places(members, forms, queues={"default": QueueRules(limits={"cpu": "4"})}) == ["west"]


def test_a_queues_share_is_of_all_clusters():
    busy = [live(name, queue="etl") for name in "ab"]
    members = [member("east", nodes(8), *busy), member("west", nodes(8), live("c", queue="ml"))]
    jobs = [[replace(waiting(n, queue=it), cluster="west")] for n, it in enumerate(["etl", "ml"])]
    assert [it.id for it in decisions(members, *jobs)] == ["job-1", "job-0"]


def test_an_overdue_job_keeps_room_only_where_it_still_waits():
    def small_after_large(west):
        east, running = nodes(4), live("a")
        east.bind(running.gang.driver, "n0")
        east.bind(running.gang.executor, "n0")
        members = [member("east", east, running), member("west", west)]
        small = [replace(waiting(1), cluster="east")]
        return places(members, waiting(0, FILLS_FOUR), small, now=OVERDUE_AFTER)

    assert small_after_large(nodes(1)) == ["hold wait", "hold behind"]
    assert small_after_large(nodes(4)) == ["west", "east"]
